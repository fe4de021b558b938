-- Where a client's copy of a chat joins the chat's turns.
--
-- The turns that the client started have the idempotency keys "thread 1",
-- "thread 2" and so on.  A fingerprint begins with the name of the message, and
-- ends with that of the user's first message in the copy that came with it.
-- "names" has those of the user's messages in the copy, newest first.
-- include chat
-- include open
-- include turn/branch

local NAME_SIZE = 26

local user, names = unpack(ARGV)

local meta, refusal = open(user)
if not meta then
    return {refusal}
end

local function entry(n)
    return redis.call('HGET', index, 'thread ' .. n)
end

local function count_entries()
    local low, high = 0, 1
    while entry(high) do
        low, high = high, 2 * high
    end
    while high - low > 1 do
        local middle = math.floor((low + high) / 2)
        if entry(middle) then
            low = middle
        else
            high = middle
        end
    end
    return low
end

local function queued(turn)
    return redis.call('HEXISTS', chat .. ':queue', turn .. ':summary') == 1
end

local function stands(turn)
    local number = tonumber(redis.call('HGET', index, turn))
    return number and latest_standing(number) == number or queued(turn)
end

local function closed_questions()
    local ids = {}
    for _, field in ipairs(redis.call('HKEYS', chat .. ':requests')) do
        ids[#ids + 1] = field:match('^(.*):end$')
    end
    return table.concat(ids, ' ')
end

local places = {}
for place = #names / NAME_SIZE, 1, -1 do
    places[names:sub((place - 1) * NAME_SIZE + 1, place * NAME_SIZE)] = place
end

local count, own, parent, after = count_entries(), nil, 0, ''
local first = false

for n = count, 1, -1 do
    local turn, seq, fingerprint = entry(n):match('^(%S+) (%d+) (.*)$')
    local place = names == '' and 1 or places[fingerprint:sub(1, NAME_SIZE)]

    if stands(turn) then
        if place and place > 1 then
            parent = place - 1
            break
        end

        if place and not own then
            own = {turn, seq, after == '' and fingerprint or ''}
        end

        after = turn
        first = fingerprint:sub(-NAME_SIZE) == names

        if own and #names <= NAME_SIZE then
            break
        end
    end
end

own = own or {'', 0, ''}

local running = own[1] == meta.turn

return {'ok', meta.team, count, own[1], own[2], own[3],
        (running or queued(own[1])) and 1 or 0,
        running and closed_questions() or '', parent, after,
        first and 1 or 0}
