-- Makes an empty chat, unless it exists; or gives an empty one another team.
-- include clock
-- include chat
-- include open
-- include idle
-- include upgrade

local user, workspace, team, home, title, time, ttl, mode = unpack(ARGV)

local format = fleet_upgraded() and FORMAT or 1

-- The home is stored with the team, so that each reply with one has the other.
-- An older worker could not read that, so in format 1 it waits beside it.
local function set_team(chat_format)
    if home == '' then
        redis.call('HSET', chat, 'team', team)
    elseif chat_format > 1 then
        redis.call('HSET', chat, 'team', team .. ' ' .. home)
    else
        redis.call('HSET', chat, 'team', team, 'home', home)
    end
end

if mode == 'reassign' then
    local meta, refusal = owned(user)
    if not meta then
        return {refusal}
    end
    if meta.workspace ~= workspace or meta.seq ~= '0' then
        return {'conflict'}
    end
    set_team(tonumber(meta.format))

elseif redis.call('EXISTS', chat) == 0 then
    redis.call('HSET', chat, 'format', format, 'user', user,
               'workspace', workspace, 'created', time, 'updated', time,
               'seq', 0, 'bytes', 256, 'ttl', ttl)
    set_team(format)

    -- A repeated request can bring back the id of a deleted chat, whose charges
    -- the budgets remember by number.  So the outbox counts on from the time.
    redis.call('HSET', chat, 'delivered', now())

    if title ~= '' then
        redis.call('HSET', chat, 'title', title, 'named', 1)
    end
    if mode == 'temporary' then
        redis.call('HSET', chat, 'temporary', 1)
    end
    idle_from_now(ttl)
end

return {'ok'}
