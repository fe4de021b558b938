-- Adds so many entries to the stream, as one item; false if the stream is lost.
-- lib/log/range.lua reads them.

local function add_item(meta, text, count)
    local seq = meta.seq + count

    if not redis.call('XADD', chat .. ':log', 'NOMKSTREAM', seq .. '-0',
                      count > 1 and count or '', text)
    then
        return false
    end

    change(meta, 'seq', seq)
    change(meta, 'bytes', meta.bytes + #text - (count - 1))

    if count > 1 then
        change(meta, 'joined', (meta.joined or 0) + count - 1)
    end
    return true
end
