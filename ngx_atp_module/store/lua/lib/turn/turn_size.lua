-- The bytes that a claim of the chat's turn would return, less its inbox.

local function turn_size(meta, terms_size)
    return terms_size + (meta.history_bytes or 0) + (meta.journal_bytes or 0)
end
