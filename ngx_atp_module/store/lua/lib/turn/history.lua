-- Replaces the history of an idle chat.  The id tells a resend.

local function write_history(meta, id, lines, time)
    local messages = {}

    for message in lines:gmatch('[^\n]+') do
        messages[#messages + 1] = message
    end

    -- Without its terms, a failed turn cannot be retried on another history.
    redis.call('UNLINK', chat .. ':terms')

    local freed = cut_history(0)

    redis.call('HSET', chat, 'rewritten', id, 'updated', time,
               'bytes', meta.bytes - freed + extend_history(messages))
    idle_from_now(meta.ttl)
    post('{}')
end
