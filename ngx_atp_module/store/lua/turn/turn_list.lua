-- The records of a chat's turns, newest first: one by its id, or a page of
-- those that pass a filter.
-- include chat
-- include open

local user, id, status, model = unpack(ARGV)
local from, to, skip, count = tonumber(ARGV[5]), tonumber(ARGV[6]),
    tonumber(ARGV[7]), tonumber(ARGV[8])
local turns = chat .. ':turns'

local meta, refusal = open(user)
if not meta then
    return {refusal}
end

local total = tonumber(meta.turns or 0)
local reply = {'ok', meta.workspace, meta.team, total}

if id ~= '' then
    local number = redis.call('HGET', chat .. ':index', id)
    if not number then
        return {'missing'}
    end
    reply[5] = redis.call('LINDEX', turns, number - 1)
    return reply
end

local function passes(record)
    local turn = cjson.decode(record)
    return (status == '' or status == (turn.ended or {}).status
            or (status == 'running' and not turn.ended))
           and (model == '' or model == turn.model)
           and turn.started >= from and (to == 0 or turn.started <= to)
end

local filtered = status ~= '' or model ~= '' or from > 0 or to > 0
local records = {}

if filtered then
    for _, record in ipairs(redis.call('LRANGE', turns, 0, -1)) do
        records[#records + 1] = passes(record) and record or nil
    end
    reply[4] = #records
elseif skip < total then
    records = redis.call('LRANGE', turns, math.max(total - skip - count, 0),
                         total - skip - 1)
    skip = 0
end

for i = #records - skip, math.max(#records - skip - count + 1, 1), -1 do
    reply[#reply + 1] = records[i]
end

return reply
