-- One step in making an unused chat a fork; store/chat/ngx_atp_forks.h has the
-- steps.  Nothing shows before the last.
-- include clock
-- include chat
-- include open
-- include outbox
-- include idle
-- include turn/past
-- include turn/history
-- include file/shelf
-- include words

local user, id, step = unpack(ARGV)
local inherited, steps = chat .. ':inherited', {}

local meta, refusal = open(user)
if not meta then
    return {refusal}
end

if meta.rewritten == id then
    return {'ok'}
end

if step ~= 'begin' and meta.forking ~= id then
    return {'conflict'}
end

if step ~= 'abandon' and (meta.seq ~= '0' or meta.history or meta.inherited)
then
    return {'conflict'}
end

function steps.abandon()
    redis.call('UNLINK', inherited)
    redis.call('HINCRBY', chat, 'bytes', 0 - (meta.inherited_bytes or 0))
    redis.call('HDEL', chat, 'forking', 'inherited_bytes')
    return {'ok'}
end

function steps.begin(files)
    steps.abandon()
    redis.call('HSET', chat, 'forking', id)

    local latest, reply = {}, {'ok'}
    for _, record in pairs(cjson.decode(files)) do
        local file = cjson.decode(record)
        latest[file.chat] = math.max(latest[file.chat] or 0, file.time)
    end
    for lender, time in pairs(latest) do
        redis.call('SADD', chat .. ':lenders', lender)
        reply[#reply + 1] = lender
        reply[#reply + 1] = time
    end
    return reply
end

function steps.add(before, turns)
    if redis.call('LLEN', inherited) == tonumber(before) then
        for turn in turns:gmatch('[^\n]+') do
            redis.call('LPUSH', inherited, turn)
        end
        redis.call('HINCRBY', chat, 'inherited_bytes', #turns)
        redis.call('HINCRBY', chat, 'bytes', #turns)
    end
    return {'ok'}
end

function steps.finish(files, lines, time, words)
    -- Redis checks its memory only at the first write, and not at a delete.
    redis.call('HSET', chat, 'updated', time)
    write_history(meta, id, lines, time)
    redis.call('HDEL', chat, 'forking')
    redis.call('HINCRBY', chat, 'bytes', rewrite_words(0, words))

    if redis.call('EXISTS', inherited) == 1 then
        redis.call('HSET', chat, 'inherited', redis.call('LLEN', inherited))
    end

    local unlisted = {}

    shelf.key = chat
    for name, record in pairs(cjson.decode(files)) do
        if name:find('^cht_') then
            unlisted[name] = cjson.decode(record).time
        elseif on('HSETNX', 'files', name, record) == 1 then
            on('ZADD', 'names', 0, name)
            redis.call('HINCRBY', chat, 'bytes', RECORD_COST + #name)
        end
    end

    if next(unlisted) then
        redis.call('HSET', chat, 'unlisted', cjson.encode(unlisted))
    end
    return {'ok'}
end

return steps[step](unpack(ARGV, 4))
