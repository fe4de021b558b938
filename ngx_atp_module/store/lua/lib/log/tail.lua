-- A tail is a list to which the holder of a lease adds deltas with a plain
-- RPUSHX.  Each item counts as a commit.  The tail is named for the commit that
-- opened it, and every later commit or claim removes it.  So a worker that has
-- lost its lease adds nothing, and neither does a command that comes late.
--
-- Its first item is how many deltas the replicas are known to have, or empty
-- if none are waited for.
-- include log/lines

local TOKEN_LENGTH = 26

local function open_tail(commit, replicated)
    redis.call('RPUSH', chat .. ':tail:' .. commit, replicated and '0' or '')
    redis.call('HSET', chat, 'tail', 'tail:' .. commit)
end

-- Readers may have up to "confirmed", and the rest waits for the replicas.
local function hold_tail(confirmed, seq)
    if confirmed == seq then
        redis.call('HDEL', chat, 'held')
    else
        redis.call('HSET', chat, 'held', confirmed)
        redis.call('ZADD', due, 'NX', now() + 1000, 'o:' .. chat_id)
    end
end

-- Moves the tail's deltas to the stream, as one item; false if a key is lost.
-- It changes the hash's "seq", "commit", "bytes" and "held".
local function close_tail()
    local name, commit, seq, bytes, held, joined = unpack(redis.call(
        'HMGET', chat, 'tail', 'commit', 'seq', 'bytes', 'held', 'joined'))
    if not name then
        return true
    end

    local items = redis.call('LRANGE', chat .. ':' .. name, '0', '-1')
    if not items[1] then
        return false
    end

    local text, confirmed = table.concat(items, '\n', 2), tonumber(items[1])
    local count = count_lines(text)

    if count > 0 then
        if not redis.call('XADD', chat .. ':log', 'NOMKSTREAM',
                          seq + count .. '-0', count, text)
        then
            return false
        end
        redis.call('HSET', chat, 'seq', seq + count,
                   'commit', commit:sub(1, TOKEN_LENGTH)
                             .. commit:sub(TOKEN_LENGTH + 1) + #items - 1,
                   'bytes', bytes + #text - (count - 1),
                   'joined', (joined or 0) + count - 1)
        if text:find('\tr\t', 1, true) then
            redis.call('HSET', chat, 'reasoned', '1')
        end
        if confirmed then
            hold_tail(confirmed > 0 and seq + confirmed or held or seq,
                      seq + count)
        end
    else
        -- A script whose first write is a deletion would overdraw.
        redis.call('HSET', chat, 'seq', seq)
    end

    redis.call('DEL', chat .. ':' .. name)
    redis.call('HDEL', chat, 'tail')

    return true
end
