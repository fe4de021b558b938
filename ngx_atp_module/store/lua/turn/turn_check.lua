-- What admission needs to know before it prepares a turn.
-- include chat
-- include open
-- include repeat

local user, key, fingerprint, retry = unpack(ARGV)

local meta, refusal = open(user)
if not meta then
    return {refusal}
end

local first = repeated(key, fingerprint) or {meta.turn and 'busy' or 'ok'}
local reply = {first[1], meta.workspace, meta.team, first[2] or '',
               first[3] or 0}

if retry == '1' and first[1] == 'ok' then
    reply[6] = redis.call('LINDEX', chat .. ':turns', -1) or ''
    reply[7] = redis.call('GET', chat .. ':terms') or ''
end

return reply
