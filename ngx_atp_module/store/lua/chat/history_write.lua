-- Replaces the history of an idle chat.
-- include clock
-- include chat
-- include open
-- include outbox
-- include idle
-- include turn/past
-- include turn/history

local user, id, lines, time = unpack(ARGV)
local meta, refusal = open(user)

if not meta then
    return {refusal}
end

if meta.rewritten == id then
    return {'ok'}
end

if meta.turn then
    return {'busy'}
end

-- Redis checks its memory only at the first write, which must not be a delete.
redis.call('HSET', chat, 'updated', time)
write_history(meta, id, lines, time)

return {'ok'}
