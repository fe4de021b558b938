-- One of a user's documents.
-- include user

local kind, id = unpack(ARGV)

return {'ok', redis.call('HGET', user .. ':' .. kind, id) or ''}
