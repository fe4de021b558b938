-- Where a chat belongs, and whether it is idle.
-- include chat
-- include open

local meta, refusal = open(ARGV[1])

if not meta then
    return {refusal}
end

return {meta.turn and 'busy' or 'ok', meta.workspace, meta.team}
