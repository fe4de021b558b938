-- The types of a turn's events, each between spaces.  They gather in the
-- chat's hash and end in the turn's record, so that a search can skip the turn.
-- Text deltas are not listed, and neither is anything of a turn that an
-- earlier version accepted.

-- A value of over 64 bytes would have Redis give up the hash's compact form,
-- so the types that most turns have are noted as one letter.
local LETTERS = {
    ['agent.text.delta'] = 't', ['agent.reasoning.delta'] = 'r',
    ['turn.accepted'] = 'A', ['turn.scheduled'] = 'Q', ['turn.started'] = 'S',
    ['turn.completed'] = 'C', ['agent.started'] = 's', ['agent.usage'] = 'u',
    ['agent.text.done'] = 'x', ['agent.reasoning.done'] = 'y',
    ['agent.done'] = 'd', ['agent.tool.start'] = 'b',
    ['agent.tool.complete'] = 'e', ['chat.title.updated'] = 'T',
}

local function long_types()
    local names = {}
    for name, letter in pairs(LETTERS) do
        names[letter] = name
    end
    return names
end

local function type_of(entry)
    local name = entry:match('^[^\t]*\t[^\t]*\t[^\t]*\t([^\t]*)')
    return LETTERS[name] or name
end

local function start_types(meta, entry)
    change(meta, 'types', ' ' .. type_of(entry) .. ' ')
end

local function note_type(meta, entry)
    local name = type_of(entry)
    if name ~= 't' and meta.types
       and not meta.types:find(' ' .. name .. ' ', 1, true)
    then
        change(meta, 'types', meta.types .. name .. ' ')
    end
end

-- A tail's deltas only set "reasoned", which costs less.
local function with_types(meta, record)
    local types, reasoned = meta.types, meta.reasoned

    change(meta, 'types')
    change(meta, 'reasoned')

    if not types then
        return record
    end
    return record:sub(1, -2) .. ',"types":"' .. types
           .. (reasoned and 'r ' or '') .. '"}'
end
