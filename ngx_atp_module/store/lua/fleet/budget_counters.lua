-- Reads the counters of the budgets that a charge names, after setting those
-- of the units that it has.  Without budgets, reads a part of the month's.
-- include overdraw
-- include budgets

local charge, cursor = cjson.decode(ARGV[1]), ARGV[2]
local month = month_of(charge.month)
local reply, budgets = {'ok', '0'}, charge.budgets

if budgets == cjson.null then
    local found = redis.call('HSCAN', month, cursor, 'MATCH', 'tokens *',
                             'COUNT', 400)
    reply[2], budgets = found[1], {}
    for i = 1, #found[2], 2 do
        local name, key = found[2][i]:match('^tokens (%S+) (.*)$')
        budgets[#budgets + 1] = {name = name, key = key}
    end
end

for _, budget in ipairs(budgets) do
    reply[#reply + 1] = budget.name
    reply[#reply + 1] = budget.key
    if budget.owner then
        overdraw()
        budget.key = own_key(month, budget)
    end
    for _, unit in ipairs(UNITS) do
        if charge[unit] then
            redis.call('HSET', month, counter(budget, unit), charge[unit])
            redis.call('HSETNX', month, counter(budget, 'tokens'), 0)
            keep(month)
        end
    end
    for _, unit in ipairs(UNITS) do
        reply[#reply + 1] = redis.call('HGET', month, counter(budget, unit))
                            or 0
    end
end

return reply
