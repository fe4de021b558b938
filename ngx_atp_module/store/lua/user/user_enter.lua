-- Whether a user is suspended, the bytes stored, whether schedules exist,
-- whether anything of the user does, and when she was last seen.
-- include user

local meta = redis.call('HMGET', user, 'format', 'suspended', 'stored', 'seen')

if tonumber(meta[1] or 1) > 1 then
    return {'newer'}
end

return {'ok', meta[2] and 1 or 0, meta[3] or 0,
        redis.call('EXISTS', user .. ':grants'), redis.call('EXISTS', user),
        meta[4] or 0}
