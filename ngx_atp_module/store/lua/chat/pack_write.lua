-- Puts a pack in the place of its entries, if they are the next to be packed.
-- The word list is cut to a size, and gets their new words.  After the last
-- pack, the reply has the outbox's first entry.
-- include clock
-- include chat
-- include open
-- include outbox
-- include outbox_head
-- include log/packable
-- include overdraw
-- include words

local first, last, size = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
local stored = table.concat(ARGV, ' ', 1, 3) .. '\n' .. ARGV[4]
local log, count = chat .. ':log', last - first + 1

local meta, refusal = open('')
if not meta then
    return {refusal}
end

local limit = packable(meta)

if first ~= (meta.packed or 0) + 1 or last > limit then
    return {'conflict'}
end

overdraw()

local removed = redis.call('XTRIM', log, 'MINID', last + 1)

-- Even an empty stream takes a good part of what a packed turn does.
if last == tonumber(meta.seq) then
    redis.call('DEL', log)
end

local grown = rewrite_words(tonumber(ARGV[5]), ARGV[6])

change(meta, 'packed', last)
change(meta, 'packs', redis.call('RPUSH', chat .. ':packs', stored))
change(meta, 'joined', (meta.joined or 0) - (count - removed))

-- The line breaks between entries were never counted.
change(meta, 'bytes',
       math.max(meta.bytes - (size - count + 1), 0) + #stored + grown)
save_changes()

if last < limit then
    return {'ok'}
end

if not meta.held then
    redis.call('ZREM', unpacked, chat_id)
end

post('{}')

return outbox_head(meta, 'idle')
