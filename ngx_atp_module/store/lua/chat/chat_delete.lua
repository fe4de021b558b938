-- Deletes a chat.  Its hash stays, marked, until its outbox is delivered, and
-- with "bytes" for as long as a fork borrows some of its files.
-- include clock
-- include chat
-- include chat_keys
-- include open
-- include outbox
-- include overdraw
-- include file/shelf
-- include file/trash
-- include file/shelf_objects
-- include file/lending

local SPARE_AFTER, SPARE_FOR = 3000, 3600000

local user, why, shortest_ttl = ARGV[1], ARGV[2], tonumber(ARGV[3])
local expiry = 'x:' .. chat_id

overdraw()

local meta, refusal = listed(user)

-- A chat that lost its hash has no known owner, so a user can delete it only
-- through the workspace that lists it.
if not meta and (refusal ~= 'damaged' or why == 'asked') then
    if refusal == 'missing' and why == 'expired' then
        redis.call('ZREM', due, expiry)
    end
    return {refusal}
end

if why == 'expired' then
    local late = now() - (redis.call('ZSCORE', due, expiry) or math.huge)
    if late < 0 then
        return {'busy'}
    end
    -- A node with a longer atp_chat_ttl, or none, gives the others time to act.
    local early = shortest_ttl == 0 and math.huge
                  or (meta and meta.idle or 0) + shortest_ttl * 1000 - now()
    if early > 0 and not (meta and meta.temporary) then
        if late > SPARE_AFTER then
            redis.call('ZADD', due, now() + math.min(early, SPARE_FOR), expiry)
        end
        return {'busy'}
    end
    if meta and (meta.turn or meta.schedules) then
        redis.call('ZADD', due, now() + meta.ttl * 1000, expiry)
        return {'busy'}
    end
elseif why == 'unused' and not (meta and meta.seq == '0') then
    return {'busy'}
elseif why ~= 'erased' and meta and meta.turn and whole(meta) then
    return {'busy'}
elseif why ~= 'erased' and meta and meta.schedules then
    return {'conflict'}
end

-- A fork in format 1 has not told its lenders yet.
local may_lend = why ~= 'erased' and meta
                 and (meta.format == '1'
                      or now() < tonumber(meta.lends_until or 0))

-- The records of the files that forks borrow are needed.
if why ~= 'erased' and meta and meta.archived
   and (may_lend or latest_lent() > 0)
then
    return {wanted('part', meta.user, meta.archived)}
end

-- The chat stands in for such forks itself, until all chats have moved.
if may_lend and redis.call('EXISTS', chat .. ':files') == 1 then
    redis.call('HSET', chat .. ':forks', chat_id, now())
    redis.call('ZADD', spared, now(), chat_id)
end

for _, schedule in ipairs(redis.call('SMEMBERS', chat .. ':schedules')) do
    redis.call('ZREM', due, 's:' .. chat_id .. ':' .. schedule)
end

if why == 'erased' or not meta then
    redis.call('UNLINK', chat .. ':forks')
end

local kept = keep_lent()
local lenders = redis.call('SMEMBERS', chat .. ':lenders')

local flat, sessions = redis.call('HGETALL', chat .. ':sessions'), nil

for i = 1, #flat, 2 do
    sessions = sessions or {}
    sessions[flat[i]] = flat[i + 1]
end

for _, name in ipairs(CHAT_KEYS) do
    if not (kept and LENT_KEYS[name]) then
        redis.call('UNLINK', chat .. ':' .. name)
    end
end

if meta and meta.tail then
    redis.call('UNLINK', chat .. ':' .. meta.tail)
end

redis.call('UNLINK', chat)
redis.call('ZREM', unpacked, chat_id)
redis.call('ZREM', last_used, chat_id)
redis.call('ZREM', due, 't:' .. chat_id, 'f:' .. chat_id, expiry)
redis.call('SPUBLISH', chat, 'deleted')

if meta then
    redis.call('HSET', chat, 'deleted', 1, 'user', meta.user,
               'workspace', meta.workspace, 'delivered', meta.delivered or 0)
    if kept then
        redis.call('HSET', chat, 'bytes', kept, 'created', meta.created,
                   'objects', meta.objects or 0)
    end
    if not meta.archived then
        discard_parts(meta)
    end
    post(cjson.encode({deleted = true, sessions = sessions}))
    for _, lender in ipairs(lenders) do
        post(cjson.encode({lender = lender}))
    end
end

return {'ok'}
