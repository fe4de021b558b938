-- Makes, replaces or deletes one of a user's documents, if it still is as
-- the writer saw it.  An empty text is no document.
-- include user

local kind, id, seen, text, limit, storage = unpack(ARGV)
local documents = user .. ':' .. kind
local old = redis.call('HGET', documents, id) or ''

if old == text then
    return {'ok'}
end

if seen ~= '*' and old ~= seen then
    return {old == '' and 'missing' or 'conflict'}
end

if old == '' and redis.call('HLEN', documents) >= tonumber(limit) then
    return {'full'}
end

local growth = #text - #old

if storage and not has_room(growth, storage) then
    return {'full', 1}
end

if text ~= '' then
    redis.call('HSET', documents, id, text)
    redis.call('HSETNX', user, 'format', 1)
elseif kind == 'workspaces'
       and redis.call('EXISTS', chats_of(id), temporary_chats_of(id)) > 0 then
    return {'busy'}
else
    redis.call('HDEL', documents, id)
    if kind == 'workspaces' then
        drop_shelf(id)
    end
end

redis.call('HINCRBY', user, 'stored', growth)

return {'ok'}
