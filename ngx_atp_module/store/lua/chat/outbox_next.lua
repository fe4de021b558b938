-- Drops the outbox's entries up to a number, and returns the next one.
-- include chat
-- include settled

local outbox = chat .. ':outbox'
local meta = redis.call('HMGET', chat, 'delivered', 'user', 'workspace',
                        'bytes', 'held', 'seq', 'deleted')
local delivered = tonumber(meta[1] or 0)

if not meta[2] then
    redis.call('UNLINK', outbox)
    settled()
    return {'ok'}
end

if tonumber(ARGV[1]) > delivered then
    redis.call('LTRIM', outbox, ARGV[1] - delivered, -1)
    delivered = tonumber(ARGV[1])
    redis.call('HSET', chat, 'delivered', delivered)
end

local entry = redis.call('LINDEX', outbox, 0)

if not entry then
    settled()
    if meta[7] then
        redis.call('UNLINK', chat)
    end
end

return {'ok', meta[5] and meta[6] or 0, entry or '', delivered + 1, meta[2],
        meta[3], meta[4] or 0}
