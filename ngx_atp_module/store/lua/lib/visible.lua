-- How far readers may read, and where the log ends.  lib/tail.lua says what a
-- tail holds.

local function visible(meta)
    local committed = tonumber(meta.held or meta.seq)
    if not meta.tail then
        return committed, tonumber(meta.seq)
    end
    local tail = chat .. ':' .. meta.tail
    local count = redis.call('LLEN', tail) - 1
    local confirmed = tonumber(redis.call('LINDEX', tail, '0')) or count
    return confirmed > 0 and meta.seq + confirmed or committed, meta.seq + count
end

-- The tail's entries from one seq to another.
local function read_tail(meta, first, last)
    return table.concat(redis.call('LRANGE', chat .. ':' .. meta.tail,
                                   first - meta.seq, last - meta.seq), '\n')
end
