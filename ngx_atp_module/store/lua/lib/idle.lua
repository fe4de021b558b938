-- Starts a chat's idle time afresh.

local function idle_from_now(ttl)
    redis.call('ZADD', last_used, now(), chat_id)
    if tonumber(ttl or 0) > 0 then
        redis.call('HSET', chat, 'idle', now())
        redis.call('ZADD', due, now() + ttl * 1000, 'x:' .. chat_id)
    else
        redis.call('ZREM', due, 'x:' .. chat_id)
    end
end
