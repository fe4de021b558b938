-- Starts a turn, or queues it, once for each turn id and idempotency key.
-- include clock
-- include chat
-- include open
-- include turn/repeat
-- include log/log
-- include log/event_types
-- include turn/past
-- include turn/branch
-- include turn/start
-- include turn/inbox
-- include turn/queue

local user, key, fingerprint, id, retry_of, terms, record, entry, time, ttl,
      replicated, if_busy, replaces, summary = unpack(ARGV)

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
                or obstacle(meta, if_busy, replaces, #summary)
if refused then
    return refused
end

if retry_of ~= '' and redis.call('HGET', index, retry_of) ~= meta.turns then
    return {'conflict'}
end

local turn = {id = id, terms = terms, record = record, entry = entry,
              replaces = replaces, summary = summary}
local seq = meta.seq + 1

change(meta, 'updated', time)
change(meta, 'ttl', meta.temporary and meta.ttl or ttl)
change(meta, 'bytes', meta.bytes + #key + #fingerprint)

if key ~= '' then
    redis.call('HSET', index, key, id .. ' ' .. seq .. ' ' .. fingerprint)
end

if not meta.turn then
    return {'ok', id, start_turn(meta, turn, replicated == '1'), 0}
end

save_changes()

-- It stays if the message is withdrawn, so that a resend does not queue it.
redis.call('HSET', index, 'queued ' .. id, seq)

enqueue(turn, if_busy == 'interrupt')

return {'ok', id, seq, 1}
