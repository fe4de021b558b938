-- The pieces of a chat's files that are in the archive.  "objects" has their
-- references, under the names that "pieces" would have their bytes under.

local put_bytes, drop_bytes = shelf.put_piece, shelf.drop_piece

function shelf.put_piece(piece, bytes, reference)
    if reference == '' then
        return put_bytes(piece, bytes)
    end
    on('HSET', 'objects', piece, reference)
    keep_object((read_reference(reference)))
end

function shelf.drop_piece(piece)
    local reference = on('HGET', 'objects', piece)
    if not reference then
        return drop_bytes(piece)
    end
    local number, size = read_reference(reference)
    on('HDEL', 'objects', piece)
    discard_objects(number, number)
    return size
end

function shelf.has_piece(piece)
    return on('HEXISTS', 'pieces', piece) + on('HEXISTS', 'objects', piece) > 0
end
