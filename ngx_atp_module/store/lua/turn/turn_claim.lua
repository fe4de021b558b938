-- Takes the lease of a chat's turn and returns all that is known of it.
-- include clock
-- include chat
-- include open
-- include turn/turn_size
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

local orphaned = tonumber(meta.orphaned or 0)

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
    orphaned = orphaned + 1
    change(meta, 'orphaned', orphaned)
    change(meta, 'orphan', meta.lease)
end

if meta.lease ~= token then
    change(meta, 'lease', token)
    change(meta, 'commit', token .. '0')
end

change(meta, 'expires', time + lease_time)
save_changes()

redis.call('ZADD', due, time + lease_time, work)

-- From here on the journal may have records that format 1 lacks.
if terms:find('^{"format":1,') then
    redis.call('SETRANGE', chat .. ':terms', 0, '{"format":2,')
end

local reply = {'ok', redis.call('LINDEX', chat .. ':turns', -1),
               terms, meta.usage or '{}',
               meta.title and 1 or 0, takeover and 1 or 0, orphaned,
               meta.declined and time - meta.declined or 0, meta.ran or 0}

local function add(list)
    reply[#reply + 1] = #list
    for _, value in ipairs(list) do
        reply[#reply + 1] = value
    end
end

add(redis.call('HGETALL', chat .. ':sessions'))

-- After this many crashes the lists are the likely cause, so the worker ends
-- the turn without reading them.
if orphaned <= 5 then
    for _, name in ipairs({'history', 'journal', 'inbox'}) do
        add(meta[name] and redis.call('LRANGE', chat .. ':' .. name, '0', '-1')
            or {})
    end
end

return reply
