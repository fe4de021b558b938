-- A user's OAuth connection to one source: signing in, refreshing, deleting.
-- include user
-- include overdraw

-- Those who wait for a refresh look more often than this.
local FAILURE_SHOWN_FOR = 1000

local change, source, seen = ARGV[1], ARGV[2], ARGV[3]
local connections, sign_ins = user .. ':connections', user .. ':sign_ins'
local refresh = user .. ':refresh:' .. source

local connection = redis.call('HGET', connections, source) or ''
local sign_in = redis.call('HGET', sign_ins, source) or ''
local refresher = redis.call('GET', refresh) or ''

local function may_sign_in()
    return redis.call('HEXISTS', user, 'suspended') == 0
           and (seen == '' or seen == sign_in)
end

if change == 'read' then
    return {'ok', connection, sign_in, refresher}

elseif change == 'delete' then
    redis.call('HDEL', connections, source)
    redis.call('HDEL', sign_ins, source)

elseif change == 'sign in' then
    local text, time = ARGV[4], ARGV[5]
    if text ~= sign_in and not may_sign_in() then
        return {'missing'}
    end
    redis.call('HSET', sign_ins, source, text)
    redis.call('EXPIRE', sign_ins, time)

elseif change == 'connect' then
    local text = ARGV[4]
    if text ~= connection and not may_sign_in() then
        return {'missing'}
    end
    redis.call('HSET', connections, source, text)
    redis.call('HSETNX', user, 'format', 1)
    redis.call('HDEL', sign_ins, source)

elseif change == 'refresh' then
    local holder, time = ARGV[4], ARGV[5]
    if connection ~= seen or (refresher ~= '' and refresher ~= holder) then
        return {'busy'}
    end
    overdraw()
    redis.call('SET', refresh, holder, 'PX', time)

else
    local text, holder = ARGV[4], ARGV[5]

    -- The issuer may have given up the old refresh token for this one.
    overdraw()

    if connection == seen and text == '' then
        redis.call('HDEL', connections, source)
    elseif connection == seen then
        redis.call('HSET', connections, source, text)
    end

    if refresher == holder and text == seen then
        redis.call('SET', refresh, 'failed', 'PX', FAILURE_SHOWN_FOR)
    elseif refresher == holder then
        redis.call('DEL', refresh)
    end
end

return {'ok'}
