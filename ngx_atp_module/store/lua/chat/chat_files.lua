-- One action on the attachments and artifacts of a chat.  A file is a draft
-- until its last piece is in, or, for an artifact, until the commit that
-- announces it.  A draft that its writer has left is dropped.
-- include clock
-- include chat
-- include open
-- include outbox
-- include idle
-- include file/shelf
-- include file/trash
-- include file/shelf_objects
-- include file/conversion
-- include turn/branch
-- include turn/branch_files
-- include overdraw

local DRAFT_TIME = 600000

local user, action = unpack(ARGV)
local tidying, charged = 'f:' .. chat_id, false

local meta, refusal = owned(user)

-- A deleted chat may still have files that its forks borrow.
if refusal == 'missing' and action == 'read'
   and redis.call('HGET', chat, 'user') == user
then
    meta = {}
end

if not meta then
    if action == 'tidy' and refusal ~= 'newer' then
        redis.call('ZREM', due, tidying)
    end
    if action == 'claim_conversion'
       and (refusal == 'missing' or refusal == 'damaged')
    then
        redis.call('ZREM', due, due_member(ARGV[3]))
    end
    local object = action == 'write' and read_reference(ARGV[10])
    if object and refusal == 'missing' then
        overdraw()
        give_up_object(object)
    end
    return {refusal}
end

shelf.key, shelf.used = chat, 0

function shelf.charge(bytes)
    redis.call('HINCRBY', chat, 'bytes', bytes)
    charged = true
end

local function draft_of(id)
    local draft = on('HGET', 'drafts', id)
    return draft and cjson.decode(draft)
end

local read, write = actions.read, actions.write

function actions.read(id, offset)
    local reference = on('HGET', 'objects', id .. ' ' .. offset)
    return reference and {wanted('piece', user, reference)} or read(id, offset)
end

-- A worker that knows only format 1 would not find a piece in the archive.
function actions.reserve()
    return meta.format == '1' and {'busy'} or {'ok', reserve_object()}
end

function actions.write(id, name, mode, record, offset, bytes, room, reference)
    local object = read_reference(reference)
    if object and not is_reserved(object)
       and not shelf.has_piece(id .. ' ' .. offset)
    then
        return {'expired'}
    end

    local draft, file = draft_of(id), find(name)
    if (draft and draft.size or 0) < tonumber(offset)
       and not (file and file.id == id)
    then
        return {'expired'}
    end

    local reply = write(id, name, mode, record, offset, bytes, room, reference)

    -- It is still in the trash unless the write has kept it.
    if object then
        give_up_object(object)
    end

    if reply[1] ~= 'ok' then
        return reply
    end

    if name == '' or mode == 'draft' then
        local size = offset + piece_size(bytes, reference)
        on('HSET', 'drafts', id,
           cjson.encode({size = size, name = name, time = now()}))
        redis.call('ZADD', due, 'NX', now() + DRAFT_TIME, tidying)
    else
        on('HDEL', 'drafts', id)
    end
    if record ~= '' and under_way(find(name)) then
        make_due(name)
    end
    idle_from_now(meta.ttl)
    return reply
end

function actions.abandon(id)
    local draft = draft_of(id)
    if draft and find(draft.name) then
        drop(draft.name)
    elseif draft then
        drop_pieces(id)
    end
    on('HDEL', 'drafts', id)
    return {'ok'}
end

-- A running turn may yet announce an artifact, however long Redis was away.
function actions.tidy()
    for _, id in ipairs(on('HKEYS', 'drafts')) do
        local draft = draft_of(id)
        if draft.time + DRAFT_TIME <= now()
           and (draft.name == '' or not meta.turn)
        then
            actions.abandon(id)
        end
    end
    if on('EXISTS', 'drafts') == 1 then
        redis.call('ZADD', due, now() + DRAFT_TIME, tidying)
    else
        redis.call('ZREM', due, tidying)
    end
    return {'ok'}
end

function actions.describe(names)
    local reply = {'ok'}
    for i, name in ipairs(cjson.decode(names)) do
        reply[i + 1] = on('HGET', 'files', name) or ''
    end
    return reply
end

function actions.list_standing()
    local has_turn = branch_of(tonumber(meta.turns or 0))
    local reply = {'ok'}

    for _, name in ipairs(under('', MAX_FILES)) do
        local file, record = find(name)
        if on_branch(name, file, has_turn) then
            reply[#reply + 1] = name
            reply[#reply + 1] = record
        end
    end
    return reply
end

local function mark_attached(name, turn)
    local file = find(name)

    -- One that was attached in no known turn belongs to every branch.
    if not file or file.attached and not file.turns then
        return
    end

    if turn ~= '' then
        file.turns = file.turns or {}
        file.turns[#file.turns + 1] = turn
    end

    file.attached = file.attached or now()
    save_record(name, file)
end

function actions.attach(names, turn)
    for _, name in ipairs(cjson.decode(names)) do
        mark_attached(name, turn)
        mark_attached(derived_name(name), '')
    end
    return {'ok'}
end

local remove = actions.remove

function actions.remove(name, recursive)
    local reply = remove(name, recursive)
    drop_stray_text(name)
    return reply
end

local OVERDRAWS = {abandon = true, tidy = true, claim_conversion = true,
                   renew_conversion = true, defer_conversion = true,
                   end_conversion = true}

if OVERDRAWS[action] then
    overdraw()
end

local reply = actions[action](unpack(ARGV, 3))

if charged then
    post('{}')
end

return reply
