-- Drops what a user's other keys know of a deleted chat.

local function forget(chat)
    local teams = user .. ':chat_teams'
    local team = redis.call('HGET', teams, chat)

    if team then
        redis.call('HDEL', teams, chat)

        if redis.call('HINCRBY', teams, team, -1) == 0 then
            redis.call('HDEL', teams, team)
        end
    end

    local thread = redis.call('HGET', user .. ':threads', chat)

    if thread then
        redis.call('HDEL', user .. ':threads', thread, chat)
    end

    prune_schedules(chat)
end
