-- Notes the id of a worker's current secret, and returns those that any
-- worker has noted since a time.
-- include clock

local ids, id, since, lifetime = KEYS[1], unpack(ARGV)
local time = now()

redis.call('ZREMRANGEBYSCORE', ids, '-inf', time - lifetime)

if id ~= '' then
    redis.call('ZADD', ids, time, id)
    redis.call('PEXPIRE', ids, lifetime)
end

return {'ok', time, unpack(redis.call('ZRANGE', ids,
                                      '(' .. (since == '0' and time or since),
                                      '+inf', 'BYSCORE', 'LIMIT', 0, 64))}
