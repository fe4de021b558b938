-- Puts one part of an archived chat back, if it is the one that is wanted next.
-- The last part comes first, and each names the one before it.  Gives 1 if that
-- makes the chat whole.
-- include clock
-- include chat
-- include open
-- include file/trash

local reference, part, idle = unpack(ARGV)
local meta = listed('')

if not meta or meta.archived ~= reference then
    return {'ok', 0}
end

local restore = {}

function restore.fields(_, values)
    for i = 1, #values, 2 do
        meta[values[i]] = values[i + 1]
    end
end

function restore.string(key, values)
    redis.call('SET', key, values[1])
end

function restore.list(key, values)
    for i = #values, 1, -1 do
        redis.call('LPUSH', key, values[i])
    end
end

function restore.hash(key, values)
    for i = 1, #values, 2 do
        redis.call('HSET', key, values[i], values[i + 1])
    end
end

function restore.set(key, values)
    for _, member in ipairs(values) do
        redis.call('SADD', key, member)
    end
end

function restore.zset(key, values)
    for i = 1, #values, 2 do
        redis.call('ZADD', key, values[i + 1], values[i])
    end
end

local line_end = part:find('\n', 1, true)
local keys = cmsgpack.unpack(part:sub(line_end + 1))

redis.call('ZADD', last_used, now(), chat_id)

for _, key in ipairs(keys) do
    local suffix, kind, values = unpack(key)
    restore[kind](chat .. ':' .. suffix, values)
end

if line_end > 1 then
    redis.call('HSET', chat, 'archived', part:sub(1, line_end - 1))
    redis.call('HDEL', chat, 'archived+1')
    return {'ok', 0}
end

-- A backup of Redis may refer to the parts.  They must not stay for longer than
-- that needs, since they may hold a file that the user goes on to delete.
discard_parts(meta, tonumber(idle))

meta.archived, meta.words = nil, nil
redis.call('DEL', chat)

for name, value in pairs(meta) do
    redis.call('HSET', chat, name, value)
end

return {'ok', 1}
