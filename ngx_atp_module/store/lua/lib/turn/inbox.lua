-- Writing to the inbox of a chat's running turn.

local requests = chat .. ':requests'

-- How many letters of a kind the turn has had.
local function had(kind)
    return tonumber(redis.call('HGET', requests, kind .. ':count') or 0)
end

local function deliver(letter)
    local bytes, promised, lease = unpack(redis.call('HMGET', chat, 'bytes',
                                                     'promised', 'lease'))
    local length = redis.call('RPUSH', chat .. ':inbox', letter)

    -- It will be in the inbox, the journal and the log.
    redis.call('HSET', chat, 'inbox', length,
               'promised', math.max(bytes, promised or 0) + 3 * #letter)

    if lease then
        redis.call('SPUBLISH', due, 'i' .. chat_id)
    else
        redis.call('ZADD', due, 'LT', now() + 500, 't:' .. chat_id)
    end
end

-- A second cancel would also give up a tool call that has been sent.
local function cancel_once()
    if redis.call('HSETNX', requests, 'cancel:count', 1) == 1 then
        deliver('{"kind":"cancel"}')
    end
end
