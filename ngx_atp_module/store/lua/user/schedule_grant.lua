-- Renews the grant of those of a user's schedules whose team a location serves.
-- include user
-- include schedules

local grant, teams = unpack(ARGV)

for _, field in ipairs(redis.call('HKEYS', grants)) do
    if field == 'defined' or teams:find(field, 1, true) then
        redis.call('HSET', grants, field, grant)
    end
end

return {'ok'}
