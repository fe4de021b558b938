-- Whether the list has the users that were stored as format 1, or with the
-- argument 1, notes that it now has.  An older worker lists nobody, so this
-- holds only once they are gone.  Only a partition's tag can tell that.
-- include clock
-- include chat
-- include upgrade
-- include overdraw

local complete = partition .. 'users_listed'

overdraw()

if not fleet_upgraded() then
    redis.call('DEL', complete)
    return {'ok', 0, 0}
end

if ARGV[1] == '1' then
    redis.call('SET', complete, 1)
end

return {'ok', redis.call('EXISTS', complete), 1}
