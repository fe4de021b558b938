-- Suspends or reinstates a user, or begins or ends the user's erasure.  The
-- user is kept out during an erasure, and a suspension outlasts it.
-- include user

local change = ARGV[1]

if change == 'suspend' then
    redis.call('HSET', user, 'suspended', 1)

elseif change == 'reinstate' then
    redis.call('HDEL', user, 'suspended')

elseif change == 'erase' then
    redis.call('HSETNX', user, 'suspended', 'erasing')

elseif redis.call('EXISTS', user .. ':workspaces') == 1 then
    return {'busy'}

else
    local suspended = redis.call('HGET', user, 'suspended') == '1'
    for _, name in ipairs({'settings', 'accounts', 'usage', 'agents', 'teams',
                           'tools', 'skills', 'outline', 'chat_teams', 'crons',
                           'grants'})
    do
        redis.call('UNLINK', user .. ':' .. name)
    end
    redis.call('UNLINK', user)
    if suspended then
        redis.call('HSET', user, 'suspended', 1)
    end
end

return {'ok'}
