-- Suspends or reinstates a user, or begins or ends the user's erasure.  The
-- user is kept out during an erasure, and a suspension outlasts it.
-- include user
-- include overdraw

local change, keys = ARGV[1], {user}

for _, name in ipairs({'workspaces', 'settings', 'accounts', 'usage', 'agents',
                       'teams', 'tools', 'skills', 'outline', 'chat_teams',
                       'crons', 'grants', 'threads', 'connections', 'sign_ins'})
do
    keys[#keys + 1] = user .. ':' .. name
end

overdraw()

if change == 'suspend' then
    redis.call('HSET', user, 'suspended', 1)

elseif change == 'reinstate' then
    redis.call('HDEL', user, 'suspended')

elseif change == 'erase' then
    if redis.call('EXISTS', unpack(keys)) == 0 then
        return {'missing'}
    end
    redis.call('HSETNX', user, 'suspended', 'erasing')

elseif redis.call('EXISTS', user .. ':workspaces') == 1 then
    return {'busy'}

else
    local suspended = redis.call('HGET', user, 'suspended') == '1'
    redis.call('UNLINK', unpack(keys))
    if suspended then
        redis.call('HSET', user, 'suspended', 1)
    end
end

return {'ok', redis.call('EXISTS', user)}
