-- All that a fork takes from an idle chat, but for the turns themselves.
-- include chat
-- include open
-- include shelf
-- include lending

local meta, refusal = open(ARGV[1])
if not meta then
    return {refusal}
end

if meta.turn then
    return {'busy', meta.workspace, meta.team}
end

shelf.key = chat

local files = {}

for _, name in ipairs(on('HKEYS', 'files')) do
    local file, record = find(name)
    if file.chat then
        files[name] = record
    elseif lendable(name, file) and on('HEXISTS', 'drafts', file.id) == 0 then
        files[name] = '{"chat":"' .. ARGV[2] .. '",' .. record:sub(2)
    end
end

return {'ok', meta.workspace, meta.team,
        table.concat(redis.call('LRANGE', chat .. ':history', 0, -1), '\n'),
        meta.turns or 0, meta.inherited or 0, cjson.encode(files)}
