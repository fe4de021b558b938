-- Starts a turn in an idle chat, and returns the seq of its first event.
-- "turn" has its id, terms, record and entry, and the id that it "replaces".

-- What Redis takes for the keys that a chat's first turn makes.
local KEYS_COST = 2048

local function start_turn(meta, turn, replicated)
    local seq, number = meta.seq + 1, (meta.turns or 0) + 1
    local head = '{"seq":' .. seq .. ','

    redis.call('XADD', chat .. ':log', seq .. '-0', '', turn.entry)
    redis.call('SET', chat .. ':terms', turn.terms)

    if turn.replaces ~= '' then
        local mark, follows = edit_point(meta, turn.replaces)
        local shared, messages = recall(meta, mark)

        cut_history(meta, shared)
        extend_history(meta, messages)

        note_replaced(follows + 1, number - 1)
        head = head .. '"follows":' .. follows .. ','
    end

    local record = head .. with_mark(meta, turn.record, 'before'):sub(2)

    redis.call('RPUSH', turns, record)
    redis.call('HSET', index, turn.id, number)

    change(meta, 'bytes', meta.bytes + #turn.entry + #record
                          + (meta.turns and 0 or KEYS_COST))

    -- The message is logged once more when the turn has its slot.
    change(meta, 'promised', meta.bytes + #turn.entry)

    change(meta, 'seq', seq)
    change(meta, 'turn', turn.id)
    change(meta, 'turns', number)

    start_types(meta, turn.entry)

    -- Some worker is told to claim it.  This is for when that one dies first.
    redis.call('ZADD', due, now() + 500, 't:' .. chat_id)

    announce(meta, {turn.entry}, replicated)
    save_changes()

    return seq
end
