-- A fork has the records of the files that it took over, each with the "chat"
-- that has its bytes, the lender.  A lender's "forks" gives for each fork the
-- time of the latest file that it borrows, or 0 once the fork is deleted.

-- An upload that no message has named is no part of the history.
local function lendable(name, file)
    return file.attached or not name:find('^catt_')
end

local function latest_lent()
    local latest = 0
    for _, time in ipairs(redis.call('HVALS', chat .. ':forks')) do
        latest = math.max(latest, time)
    end
    return latest
end

-- Drops the files of a deleted chat that no fork needs.  Returns the size of
-- the rest, or nil if nothing is left.
local function keep_lent()
    local latest, kept = latest_lent(), nil
    shelf.key, shelf.charge = chat, function() end

    if latest > 0 then
        for _, name in ipairs(on('HKEYS', 'files')) do
            local file = find(name)
            if file.time <= latest and not file.chat and lendable(name, file)
            then
                kept = (kept or 0) + file.size + RECORD_COST
            else
                drop(name)
            end
        end
        for _, id in ipairs(on('HKEYS', 'drafts')) do
            drop_pieces(id)
        end
    end

    on('UNLINK', 'drafts')

    if not kept then
        discard_all_objects()
        for _, part in ipairs({'files', 'names', 'pieces', 'objects', 'forks'})
        do
            on('UNLINK', part)
        end
    end

    return kept
end
