-- Takes the lease of a chat's turn and returns all that is known of it.
-- include clock
-- include chat
-- include open
-- include turn/claim
-- include log/tail
-- include upgrade
-- include overdraw

local token, lease_time, room = unpack(ARGV)
local time, work = now(), 't:' .. chat_id

overdraw()

local meta, refusal = open('')

if refusal == 'newer' then
    redis.call('ZADD', due, time + 1000, work)
    return {refusal}
end

-- Readers who wait for the turn's end look again, and are told.
if refusal == 'damaged' then
    redis.call('SPUBLISH', chat, refusal)
end

if not meta or not meta.turn then
    redis.call('ZREM', due, work)
    return {refusal or 'idle'}
end

local takeover = meta.lease and meta.lease ~= token

if takeover and tonumber(meta.expires) > time then
    return {'busy'}
end

local terms = redis.call('GET', chat .. ':terms')

if turn_size(meta, #terms) > tonumber(room) then
    return {'full'}
end

if meta.format == '1' and fleet_upgraded() then
    upgrade(chat_id)
end

close_tail(meta)

if takeover then
    change(meta, 'orphaned', (meta.orphaned or 0) + 1)
    change(meta, 'orphan', meta.lease)
end

take_lease(meta, token, lease_time)
save_changes()

redis.call('ZADD', due, meta.expires, work)

-- From here on the journal may have records that format 1 lacks.
if terms:find('^{"format":1,') then
    redis.call('SETRANGE', chat .. ':terms', 0, '{"format":2,')
end

return claimed(meta, redis.call('LINDEX', chat .. ':turns', -1), terms,
               takeover)
