-- What the history used to be, so that a chat can go back to any turn.
--
-- The history only grows until some of it has to go: for a summary, an edit or
-- a restore.  That ends a generation.  For each generation that has ended, the
-- past has how many of its first messages stayed, and the others.  So a mark,
-- [generation, length], is enough to name any history that there has been.
--
-- A chat in format 1 gets neither, since an older worker may rewrite it.

local history, past = chat .. ':history', chat .. ':past'

local function keeps_past()
    return redis.call('HGET', chat, 'format') ~= '1'
end

-- Adds a member to a turn's record: the mark of the history as it is now.
local function with_mark(record, name)
    if not keeps_past() then
        return record
    end
    local generation, length = unpack(redis.call('HMGET', chat, 'generation',
                                                 'history'))
    return string.format('{"%s":[%d,%d],', name, generation or 0, length or 0)
           .. record:sub(2)
end

-- Leaves the history its first "kept" messages; returns the bytes now freed.
local function cut_history(kept)
    local gone = redis.call('LRANGE', history, kept, -1)
    if #gone == 0 then
        return 0
    end

    local lines = table.concat(gone, '\n')
    local size = #lines - (#gone - 1)

    if kept > 0 then
        redis.call('HSET', chat, 'history', kept)
        redis.call('HINCRBY', chat, 'history_bytes', -size)
        redis.call('LTRIM', history, 0, kept - 1)
    else
        redis.call('HDEL', chat, 'history', 'history_bytes')
        redis.call('UNLINK', history)
    end

    if not keeps_past() then
        return size
    end

    local ended = redis.call('HINCRBY', chat, 'generation', 1) - 1
    redis.call('HSET', past, ended, kept, ended .. ':lines', lines)
    return 0
end

-- Returns the bytes that it has added.
local function extend_history(messages)
    local size, length = 0, nil
    for _, message in ipairs(messages) do
        size, length = size + #message, redis.call('RPUSH', history, message)
    end
    if length then
        redis.call('HSET', chat, 'history', length)
        redis.call('HINCRBY', chat, 'history_bytes', size)
    end
    return size
end

-- The history at a mark: so many of today's first messages, and then a list.
local function recall(meta, mark)
    local shared, later = mark[2], {}

    for generation = mark[1], (meta.generation or 0) - 1 do
        local kept = tonumber(redis.call('HGET', past, generation))

        if kept < shared then
            local lines = redis.call('HGET', past, generation .. ':lines')
            local from = 1
            for position = kept + 1, shared do
                local to = lines:find('\n', from, true) or #lines + 1
                later[position], from = lines:sub(from, to - 1), to + 1
            end
            shared = kept
        end
    end

    local messages = {}
    for position = shared + 1, mark[2] do
        messages[#messages + 1] = later[position]
    end
    return shared, messages
end
