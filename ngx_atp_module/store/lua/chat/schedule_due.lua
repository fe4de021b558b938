-- Sets, takes or clears the alarm of one of a chat's schedules.  An alarm
-- only has a worker look at the schedule, so one too many does no harm.
-- include clock
-- include chat
-- include open

local action, cron, time, taken = unpack(ARGV)
local alarm, schedules = 's:' .. chat_id .. ':' .. cron, chat .. ':schedules'
local set_for = tonumber(redis.call('ZSCORE', due, alarm) or math.huge)
local meta, refusal = owned('')

if refusal == 'newer' then
    redis.call('ZADD', due, 'XX', now() + 1000, alarm)
    return {refusal}
end

if not meta then
    redis.call('ZREM', due, alarm)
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
    redis.call('ZREM', due, alarm)
    redis.call('SREM', schedules, cron)
else
    redis.call('ZADD', due, time, alarm)
    redis.call('SADD', schedules, cron)
end

if redis.call('EXISTS', schedules) == 1 then
    redis.call('HSET', chat, 'schedules', redis.call('SCARD', schedules))
else
    redis.call('HDEL', chat, 'schedules')
end

return {'ok', meta.user, time}
