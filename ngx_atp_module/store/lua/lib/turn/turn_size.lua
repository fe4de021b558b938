-- The bytes that a claim of the chat's turn would return, less its inbox.

local function turn_size()
    local history, journal = unpack(redis.call('HMGET', chat, 'history_bytes',
                                               'journal_bytes'))
    return redis.call('STRLEN', chat .. ':terms') + (history or 0)
           + (journal or 0)
end
