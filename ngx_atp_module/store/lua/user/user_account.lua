-- Applies one entry of a chat's outbox to its user, once.  The entries after
-- it, up to "last", only ask for the size.
-- include user
-- include schedules
-- include forget
-- include overdraw

local chat, number, last, workspace, bytes, entry = unpack(ARGV)
local accounts = user .. ':accounts'

local account = redis.call('HGET', accounts, chat)
if not account then
    return {'ok'}
end

local applied, counted = account:match('^(%d+) (%d+)$')
if tonumber(last) <= tonumber(applied) then
    return {'ok'}
end

overdraw()

entry = tonumber(number) > tonumber(applied) and cjson.decode(entry) or {}

redis.call('HINCRBY', user, 'stored', bytes - counted)

if entry.deleted then
    redis.call('ZREM', chats_of(workspace), chat)
    redis.call('ZREM', temporary_chats_of(workspace), chat)
    forget(chat)
end

-- A deleted chat may still have files that its forks borrow.
if entry.deleted and bytes == '0' then
    redis.call('HDEL', accounts, chat)
    return {'ok'}
end

redis.call('HSET', accounts, chat, last .. ' ' .. bytes)

for name, amount in pairs(entry.usage or {}) do
    redis.call('HINCRBY', user .. ':usage',
               entry.day .. ' ' .. entry.key .. ' ' .. name, amount)
end

-- A model's amounts share a field, which takes two commands instead of five.
for model, amounts in pairs(entry.models or {}) do
    local field, n = entry.month .. ' ' .. model, 0
    local old = redis.call('HGET', user .. ':usage', field) or '0 0 0 0 0'
    local sums = old:gsub('%d+', function(amount)
        n = n + 1
        return string.format('%d', amount + amounts[n])
    end)
    redis.call('HSET', user .. ':usage', field, sums)
end

return {'ok'}
