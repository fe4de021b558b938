-- A chat's owner reads its title, team and state.
-- include chat
-- include open

local meta, refusal = listed(ARGV[1])
if not meta then
    return {refusal}
end

return {'ok', meta.workspace, meta.team, meta.title or '', meta.created,
        meta.updated, meta.turn or '', meta.schedules or 0}
