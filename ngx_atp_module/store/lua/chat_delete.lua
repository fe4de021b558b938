-- Deletes a chat.  Its hash stays, marked, until its outbox is delivered.
-- include clock
-- include chat
-- include open
-- include outbox

local user, why = unpack(ARGV)
local expiry = 'x:' .. chat_id

local meta, refusal = owned(user)

-- Without its hash, only its workspace can vouch for a damaged chat.
if not meta and (refusal ~= 'damaged' or why == 'asked') then
    if why == 'expired' and refusal == 'missing' then
        redis.call('ZREM', due, expiry)
    end
    return {refusal}
end

if why == 'expired' then
    if tonumber(redis.call('ZSCORE', due, expiry) or math.huge) > now() then
        return {'busy'}
    end
    if meta and (meta.turn or meta.schedules) then
        redis.call('ZADD', due, now() + meta.ttl * 1000, expiry)
        return {'busy'}
    end
elseif why ~= 'erased' and meta and meta.turn and whole(meta) then
    return {'busy'}
elseif why ~= 'erased' and meta and meta.schedules then
    return {'conflict'}
end

for _, name in ipairs({'log', 'turns', 'index', 'history', 'terms', 'journal',
                       'inbox', 'requests', 'sessions', 'files', 'pieces'})
do
    redis.call('UNLINK', chat .. ':' .. name)
end

redis.call('UNLINK', chat)
redis.call('ZREM', due, 't:' .. chat_id, expiry)
redis.call('SPUBLISH', chat, 'deleted')

if meta then
    redis.call('HSET', chat, 'deleted', 1, 'user', meta.user,
               'workspace', meta.workspace, 'delivered', meta.delivered or 0)
    post('{"deleted":true}')
end

return {'ok'}
