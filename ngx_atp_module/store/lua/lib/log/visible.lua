-- How far readers may read.  lib/log/tail.lua says what a tail holds.
-- include log/lines
-- include log/replicated

local tail_text

-- The last seq that readers may have, and the last that is written.
local function visible(meta)
    local committed = tonumber(meta.held or meta.seq)
    if not meta.tail then
        return committed, tonumber(meta.seq)
    end
    local items = redis.call('LRANGE', chat .. ':' .. meta.tail, '0', '-1')
    tail_text = table.concat(items, '\n', 2)
    local count = count_lines(tail_text)
    local confirmed = replicated_deltas(items, count) or count
    return confirmed > 0 and meta.seq + confirmed or committed, meta.seq + count
end

-- After visible(): the tail's entries from one seq to another.
local function read_tail(meta, first, last)
    return tail_text:sub(after_lines(tail_text, first - meta.seq - 1) + 1,
                         after_lines(tail_text, last - meta.seq) - 1)
end
