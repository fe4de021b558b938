-- Starts a turn in an idle chat, and returns the seq of its first event.
-- "turn" has its id, terms, record and entry, and the id that it "replaces".

-- What Redis takes for the keys that a chat's first turn makes.
local KEYS_COST = 2048

local function start_turn(turn, replicated)
    local meta = fields()
    local seq, number = meta.seq + 1, (meta.turns or 0) + 1
    local head, bytes = '{"seq":' .. seq .. ',', meta.bytes

    redis.call('XADD', chat .. ':log', seq .. '-0', '', turn.entry)
    redis.call('SET', chat .. ':terms', turn.terms)

    if turn.replaces ~= '' then
        local mark, follows = edit_point(meta, turn.replaces)
        local shared, messages = recall(meta, mark)

        cut_history(shared)
        bytes = bytes + extend_history(messages)

        note_replaced(follows + 1, number - 1)
        head = head .. '"follows":' .. follows .. ','
    end

    local record = head .. with_mark(turn.record, 'before'):sub(2)

    redis.call('RPUSH', turns, record)
    redis.call('HSET', index, turn.id, number)

    bytes = bytes + #turn.entry + #record + (meta.turns and 0 or KEYS_COST)

    -- The message is logged once more when the turn has its slot.
    redis.call('HSET', chat, 'seq', seq, 'turn', turn.id, 'turns', number,
               'bytes', bytes, 'promised', bytes + #turn.entry)

    start_types(turn.entry)

    -- Some worker is told to claim it.  This is for when that one dies first.
    redis.call('ZADD', due, now() + 500, 't:' .. chat_id)

    announce(seq, {turn.entry}, meta.held, replicated)

    return seq
end
