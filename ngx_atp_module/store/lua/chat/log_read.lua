-- Entries from one of the log's three parts: the packs, the stream or the
-- tail.  store/log/ngx_atp_log.c drops those that were not asked for.
-- include chat
-- include open
-- include log/packs
-- include log/range
-- include log/visible

local user, after, size = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])

local meta, refusal = open(user)
if not meta then
    return {refusal}
end

local readable, written = visible(meta)

if after > written then
    return {'ahead'}
end

local last = math.min(readable, tonumber(ARGV[4]) or readable)

local function reply(found, pieces, packed)
    return {'ok', readable, (meta.turn or meta.held) and 1 or 0, meta.team,
            found.next_size or 0, after + 1 - (found.first or after + 1),
            math.max((found.last or 0) - last, 0), packed and 1 or 0,
            unpack(pieces)}
end

if after >= last then
    return reply({}, {})
end

if after >= tonumber(meta.seq) then
    local text = read_tail(meta, after + 1, last)
    return #text > size and reply({next_size = #text}, {}) or reply({}, {text})
end

if after >= tonumber(meta.packed or 0) then
    local found = range(after, last, size)
    return reply(found, {found.texts[1] and table.concat(found.texts, '\n')})
end

local pack, found, packs = find_pack(meta, after + 1), {}, {}

while pack.size <= size do
    packs[#packs + 1] = compressed(pack)
    found.first, found.last = found.first or pack.first, pack.last
    if pack.last >= math.min(last, meta.packed) then
        return reply(found, packs, true)
    end
    size = size - pack.size
    pack = read_pack(pack.number + 1)
end

found.next_size = pack.size

return reply(found, packs, true)
