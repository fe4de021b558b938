-- Stops asking for attention once nothing is held back or undelivered.

local function settled()
    if redis.call('HEXISTS', chat, 'held') == 0
       and redis.call('EXISTS', chat .. ':outbox') == 0
    then
        redis.call('ZREM', due, 'o:' .. chat_id)
    end
end
