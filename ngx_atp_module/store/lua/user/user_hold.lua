-- Adds what a chat is about to keep to its account, if the user has room.
-- include user

local chat, size, limit = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local accounts = user .. ':accounts'
local stored = tonumber(redis.call('HGET', user, 'stored') or 0)

if stored + size > limit then
    return {'full', stored}
end

local account = redis.call('HGET', accounts, chat)

if account then
    local applied, counted = account:match('^(%d+) (%d+)$')
    redis.call('HSET', accounts, chat, applied .. ' ' .. counted + size)
    redis.call('HINCRBY', user, 'stored', size)
end

return {'ok', stored}
