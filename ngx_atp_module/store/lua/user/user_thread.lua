-- The chat that a client's own name stands for.  With "chat", the name first
-- goes to that one, if it stands for none or still for "gone".
-- include user

local name, chat, gone = unpack(ARGV)
local threads = user .. ':threads'

local known = redis.call('HGET', threads, name) or ''

if chat == '' or (known ~= '' and known ~= gone) then
    return {'ok', known}
end

-- Only a chat with an account is forgotten when it goes.
if redis.call('HEXISTS', user .. ':accounts', chat) == 0 then
    return {'missing'}
end

redis.call('HDEL', threads, known)
redis.call('HSET', threads, name, chat, chat, name)

return {'ok', chat}
