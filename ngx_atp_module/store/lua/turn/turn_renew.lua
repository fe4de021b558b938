-- Extends a lease, and returns the inbox's unread entries.
-- include clock
-- include chat
-- include turn/lease
-- include overdraw

local token, read, lease_time, ran, tail = unpack(ARGV)
local lease, inbox = unpack(redis.call('HMGET', chat, 'lease', 'inbox'))

overdraw()

if lease ~= token then
    return lost(token, tail)
end

local expires = now() + lease_time

redis.call('HSET', chat, 'expires', expires, 'ran', ran)
redis.call('ZADD', due, expires, 't:' .. chat_id)

return unread({'ok'}, read, inbox)
