-- Takes objects that the store has deleted out of the trash.
-- include clock
-- include chat
-- include file/trash

redis.call('ZREM', trash, chat_id .. ' ' .. ARGV[1] .. ' ' .. ARGV[2])

return {'ok'}
