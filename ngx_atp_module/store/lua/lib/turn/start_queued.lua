-- Starts the first message of the queue, and returns the seq of its first
-- event.
-- include turn/rewind

local function start_queued(replicated)
    local order = read_order()
    local turn = dequeue(order, 1)

    -- Its times count from now, and not from when it was sent.
    local sent = tonumber(turn.record:match('"started":(%d+)'))
    local waited = math.max(now() - sent, 0)

    turn.entry = waited .. turn.entry:sub((turn.entry:find('\t', 1, true)))
    turn.record = turn.record:gsub('"started":%d+', string.format(
        '"queued":true,"started":%d', sent + waited), 1)

    redis.call('HDEL', index, 'queued ' .. turn.id)
    redis.call('HSET', chat, 'updated', sent + waited)

    local seq = start_turn(fields(), turn, replicated, rewind)

    -- Had this turn started sooner, the next message would have cancelled it.
    if order[1] and order[1].interrupts then
        cancel_once()
    end

    redis.call('SPUBLISH', due, 'c' .. chat_id)

    return seq
end
