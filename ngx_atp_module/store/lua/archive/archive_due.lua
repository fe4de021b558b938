-- Takes one piece of a partition's work for the archive: objects to delete, or
-- else a chat to move.  It comes due again unless it is finished.
-- include clock
-- include chat
-- include file/trash
-- include archive_retry
-- include overdraw

local idle, time = tonumber(ARGV[1]), now()

local function first_until(key, score)
    return redis.call('ZRANGE', key, '-inf', score, 'BYSCORE', 'LIMIT', 0, 1)[1]
end

local objects = first_until(trash, time)

if objects then
    local id, first, last = objects:match('^(%S+) (%d+) ?(%d*)$')
    last = last == '' and first or last

    -- Under this name, a writer that comes late cannot keep its object.
    overdraw()
    redis.call('ZREM', trash, objects)
    redis.call('ZADD', trash, time + retry_time(idle),
               id .. ' ' .. first .. ' ' .. last)
    return {'ok', id, first, last}
end

local id = first_until(last_used, time - idle)

if not id then
    return {'idle'}
end

overdraw()
redis.call('ZADD', last_used, time - idle + retry_time(idle), id)

return {'ok', id}
