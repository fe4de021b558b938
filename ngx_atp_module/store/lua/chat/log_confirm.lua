-- Lets readers have the log up to a seq that the replicas hold.
-- include clock
-- include chat
-- include log/log
-- include log/range
-- include settled
-- include overdraw

local confirmed = tonumber(ARGV[1])
local held, seq = unpack(redis.call('HMGET', chat, 'held', 'seq'))

held, seq = tonumber(held), tonumber(seq)

if not held or confirmed <= held or confirmed > seq then
    return {'ok'}
end

overdraw()

if confirmed == seq then
    redis.call('HDEL', chat, 'held')
    settled()
else
    redis.call('HSET', chat, 'held', confirmed)
end

local found = range(held, confirmed, MAX_MESSAGE)

publish(confirmed,
        found.first == held + 1 and found.last == confirmed and found.texts
        or {})

return {'ok'}
