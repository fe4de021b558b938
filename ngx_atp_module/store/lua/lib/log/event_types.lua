-- The types of a turn's events, each between spaces.  They gather in the
-- chat's hash and end in the turn's record, so that a search can skip the turn.
-- Text deltas are not listed, and neither is anything of a turn that an
-- earlier version accepted.

-- A value of over 64 bytes would have Redis give up the hash's compact form,
-- so the types that most turns have are noted as one letter.
local LONG_TYPES = {
    t = 'agent.text.delta', r = 'agent.reasoning.delta', A = 'turn.accepted',
    Q = 'turn.scheduled', S = 'turn.started', C = 'turn.completed',
    s = 'agent.started', u = 'agent.usage', x = 'agent.text.done',
    y = 'agent.reasoning.done', d = 'agent.done', b = 'agent.tool.start',
    e = 'agent.tool.complete', T = 'chat.title.updated',
}

local noted_types

local function type_of(entry)
    local name = entry:match('^[^\t]*\t[^\t]*\t[^\t]*\t([^\t]*)')
    for letter, long in pairs(LONG_TYPES) do
        if long == name then
            return letter
        end
    end
    return name
end

local function start_types(entry)
    redis.call('HSET', chat, 'types', ' ' .. type_of(entry) .. ' ')
end

local function note_type(entry)
    local name = type_of(entry)
    if name == 't' then
        return
    end
    noted_types = noted_types or redis.call('HGET', chat, 'types')
    if noted_types and not noted_types:find(' ' .. name .. ' ', 1, true) then
        noted_types = noted_types .. name .. ' '
        redis.call('HSET', chat, 'types', noted_types)
    end
end

-- A tail's deltas only set "reasoned", which costs less.
local function with_types(record)
    local types, reasoned = unpack(redis.call('HMGET', chat, 'types',
                                              'reasoned'))
    redis.call('HDEL', chat, 'types', 'reasoned')
    if not types then
        return record
    end
    return record:sub(1, -2) .. ',"types":"' .. types
           .. (reasoned and 'r ' or '') .. '"}'
end
