-- A user's usage by day and key, latest day first: for each, the day, the
-- key, and the turns, requests, unpriced requests and cost.
-- include user

local from, to, wanted = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
local usage, rows, reply = user .. ':usage', {}, {'ok'}

for _, field in ipairs(redis.call('HKEYS', usage)) do
    local day, key = field:match('^(%d+) (%S+) turns$')
    day = tonumber(day)
    if day and day >= from and day <= to and (wanted == '' or wanted == key)
    then
        rows[#rows + 1] = {day, key}
    end
end

table.sort(rows, function(one, two)
    return one[1] > two[1] or (one[1] == two[1] and one[2] < two[2])
end)

for _, row in ipairs(rows) do
    reply[#reply + 1] = row[1]
    reply[#reply + 1] = row[2]
    for _, name in ipairs({'turns', 'requests', 'unpriced', 'cost'}) do
        reply[#reply + 1] =
            redis.call('HGET', usage, row[1] .. ' ' .. row[2] .. ' ' .. name)
    end
end

return reply
