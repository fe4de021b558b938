-- A user's schedules.  Their texts begin with their status and their chat,
-- so that none has to be parsed.

local crons, grants = user .. ':crons', user .. ':grants'

local function grant_field(team)
    return configured(team) and team or 'defined'
end

local function put_cron(id, text)
    local growth = #text - redis.call('HSTRLEN', crons, id)

    if text == '' then
        redis.call('HDEL', crons, id)
    else
        redis.call('HSET', crons, id, text)
    end

    redis.call('HINCRBY', user, 'stored', growth)
end

local function status_and_chat(text)
    return text:match('^{"status":"(%l+)","origin_chat_id":"(.-)"')
end

-- Drops the schedules of a chat, if any, and the grants once none is active.
local function prune_crons(chat)
    local flat, active = redis.call('HGETALL', crons), false

    for i = 1, #flat, 2 do
        local status, origin = status_and_chat(flat[i + 1])

        if origin == chat then
            put_cron(flat[i], '')
        elseif status == 'active' then
            active = true
        end
    end

    if not active then
        redis.call('UNLINK', grants)
    end
end
