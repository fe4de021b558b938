-- What a command needs to know before it writes to a turn's inbox.
-- include chat
-- include open

local meta, refusal = open(ARGV[1])
if not meta then
    return {refusal}
end

return {'ok', meta.team, meta.turn or '',
        redis.call('HGET', chat .. ':requests', ARGV[2]) or '',
        redis.call('HGET', chat .. ':requests', ARGV[2] .. ':end') or '',
        ARGV[3] == '1' and meta.turn and redis.call('GET', chat .. ':terms')
        or ''}
