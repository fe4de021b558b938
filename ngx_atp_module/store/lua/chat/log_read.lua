-- include chat
-- include open
-- include range

local user, after, size = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])

local meta, refusal = open(user)
if not meta then
    return {refusal}
end

if after > tonumber(meta.seq) then
    return {'ahead'}
end

local visible = tonumber(meta.held or meta.seq)
local last = math.min(visible, tonumber(ARGV[4]) or visible)
local entries, next_size = range(after, last, size)

return {'ok', visible, (meta.turn or meta.held) and 1 or 0, meta.team,
        table.concat(entries, '\n'), next_size}
