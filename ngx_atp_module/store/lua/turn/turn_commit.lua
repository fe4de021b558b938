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
-- include push
-- include overdraw
-- include turn/branch
-- include turn/start
-- include turn/inbox
-- include turn/queue
-- include turn/start_queued

-- A long turn tells its user each time that the chat has grown by this much.
local REPORT_EVERY = 262144

local token, read, kinds = ARGV[1], ARGV[3], ARGV[5]
local commit, replicated = token .. ARGV[2], ARGV[4] == '1'
local previous = token .. (ARGV[2] - 1)
local meta = fields()
local lease, inbox, tail = meta.lease, meta.inbox, meta.tail

-- A repeat of the commit that ended the turn, and so gave up the lease.
if meta.ended == commit then
    return {'ok', tonumber(meta.seq)}
end

if lease ~= token then
    return lost(token, ARGV[6])
end

local function reply(values)
    save_changes()
    return values
end

-- While Redis is full a turn waits, unless it is cancelled, or its worker is
-- leaving and would take the answer with it.
if ARGV[7] == '1'
   or (inbox and redis.call('HEXISTS', chat .. ':requests', 'cancel:count') > 0)
then
    overdraw()
end

local reports = math.floor(meta.bytes / REPORT_EVERY)

if not close_tail(meta, previous) then
    return {'damaged'}
end

if meta.commit == commit then
    -- A delta whose reply was lost has not been published.
    if tail and not meta.held then
        publish(meta.seq, {})
    end
    return reply(unread({'ok', tonumber(meta.seq)}, read, inbox))
end

-- A crash or a failover has taken back a commit that was acknowledged.
if meta.commit ~= previous and kinds:sub(1, 1) ~= 'w' then
    return reply({'conflict'})
end

-- A lost key shows in counts that do not match, and the end resets them.
if kinds:sub(-1) == 'z' and not whole(meta) then
    return reply({'damaged'})
end

if inbox and tonumber(inbox) > tonumber(read) then
    kinds = kinds:match('^[^g]*')
end

local ends = kinds:sub(-1) == 'z'
local entries, records, messages, others = {}, {}, {}, {}

local function add_entry(entry)
    entries[#entries + 1] = entry
    note_type(meta, entry)
end

for i = 1, #kinds do
    local kind, value = kinds:sub(i, i), ARGV[7 + i]

    if kind == 'e' then
        add_entry(value)

    elseif kind == 'j' then
        records[#records + 1] = value

    elseif kind == 'h' then
        messages[#messages + 1] = value

    elseif kind == 't' and not meta.named then
        local title, entry = value:match('^(.-)\n(.*)$')
        change(meta, 'title', title)
        add_entry(entry)

    elseif kind ~= 't' and kind ~= 'l' then
        others[#others + 1] = i
    end
end

if not append(meta, entries) then
    return {'damaged'}
end

-- The end removes the journal.
if records[1] and not ends then
    local size = 0
    for _, record in ipairs(records) do
        size = size + #record
    end
    push(chat .. ':journal', records)
    change(meta, 'journal', (meta.journal or 0) + #records)
    change(meta, 'journal_bytes', (meta.journal_bytes or 0) + size)

elseif not entries[1] then
    -- A script whose first write is a deletion would overdraw.
    redis.call('HSET', chat, 'commit', commit)
end

local function finish()
    change(meta, 'commit', commit)

    if math.floor(meta.bytes / REPORT_EVERY) > reports then
        post('{}')
    end

    if entries[1] then
        announce(meta, entries, replicated)
    end

    -- Events that come with no record are likely deltas, with more to follow.
    if meta.lease and meta.format ~= '1'
       and (kinds:find('l', 1, true) or kinds:find('^e+$'))
    then
        open_tail(meta, commit, replicated)
    end

    save_changes()
end

-- Most commits end here.
if not (messages[1] or others[1]) then
    finish()
    return unread({'ok', tonumber(meta.seq)}, read, inbox)
end

-- The messages at the start of the history that stay as they are.
if kinds:find('x', 1, true) then
    local kept, rest = 0, {}
    while redis.call('LINDEX', history, kept) == messages[kept + 1] do
        kept = kept + 1
    end
    for i = kept + 1, #messages do
        rest[i - kept] = messages[i]
    end
    cut_history(meta, kept)
    messages = rest
end

extend_history(meta, messages)

local function remove(names)
    for _, name in ipairs(names) do
        change(meta, name)
    end
end

local function release(delay)
    remove({'lease', 'expires'})
    redis.call('ZADD', due, now() + delay, 't:' .. chat_id)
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

-- A failed turn's terms stay for a retry, which brings a token of its own.
local function forget_token()
    local key = chat .. ':terms'

    if redis.call('GETRANGE', key, 0, 31):find('^{"format":%d+,"token":') then
        redis.call('SET', key,
                   (redis.call('GET', key):gsub('"token":"[^"]*",', '', 1)))
    end
end

local function end_turn(record)
    if inbox then
        wake_schedules()
    end
    inbox = nil

    change(meta, 'ended', commit)
    redis.call('LSET', chat .. ':turns', '-1',
               with_mark(meta, with_types(meta, record), 'after'))
    redis.call('UNLINK', chat .. ':journal', chat .. ':inbox',
               chat .. ':requests')
    remove({'turn', 'lease', 'expires', 'journal', 'journal_bytes', 'inbox',
            'orphaned', 'orphan', 'declined', 'ran', 'asked', 'promised'})
    redis.call('ZREM', due, 't:' .. chat_id)

    if meta.format ~= '1' then
        redis.call('ZADD', unpacked, 'NX', now() + 2000, chat_id)
    end
    idle_from_now(meta.ttl)
end

for _, i in ipairs(others) do
    local kind, value = kinds:sub(i, i), ARGV[7 + i]

    if kind == 'p' then
        remove({'orphaned', 'orphan', 'declined'})

    elseif kind == 'o' then
        post(value)

    elseif kind == 's' then
        redis.call('HSET', chat .. ':sessions', value:match('^(.-)\n(.*)$'))

    elseif kind == 'q' then
        redis.call('HSET', chat .. ':requests', value:match('^(.-)\n(.*)$'))
        change(meta, 'asked', '1')

    elseif kind == 'c' then
        redis.call('HSETNX', chat .. ':requests', value .. ':end', 'expired')

    elseif kind == 'a' then
        redis.call('HDEL', chat .. ':drafts', value)

    elseif kind == 'u' then
        change(meta, 'usage', value)

    elseif kind == 'n' then
        change(meta, 'ran', value)

    elseif kind == 'r' then
        release(value)
        if value == '0' then
            redis.call('SPUBLISH', due, 'c' .. chat_id)
        end

    elseif kind == 'd' then
        change(meta, 'declined', meta.declined or now())
        release(1000)

    elseif kind == 'f' then
        redis.call('UNLINK', chat .. ':terms')

    elseif kind == 'k' then
        redis.call('HDEL', chat .. ':index', value)

    elseif kind == 'z' then
        end_turn(value)
        if not kinds:find('f', 1, true) then
            forget_token()
        end
    end
end

finish()

if not (ends and meta.queued) then
    return unread({'ok', tonumber(meta.seq)}, read, inbox)
end

return {'ok', start_queued(replicated)}
