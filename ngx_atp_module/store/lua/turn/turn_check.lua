-- What admission needs to know before it prepares a turn.
-- include chat
-- include open
-- include turn/repeat
-- include turn/branch
-- include turn/inbox
-- include turn/queue

local user, key, fingerprint, retry, if_busy, replaces = unpack(ARGV)

local meta, refusal = owned(user)
if not meta then
    return {refusal}
end

-- Only the hash matters here for a new message to an idle chat.
if not meta.turn and key == '' and retry ~= '1' and replaces == '' then
    return {'ok', meta.workspace, meta.team, '', 0, 0}
end

if not whole(meta) then
    return {'damaged'}
end

local first = repeated(key, fingerprint) or obstacle(meta, if_busy, replaces, 0)
              or {'ok'}
local reply = {first[1], meta.workspace, meta.team, first[2] or '',
               first[3] or 0, meta.turn and 1 or 0}

if first[1] == 'ok' and retry == '1' then
    reply[7] = redis.call('LINDEX', turns, -1) or ''
    reply[8] = redis.call('GET', chat .. ':terms') or ''

elseif first[1] == 'ok' and replaces ~= '' then
    reply[7] = redis.call('LINDEX', turns,
                          redis.call('HGET', index, replaces) - 1)
end

return reply
