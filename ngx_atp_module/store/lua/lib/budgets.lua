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

-- A budget with an "owner" is keyed by that user's name, which a namesake in
-- another realm may share.  The first to use the key in a month gets its
-- counter.  Any other gets one that starts from what the first found there:
-- what an administrator has set, or what was counted without owners.
--
-- The month's "owners" has those amounts by a digest of budget and key, and by
-- each owner a JSON object that gives the counter for each digest.

local function owners_of(month)
    return month .. ':owners'
end

local function counters_of(month, owner)
    return cjson.decode(redis.call('HGET', owners_of(month), owner) or '{}')
end

local function assign(month, budget, digest)
    local owners, found = owners_of(month), {}
    for _, unit in ipairs(UNITS) do
        found[unit] = redis.call('HGET', month, counter(budget, unit)) or nil
    end

    -- Only we put a user's id into a key, so no name can pass for another's.
    if redis.call('HSETNX', owners, digest, cjson.encode(found)) == 1
       and not budget.key:find('prj_', 1, true)
    then
        return {name = budget.name, key = budget.key}
    end

    local own = {name = budget.name, key = budget.key .. ' ' .. budget.owner}
    found = cjson.decode(redis.call('HGET', owners, digest))
    for unit, amount in pairs(found) do
        redis.call('HSET', month, counter(own, unit), amount)
    end
    return own
end

local function own_key(month, budget)
    local digest = redis.sha1hex(budget.name .. ' ' .. budget.key)
    local counters = counters_of(month, budget.owner)
    if not counters[digest] then
        counters[digest] = assign(month, budget, digest)
        redis.call('HSET', owners_of(month), budget.owner,
                   cjson.encode(counters))
        redis.call('EXPIRE', owners_of(month), KEPT)
    end
    return counters[digest].key
end

-- Decodes a charge, with each key replaced by that of its counter.
local function read_charge(text)
    local charge = cjson.decode(text)
    for _, budget in ipairs(charge.budgets) do
        if budget.owner then
            budget.key = own_key(month_of(charge.month), budget)
        end
    end
    return charge
end

local function hold(charge)
    local text = cjson.encode(charge)
    -- Encoding may round, and what is released must be what was held.
    add(held, cjson.decode(text), 1)
    redis.call('HSET', holds, charge.attempt, text)
end

local function keep(month)
    redis.call('EXPIRE', month, KEPT)
    redis.call('EXPIRE', owners_of(month), KEPT)
end
