-- Takes one of a package pool's places for a time, or with none gives it back.
-- include clock

local places, call, limit, hold_time = KEYS[1], unpack(ARGV)
local time = now()

redis.call('ZREMRANGEBYSCORE', places, '-inf', time)
redis.call('ZREM', places, call)

if hold_time == '0' then
    return {'ok'}
end

if redis.call('ZCARD', places) >= tonumber(limit) then
    return {'busy'}
end

redis.call('ZADD', places, time + hold_time, call)
redis.call('PEXPIRE', places, hold_time)

return {'ok'}
