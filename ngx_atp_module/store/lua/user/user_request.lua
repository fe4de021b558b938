-- Notes the id that a request was given, so that its repeat gets the same;
-- or drops that note.
-- include user

local KEPT_FOR = 900

local digest, id, repeats = unpack(ARGV)
local key = user .. ':request:' .. digest

if repeats == 'no more' then
    if redis.call('GET', key) == id then
        redis.call('DEL', key)
    end
    return {'ok'}
end

local first = repeats == '1' and redis.call('GET', key)
if first then
    return {'ok', first}
end

redis.call('SET', key, id, 'EX', KEPT_FOR)

return {'ok', id}
