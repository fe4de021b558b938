-- include chat
-- include open
-- include range

local user, after = ARGV[1], tonumber(ARGV[2])

local meta, refusal = open(user)
if not meta then
    return {refusal}
end

if after > tonumber(meta.seq) then
    return {'ahead'}
end

local visible = tonumber(meta.held or meta.seq)
local last = math.min(visible, tonumber(ARGV[3]) or visible)

return {'ok', visible, (meta.turn or meta.held) and 1 or 0, meta.team,
        table.concat(range(after, last, 49152), '\n')}
