-- A chat's owner reads its title, team and state.
-- include chat
-- include open

local meta, refusal = listed(ARGV[1])
if not meta then
    return {refusal}
end

local requests = chat .. ':requests'

-- Among the counts and the ids of letters, only a question has a value and no
-- colon.  It is open until it has an end.
local function asks()
    for _, id in ipairs(redis.call('HKEYS', requests)) do
        if not id:find(':', 1, true)
           and redis.call('HEXISTS', requests, id .. ':end') == 0
           and redis.call('HSTRLEN', requests, id) > 0
        then
            return true
        end
    end
    return false
end

-- As ngx_atp_activity_e.
local IDLE, WORKING, WAITING, STOPPING = 0, 1, 2, 3

local function activity()
    if not meta.turn then
        return IDLE
    end
    if redis.call('HEXISTS', requests, 'cancel:count') == 1 then
        return STOPPING
    end
    return meta.asked and asks() and WAITING or WORKING
end

return {'ok', meta.workspace, meta.team, meta.title or '', meta.created,
        meta.updated, meta.turn or '', meta.schedules or 0, activity()}
