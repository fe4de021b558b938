-- Telling readers about new entries of the log.

local MAX_MESSAGE = 131072

-- A reader fetches for itself what is too large to push.
local function publish(seq, entries)
    local text = table.concat(entries, '\n')
    redis.call('SPUBLISH', chat,
               seq .. '\n' .. (#text <= MAX_MESSAGE and text or ''))
end

-- Entries that replicas must have first are held back from readers until
-- the writer confirms them, or else whoever finds the chat's outbox due.
local function announce(seq, entries, held, replicated)
    if held then
        return
    end
    if not replicated then
        return publish(seq, entries)
    end
    redis.call('HSET', chat, 'held', seq - #entries)
    redis.call('ZADD', due, 'NX', now() + 1000, 'o:' .. chat_id)
end
