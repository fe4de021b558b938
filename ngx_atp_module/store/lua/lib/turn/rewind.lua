-- Takes the history back to before the turn that an edit replaces, and returns
-- the number of the turn that the edit follows.
-- include turn/past
-- include turn/branch

local function rewind(meta, replaced)
    local mark, follows = edit_point(meta, replaced)
    local shared, messages = recall(meta, mark)

    cut_history(meta, shared)
    extend_history(meta, messages)

    note_replaced(follows + 1, tonumber(meta.turns))

    return follows
end
