-- Gives a running turn a cancel, a steer, an answer or an occurrence.
-- include clock
-- include chat
-- include open
-- include overdraw

local turn, id, entry, request, ending, key, limit = unpack(ARGV)
local requests = chat .. ':requests'
local kind = entry:match('^{"kind":"(%a+)"')

local function had(what)
    return tonumber(redis.call('HGET', requests, what .. ':count') or 0)
end

local meta, refusal = open('')
if not meta then
    return {refusal}
end

if key ~= '' and redis.call('HEXISTS', chat .. ':index', key) == 1 then
    return {'repeated'}
end

if not meta.turn or (turn ~= '' and meta.turn ~= turn) then
    return {'idle'}
end

if redis.call('HEXISTS', requests, id) == 1 then
    return {'ok', meta.lease and 1 or 0}
end

if kind == 'cancel' or kind == 'standing' then
    overdraw()
end

if request ~= '' then
    if redis.call('HEXISTS', requests, request) == 0 then
        return {'missing'}
    end
    local ended = redis.call('HGET', requests, request .. ':end')
    if ended then
        return {ended}
    end
    redis.call('HSET', requests, request .. ':end', ending)

elseif kind == 'wakeup' and had('cancel') > 0 then
    return {'busy'}

elseif had(kind) >= tonumber(limit) then
    return {'full'}

else
    redis.call('HINCRBY', requests, kind .. ':count', 1)
end

redis.call('HSET', requests, id, '')
redis.call('HSET', chat, 'inbox', redis.call('RPUSH', chat .. ':inbox', entry))

-- It will be in the inbox, the journal and the log.
redis.call('HSET', chat, 'promised',
           math.max(meta.bytes, meta.promised or 0) + 3 * #entry)

if key ~= '' then
    redis.call('HSET', chat .. ':index', key, turn .. ' 0 ')
end

if meta.lease then
    redis.call('SPUBLISH', due, 'i' .. chat_id)
else
    redis.call('ZADD', due, 'LT', now() + 500, 't:' .. chat_id)
end

return {'ok', meta.lease and 1 or 0}
