-- The objects of the archive that nothing refers to, by when to delete them.
--
-- An object is here as "CHAT N" from before it is written until Redis refers to
-- it, so a crash in between leaves nothing behind.  "CHAT FIRST LAST" stands
-- for objects that can no longer be referred to.

local trash = partition .. 'trash'

-- Far longer than a write can take.
local WRITING_TIME = 3600000

-- A reference is "NUMBER SIZE DIGEST".
local function read_reference(reference)
    local number, size = reference:match('^(%d+) (%d+)')
    return tonumber(number), tonumber(size)
end

-- Gives the number of a new object.  They count on from the chat's time of
-- creation, so that the trash of an earlier chat with its id names none.
local function reserve_object()
    redis.call('HSETNX', chat, 'objects', redis.call('HGET', chat, 'created'))
    local number = redis.call('HINCRBY', chat, 'objects', 1)
    redis.call('ZADD', trash, now() + WRITING_TIME, chat_id .. ' ' .. number)
    return number
end

local function is_reserved(number)
    return redis.call('ZSCORE', trash, chat_id .. ' ' .. number) ~= false
end

local function keep_object(number)
    redis.call('ZREM', trash, chat_id .. ' ' .. number)
end

-- For an object that has been written in vain.
local function give_up_object(number)
    redis.call('ZADD', trash, 'XX', now(), chat_id .. ' ' .. number)
end

local function discard_objects(first, last, delay)
    local AT_ONCE, time = 64, now() + (delay or 0)
    for from = first, last, AT_ONCE do
        redis.call('ZADD', trash, time, chat_id .. ' ' .. from .. ' '
                   .. math.min(from + AT_ONCE - 1, last))
    end
end

-- If the chat has lost its hash, its files' pieces are all that is known.
local function discard_all_objects()
    local created, last = unpack(redis.call('HMGET', chat, 'created',
                                            'objects'))
    if created and last then
        return discard_objects(created + 1, tonumber(last))
    end
    for _, reference in ipairs(redis.call('HVALS', chat .. ':objects')) do
        local number = read_reference(reference)
        discard_objects(number, number)
    end
end

-- The objects that the chat was last archived in.  A later call replaces the
-- delay of an earlier one.
local function discard_parts(meta, delay)
    if meta.first_part then
        discard_objects(tonumber(meta.first_part),
                        read_reference(meta.last_part), delay)
    end
end
