-- One step of a chat's move to the archive.  It takes the reference of the part
-- that was written last, and gives the next part.  Once there is none, it drops
-- the chat's keys.  Whoever opens the chat meanwhile stops the move.
--
-- A part is the reference of the part before it, a line feed, and MessagePack:
-- a list of {suffix, type, values}.  Unlike DUMP, any server can read that.
-- include clock
-- include chat
-- include chat_keys
-- include open
-- include file/trash
-- include archive_retry
-- include overdraw
-- include words
-- include keywords

-- A part ends after the value that takes it past this size.
local PART_SIZE, VALUE_COST = 524288, 128

-- Keywords fill the hash up to this size, a class of Redis's allocator.  With
-- its key and its entries at the user, the chat then takes under 1 KB.
local HASH_SIZE, FIELD_COST = 640 - 8, 5

-- Beside a long title, they still get this much.
local LEAST_KEYWORDS = 64

-- Scripts that do not revive a chat use these.
local STAYING = {schedules = true, forks = true, lenders = true}

-- Fields of the hash that only the scripts which revive a chat use.  They go
-- in the first part, as the type "fields".
local MOVING_FIELDS = {
    'commit', 'ended', 'usage', 'turns', 'packs', 'packed', 'joined', 'history',
    'history_bytes', 'named', 'rewritten',
}

local SCANS = {hash = 'HSCAN', set = 'SSCAN', zset = 'ZSCAN'}

local idle, written = tonumber(ARGV[1]), ARGV[2]
local meta, refusal = listed('')

local moving = {}

for _, suffix in ipairs(CHAT_KEYS) do
    if not STAYING[suffix] then
        moving[#moving + 1] = suffix
    end
end

local function server_id()
    return redis.call('INFO', 'server'):match('run_id:(%x+)') or ''
end

-- Some values of a key, and the position after them, or "0" at its end.
local function read_values(key, kind, position)
    if kind == 'string' then
        return {redis.call('GET', key)}, '0'
    elseif kind == 'list' then
        local value = redis.call('LINDEX', key, position)
        return {value or nil}, value and tostring(position + 1) or '0'
    end
    local found = redis.call(SCANS[kind], key, position, 'COUNT', 1)
    return found[2], found[1]
end

local function read_fields()
    local values = {}
    for _, name in ipairs(MOVING_FIELDS) do
        if meta[name] then
            values[#values + 1] = name
            values[#values + 1] = meta[name]
        end
    end
    return {'', 'fields', values}
end

-- Fills a part with the keys that the cursor still has to do.
local function read_part(cursor)
    local part, size = cursor.first and {} or {read_fields()}, 0

    while cursor.keys[1] and size < PART_SIZE do
        local key, all = chat .. ':' .. cursor.keys[1], {}
        local kind = redis.call('TYPE', key).ok

        repeat
            local values
            values, cursor.position = read_values(key, kind, cursor.position)
            for _, value in ipairs(values) do
                all[#all + 1] = value
                size = size + #value + VALUE_COST
            end
        until cursor.position == '0' or size >= PART_SIZE

        part[#part + 1] = {cursor.keys[1], kind, all}

        if cursor.position == '0' then
            table.remove(cursor.keys, 1)
        end
    end

    return cmsgpack.pack(part)
end

local function give_part(cursor)
    local part, number = read_part(cursor), reserve_object()

    -- The position of a scan means nothing to another server.
    cursor.server = cursor.position ~= '0' and server_id() or nil
    cursor.first = cursor.first or number

    redis.call('HSET', chat, 'moving', number)
    redis.call('ZADD', last_used, 'GT', now() - idle + retry_time(idle),
               chat_id)

    return {'ok', number, written .. '\n' .. part, cjson.encode(cursor)}
end

-- The hash is made anew from short values, which Redis keeps in one block.
local function leave_only_hash()
    for _, suffix in ipairs(moving) do
        redis.call('UNLINK', chat .. ':' .. suffix)
    end

    meta.archived, meta.moving = meta.last_part, nil
    redis.call('DEL', chat)

    for name, value in pairs(meta) do
        redis.call('HSET', chat, name, value:sub(1, SHORT_VALUE))
        for n = 1, (#value - 1) / SHORT_VALUE do
            redis.call('HSET', chat, name .. '+' .. n,
                       value:sub(n * SHORT_VALUE + 1, (n + 1) * SHORT_VALUE))
        end
    end

    redis.call('ZREM', last_used, chat_id)
    return {'ok'}
end

-- The bytes that the hash has left for keywords, less what their fields take.
local function room_for_keywords()
    local room = HASH_SIZE - #'archived' - #written - FIELD_COST

    for name, value in pairs(meta) do
        room = room - #value - (#name + FIELD_COST)
                               * math.max(math.ceil(#value / SHORT_VALUE), 1)
    end

    return math.max(room - math.ceil(room / SHORT_VALUE)
                           * (#'words+1' + FIELD_COST), LEAST_KEYWORDS)
end

local function begin()
    if refusal == 'newer' then
        return {refusal}
    end

    -- An upgrade puts a chat of format 1 in line again.
    if not meta or meta.format == '1' or not (meta.archived or whole(meta)) then
        redis.call('ZREM', last_used, chat_id)
        return {'missing'}
    end

    local used = tonumber(redis.call('ZSCORE', last_used, chat_id))

    if not used or used > now() - idle + retry_time(idle) then
        return {'busy'}
    end

    -- Its revival was left half done.
    if meta.archived then
        return leave_only_hash()
    end

    if meta.turn or meta.held
       or redis.call('EXISTS', chat .. ':log', chat .. ':outbox',
                     chat .. ':drafts') > 0
    then
        return {'busy'}
    end

    local keys = {}
    for _, suffix in ipairs(moving) do
        if redis.call('EXISTS', chat .. ':' .. suffix) == 1 then
            keys[#keys + 1] = suffix
        end
    end

    return give_part({keys = keys, position = '0', quiet = tostring(used)})
end

local function go_on(cursor)
    local last = read_reference(written)

    local undisturbed = meta and tonumber(meta.moving) == last and whole(meta)
                        and (not cursor.server or cursor.server == server_id())

    if undisturbed and cursor.keys[1] then
        return give_part(cursor)
    end

    for number = cursor.first, last do
        undisturbed = undisturbed and is_reserved(number)
    end

    local settle = undisturbed and keep_object or give_up_object

    for number = cursor.first, last do
        settle(number)
    end

    if not undisturbed then
        return {'conflict'}
    end

    -- They were kept until now for a backup of Redis that refers to them.
    discard_parts(meta)

    for _, name in ipairs(MOVING_FIELDS) do
        meta[name] = nil
    end

    meta.first_part, meta.last_part = tostring(cursor.first), written
    meta.quiet = cursor.quiet
    meta.moving = nil
    meta.words = keywords(redis.call('GET', chat .. ':words') or '',
                          meta.title or '', room_for_keywords())
    return leave_only_hash()
end

overdraw()

return written == '' and begin() or go_on(cjson.decode(ARGV[3]))
