-- Applies one batch of a turn's writes.  Each letter of ARGV[5] says what to
-- do with one of the arguments from the 8th; store/ngx_atp_batch.h names them.
-- include clock
-- include chat
-- include open
-- include log/log
-- include outbox
-- include turn/lease
-- include idle
-- include log/event_types
-- include log/tail
-- include turn/past
-- include turn/branch
-- include turn/start
-- include turn/inbox
-- include turn/queue
-- include turn/start_queued
-- include overdraw

-- A long turn tells its user each time that the chat has grown by this much.
local REPORT_EVERY = 262144

local token, read, kinds = ARGV[1], ARGV[3], ARGV[5]
local commit, replicated = token .. ARGV[2], ARGV[4] == '1'
local lease, previous, seq, bytes, held, inbox, ended, tail, format = unpack(
    redis.call('HMGET', chat, 'lease', 'commit', 'seq', 'bytes', 'held',
               'inbox', 'ended', 'tail', 'format'))

-- A repeat of the commit that ended the turn, and so gave up the lease.
if ended == commit then
    return {'ok', tonumber(seq)}
end

if lease ~= token then
    return lost(token, ARGV[6])
end

-- While Redis is full a turn waits, unless it is cancelled, or its worker is
-- leaving and would take the answer with it.
if ARGV[7] == '1'
   or (inbox and redis.call('HEXISTS', chat .. ':requests', 'cancel:count') > 0)
then
    overdraw()
end

local reports = math.floor(bytes / REPORT_EVERY)

if tail then
    if not close_tail() then
        return {'damaged'}
    end
    previous, seq, bytes, held = unpack(redis.call('HMGET', chat, 'commit',
                                                   'seq', 'bytes', 'held'))
end

seq, bytes = tonumber(seq), tonumber(bytes)

if previous == commit then
    -- A delta whose reply was lost has not been published.
    if tail and not held then
        publish(seq, {})
    end
    return unread({'ok', seq}, read, inbox)
end

-- A crash or a failover has taken back a commit that was acknowledged.
if previous ~= token .. (ARGV[2] - 1) and kinds:sub(1, 1) ~= 'w' then
    return {'conflict'}
end

-- A lost key shows in counts that do not match, and the end resets them.
if kinds:sub(-1) == 'z' and not whole(fields()) then
    return {'damaged'}
end

local entries = {}

local function append(entry)
    seq, bytes = seq + 1, bytes + #entry
    entries[#entries + 1] = entry
    note_type(entry)
    return redis.call('XADD', chat .. ':log', 'NOMKSTREAM', seq .. '-0', '',
                      entry)
end

local function release(delay)
    redis.call('HDEL', chat, 'lease', 'expires')
    redis.call('ZADD', due, now() + delay, 't:' .. chat_id)
end

-- How many of the history's first messages the writes after the i-th repeat.
local function unchanged_messages(i)
    local count = 0
    while kinds:sub(i + count + 1, i + count + 1) == 'h'
          and redis.call('LINDEX', history, count) == ARGV[8 + i + count]
    do
        count = count + 1
    end
    return count
end

-- An occurrence that has joined the turn is waiting for its end.
local function wake_schedules()
    if redis.call('HEXISTS', chat .. ':requests', 'wakeup:count') == 0 then
        return
    end
    for _, id in ipairs(redis.call('SMEMBERS', chat .. ':schedules')) do
        redis.call('ZADD', due, 'XX', now(), 's:' .. chat_id .. ':' .. id)
    end
end

local unchanged, ends = 0, false

for i = 1, #kinds do
    local kind, value = kinds:sub(i, i), ARGV[7 + i]

    if kind == 'e' then
        if not append(value) then
            return {'damaged'}
        end

    elseif kind == 'j' then
        redis.call('RPUSH', chat .. ':journal', value)
        redis.call('HINCRBY', chat, 'journal', '1')
        redis.call('HINCRBY', chat, 'journal_bytes', #value)

    elseif kind == 'p' then
        redis.call('HDEL', chat, 'orphaned', 'orphan', 'declined')

    elseif kind == 'o' then
        post(value)

    elseif kind == 's' then
        redis.call('HSET', chat .. ':sessions', value:match('^(.-)\n(.*)$'))

    elseif kind == 'q' then
        redis.call('HSET', chat .. ':requests', value:match('^(.-)\n(.*)$'))
        redis.call('HSET', chat, 'asked', 1)

    elseif kind == 'c' then
        redis.call('HSETNX', chat .. ':requests', value .. ':end', 'expired')

    elseif kind == 'a' then
        redis.call('HDEL', chat .. ':drafts', value)

    elseif kind == 't' then
        if redis.call('HEXISTS', chat, 'named') == 0 then
            local title, entry = value:match('^(.-)\n(.*)$')
            redis.call('HSET', chat, 'title', title)
            append(entry)
        end

    elseif kind == 'g' then
        if tonumber(inbox or 0) > tonumber(read) then
            break
        end

    elseif kind == 'x' then
        unchanged = unchanged_messages(i)
        bytes = bytes - cut_history(unchanged)

    elseif kind == 'h' and unchanged > 0 then
        unchanged = unchanged - 1

    elseif kind == 'h' then
        bytes = bytes + extend_history({value})

    elseif kind == 'u' then
        redis.call('HSET', chat, 'usage', value)

    elseif kind == 'n' then
        redis.call('HSET', chat, 'ran', value)

    elseif kind == 'r' then
        release(value)
        if value == '0' then
            redis.call('SPUBLISH', due, 'c' .. chat_id)
        end

    elseif kind == 'd' then
        redis.call('HSETNX', chat, 'declined', now())
        release(1000)

    elseif kind == 'f' then
        redis.call('UNLINK', chat .. ':terms')

    elseif kind == 'k' then
        redis.call('HDEL', chat .. ':index', value)

    elseif kind == 'z' then
        inbox, ends = nil, true
        wake_schedules()
        redis.call('HSET', chat, 'ended', commit)
        redis.call('LSET', turns, -1, with_mark(with_types(value), 'after'))
        redis.call('UNLINK', chat .. ':journal', chat .. ':inbox',
                   chat .. ':requests')
        redis.call('HDEL', chat, 'turn', 'lease', 'expires', 'journal', 'inbox',
                   'orphaned', 'orphan', 'declined', 'ran', 'asked',
                   'promised',
                   'journal_bytes')
        redis.call('ZREM', due, 't:' .. chat_id)
        if format ~= '1' then
            redis.call('ZADD', unpacked, 'NX', now() + 2000, chat_id)
        end
        idle_from_now(redis.call('HGET', chat, 'ttl'))
    end
end

redis.call('HSET', chat, 'seq', seq, 'bytes', bytes, 'commit', commit)

if math.floor(bytes / REPORT_EVERY) > reports then
    post('{}')
end

if entries[1] then
    announce(seq, entries, held, replicated)
end

if ends and redis.call('HEXISTS', chat, 'queued') == 1 then
    seq = start_queued(replicated)
end

-- Events that come with no record are likely deltas, with more to follow.
if kinds:find('^e+$') and format ~= '1' then
    open_tail(commit, replicated)
end

return unread({'ok', seq}, read, inbox)
