-- Redis's clock is the only one that the whole fleet shares.

local script_time

local function now()
    if not script_time then
        local time = redis.call('TIME')
        script_time = time[1] * 1000 + math.floor(time[2] / 1000)
    end
    return script_time
end
