-- The log's entries after one seq and up to another, as far as they fit in
-- so many bytes; and the size of the first that does not fit, or else 0.

local function range(after, last, budget)
    local entries, count = {}, 1
    while after < last do
        local found = redis.call('XRANGE', chat .. ':log', after + 1, last,
                                 'COUNT', count)
        if #found == 0 then
            break
        end
        for _, entry in ipairs(found) do
            local line = entry[2][2]
            if #line > budget then
                return entries, #line
            end
            entries[#entries + 1] = line
            budget = budget - #line
        end
        -- Redis copies all that it finds, and any entry may have a megabyte.
        after, count = after + #found, math.min(count * 2, 16)
    end
    return entries, 0
end
