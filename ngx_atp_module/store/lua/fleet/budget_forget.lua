-- Takes an erased user's name out of the budgets.  What was spent stays.
-- include overdraw
-- include budgets

local owner, months, budgets = ARGV[1], ARGV[2], cjson.decode(ARGV[3])

overdraw()

local function rename(month, old, new)
    for _, unit in ipairs(UNITS) do
        local amount = redis.call('HGET', month, counter(old, unit))
        if amount then
            redis.call('HSET', month, counter(new, unit), amount)
            redis.call('HDEL', month, counter(old, unit))
        end
    end
end

local function forget(month)
    -- A counter that has not been used with an owner yet gets one now.
    for _, budget in ipairs(budgets) do
        if redis.call('HEXISTS', month, counter(budget, 'tokens')) == 1 then
            budget.owner = owner
            own_key(month, budget)
        end
    end

    local counters = counters_of(month, owner)
    for digest, old in pairs(counters) do
        local new = {name = old.name,
                     key = 'erased ' .. digest:sub(1, 8) .. ' ' .. owner}
        if old.key ~= new.key then
            rename(month, old, new)
            counters[digest] = new
        end
    end
    if next(counters) then
        redis.call('HSET', owners_of(month), owner, cjson.encode(counters))
    end
end

for name in months:gmatch('%S+') do
    forget(month_of(name))
end

-- The user's turns went with their chats, and will settle nothing.
local flat = redis.call('HGETALL', holds)
for i = 1, #flat, 2 do
    if flat[i + 1]:find('"owner":"' .. owner, 1, true) then
        release(flat[i])
    end
end

return {'ok'}
