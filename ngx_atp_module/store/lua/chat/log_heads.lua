-- Searches a chat's log backwards; store/chat/ngx_atp_log.h has the arguments
-- and the reply.  A turn that cannot hold a match is not read.
-- include chat
-- include open

local DELTAS = {t = 'agent.text.delta', r = 'agent.reasoning.delta'}
local HEAD = '^((%d+)\t%w+\t[^\t]*\t([^\t]*))'

-- What one call may read, in bytes, and what any turn or entry counts as.
local BUDGET, TURN_COST, ENTRY_COST = 262144, 1024, 128

local user, keys, types, seen = unpack(ARGV)
local before, number, count, since, ends = tonumber(ARGV[5]),
    tonumber(ARGV[6]), tonumber(ARGV[7]), tonumber(ARGV[8]), tonumber(ARGV[9])
local distinct = ARGV[10] == '1'

local meta, refusal = open(user)
if not meta then
    return {refusal}
end

local last = before - 1

if before == 0 then
    last, number = tonumber(meta.held or meta.seq), tonumber(meta.turns or 0)
end

local reply, budget = {'ok', 0, 0}, BUDGET

local function listed(list, value)
    return list:find('\n' .. value .. '\n', 1, true)
end

local function wanted(name)
    name = DELTAS[name] or name
    return (types == '' or listed(types, name)) and not listed(seen, name)
end

local function may_match(turn)
    if turn.started >= ends or (keys ~= '' and not listed(keys, turn.key)) then
        return false
    end
    if not turn.types or wanted('t') then
        return true
    end
    for name in turn.types:gmatch('%S+') do
        if wanted(name) then
            return true
        end
    end
    return false
end

-- Goes on with a turn; false once its events are too old.
local function scan(turn)
    local found = redis.call('XREVRANGE', chat .. ':log', last, turn.seq,
                             'COUNT', 4)
    for _, entry in ipairs(found) do
        local line = entry[2][2]
        local head, elapsed, name = line:match(HEAD)
        local time = turn.started + elapsed
        if time < since then
            return false
        end
        if time < ends and wanted(name) then
            reply[#reply + 1] = entry[1]:match('^%d+')
            reply[#reply + 1] = turn.key
            reply[#reply + 1] = head
            count = count - 1
            if distinct then
                seen = seen .. '\n' .. (DELTAS[name] or name) .. '\n'
            end
        end
        budget = budget - #line - ENTRY_COST
    end
    last = last - #found
    return #found > 0
end

while number > 0 do
    local turn = cjson.decode(redis.call('LINDEX', chat .. ':turns',
                                         number - 1))
    local skipped = not may_match(turn)

    budget = budget - TURN_COST

    while last >= turn.seq do
        if count <= 0 or budget <= 0 then
            reply[2], reply[3] = last + 1, number
            return reply
        elseif skipped then
            last = turn.seq - 1
        elseif not scan(turn) then
            return reply
        end
    end

    if turn.started < since then
        break
    end
    number = number - 1
end

return reply
