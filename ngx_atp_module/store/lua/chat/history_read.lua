-- The history of an idle chat, a message on each line.
-- include chat
-- include open

local meta, refusal = open(ARGV[1])

if not meta then
    return {refusal}
end

return {meta.turn and 'busy' or 'ok', meta.workspace, meta.team,
        (meta.turn or ARGV[2] == '0') and ''
        or table.concat(redis.call('LRANGE', chat .. ':history', 0, -1), '\n')}
