-- The move from format 1 to format 2.
--
-- A worker that knows only format 1 refuses a chat in format 2, so none is
-- made while such a worker is about.  Every worker listens to the channel of
-- the partition's due work, and those that know format 2 to a second one.
-- include file/unlisted

-- An older worker that has lost its connection gets this long to come back.
local GRACE = 60000

-- Far longer than one partition's search for old chats lags behind another's.
local LONGEST_LAG = 7 * 86400000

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

-- A defined team's chat gets the home that chat_create has put aside.  An older
-- worker noted none, which "?" says.
local function give_home(key)
    local team, home = unpack(redis.call('HMGET', key, 'team', 'home'))

    if team and not team:find('^team_00') and not team:find(' ') then
        redis.call('HSET', key, 'team', team .. ' ' .. (home or '?'))
    end
    redis.call('HDEL', key, 'home')
end

-- Otherwise format 1 is format 2 with nothing packed.
local function upgrade(id)
    give_home(partition .. id)

    if redis.call('HEXISTS', partition .. id, 'rewritten') == 1 then
        link_to_lenders(id)
    end

    -- A fork that has not moved yet may borrow these files.
    if redis.call('EXISTS', partition .. id .. ':files') == 1 then
        redis.call('HSET', partition .. id, 'lends_until', now() + LONGEST_LAG)
    end

    redis.call('HSET', partition .. id, 'format', 2)
    redis.call('ZADD', unpacked, 'NX', now(), id)
    redis.call('ZADD', last_used, 'GT',
               redis.call('HGET', partition .. id, 'updated') or now(), id)
end
