-- What turn_check tells, if the chat is idle and has not seen this key.  It
-- writes nothing and revives nothing, since its user may be suspended.
-- include chat
-- include open

local user, key = unpack(ARGV)
local meta = listed(user)

if not meta or meta.turn or meta.archived then
    return {'busy'}
end

-- A damaged chat may have lost the key.
if key ~= ''
   and (redis.call('HEXISTS', chat .. ':index', key) == 1 or not whole(meta))
then
    return {'busy'}
end

return {'ok', meta.workspace, meta.team}
