-- Asks the other workers to claim a turn that this one cannot run.
-- include chat

redis.call('SPUBLISH', due, 'c' .. chat_id)

return {'ok'}
