-- Drops the outbox's entries up to a number, and returns the next one.
-- With a second argument of 1, first adds one that tells the chat's size.
-- include clock
-- include chat
-- include outbox
-- include settled
-- include overdraw

local ENDING_TIME = 10000

local outbox = chat .. ':outbox'
local delivered, user, workspace, bytes, held, seq, deleted = unpack(redis.call(
    'HMGET', chat, 'delivered', 'user', 'workspace', 'bytes', 'held', 'seq',
    'deleted'))

delivered = tonumber(delivered or 0)

overdraw()

if not user then
    redis.call('UNLINK', outbox)
    settled()
    return {'ok'}
end

if tonumber(ARGV[1]) > delivered then
    redis.call('LTRIM', outbox, ARGV[1] - delivered, -1)
    delivered = tonumber(ARGV[1])
    redis.call('HSET', chat, 'delivered', delivered)
end

if ARGV[2] == '1' and not deleted then
    post('{}')
end

local entry = redis.call('LINDEX', outbox, 0)

if not entry then
    settled()
    if deleted and not bytes then
        redis.call('UNLINK', chat)
    end
end

-- Several deliveries may be under way.  Redis applies an entry once, but an
-- MCP server would get a request from each, so one at a time ends the sessions.
if deleted and entry and cjson.decode(entry).sessions then
    if now() < tonumber(redis.call('HGET', chat, 'ending_until') or 0) then
        return {'ok'}
    end
    redis.call('HSET', chat, 'ending_until', now() + ENDING_TIME)
end

-- While a turn runs, "promised" is what "bytes" is known to reach.
local size = math.max(bytes or 0, redis.call('HGET', chat, 'promised') or 0)
             + redis.call('STRLEN', chat .. ':terms')

return {'ok', held and seq or 0, entry or '', delivered + 1, user, workspace,
        size}
