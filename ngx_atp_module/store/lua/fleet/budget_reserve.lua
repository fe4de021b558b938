-- Holds an estimate against budgets, or with no attempt only checks them.
-- A hold that nobody renews lapses, so no crash strands one.
-- include clock
-- include budgets

local text, hold_time = unpack(ARGV)
local charge, time = read_charge(text), now()

for _, attempt in ipairs(redis.call('ZRANGE', expiries, '-inf', time,
                                    'BYSCORE', 'LIMIT', 0, 64))
do
    release(attempt)
end

if charge.attempt then
    release(charge.attempt)
end

local taken, unfit = false, 0
local per_token = {tokens = 1, cost = (charge.output_price or 0) / 1000}

for _, budget in ipairs(charge.budgets) do
    for _, unit in ipairs(UNITS) do
        if budget[unit] then
            local name = counter(budget, unit)
            local left = budget[unit]
                - (redis.call('HGET', month_of(charge.month), name) or 0)
            if left <= 0 then
                return {'full', budget.name}
            end
            taken = taken
                    or left <= tonumber(redis.call('HGET', held, name) or 0)
            if charge.spare and per_token[unit] > 0 then
                unfit = math.max(unfit, (charge[unit] - left) / per_token[unit])
            end
        end
    end
end

if not charge.attempt then
    return {'ok'}
end

-- What others hold may come back, so this is no refusal yet.
if taken then
    return {'busy'}
end

-- Rounded down, so that a hold which is to take all that is left does.
unfit = math.min(math.floor(unfit), charge.spare or 0)

for _, unit in ipairs(UNITS) do
    charge[unit] = charge[unit] - math.floor(unfit * per_token[unit])
end

hold(charge)
redis.call('ZADD', expiries, time + hold_time, charge.attempt)

return {'ok', unfit}
