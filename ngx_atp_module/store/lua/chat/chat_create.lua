-- Makes an empty chat, unless it exists.
-- include clock
-- include chat
-- include open
-- include idle

local user, workspace, team, time, ttl = unpack(ARGV)

if redis.call('EXISTS', chat) == 0 then
    redis.call('HSET', chat, 'format', FORMAT, 'user', user,
               'workspace', workspace, 'team', team, 'created', time,
               'updated', time, 'seq', 0, 'bytes', 256, 'ttl', ttl)
    idle_from_now(ttl)
end

return {'ok'}
