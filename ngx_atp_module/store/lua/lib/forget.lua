-- Drops what a user's definitions and schedules know of a deleted chat.

local function forget(chat)
    local teams = user .. ':chat_teams'
    local team = redis.call('HGET', teams, chat)

    if team then
        redis.call('HDEL', teams, chat)

        if redis.call('HINCRBY', teams, team, -1) == 0 then
            redis.call('HDEL', teams, team)
        end
    end

    prune_schedules(chat)
end
