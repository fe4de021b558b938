-- A user's standing, and her use in a month: in all, and by model.
-- store/roster/ngx_atp_roster.h names the values.
-- include user
-- include user_name

local month, first_day, last_day = unpack(ARGV)
local usage = user .. ':usage'

if redis.call('EXISTS', user) == 0 then
    return {'missing'}
end

local function fields_beginning(start)
    local fields, cursor = {}, '0'
    repeat
        local found = redis.call('HSCAN', usage, cursor, 'MATCH', start .. '*',
                                 'COUNT', 1000)
        cursor = found[1]
        for i = 1, #found[2], 2 do
            fields[found[2][i]] = found[2][i + 1]
        end
    until cursor == '0'
    return fields
end

-- The days have all use, also what format 1 has counted.
local function totals()
    local sums = {turns = 0, requests = 0, unpriced = 0, cost = 0}
    local start = first_day
    while last_day:sub(1, #start) ~= start do
        start = start:sub(1, -2)
    end

    for field, amount in pairs(fields_beginning(start)) do
        local day, name = field:match('^(%d+) %S+ (%l+)$')
        if sums[name] and day - first_day >= 0 and day - last_day <= 0 then
            sums[name] = sums[name] + amount
        end
    end
    return sums
end

-- Format 1 has a user's name only where her schedules need it.
local function name_in_grant()
    local text = redis.call('HVALS', user .. ':grants')[1]
    local who = text and cjson.decode(text).user
    return who and who.realm .. '\n' .. who.name or ''
end

local suspended, stored, seen = unpack(redis.call('HMGET', user, 'suspended',
                                                  'stored', 'seen'))
local name, realm, backend = name_parts(seen and '' or name_in_grant())
local sums, models = totals(), {}

local reply = {'ok', name, realm, backend, suspended and 1 or 0, stored or 0,
               seen or 0, sums.turns, sums.requests, sums.unpriced, sums.cost}

for field, amounts in pairs(fields_beginning(month .. ' ')) do
    models[#models + 1] = {field:sub(#month + 2),
                           amounts:match('(%d+) (%d+) (%d+) (%d+) (%d+)')}
end

table.sort(models, function(one, two)
    return one[1] < two[1]
end)

for _, model in ipairs(models) do
    for _, value in ipairs(model) do
        reply[#reply + 1] = value
    end
end

return reply
