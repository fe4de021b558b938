-- What the holder of a lease needs with every reply.

local function unread(reply, read, count)
    if count and tonumber(count) > tonumber(read) then
        for _, entry in ipairs(redis.call('LRANGE', chat .. ':inbox', read, -1))
        do
            reply[#reply + 1] = entry
        end
    end
    return reply
end

-- A worker that lost its lease but is alive to say so has not crashed.
local function lost(token)
    if redis.call('HGET', chat, 'orphan') == token then
        redis.call('HDEL', chat, 'orphan')
        redis.call('HINCRBY', chat, 'orphaned', -1)
    end
    return {'lost'}
end
