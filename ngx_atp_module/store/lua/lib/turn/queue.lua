-- The messages that wait for a chat's running turn.  The commit that ends a
-- turn starts the next, so a chat with a queue is never idle.
--
-- The hash has their "order", and each one's parts under its turn's id.  The
-- running turn logs each change, so that a turn's events stay together.

local MAX_QUEUED, MAX_QUEUED_SIZE = 16, 1048576

-- A claim reads the whole inbox, so queueing and withdrawing cannot go on.
local MAX_TOLD_SIZE = 4 * MAX_QUEUED_SIZE

local QUEUED_PARTS = {'summary', 'terms', 'record', 'entry'}

local queue = chat .. ':queue'

local function read_order()
    return cjson.decode(redis.call('HGET', queue, 'order') or '[]')
end

local function write_order(order)
    if order[1] then
        redis.call('HSET', queue, 'order', cjson.encode(order))
        redis.call('HSET', chat, 'queued', #order)
    else
        redis.call('HDEL', chat, 'queued')
        redis.call('UNLINK', queue)
    end
end

-- As a JSON array.
local function queue_summaries()
    local summaries = {}
    for i, place in ipairs(read_order()) do
        summaries[i] = redis.call('HGET', queue, place.id .. ':summary')
    end
    return '[' .. table.concat(summaries, ',') .. ']'
end

-- The reply that refuses a message, if it can neither start nor wait.  "size"
-- is that of its summary.
local function obstacle(meta, if_busy, replaces, size)
    -- An older worker would end the turn and start no other.
    if meta.turn and (if_busy == 'reject' or meta.format == '1') then
        return {'busy'}
    end

    if replaces ~= '' then
        local mark, reason = edit_point(meta, replaces)
        if not mark then
            return {'conflict', reason}
        end
    end

    if not meta.turn then
        return nil
    end

    local order = read_order()
    local told = size + (redis.call('HGET', requests, 'queue:size') or 0)

    for _, place in ipairs(order) do
        -- One edit could replace the turn that the other is for.
        if replaces ~= '' and place.replaces ~= '' then
            return {'conflict', 'editing'}
        end
        size = size + place.size
    end

    if #order >= MAX_QUEUED or size > MAX_QUEUED_SIZE or told > MAX_TOLD_SIZE
    then
        return {'full'}
    end
end

local function tell_queue(change, summary)
    redis.call('HINCRBY', requests, 'queue:size', #summary)
    deliver('{"kind":"queue","change":"' .. change .. '","queued":' .. summary
            .. '}')
end

-- An interruption goes before the messages that only wait.
local function enqueue(turn, interrupts)
    local order, bytes = read_order(), 0
    local position = #order + 1

    while interrupts and position > 1 and not order[position - 1].interrupts do
        position = position - 1
    end

    for _, part in ipairs(QUEUED_PARTS) do
        redis.call('HSET', queue, turn.id .. ':' .. part, turn[part])
        bytes = bytes + #turn[part]
    end

    table.insert(order, position, {id = turn.id, replaces = turn.replaces,
                                   interrupts = interrupts,
                                   size = #turn.summary, bytes = bytes})
    write_order(order)

    redis.call('HINCRBY', chat, 'bytes', bytes)
    tell_queue('added', turn.summary)

    if interrupts then
        cancel_once()
    end
end

-- Takes a message out of the queue, and returns it.
local function dequeue(order, position)
    local turn = table.remove(order, position)

    for _, part in ipairs(QUEUED_PARTS) do
        turn[part] = redis.call('HGET', queue, turn.id .. ':' .. part)
        redis.call('HDEL', queue, turn.id .. ':' .. part)
    end

    write_order(order)
    redis.call('HINCRBY', chat, 'bytes', -turn.bytes)

    return turn
end
