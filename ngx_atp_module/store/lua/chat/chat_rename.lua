-- Sets a chat's title; an empty one lets the model choose again.
-- include chat
-- include open

local user, title, time = unpack(ARGV)

local meta, refusal = owned(user)
if not meta then
    return {refusal}
end

redis.call('HSET', chat, 'updated', time)

if title == '' then
    redis.call('HDEL', chat, 'title', 'named')
else
    redis.call('HSET', chat, 'title', title, 'named', 1)
end

return {'ok'}
