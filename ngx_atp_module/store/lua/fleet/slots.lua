-- The fleet's slots for running turns.  A slot that nobody renews lapses, so
-- no crash strands one.  The next to run is the longest waiting turn of the
-- users who have the fewest running; a turn that has run before goes first.
-- include clock
-- include overdraw

local action, turn, chat, user, holder = unpack(ARGV)
local total, per_user, queue_limit, hold_time = tonumber(ARGV[6]),
    tonumber(ARGV[7]), tonumber(ARGV[8]), tonumber(ARGV[9])

local turns = KEYS[1]
local running, granted = turns .. ':running', turns .. ':granted'
local holders, counts = turns .. ':holders', turns .. ':counts'
local waiting, heads = turns .. ':waiting', turns .. ':heads'
local time, reply = now(), {'ok', 0}

local function about(id)
    return (redis.call('HGET', turns, id) or '? ?'):match('^(%S+) (%S+)$')
end

local function queue_of(whose)
    return turns .. ':queue:' .. whose
end

local function rank(whose, change)
    local count = redis.call('HINCRBY', counts, whose, change)
    local head = redis.call('ZRANGE', queue_of(whose), 0, 0, 'WITHSCORES')
    if count <= 0 then
        redis.call('HDEL', counts, whose)
    end
    if head[1] and (per_user == 0 or count < per_user) then
        redis.call('ZADD', heads, count * 2^38 + head[2], whose)
    else
        redis.call('ZREM', heads, whose)
    end
end

local function run(id, whose)
    redis.call('ZREM', waiting, id)
    redis.call('ZREM', queue_of(whose), id)
    rank(whose, redis.call('ZADD', running, time + hold_time, id))
end

local function leave(id)
    local whose = about(id)
    redis.call('ZREM', waiting, id)
    redis.call('ZREM', queue_of(whose), id)
    redis.call('ZREM', granted, id)
    redis.call('HDEL', holders, id)
    redis.call('HDEL', turns, id)
    rank(whose, 0 - redis.call('ZREM', running, id))
end

local function wake(id)
    redis.call('ZADD', granted, time, id)
    if id ~= turn then
        reply[#reply + 1] = id
        reply[#reply + 1] = select(2, about(id))
    end
end

if action == 'count' then
    return {'ok', redis.call('ZCARD', waiting),
            redis.call('ZCOUNT', running, time, '+inf')}

elseif action == 'look' then
    local rank_of_turn = about(turn) == user
                         and redis.call('ZRANK', waiting, turn)
    return {'ok', rank_of_turn and rank_of_turn + 1 or 0}

elseif action == 'leave' then
    if holder == '' or holder == redis.call('HGET', holders, turn) then
        leave(turn)
    end

elseif action == 'tick' then
    overdraw()
    for _, id in ipairs(redis.call('ZRANGE', running, '-inf', time, 'BYSCORE',
                                   'LIMIT', 0, 256))
    do
        leave(id)
    end
    for _, id in ipairs(redis.call('ZRANGE', granted, '-inf', time - 1000,
                                   'BYSCORE', 'LIMIT', 0, 256))
    do
        wake(id)
    end

elseif action == 'renew' then
    overdraw()
    redis.call('HSET', turns, turn, user .. ' ' .. chat)
    run(turn, user)

elseif redis.call('HSETNX', turns, turn, user .. ' ' .. chat) == 1 then
    local arrival = redis.call('INCR', turns .. ':arrivals')
                    - (action == 'resume' and 2^52 or 0)
    redis.call('ZADD', waiting, arrival, turn)
    redis.call('ZADD', queue_of(user), arrival, turn)
    rank(user, 0)
end

for _ = 1, 256 do
    local whose = redis.call('ZRANGE', heads, 0, 0)[1]
    if not whose or (total > 0 and redis.call('ZCARD', running) >= total) then
        break
    end
    local id = redis.call('ZRANGE', queue_of(whose), 0, 0)[1]
    if id then
        run(id, whose)
        wake(id)
    else
        rank(whose, 0)
    end
end

if action == 'leave' or action == 'tick' then
    return reply
end

local position = redis.call('ZRANK', waiting, turn)

if position then
    reply[2] = position + 1
    -- One user can fill at most half of what the others leave of the queue.
    local free = queue_limit - (redis.call('ZCARD', waiting) - 1)
    if action == 'join' and queue_limit >= 0
       and redis.call('ZCARD', queue_of(user)) > free
    then
        leave(turn)
        reply[1] = 'full'
    end

elseif action ~= 'join' then
    redis.call('ZREM', granted, turn)
    redis.call('ZADD', running, time + hold_time, turn)
    redis.call('HSET', holders, turn, holder)
end

return reply
