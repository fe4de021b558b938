-- Notes that a fork borrows this chat's files, or with a time of 0 that it has
-- been deleted.  That is final, since the two may arrive in either order.
-- A chat that is its own fork stands in for those of format 1.
-- include overdraw
-- include clock
-- include chat
-- include outbox
-- include file/shelf
-- include file/trash
-- include file/shelf_objects
-- include file/lending

local fork, time = ARGV[1], tonumber(ARGV[2])
local forks = chat .. ':forks'
local user, deleted, bytes = unpack(redis.call('HMGET', chat, 'user', 'deleted',
                                               'bytes'))

if fork == chat_id then
    overdraw()
    redis.call('ZREM', spared, chat_id)

    -- An older worker that delivers the outbox removes the hash alone.
    if not user then
        redis.call('UNLINK', forks)
        keep_lent()
    end
end

if not user or (deleted and not bytes) then
    return {'ok'}
end

if time > 0 then
    local known = tonumber(redis.call('HGET', forks, fork))
    if known ~= 0 then
        redis.call('HSET', forks, fork, math.max(time, known or 0))
    end
    return {'ok'}
end

overdraw()
redis.call('HSET', forks, fork, 0)

if deleted then
    local kept = keep_lent()
    if kept then
        redis.call('HSET', chat, 'bytes', kept)
    else
        redis.call('HDEL', chat, 'bytes')
    end
    post('{"deleted":true}')
end

return {'ok'}
