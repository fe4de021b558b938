-- Replaces the history of an idle chat.  The id tells a resend.

local function write_history(meta, id, lines, time)
    local messages = {}

    for message in lines:gmatch('[^\n]+') do
        messages[#messages + 1] = message
    end

    -- Without its terms, a failed turn cannot be retried on another history.
    redis.call('UNLINK', chat .. ':terms')

    cut_history(meta, 0)
    extend_history(meta, messages)

    change(meta, 'rewritten', id)
    change(meta, 'updated', time)
    save_changes()

    idle_from_now(meta.ttl)
    post('{}')
end
