-- Notes the grant of a user's latest request at a location, for schedules.
-- include user
-- include schedules

local location, grant = unpack(ARGV)

if redis.call('EXISTS', grants) == 1 then
    redis.call('HSET', grants, location, grant)
end

return {'ok'}
