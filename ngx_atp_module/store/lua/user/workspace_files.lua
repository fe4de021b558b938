-- One action on the files of a workspace.  Each is written in one piece.
-- include user
-- include file/shelf

local workspace, action = unpack(ARGV)

if redis.call('HEXISTS', user .. ':workspaces', workspace) == 0 then
    return {'missing'}
end

shelf.key = shelf_of(workspace)
shelf.used = tonumber(redis.call('HGET', user, 'stored') or 0)

function shelf.charge(bytes)
    redis.call('HINCRBY', user, 'stored', bytes)
    if on('HINCRBY', 'pieces', 'bytes', bytes) == 0 then
        on('HDEL', 'pieces', 'bytes')
    end
end

return actions[action](unpack(ARGV, 3))
