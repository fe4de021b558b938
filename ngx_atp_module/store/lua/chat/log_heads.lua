-- Searches a chat's log backwards; store/log/ngx_atp_log.h has the arguments
-- and the reply.  A turn that cannot hold a match is not read.
-- include chat
-- include open
-- include log/event_types
-- include log/packs
-- include log/range
-- include log/visible

local LONG_TYPES = long_types()

local HEAD = '^((%d+)\t%w+\t[^\t]*\t([^\t]*))'

-- What one call may read, in bytes, and what any turn or entry counts as.
local BUDGET, TURN_COST, ENTRY_COST = 262144, 1024, 128

local user, keys, types, seen = unpack(ARGV)
local before, number, count, since, ends = tonumber(ARGV[5]),
    tonumber(ARGV[6]), tonumber(ARGV[7]), tonumber(ARGV[8]), tonumber(ARGV[9])
local distinct = ARGV[10] == '1'

local stub = listed(user)

if stub and stub.archived and tonumber(stub.quiet) < since then
    return {'ok', 0, 0}
end

local meta, refusal = open(user)
if not meta then
    return {refusal}
end

local last = before - 1

if before == 0 then
    last, number = visible(meta), tonumber(meta.turns or 0)
else
    last = math.min(last, (visible(meta)))
end

local reply, budget = {'ok', 0, 0}, BUDGET

local function among(list, value)
    return list:find('\n' .. value .. '\n', 1, true)
end

local function selected(name)
    name = LONG_TYPES[name] or name
    return (types == '' or among(types, name)) and not among(seen, name)
end

local function may_match(turn)
    if turn.started >= ends or (keys ~= '' and not among(keys, turn.key)) then
        return false
    end
    if not turn.types or selected('t') then
        return true
    end
    for name in turn.types:gmatch('%S+') do
        if selected(name) then
            return true
        end
    end
    return false
end

-- Hands the worker the entries from a seq up to "last", for it to judge.
local function give(turn, first, text, packed)
    for _, value in ipairs({first, last, turn.key, packed and 1 or 0, text}) do
        reply[#reply + 1] = value
    end
    count = count - (last - first + 1)
end

-- Of a single entry, the head is enough; false if it is too old.
local function give_head(turn, line)
    local head, elapsed, name = line:match(HEAD)
    local time = turn.started + elapsed
    if time >= since and time < ends and selected(name) then
        give(turn, last, head)
        if distinct then
            seen = seen .. '\n' .. (LONG_TYPES[name] or name) .. '\n'
        end
    end
    return time >= since
end

local function scan_stream(turn)
    -- An item that holds "last" among others has a later id.
    local top = redis.call('XRANGE', chat .. ':log', last, '+', 'COUNT', 1)[1]
    for _, item in ipairs(redis.call('XREVRANGE', chat .. ':log', top[1],
                                     turn.seq, 'COUNT', 4))
    do
        local first, reached, text = read_item(item)
        if first < reached then
            give(turn, first, text)
        elseif not give_head(turn, text) then
            return false
        end
        last, budget = first - 1, budget - #text - ENTRY_COST
    end
    return true
end

-- Goes on with a turn; false once its events are too old.
local function scan(turn)
    if last > tonumber(meta.seq) then
        local text = read_tail(meta, meta.seq + 1, last)
        give(turn, meta.seq + 1, text)
        last, budget = tonumber(meta.seq), budget - #text
    elseif last <= tonumber(meta.packed or 0) then
        local pack = find_pack(meta, last)
        give(turn, pack.first, compressed(pack), true)
        last, budget = pack.first - 1, budget - pack.size
    else
        return scan_stream(turn)
    end
    return true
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
