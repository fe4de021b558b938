-- Which of a chat's turns still stand.  Turns are numbered from 1.  An edit's
-- record says which turn it "follows"; any other follows the one before it.
-- The index has the ranges of numbers that edits have "replaced".

local index, turns = chat .. ':index', chat .. ':turns'

local function read_record(number)
    return cjson.decode(redis.call('LINDEX', turns, number - 1))
end

local function predecessor(number, record)
    return record.follows or number - 1
end

local function replaced_ranges()
    return cjson.decode(redis.call('HGET', index, 'replaced') or '[]')
end

-- The latest turn, up to this one, that no edit has replaced; or 0.
local function latest_standing(number)
    for _, range in ipairs(replaced_ranges()) do
        if range[1] <= number and number <= range[2] then
            return range[1] - 1
        end
    end
    return number
end

local function note_replaced(first, last)
    local ranges = replaced_ranges()
    while ranges[1] and ranges[#ranges][1] >= first do
        ranges[#ranges] = nil
    end
    ranges[#ranges + 1] = {first, last}
    redis.call('HSET', index, 'replaced', cjson.encode(ranges))
end

-- For an edit of this turn: the mark of the history before it, and the turn
-- that the edit follows.  Or nil, and why there can be no such edit.
local function edit_point(meta, id)
    local number = tonumber(redis.call('HGET', index, id))
    if not number then
        return nil, 'unknown'
    end
    if latest_standing(number) ~= number then
        return nil, 'replaced'
    end

    -- Format 1 has no marks, but nothing comes before a chat's first turn.
    local record = read_record(number)
    local mark = record.before or number == 1 and not meta.rewritten and {0, 0}

    if not mark or meta.format == '1' then
        return nil, 'unmarked'
    end
    return mark, predecessor(number, record)
end
