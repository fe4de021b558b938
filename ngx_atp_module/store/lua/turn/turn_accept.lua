-- Starts a turn in an idle chat, once for each turn id and idempotency key.
-- include clock
-- include chat
-- include open
-- include repeat
-- include log
-- include event_types

-- What Redis takes for the keys that a chat's first turn makes.
local KEYS_COST = 2048

local user, key, fingerprint, turn, retry_of, terms, record, entry, time, ttl,
      replicated = unpack(ARGV)
local index, turns = chat .. ':index', chat .. ':turns'

local meta, refusal = open(user)
if not meta then
    return {refusal}
end

local number = redis.call('HGET', index, turn)
if number then
    return {'ok', turn,
            cjson.decode(redis.call('LINDEX', turns, number - 1)).seq}
end

local first = repeated(key, fingerprint)
if first then
    return first
end

if meta.turn then
    return {'busy'}
end

if retry_of ~= '' and redis.call('HGET', index, retry_of) ~= meta.turns then
    return {'conflict'}
end

local seq = meta.seq + 1

redis.call('XADD', chat .. ':log', seq .. '-0', '', entry)
redis.call('SET', chat .. ':terms', terms)

number = redis.call('RPUSH', turns, '{"seq":' .. seq .. ',' .. record:sub(2))
redis.call('HSET', index, turn, number)

if key ~= '' then
    redis.call('HSET', index, key, turn .. ' ' .. seq .. ' ' .. fingerprint)
end

local bytes = meta.bytes + #entry + #record + #key + #fingerprint
              + (meta.turns and 0 or KEYS_COST)

-- The message is logged once more when the turn starts.
redis.call('HSET', chat, 'seq', seq, 'turn', turn, 'turns', number,
           'updated', time, 'ttl', ttl, 'bytes', bytes,
           'promised', bytes + #entry)

start_types(entry)

-- The worker that accepts a turn claims it next, unless it dies first.
redis.call('ZADD', due, now() + 500, 't:' .. chat_id)

announce(seq, {entry}, meta.held, replicated == '1')

return {'ok', turn, seq}
