-- Starts a turn, or queues it, once for each turn id and idempotency key.
-- With a token it may also claim the turn, and then adds the reply to that.
-- include clock
-- include chat
-- include open
-- include turn/repeat
-- include log/log
-- include log/event_types
-- include turn/rewind
-- include turn/start
-- include turn/claim
-- include turn/inbox
-- include turn/queue

local user, key, fingerprint, id, retry_of, terms, record, entry, time, ttl,
      replicated, if_busy, replaces, summary, token, lease_time,
      room = unpack(ARGV)

local meta, refusal = open(user)
if not meta then
    return {refusal}
end

local number, queued = unpack(redis.call('HMGET', index, id, 'queued ' .. id))

if number then
    return {'ok', id, read_record(number).seq, 0}
end

if queued then
    return {'ok', id, queued, 1}
end

local refused = repeated(key, fingerprint)
if refused then
    return refused
end

local stale_retry = retry_of ~= ''
                    and redis.call('HGET', index, retry_of) ~= meta.turns

local turn = {id = id, terms = terms, record = record, entry = entry,
              replaces = replaces, summary = summary}
local seq = meta.seq + 1

local function note_message()
    change(meta, 'updated', time)
    change(meta, 'ttl', meta.temporary and meta.ttl or ttl)
    change(meta, 'bytes', meta.bytes + #key + #fingerprint)

    if key ~= '' then
        redis.call('HSET', index, key, id .. ' ' .. seq .. ' ' .. fingerprint)
    end
end

-- Most messages end here.  In format 1, a claim has more to do.
if not meta.turn and replaces == '' and not stale_retry then
    local claims = token ~= '' and meta.format ~= '1'
    local fits = claims and turn_size(meta, #terms) <= tonumber(room)

    note_message()

    if fits then
        take_lease(meta, token, lease_time)
    end

    local _, stored = start_turn(meta, turn, replicated == '1')

    return {'ok', id, seq, 0,
            fits and claimed(meta, stored, terms) or claims and {'full'} or nil}
end

refused = obstacle(meta, if_busy, replaces, #summary)
          or stale_retry and {'conflict'}
if refused then
    return refused
end

note_message()

if not meta.turn then
    start_turn(meta, turn, replicated == '1', rewind)
    return {'ok', id, seq, 0}
end

save_changes()

-- It stays if the message is withdrawn, so that a resend does not queue it.
redis.call('HSET', index, 'queued ' .. id, seq)

enqueue(turn, if_busy == 'interrupt')

return {'ok', id, seq, 1}
