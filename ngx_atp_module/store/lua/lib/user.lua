-- The keys of one user.  KEYS[1] is the user's hash; a kind of document is
-- a hash of JSON texts by id.  docs/internals.md describes each key.

local user = KEYS[1]

local function chats_of(workspace)
    return user .. ':chats:' .. workspace
end

local function temporary_chats_of(workspace)
    return user .. ':temporary:' .. workspace
end

-- The id of a configured team or agent derives from its name.
local function configured(id)
    return id:find('^%l+_00') ~= nil
end

local function has_room(growth, storage)
    return growth <= 0
           or (redis.call('HGET', user, 'stored') or 0) + growth
              <= tonumber(storage)
end

local function shelf_of(workspace)
    return user .. ':shelf:' .. workspace
end

-- Removes a workspace's files, and gives their storage back.
local function drop_shelf(workspace)
    local key = shelf_of(workspace)
    redis.call('HINCRBY', user, 'stored',
               0 - (redis.call('HGET', key .. ':pieces', 'bytes') or 0))
    redis.call('UNLINK', key .. ':files', key .. ':names', key .. ':pieces')
end
