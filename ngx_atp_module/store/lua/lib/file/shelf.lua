-- The files of a chat or of a workspace.  "files" holds a record by name,
-- "names" keeps the names in order, and "pieces" holds the bytes by the id in
-- the record and their offset.  store/ngx_atp_files.h describes the actions.

local MAX_FILES = 1000
local RECORD_COST = 256

-- The script sets "key", "charge", and "used" out of the room it is given.
local shelf, actions = {}, {}

local function on(command, part, ...)
    return redis.call(command, shelf.key .. ':' .. part, ...)
end

local function find(name)
    local record = name ~= '' and on('HGET', 'files', name)
    return record and cjson.decode(record), record
end

local function under(prefix, count)
    return on('ZRANGE', 'names', '[' .. prefix,
              '(' .. prefix .. string.char(255), 'BYLEX', 'LIMIT', 0, count)
end

local function is_directory(name)
    return name == '' or under(name .. '/', 1)[1] ~= nil
end

local function is_below_file(name)
    for slash in name:gmatch('()/') do
        if on('HEXISTS', 'files', name:sub(1, slash - 1)) == 1 then
            return true
        end
    end
    return false
end

-- lib/file/shelf_objects.lua extends these three to pieces in the archive.

function shelf.has_piece(piece)
    return on('HEXISTS', 'pieces', piece) == 1
end

function shelf.put_piece(piece, bytes)
    on('HSET', 'pieces', piece, bytes)
end

-- Gives its size, or 0 if there is none.
function shelf.drop_piece(piece)
    local size = on('HSTRLEN', 'pieces', piece)
    on('HDEL', 'pieces', piece)
    return size
end

local function drop_pieces(id)
    local offset = 0
    repeat
        local size = shelf.drop_piece(id .. ' ' .. offset)
        offset = offset + size
    until size == 0
    shelf.charge(0 - offset)
end

local function drop(name)
    drop_pieces(find(name).id)
    on('HDEL', 'files', name)
    on('ZREM', 'names', name)
    shelf.charge(0 - RECORD_COST - #name)
end

local function refuse_name(name, mode)
    local old, record = find(name)
    if old then
        return mode == 'create' and {'repeated', record}
    elseif is_directory(name) or is_below_file(name) then
        return {'conflict'}
    elseif mode == 'replace' then
        return {'missing'}
    end
    return on('HLEN', 'files') >= MAX_FILES and {'full', 0}
end

-- A piece that is in the archive comes as its reference, with no bytes.
local function piece_size(bytes, reference)
    return tonumber((reference or ''):match(' (%d+) ')) or #bytes
end

function actions.write(id, name, mode, record, offset, bytes, room, reference)
    local old, piece = find(name), id .. ' ' .. offset
    if old and old.id == id then
        return {'ok', record}
    end

    local refusal = name ~= '' and refuse_name(name, mode)
    if refusal then
        return refusal
    end

    local size = piece_size(bytes, reference)
    local new = size > 0 and not shelf.has_piece(piece)
    local cost = (new and size or 0)
                 + (name ~= '' and RECORD_COST + #name or 0)
    local growth = cost - (old and old.size + RECORD_COST + #name or 0)
    if growth > 0 and shelf.used + growth > tonumber(room) then
        return {'full', 1}
    end

    if old then
        drop(name)
    end
    if new then
        shelf.put_piece(piece, bytes, reference)
    end
    if name ~= '' then
        on('HSET', 'files', name, record)
        on('ZADD', 'names', 0, name)
    end
    shelf.charge(cost)
    return {'ok', record}
end

function actions.read(id, offset)
    local piece = on('HGET', 'pieces', id .. ' ' .. offset)
    return piece and {'ok', piece} or {'missing'}
end

function actions.exists(id)
    return {shelf.has_piece(id .. ' 0') and 'ok' or 'missing'}
end

function actions.find(name, with_piece)
    local file, record = find(name)
    if not file then
        return {is_directory(name) and 'conflict' or 'missing'}
    end
    return {'ok', record,
            with_piece == '1' and actions.read(file.id, 0)[2] or ''}
end

function actions.list(prefix)
    local reply = {'ok'}
    for _, name in ipairs(under(prefix, MAX_FILES)) do
        reply[#reply + 1] = name
        reply[#reply + 1] = on('HGET', 'files', name)
    end
    return reply
end

function actions.remove(name, recursive)
    local found = actions.find(name)
    if found[1] == 'ok' then
        drop(name)
    elseif found[1] == 'conflict' and recursive == '1' then
        for _, inner in ipairs(under(name .. '/', MAX_FILES)) do
            drop(inner)
        end
        return {'ok'}
    end
    return found
end
