-- When a user was last suspended, in microseconds, which the argument "now"
-- sets.  While that stays the same, no worker has to ask about its streams.
-- include overdraw

local DAY = 86400

if ARGV[1] == 'now' then
    local time = redis.call('TIME')
    overdraw()
    redis.call('SET', KEYS[1], ('%s%06d'):format(time[1], time[2]), 'EX', DAY)
end

return {'ok', redis.call('GET', KEYS[1]) or 0}
