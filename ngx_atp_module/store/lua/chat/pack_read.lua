-- The entries for a chat's next pack: of one turn, and of a size at most,
-- unless the first alone is larger.  With them comes the word list so far.
-- include clock
-- include chat
-- include open
-- include log/range
-- include log/packable
-- include overdraw
-- include words

local PACKING_TIME, NOT_YET = 10000, 1000

-- That event always has an item to itself.
local function started_turn(item)
    return item:match('^%d+\t(%w+)\t\tturn%.accepted\t')
end

-- An edit takes away the words of the turns that it replaces.
local function standing_words(entry)
    local words = redis.call('GET', chat .. ':words') or ''
    local ulid = words ~= ''
                 and redis.call('HEXISTS', chat .. ':index', 'replaced') == 1
                 and started_turn(entry)
    local number = ulid
                   and redis.call('HGET', chat .. ':index', 'cmpl_' .. ulid)

    local function record(n)
        return cjson.decode(redis.call('LINDEX', chat .. ':turns', n - 1))
    end

    local follows = number and record(number).follows
    return follows and words_before(words, record(follows + 1).seq) or words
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

local found = range(after, last, tonumber(ARGV[1]), started_turn)

if not found.texts[1] then
    found = range(after, after + 1, found.next_size)
end

return {'ok', found.first, found.last, table.concat(found.texts, '\n'),
        standing_words(found.texts[1] or '')}
