-- A user's schedules.  Their texts begin with their status and their chat,
-- so that none has to be parsed.

local schedules, grants = user .. ':crons', user .. ':grants'

-- Grants are kept by location.  Version 0.1.0 kept them by team.
local function team_field(schedule)
    return configured(schedule.team_id) and schedule.team_id or 'defined'
end

local function grant_field(text)
    local schedule = cjson.decode(text)

    return schedule.location or team_field(schedule)
end

local function put_schedule(id, text)
    local growth = #text - redis.call('HSTRLEN', schedules, id)

    if text == '' then
        redis.call('HDEL', schedules, id)
    else
        redis.call('HSET', schedules, id, text)
    end

    redis.call('HINCRBY', user, 'stored', growth)
end

local function status_and_chat(text)
    return text:match('^{"status":"(%l+)","origin_chat_id":"(.-)"')
end

-- Drops the schedules of a chat, if any, and the grants once none is active.
local function prune_schedules(chat)
    local flat, active = redis.call('HGETALL', schedules), false

    for i = 1, #flat, 2 do
        local status, origin = status_and_chat(flat[i + 1])

        if origin == chat then
            put_schedule(flat[i], '')
        elseif status == 'active' then
            active = true
        end
    end

    if not active then
        redis.call('UNLINK', grants)
    end
end
