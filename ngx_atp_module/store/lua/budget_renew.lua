-- include clock
-- include budgets

redis.call('ZADD', expiries, 'XX', now() + ARGV[2], ARGV[1])

return {'ok'}
