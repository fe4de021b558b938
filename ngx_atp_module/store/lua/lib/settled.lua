-- Takes the chat's outbox off the due set once no event is held back and no
-- entry is undelivered.

local function settled()
    if redis.call('HEXISTS', chat, 'held') == 0
       and redis.call('EXISTS', chat .. ':outbox') == 0
    then
        redis.call('ZREM', due, 'o:' .. chat_id)
    end
end
