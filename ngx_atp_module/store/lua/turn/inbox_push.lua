-- Gives a running turn a cancel, a steer, an answer or an occurrence.
-- include clock
-- include chat
-- include open
-- include turn/inbox
-- include overdraw

local turn, id, entry, request, ending, key, limit = unpack(ARGV)
local kind = entry:match('^{"kind":"(%a+)"')

-- An archived chat has no turn, so only a key is worth reviving it for.
if key == '' and redis.call('HEXISTS', chat, 'archived') == 1 then
    return {select(2, listed('')) or 'idle'}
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

if key ~= '' then
    redis.call('HSET', chat .. ':index', key, turn .. ' 0 ')
end

deliver(entry)

return {'ok', meta.lease and 1 or 0}
