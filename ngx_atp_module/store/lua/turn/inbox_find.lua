-- The open request, if any, with which a chat asks for a source's settings, or
-- for a sign-in there.
-- include chat
-- include open

local user, asks, source = unpack(ARGV)
local requests = chat .. ':requests'

local meta, refusal = listed(user)
if not meta then
    return {refusal}
end

-- One is enough: the turn shares its answer among the calls to that source.
for _, id in ipairs(meta.asked and redis.call('HKEYS', requests) or {}) do
    if id:find('^req_%w+$')
       and redis.call('HEXISTS', requests, id .. ':end') == 0
       and redis.call('HGET', requests, id)
           :match('^{"asks":"' .. asks .. '","source":"([^"]*)"') == source
    then
        return {'ok', id}
    end
end

return {'missing'}
