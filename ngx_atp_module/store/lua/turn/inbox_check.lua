-- What a command needs to know before it writes to a turn's inbox.
-- include chat
-- include open

-- An archived chat has no turn and no requests, so its hash says it all.
local archived = redis.call('HEXISTS', chat, 'archived') == 1

local meta, refusal = (archived and listed or open)(ARGV[1])
if not meta then
    return {refusal}
end

return {'ok', meta.team, meta.turn or '',
        redis.call('HGET', chat .. ':requests', ARGV[2]) or '',
        redis.call('HGET', chat .. ':requests', ARGV[2] .. ':end') or '',
        ARGV[3] == '1' and meta.turn and redis.call('GET', chat .. ':terms')
        or ''}
