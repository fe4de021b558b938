-- A fork made in format 1 has no records of the files that it borrows: only its
-- history names them.  Its field "unlisted" gives, for each of those lenders,
-- a time by which the fork had been made.

-- Notes the lenders of the chat with this id, and has its outbox tell them.
local function link_to_lenders(id)
    local key, lenders = partition .. id, {}
    local first = redis.call('LINDEX', key .. ':turns', 0)
    local time = first and cjson.decode(first).started
                 or tonumber(redis.call('HGET', key, 'updated'))

    for _, line in ipairs(redis.call('LRANGE', key .. ':history', 0, -1)) do
        local files = line:find('"files":[{', 1, true)
                      and select(2, pcall(cjson.decode, line)).files

        for _, file in ipairs(files or {}) do
            lenders[file.chat or file.refused or id] = time
        end
    end

    lenders[id] = nil

    if not next(lenders) then
        return
    end

    redis.call('HSET', key, 'unlisted', cjson.encode(lenders))
    redis.call('ZADD', due, now(), 'o:' .. id)

    for lender in pairs(lenders) do
        redis.call('SADD', key .. ':lenders', lender)
        redis.call('RPUSH', key .. ':outbox',
                   cjson.encode({lender = lender, time = time}))
    end
end
