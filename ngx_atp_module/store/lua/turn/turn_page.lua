-- The records of the turns that lead to one, newest first.
-- include chat
-- include open
-- include log/visible
-- include turn/branch
-- include turn/inbox
-- include turn/queue

local user, top, count, current = ARGV[1], tonumber(ARGV[2]),
    tonumber(ARGV[3]), ARGV[4] == '1'

local meta, refusal = open(user)
if not meta then
    return {refusal}
end

local seq, number = (visible(meta)), tonumber(meta.turns or 0)

-- A turn that the replicas do not have yet is not there for readers.
while number > 0 and read_record(number).seq > seq do
    number = number - 1
end

if top >= 0 and current then
    number = latest_standing(math.min(top, number))
elseif top > number then
    return {'ahead'}
elseif top >= 0 then
    number = top
end

local reply = {'ok', meta.team, seq, number, meta.inherited or 0,
               current and queue_summaries() or ''}

while number > 0 and count > 0 do
    local record = redis.call('LINDEX', turns, number - 1)
    reply[#reply + 1] = record
    number, count = predecessor(number, cjson.decode(record)), count - 1
end

return reply
