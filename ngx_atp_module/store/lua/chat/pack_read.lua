-- The entries for a chat's next pack: of one turn, and of a size at most,
-- unless the first alone is larger.
-- include clock
-- include chat
-- include open
-- include range
-- include packable
-- include overdraw

local PACKING_TIME, NOT_YET = 10000, 1000

local function ends_turn(entry)
    return entry:find('^%d+\t%w+\t\tturn%.[cf]')
end

overdraw()

local meta, refusal = open('')

if refusal == 'newer' then
    redis.call('ZADD', unpacked, 'XX', now() + PACKING_TIME, chat_id)
    return {refusal}
end

local after = meta and tonumber(meta.packed or 0)
local last = meta and meta.format ~= '1' and packable(meta)

if not last or last <= after then
    if last and meta.held then
        redis.call('ZADD', unpacked, 'XX', now() + NOT_YET, chat_id)
    else
        redis.call('ZREM', unpacked, chat_id)
    end
    return {'idle'}
end

redis.call('ZADD', unpacked, now() + PACKING_TIME, chat_id)

local found = range(after, last, tonumber(ARGV[1]), ends_turn)

if not found.texts[1] then
    found = range(after, after + 1, found.next_size)
end

return {'ok', found.first, found.last, table.concat(found.texts, '\n')}
