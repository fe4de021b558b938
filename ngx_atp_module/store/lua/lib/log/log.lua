-- Adding entries to the log, and telling readers about them.
-- include log/item

local MAX_MESSAGE = 131072

-- An item of the stream is read and packed whole.
local MAX_JOINED = 16384

-- As few items as can be, but in format 1 one for each entry.  False if the
-- stream is lost.
local function append(meta, entries)
    local room = meta.format == '1' and 0 or MAX_JOINED
    local first, size = 1, 0

    for last, entry in ipairs(entries) do
        size = size + #entry

        if last == #entries or size + #entries[last + 1] > room then
            local count = last - first + 1

            if not add_item(meta, table.concat(entries, '\n', first, last),
                            count)
            then
                return false
            end
            first, size = last + 1, 0
        end
    end
    return true
end

-- A reader fetches for itself what is too large to push.
local function publish(seq, entries)
    local text = table.concat(entries, '\n')
    redis.call('SPUBLISH', chat,
               seq .. '\n' .. (#text <= MAX_MESSAGE and text or ''))
end

-- Entries that replicas must have first are held back from readers until
-- the writer confirms them, or else whoever finds the chat's outbox due.
local function announce(meta, entries, replicated)
    if meta.held then
        return
    end
    if not replicated then
        return publish(meta.seq, entries)
    end
    change(meta, 'held', meta.seq - #entries)
    redis.call('ZADD', due, 'NX', now() + 1000, 'o:' .. chat_id)
end
