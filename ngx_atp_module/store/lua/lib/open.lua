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
    local flat, meta = redis.call('HGETALL', chat), {}
    for i = 1, #flat, 2 do
        meta[flat[i]] = flat[i + 1]
    end
    if meta.archived then
        join_values(meta)
    end
    return meta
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
    for _, list in ipairs({'packs', 'turns', 'history', 'journal', 'inbox'})
    do
        if redis.call('LLEN', chat .. ':' .. list) ~= tonumber(meta[list] or 0)
        then
            return false
        end
    end
    return redis.call('XLEN', chat .. ':log')
           == meta.seq - (meta.packed or 0) - (meta.joined or 0)
           and (not meta.tail
                or redis.call('EXISTS', chat .. ':' .. meta.tail) == 1)
           and (not meta.turn or redis.call('EXISTS', chat .. ':terms') == 1)
           and (not meta.queued or redis.call('EXISTS', chat .. ':queue') == 1)
           and (not meta.generation
                or redis.call('EXISTS', chat .. ':past') == 1)
           and (not meta.asked
                or redis.call('EXISTS', chat .. ':requests') == 1)
           and (not meta.turns or redis.call('EXISTS', chat .. ':index') == 1)
end

local function open(user)
    local meta, refusal = owned(user)
    if meta and not whole(meta) then
        return nil, 'damaged'
    end
    return meta, refusal
end
