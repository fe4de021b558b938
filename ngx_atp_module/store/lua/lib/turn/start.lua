-- Starts a turn in an idle chat, and returns the seq of its first event and its
-- record.  "turn" has its id, terms, record and entry, and the id that it
-- "replaces".  An edit needs "go_back", which is lib/turn/rewind.lua.

-- What Redis takes for the keys that a chat's first turn makes.
local KEYS_COST = 2048

local function start_turn(meta, turn, replicated, go_back)
    local seq, number = meta.seq + 1, (meta.turns or 0) + 1
    local head = '{"seq":' .. seq .. ','

    redis.call('XADD', chat .. ':log', seq .. '-0', '', turn.entry)
    redis.call('SET', chat .. ':terms', turn.terms)

    if turn.replaces ~= '' then
        head = head .. '"follows":' .. go_back(meta, turn.replaces) .. ','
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

    -- This is for when the worker that has it, or is told to claim it, dies.
    redis.call('ZADD', due, meta.expires or now() + 500, 't:' .. chat_id)

    announce(meta, {turn.entry}, replicated)
    save_changes()

    return seq, record
end
