-- Sets, takes or clears the due time of one of a chat's schedules.  It only
-- has a worker look at the schedule, so one that is too early does no harm.
-- include clock
-- include chat
-- include open
-- include overdraw

local action, id, time, taken = unpack(ARGV)
local work, schedules = 's:' .. chat_id .. ':' .. id, chat .. ':schedules'
local set_for = tonumber(redis.call('ZSCORE', due, work) or math.huge)
local meta, refusal = listed('')

overdraw()

if refusal == 'newer' then
    redis.call('ZADD', due, 'XX', now() + 1000, work)
    return {refusal}
end

if not meta then
    redis.call('ZREM', due, work)
    return {'missing'}
end

if action == 'take' and set_for > now() then
    return {'busy'}
end

-- Someone has set it since it was taken, for a change that the taker missed.
if action == 'settle' and set_for ~= tonumber(taken) then
    return {'ok'}
end

if action == 'take' or action == 'set' then
    time = now() + time
end

if time == '0' then
    redis.call('ZREM', due, work)
    redis.call('SREM', schedules, id)
else
    redis.call('ZADD', due, time, work)
    redis.call('SADD', schedules, id)
end

if redis.call('EXISTS', schedules) == 1 then
    redis.call('HSET', chat, 'schedules', redis.call('SCARD', schedules))
else
    redis.call('HDEL', chat, 'schedules')
end

return {'ok', meta.user, time}
