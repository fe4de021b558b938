-- How many of a tail's "count" deltas the replicas are known to have, or nil if
-- none are waited for.  An item is added only once they have the one before.
-- include log/lines

local function replicated_deltas(items, count)
    local noted = tonumber(items[1])
    return noted and math.max(noted, count - count_lines(items[#items]))
end
