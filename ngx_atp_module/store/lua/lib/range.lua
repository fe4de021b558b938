-- The log's entries after one seq and up to another, as far as they fit.

local function range(after, last, budget)
    local entries = {}
    while after < last and budget > 0 do
        local found = redis.call('XRANGE', chat .. ':log', after + 1, last,
                                 'COUNT', 32)
        if #found == 0 then
            break
        end
        for _, entry in ipairs(found) do
            if budget > 0 then
                entries[#entries + 1] = entry[2][2]
                budget = budget - #entry[2][2]
            end
        end
        after = after + #found
    end
    return entries
end
