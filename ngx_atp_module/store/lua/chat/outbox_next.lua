-- Drops the outbox's entries up to a number, and returns the next one.
-- With a second argument of 1, first adds one that tells the chat's size.
-- include clock
-- include chat
-- include open
-- include outbox
-- include outbox_head
-- include settled
-- include overdraw

local ENDING_TIME = 10000

local outbox, meta = chat .. ':outbox', fields()
local dropped = ARGV[1] - (meta.delivered or 0)

overdraw()

if not meta.user then
    redis.call('UNLINK', outbox)
    settled()
    return {'ok'}
end

if dropped > 0 then
    redis.call('LTRIM', outbox, dropped, '-1')
    redis.call('HSET', chat, 'delivered', ARGV[1])
    meta.delivered = ARGV[1]
end

if ARGV[2] == '1' and not meta.deleted then
    post('{}')
end

local head = outbox_head(meta, 'ok')

if not head then
    if not meta.held then
        redis.call('ZREM', due, 'o:' .. chat_id)
    end
    if meta.deleted and not meta.bytes then
        redis.call('UNLINK', chat)
    end
    return {'ok', meta.held and meta.seq or 0}
end

-- Several deliveries may be under way.  Redis applies an entry once, but an
-- MCP server would get a request from each, so one at a time ends the sessions.
if meta.deleted and cjson.decode(head[3]).sessions then
    if now() < tonumber(meta.ending_until or 0) then
        return {'ok'}
    end
    redis.call('HSET', chat, 'ending_until', now() + ENDING_TIME)
end

return head
