-- Makes an empty chat, unless it exists.
-- include clock
-- include chat
-- include open
-- include idle

local user, workspace, team, home, title, time, ttl = unpack(ARGV)

-- The home is stored with the team, so that each reply with one has the other.
if home ~= '' then
    team = team .. ' ' .. home
end

if redis.call('EXISTS', chat) == 0 then
    redis.call('HSET', chat, 'format', FORMAT, 'user', user,
               'workspace', workspace, 'team', team, 'created', time,
               'updated', time, 'seq', 0, 'bytes', 256, 'ttl', ttl)
    if title ~= '' then
        redis.call('HSET', chat, 'title', title, 'named', 1)
    end
    idle_from_now(ttl)
end

return {'ok'}
