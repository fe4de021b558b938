-- Replaces the history of an idle chat.  The id tells a resend.

local function write_history(meta, id, lines, time)
    local history = chat .. ':history'

    -- Without its terms, a failed turn cannot be retried on another history.
    redis.call('UNLINK', history, chat .. ':terms')
    redis.call('HDEL', chat, 'history', 'history_bytes')

    local count, bytes = 0, 0

    for message in lines:gmatch('[^\n]+') do
        count, bytes = redis.call('RPUSH', history, message), bytes + #message
    end

    if count > 0 then
        redis.call('HSET', chat, 'history', count, 'history_bytes', bytes)
    end

    redis.call('HSET', chat, 'rewritten', id, 'updated', time,
               'bytes', meta.bytes + bytes - (meta.history_bytes or 0))
    idle_from_now(meta.ttl)
    post('{}')
end
