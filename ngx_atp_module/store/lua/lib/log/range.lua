-- Reading the part of the log that is a stream.  One of its items may hold
-- several entries: its id is then the last one's seq, and its field their
-- number.

local function read_item(item)
    local last = tonumber(item[1]:sub(1, -3))
    return last - (tonumber(item[2][1]) or 1) + 1, last, item[2][2]
end

-- The items that have the entries after one seq and up to another, as far as
-- they fit in so many bytes, or until a further one that "stop" is true of.
-- Gives their texts, the seqs that those span, and the size of an item that did
-- not fit.
local function range(after, last, budget, stop)
    local texts, count = {}, 4
    local found = {texts = texts, first = after + 1, last = after,
                   next_size = 0}
    while found.last < last do
        local items = redis.call('XRANGE', chat .. ':log', found.last + 1, '+',
                                 'COUNT', math.min(count, last - found.last))
        for _, item in ipairs(items) do
            local first, reached, text = read_item(item)
            if stop and texts[1] and stop(text) then
                return found
            end
            if #text > budget then
                found.next_size = #text
                return found
            end
            texts[#texts + 1] = text
            found.first, found.last = math.min(found.first, first), reached
            if reached >= last then
                return found
            end
            budget = budget - #text
        end
        if not items[1] then
            break
        end
        -- Redis copies all that it finds, and any entry may have a megabyte.
        count = math.min(count * 2, 16)
    end
    return found
end
