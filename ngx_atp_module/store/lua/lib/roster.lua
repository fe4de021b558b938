-- The list of all users.  KEYS[1] has them in the order of their names, and
-- a hash has each one's realm and name, a line each, by id.
-- include user_name

local roster, names = KEYS[1], KEYS[1] .. ':names'

-- In place of the two lines.  Only an unknown name may be guessed at.
local UNKNOWN, ERASED = '', 'erased'

-- Bytes of a name that count for the order.
local SORTED = 64

local function sort_key(name)
    return name:sub(1, SORTED):lower()
end

local function member(id, entry)
    local name = name_parts(entry)
    return (name == '' and '\255' or sort_key(name)) .. '\0' .. id
end

-- With no entry, takes the user off the list.
local function put(id, entry)
    local old = redis.call('HGET', names, id)
    if old == entry then
        return
    end

    if old then
        redis.call('ZREM', roster, member(id, old))
        redis.call('HDEL', names, id)
    end
    if entry then
        redis.call('ZADD', roster, 0, member(id, entry))
        redis.call('HSET', names, id, entry)
    end
end
