-- Opening a chat: the one place that checks its owner and its integrity.

local FORMAT = 2

-- Redis's default hash-max-listpack-value.  The hash of an archived chat has
-- the rest of a longer value in the fields NAME+1, NAME+2 and so on.
local SHORT_VALUE = 64

local function join_values(meta)
    for name, value in pairs(meta) do
        local n = 1
        while #value == n * SHORT_VALUE and meta[name .. '+' .. n] do
            value = value .. meta[name .. '+' .. n]
            meta[name], meta[name .. '+' .. n] = value, nil
            n = n + 1
        end
    end
end

local function fields()
    -- In RESP3 Redis makes the table itself, in two thirds of the time.
    redis.setresp(3)
    local meta = redis.call('HGETALL', chat).map
    redis.setresp(2)

    if meta.archived then
        join_values(meta)
    end
    return meta
end

-- A call to Redis costs far more than a field does, so changes to the hash
-- gather here.  A script that makes any must save them before it returns.
local changes = {}

-- With no value, the field is removed.
local function change(meta, name, value)
    if value or meta[name] then
        meta[name], changes[name] = value, value or false
    end
end

local function save_changes()
    local written, removed = {}, {}
    for name, value in pairs(changes) do
        if value then
            written[#written + 1] = name
            written[#written + 1] = value
        else
            removed[#removed + 1] = name
        end
    end
    if written[1] then
        redis.call('HSET', chat, unpack(written))
    end
    if removed[1] then
        redis.call('HDEL', chat, unpack(removed))
    end
    changes = {}
end

-- The chat's fields, or nil and the reason.  An empty user is the module.
-- Its other keys may be in the archive.
local function listed(user)
    local meta = fields()
    if not meta.user then
        return nil, redis.call('EXISTS', chat .. ':log', chat .. ':packs',
                               chat .. ':turns', chat .. ':history') > 0
                    and 'damaged' or 'missing'
    end
    if meta.deleted or (user ~= '' and meta.user ~= user) then
        return nil, 'missing'
    end
    if tonumber(meta.format) > FORMAT then
        return nil, 'newer'
    end
    return meta
end

-- In place of a status, this has store/archive/ngx_atp_recall.c fetch an
-- object.  After a "part", it runs the script again with these arguments.
local function wanted(kind, user, reference)
    return {kind, chat_id, user, reference, unpack(ARGV)}
end

-- The same for a script that uses the chat's other keys.  The reason may be
-- that the chat has to be revived, so write nothing before this.
local function owned(user)
    local meta, refusal = listed(user)
    if meta and meta.archived then
        return nil, wanted('part', meta.user, meta.archived)
    end
    if meta and meta.moving then
        redis.call('HDEL', chat, 'moving')
    end
    return meta, refusal
end

local function whole(meta)
    local keys = {}

    local function exists(expected, name)
        keys[#keys + 1] = expected and chat .. ':' .. name or nil
    end

    local function has(command, name, length)
        length = tonumber(length) or 0
        return length == 0 or redis.call(command, chat .. name) == length
    end

    exists(meta.tail, meta.tail)
    exists(meta.turn, 'terms')
    exists(meta.queued, 'queue')
    exists(meta.generation, 'past')
    exists(meta.asked, 'requests')
    exists(meta.turns, 'index')

    return has('LLEN', ':packs', meta.packs)
           and has('LLEN', ':turns', meta.turns)
           and has('LLEN', ':history', meta.history)
           and has('LLEN', ':journal', meta.journal)
           and has('LLEN', ':inbox', meta.inbox)
           and has('XLEN', ':log',
                   meta.seq - (meta.packed or 0) - (meta.joined or 0))
           and (not keys[1] or redis.call('EXISTS', unpack(keys)) == #keys)
end

local function open(user)
    local meta, refusal = owned(user)
    if meta and not whole(meta) then
        return nil, 'damaged'
    end
    return meta, refusal
end
