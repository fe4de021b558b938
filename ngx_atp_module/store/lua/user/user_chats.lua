-- The index of a workspace's chats: adds, finds or drops one, or lists some.
-- include user
-- include schedules
-- include forget
-- include overdraw

-- The bytes that chat_create starts a chat with.
local EMPTY_CHAT = 256

local action, workspace, chat, limit, team = unpack(ARGV)
local chats = chats_of(workspace)

if redis.call('HEXISTS', user .. ':workspaces', workspace) == 0 then
    return {'missing'}
end

-- Temporary chats have an index of their own, which only an erasure lists.
if action == 'add temporary'
   or action == 'list any' and redis.call('EXISTS', chats) == 0 then
    chats = temporary_chats_of(workspace)
end

if action == 'add' or action == 'add temporary' then
    if redis.call('ZCARD', chats) >= tonumber(limit) then
        return {'full'}
    end
    if not configured(team) then
        if redis.call('HEXISTS', user .. ':teams', team) == 0 then
            return {'missing'}
        end

        if redis.call('HSETNX', user .. ':chat_teams', chat, team) == 1 then
            redis.call('HINCRBY', user .. ':chat_teams', team, 1)
        end
    end

    redis.call('ZADD', chats, 0, chat)
    if redis.call('HSETNX', user .. ':accounts', chat, '0 ' .. EMPTY_CHAT) == 1
    then
        redis.call('HINCRBY', user, 'stored', EMPTY_CHAT)
    end
    return {'ok'}
end

if action == 'find' then
    return {redis.call('ZSCORE', chats, chat) and 'ok' or 'missing'}
end

if action == 'drop' then
    overdraw()
    local account = redis.call('HGET', user .. ':accounts', chat)
    if account then
        redis.call('HINCRBY', user, 'stored', 0 - account:match('%d+$'))
        redis.call('HDEL', user .. ':accounts', chat)
    end
    redis.call('ZREM', chats, chat)
    redis.call('ZREM', temporary_chats_of(workspace), chat)
    forget(chat)
    return {'ok'}
end

-- Ids sort by time, so this is newest first.
return {'ok', unpack(redis.call('ZRANGE', chats,
                                chat == '' and '+' or '(' .. chat, '-',
                                'BYLEX', 'REV', 'LIMIT', 0, limit))}
