-- Applies one batch of a turn's writes.  Each letter of ARGV[5] says what to
-- do with one of the arguments from the 7th; store/ngx_atp_batch.h names them.
-- include clock
-- include chat
-- include open
-- include log
-- include outbox
-- include lease
-- include idle

local token, read, letters = ARGV[1], ARGV[3], ARGV[5]
local commit = token .. ARGV[2]
local meta = redis.call('HMGET', chat, 'lease', 'commit', 'seq', 'inbox',
                        'bytes', 'held', 'ended')

-- The lease went with the turn's end, but its worker has yet to hear of that.
if meta[7] == commit then
    return {'ok', tonumber(meta[3])}
end

if meta[1] ~= token then
    return lost(token)
end

local seq, inbox, bytes = tonumber(meta[3]), meta[4], tonumber(meta[5])

if meta[2] == commit then
    return unread({'ok', seq}, read, inbox)
end

-- A crash or a failover has taken back a commit that was acknowledged.
if meta[2] ~= token .. (ARGV[2] - 1) and letters:sub(1, 1) ~= 'w' then
    return {'conflict'}
end

-- Until the turn's end, a loss only shows in counts that no longer match.
if letters:sub(-1) == 'z' and not whole(fields()) then
    return {'damaged'}
end

local entries = {}

bytes = bytes + ARGV[6]

local function append(entry)
    seq, bytes = seq + 1, bytes + #entry
    entries[#entries + 1] = entry
    return redis.call('XADD', chat .. ':log', 'NOMKSTREAM', seq .. '-0', '',
                      entry)
end

local function push(list, value)
    redis.call('RPUSH', chat .. ':' .. list, value)
    redis.call('HINCRBY', chat, list, '1')
end

local function release(delay)
    redis.call('HDEL', chat, 'lease', 'expires')
    redis.call('ZADD', due, now() + delay, 't:' .. chat_id)
end

for i = 1, #letters do
    local letter, value = letters:sub(i, i), ARGV[6 + i]

    if letter == 'e' then
        if not append(value) then
            return {'damaged'}
        end

    elseif letter == 'j' then
        push('journal', value)

    elseif letter == 'p' then
        redis.call('HDEL', chat, 'orphaned', 'orphan', 'declined')

    elseif letter == 'o' then
        post(value)

    elseif letter == 's' then
        redis.call('HSET', chat .. ':sessions', value:match('^(.-)\n(.*)$'))

    elseif letter == 'q' then
        redis.call('HSET', chat .. ':requests', value:match('^(.-)\n(.*)$'))
        redis.call('HSET', chat, 'asked', 1)

    elseif letter == 'c' then
        redis.call('HSETNX', chat .. ':requests', value .. ':end', 'expired')

    elseif letter == 'a' then
        redis.call('HDEL', chat .. ':drafts', value)

    elseif letter == 't' then
        if redis.call('HEXISTS', chat, 'named') == 0 then
            local title, entry = value:match('^(.-)\n(.*)$')
            redis.call('HSET', chat, 'title', title)
            append(entry)
        end

    elseif letter == 'g' then
        if tonumber(inbox or 0) > tonumber(read) then
            break
        end

    elseif letter == 'x' then
        redis.call('UNLINK', chat .. ':history')
        bytes = bytes - (redis.call('HGET', chat, 'history_bytes') or 0)
        redis.call('HDEL', chat, 'history', 'history_bytes')

    elseif letter == 'h' then
        push('history', value)
        redis.call('HINCRBY', chat, 'history_bytes', #value)
        bytes = bytes + #value

    elseif letter == 'u' then
        redis.call('HSET', chat, 'usage', value)

    elseif letter == 'n' then
        redis.call('HSET', chat, 'ran', value)

    elseif letter == 'r' then
        release(value)
        if value == '0' then
            redis.call('SPUBLISH', due, 'c' .. chat_id)
        end

    elseif letter == 'd' then
        redis.call('HSETNX', chat, 'declined', now())
        release(1000)

    elseif letter == 'f' then
        redis.call('UNLINK', chat .. ':terms')

    elseif letter == 'z' then
        inbox = nil
        redis.call('HSET', chat, 'ended', commit)
        redis.call('LSET', chat .. ':turns', -1, value)
        redis.call('UNLINK', chat .. ':journal', chat .. ':inbox',
                   chat .. ':requests')
        redis.call('HDEL', chat, 'turn', 'lease', 'expires', 'journal', 'inbox',
                   'orphaned', 'orphan', 'declined', 'ran', 'asked')
        redis.call('ZREM', due, 't:' .. chat_id)
        idle_from_now(redis.call('HGET', chat, 'ttl'))
    end
end

redis.call('HSET', chat, 'seq', seq, 'bytes', bytes, 'commit', commit)

if entries[1] then
    announce(seq, entries, meta[6], ARGV[4] == '1')
end

return unread({'ok', seq}, read, inbox)
