-- The move from format 1 to format 2.
--
-- A worker that knows only format 1 refuses a chat in format 2, so none is
-- made while such a worker is about.  Every worker listens to the channel of
-- the partition's due work, and those that know format 2 to a second one.

-- An older worker that has lost its connection gets this long to come back.
local GRACE = 60000

local upgrade_state = partition .. 'upgrade'

local function fleet_upgraded()
    local listeners = redis.call('PUBSUB', 'SHARDNUMSUB', due, due .. ':2')

    if listeners[2] > listeners[4] then
        redis.call('HSET', upgrade_state, 'older', now(), 'cursor', 0,
                   'found', 0)
        return false
    end

    local older = redis.call('HGET', upgrade_state, 'older')
    return not older or now() - older > GRACE
end

-- Format 1 is format 2 with nothing packed.
local function upgrade(id)
    redis.call('HSET', partition .. id, 'format', 2)
    redis.call('ZADD', unpacked, 'NX', now(), id)
    redis.call('ZADD', last_used, 'GT',
               redis.call('HGET', partition .. id, 'updated') or now(), id)
end
