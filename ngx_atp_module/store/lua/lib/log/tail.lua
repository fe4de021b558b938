-- A tail is a list to which the holder of a lease adds deltas with a plain
-- RPUSHX.  Each item counts as a commit.  The tail is named for the commit that
-- opened it, and every later commit or claim removes it.  So a worker that has
-- lost its lease adds nothing, and neither does a command that comes late.
--
-- Its first item is a note of how many deltas the replicas have, or empty if
-- none are waited for.
-- include log/item
-- include log/lines
-- include log/replicated

local TOKEN_LENGTH = 26

local function open_tail(meta, commit, replicated)
    redis.call('RPUSH', chat .. ':tail:' .. commit, replicated and '0' or '')
    change(meta, 'tail', 'tail:' .. commit)
end

-- Readers may have up to "confirmed", and the rest waits for the replicas.
local function hold_tail(meta, confirmed)
    if confirmed == meta.seq then
        change(meta, 'held')
    else
        change(meta, 'held', confirmed)
        redis.call('ZADD', due, 'NX', now() + 1000, 'o:' .. chat_id)
    end
end

-- Moves the tail's deltas to the stream, as one item; false if a key is lost.
-- "answered" is a commit that the caller knows the replicas to have, if any.
local function close_tail(meta, answered)
    if not meta.tail then
        return true
    end

    local key, seq = chat .. ':' .. meta.tail, meta.seq
    local items = redis.call('LRANGE', key, '0', '-1')

    if not items[1] then
        return false
    end

    if items[2] then
        local text = table.concat(items, '\n', 2)
        local count = count_lines(text)
        local confirmed = replicated_deltas(items, count)

        if not add_item(meta, text, count) then
            return false
        end
        change(meta, 'commit',
               meta.commit:sub(1, TOKEN_LENGTH)
               .. meta.commit:sub(TOKEN_LENGTH + 1) + #items - 1)
        if text:find('\tr\t', 1, true) then
            change(meta, 'reasoned', '1')
        end
        if confirmed and meta.commit == answered then
            hold_tail(meta, meta.seq)
        elseif confirmed then
            hold_tail(meta, confirmed > 0 and seq + confirmed
                            or meta.held or seq)
        end
    else
        -- A script whose first write is a deletion would overdraw.
        redis.call('HSET', chat, 'seq', seq)
    end

    redis.call('DEL', key)
    change(meta, 'tail')

    return true
end
