-- Replies to the holder of a lease.

-- Appends the inbox's unread entries to the reply.
local function unread(reply, read, count)
    if count and tonumber(count) > tonumber(read) then
        for _, entry in ipairs(redis.call('LRANGE', chat .. ':inbox', read, -1))
        do
            reply[#reply + 1] = entry
        end
    end
    return reply
end

-- A worker that comes back after a takeover did not crash, so that takeover
-- no longer counts against the turn.  If the chat's hash is gone, nobody else
-- knows the name of the worker's tail.
local function lost(token, tail)
    redis.call('DEL', chat .. ':tail:' .. token .. tail)
    if redis.call('HGET', chat, 'orphan') == token then
        redis.call('HDEL', chat, 'orphan')
        redis.call('HINCRBY', chat, 'orphaned', -1)
    end
    return {'lost'}
end
