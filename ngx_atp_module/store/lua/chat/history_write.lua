-- Replaces the history of an idle chat, or with "fresh" of an unused one.
-- include clock
-- include chat
-- include open
-- include outbox
-- include idle

local user, id, lines, fresh, time = unpack(ARGV)
local history = chat .. ':history'
local meta, refusal = open(user)

if not meta then
    return {refusal}
end

if meta.rewritten == id then
    return {'ok'}
end

if fresh == '1' and (meta.seq ~= '0' or meta.history) then
    return {'conflict'}
end

if meta.turn then
    return {'busy'}
end

-- Without its terms, a failed turn cannot be retried on another history.
redis.call('UNLINK', history, chat .. ':terms')
redis.call('HDEL', chat, 'history', 'history_bytes')

local count, bytes = 0, 0

for message in lines:gmatch('[^\n]+') do
    count, bytes = redis.call('RPUSH', history, message), bytes + #message
end

if count > 0 then
    redis.call('HSET', chat, 'history', count, 'history_bytes', bytes)
end

redis.call('HSET', chat, 'rewritten', id, 'updated', time,
           'bytes', meta.bytes + bytes - (meta.history_bytes or 0))
idle_from_now(meta.ttl)
post('{}')

return {'ok'}
