-- Notes when a user was last here, unless she is erased or being erased.
-- include clock
-- include user
-- include overdraw

local stored, suspended = unpack(redis.call('HMGET', user, 'stored',
                                            'suspended'))

if not stored or suspended == 'erasing' then
    return {'missing'}
end

overdraw()
redis.call('HSET', user, 'seen', now())

return {'ok'}
