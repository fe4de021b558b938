-- Which of a chat's files belong to a turn and to those that lead to it.  A
-- file's record has the "turns" that named it or made it.  One without them is
-- older than edits, or came with a client's history.

-- Gives a test for a turn's id.
local function branch_of(last)
    local replaced = {}

    while last > 0 and latest_standing(last) ~= last do
        replaced[last] = true
        last = predecessor(last, read_record(last))
    end

    local ranges = replaced_ranges()

    return function(id)
        local number = tonumber(redis.call('HGET', index, id))
        if not number or number > last then
            return number and replaced[number]
        end
        for _, range in ipairs(ranges) do
            if range[1] <= number and number <= range[2] then
                return false
            end
        end
        return true
    end
end

local function on_branch(name, file, has_turn)
    -- A document's text goes with the document.
    file = file.of and find((name:gsub('%.md$', ''))) or file

    -- A fork has inherited all the files that it borrows.
    if file.chat or not file.turns then
        return true
    end

    for i = #file.turns, 1, -1 do
        if has_turn(file.turns[i]) then
            return true
        end
    end
    return false
end
