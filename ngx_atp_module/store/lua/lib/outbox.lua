-- Changes to keys under other hash tags wait in the chat's outbox.  The
-- writer delivers them at once; the due entry is for when it cannot.

local function post(entry)
    redis.call('RPUSH', chat .. ':outbox', entry)
    redis.call('ZADD', due, 'NX', now() + 2000, 'o:' .. chat_id)
end
