-- Entries before a seq, latest first and without their data.  For each, the
-- seq, the key that its turn was sent with, and the entry.
-- include chat
-- include open

local user, before, count = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])

local meta, refusal = open(user)
if not meta then
    return {refusal}
end

local last = before > 0 and before - 1 or meta.held or meta.seq
local reply, keys = {'ok'}, {}

local function key_of(turn)
    if not keys[turn] then
        local number = redis.call('HGET', chat .. ':index', 'cmpl_' .. turn)
        local record = redis.call('LINDEX', chat .. ':turns', number - 1)
        keys[turn] = cjson.decode(record).key
    end
    return keys[turn]
end

-- Redis copies each entry whole, and one may have a megabyte.
local budget = 1048576

while count > 0 and budget > 0 do
    local found = redis.call('XREVRANGE', chat .. ':log', last, '-',
                             'COUNT', 4)
    if #found == 0 then
        break
    end
    for _, entry in ipairs(found) do
        local head, turn = entry[2][2]:match('^(%d+\t(%w+)\t[^\t]*\t[^\t]*)')
        reply[#reply + 1] = entry[1]:match('^%d+')
        reply[#reply + 1] = key_of(turn)
        reply[#reply + 1] = head
        budget = budget - #entry[2][2]
    end
    last, count = last - #found, count - #found
end

return reply
