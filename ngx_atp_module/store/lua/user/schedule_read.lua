-- One of a user's schedules with the grant that it runs under, or else all.
-- include user
-- include schedules

local meta = redis.call('HMGET', user, 'suspended', 'stored')
local suspended, stored = meta[1] and 1 or 0, meta[2] or 0

if ARGV[1] == '' then
    return {'ok', suspended, stored, '', unpack(redis.call('HVALS', crons))}
end

local text = redis.call('HGET', crons, ARGV[1])

return {'ok', suspended, stored,
        text and redis.call('HGET', grants,
                            grant_field(cjson.decode(text).team_id)) or '',
        text or ''}
