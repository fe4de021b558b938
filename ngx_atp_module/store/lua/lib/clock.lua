-- Redis's clock is the only one that the whole fleet shares.

local function now()
    local time = redis.call('TIME')
    return time[1] * 1000 + math.floor(time[2] / 1000)
end
