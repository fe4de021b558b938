-- The keys of all budgets.  They share a hash tag, so that one reservation
-- covers every budget of a turn.  A month is a hash of counters.

local holds = KEYS[1]
local held, expiries = holds .. ':held', holds .. ':expiries'
local UNITS = {'tokens', 'cost'}

-- Seconds after a month's last change.
local KEPT = 100 * 86400

local function month_of(name)
    return holds .. ':' .. name
end

local function counter(budget, unit)
    return unit .. ' ' .. budget.name .. ' ' .. budget.key
end

-- Two levels of the configuration may limit the same counter.
local function add(hash, charge, sign)
    local seen = {}
    for _, budget in ipairs(charge.budgets) do
        for _, unit in ipairs(UNITS) do
            local name = counter(budget, unit)
            if not seen[name] and charge[unit] > 0
               and redis.call('HINCRBY', hash, name, sign * charge[unit]) == 0
            then
                redis.call('HDEL', hash, name)
            end
            seen[name] = true
        end
    end
end

local function release(attempt)
    local charge = redis.call('HGET', holds, attempt)
    if charge then
        add(held, cjson.decode(charge), -1)
        redis.call('HDEL', holds, attempt)
    end
    redis.call('ZREM', expiries, attempt)
end
