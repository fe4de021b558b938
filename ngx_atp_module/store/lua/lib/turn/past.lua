-- What the history used to be, so that a chat can go back to any turn.
--
-- The history only grows until some of it has to go: for a summary, an edit or
-- a restore.  That ends a generation.  For each generation that has ended, the
-- past has how many of its first messages stayed, and the others.  So a mark,
-- [generation, length], is enough to name any history that there has been.
--
-- A chat in format 1 gets neither, since an older worker may rewrite it.
-- include push

local history, past = chat .. ':history', chat .. ':past'

-- Adds a member to a turn's record: the mark of the history as it is now.
local function with_mark(meta, record, name)
    if meta.format == '1' then
        return record
    end
    return '{"' .. name .. '":[' .. (meta.generation or '0') .. ','
           .. (meta.history or '0') .. '],' .. record:sub(2)
end

-- Leaves the history its first "kept" messages.
local function cut_history(meta, kept)
    local gone = redis.call('LRANGE', history, kept, -1)
    if #gone == 0 then
        return
    end

    local lines = table.concat(gone, '\n')
    local size = #lines - (#gone - 1)

    if kept > 0 then
        change(meta, 'history', kept)
        change(meta, 'history_bytes', (meta.history_bytes or 0) - size)
        redis.call('LTRIM', history, 0, kept - 1)
    else
        change(meta, 'history')
        change(meta, 'history_bytes')
        redis.call('UNLINK', history)
    end

    if meta.format == '1' then
        change(meta, 'bytes', meta.bytes - size)
        return
    end

    local ended = meta.generation or 0

    change(meta, 'generation', ended + 1)
    redis.call('HSET', past, ended, kept, ended .. ':lines', lines)
end

local function extend_history(meta, messages)
    if not messages[1] then
        return
    end

    local size = 0
    for _, message in ipairs(messages) do
        size = size + #message
    end

    push(history, messages)

    change(meta, 'history', (meta.history or 0) + #messages)
    change(meta, 'history_bytes', (meta.history_bytes or 0) + size)
    change(meta, 'bytes', meta.bytes + size)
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
