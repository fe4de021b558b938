-- One of a user's schedules with the user's grants, or else all schedules.
-- include user
-- include schedules

local meta = redis.call('HMGET', user, 'suspended', 'stored')
local suspended, stored = meta[1] and 1 or 0, meta[2] or 0

if ARGV[1] == '' then
    return {'ok', suspended, stored, '', unpack(redis.call('HVALS', schedules))}
end

local text = redis.call('HGET', schedules, ARGV[1])

if not text then
    return {'ok', suspended, stored, '[]', ''}
end

local field = grant_field(text)
local flat, list = redis.call('HGETALL', grants), {'{}'}

for i = 1, #flat, 2 do
    list[flat[i] == field and 1 or #list + 1] = flat[i + 1]
end

return {'ok', suspended, stored, '[' .. table.concat(list, ',') .. ']', text}
