-- Adds any number of values to a list, though Lua unpacks only thousands.

local function push(list, values)
    for first = 1, #values, 1000 do
        redis.call('RPUSH', list,
                   unpack(values, first, math.min(first + 999, #values)))
    end
end
