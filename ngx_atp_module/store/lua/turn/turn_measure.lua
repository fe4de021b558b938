-- Tells a worker whose turn it is and how large, so that it can make room.
-- The sweeps pass over the turn meanwhile, or a backlog would hide other work.
-- include clock
-- include chat
-- include open
-- include overdraw
-- include turn/turn_size

local time, meta = now(), fields()

if meta.expires and tonumber(meta.expires) > time then
    return {'busy'}
end

overdraw()
redis.call('ZADD', due, 'XX', time + ARGV[1], 't:' .. chat_id)

return {'ok', meta.user or '',
        turn_size(meta, redis.call('STRLEN', chat .. ':terms')),
        redis.call('HEXISTS', chat .. ':requests', 'cancel:count')}
