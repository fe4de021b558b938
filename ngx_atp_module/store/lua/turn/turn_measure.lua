-- Tells a worker whose turn it is and how large, so that it can make room.
-- The sweeps pass over the turn meanwhile, or a backlog would hide other work.
-- include clock
-- include chat
-- include overdraw
-- include turn/turn_size

local time = now()
local user, expires = unpack(redis.call('HMGET', chat, 'user', 'expires'))

if expires and tonumber(expires) > time then
    return {'busy'}
end

overdraw()
redis.call('ZADD', due, 'XX', time + ARGV[1], 't:' .. chat_id)

return {'ok', user or '', turn_size(),
        redis.call('HEXISTS', chat .. ':requests', 'cancel:count')}
