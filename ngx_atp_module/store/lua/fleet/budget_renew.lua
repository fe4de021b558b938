-- Keeps a hold for longer, and with a charge makes that its amount.
-- include clock
-- include budgets
-- include overdraw

local attempt, hold_time, text = unpack(ARGV)

if redis.call('HEXISTS', holds, attempt) == 0 then
    return {'ok'}
end

overdraw()

if text ~= '' then
    release(attempt)
    hold(read_charge(text))
end

redis.call('ZADD', expiries, now() + hold_time, attempt)

return {'ok'}
