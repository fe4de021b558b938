-- How long a piece of the archive's work is left to whoever took it.

local function retry_time(idle)
    return math.max(2000, math.min(idle, 60000))
end
