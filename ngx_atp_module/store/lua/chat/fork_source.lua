-- All that a fork takes from a chat, but for the turns themselves: from an
-- idle one as it is, or from any as it was when a turn had ended.
-- include clock
-- include chat
-- include open
-- include file/shelf
-- include file/lending
-- include turn/past
-- include turn/branch
-- include turn/branch_files
-- include upgrade

local user, source, id = unpack(ARGV)

local meta, refusal = open(user)
if not meta then
    return {refusal}
end

-- Its client may have made up the results of the server's tools.
if meta.temporary then
    return {'missing'}
end

-- An old fork learns of its lenders as it moves, and has to pass them on.
if meta.format == '1' and not meta.lease and fleet_upgraded() then
    upgrade(chat_id)
    meta = fields()
end

local number = id == '' and (meta.turns or 0) or redis.call('HGET', index, id)
if not number then
    return {'conflict', meta.workspace, meta.team, 'unknown'}
end

if meta.turn and (id == '' or id == meta.turn) then
    return {'busy', meta.workspace, meta.team}
end

local mark = {tonumber(meta.generation or 0), tonumber(meta.history or 0)}

-- Format 1 has no marks, but the history is still as the latest turn left it.
if id ~= '' then
    mark = read_record(number).after
           or number == meta.turns and not meta.rewritten and mark
end

if not mark then
    return {'conflict', meta.workspace, meta.team, 'unmarked'}
end

local shared, later = recall(meta, mark)
local messages = shared > 0 and redis.call('LRANGE', history, 0, shared - 1)
                 or {}

for _, message in ipairs(later) do
    messages[#messages + 1] = message
end

shelf.key = chat

local files, has_turn = {}, branch_of(tonumber(number))

for _, name in ipairs(on('HKEYS', 'files')) do
    local file, record = find(name)
    if file.chat then
        files[name] = record
    elseif lendable(name, file) and on_branch(name, file, has_turn)
           and on('HEXISTS', 'drafts', file.id) == 0
    then
        files[name] = '{"chat":"' .. source .. '",' .. record:sub(2)
    end
end

-- These go with the records, so that the fork borrows from them too.
for lender, time in pairs(cjson.decode(meta.unlisted or '{}')) do
    files[lender] = cjson.encode({chat = lender, time = time})
end

-- An older worker would not find a borrowed file, and would delete a lent one.
if next(files) and meta.format == '1' and not fleet_upgraded() then
    return {'unavailable'}
end

return {'ok', meta.workspace, meta.team, table.concat(messages, '\n'), number,
        meta.inherited or 0, cjson.encode(files)}
