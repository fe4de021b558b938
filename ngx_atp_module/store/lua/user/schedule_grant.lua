-- Notes the grant of a user's latest request at a location, for schedules.
-- include user
-- include schedules
-- include overdraw

local location, grant = unpack(ARGV)

if redis.call('EXISTS', grants) == 1 then
    overdraw()
    redis.call('HSET', grants, location, grant)
end

return {'ok'}
