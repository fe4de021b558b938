-- A chat's packs.  Each is stored as "FIRST LAST SIZE", a line break, and the
-- compressed entries from one seq to the other, whose size it gives.

local function read_pack(number)
    local stored = redis.call('LINDEX', chat .. ':packs', number)
    local first, last, size, start = stored:match('^(%d+) (%d+) (%d+)\n()')
    return {number = number, first = tonumber(first), last = tonumber(last),
            size = tonumber(size), stored = stored, start = start}
end

local function compressed(pack)
    return pack.stored:sub(pack.start)
end

-- The pack that has a seq, which must be packed.
local function find_pack(meta, seq)
    local low, high = 0, meta.packs - 1
    while true do
        local pack = read_pack(math.floor((low + high) / 2))
        if low >= high or (pack.first <= seq and seq <= pack.last) then
            return pack
        elseif seq < pack.first then
            high = pack.number - 1
        else
            low = pack.number + 1
        end
    end
end
