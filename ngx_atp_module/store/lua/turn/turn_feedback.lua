-- Sets or removes the feedback on a finished turn, as its record's last member.
-- include clock
-- include chat
-- include open
-- include outbox
-- include overdraw

local MEMBER = ',"feedback":'

local user, id, feedback = unpack(ARGV)
local turns = chat .. ':turns'

local meta, refusal = open(user)
if not meta then
    return {refusal}
end

local number = redis.call('HGET', chat .. ':index', id)
if not number then
    return {'missing'}
end

-- The end of a turn replaces its record.
if meta.turn == id then
    return {'busy'}
end

local old = redis.call('LINDEX', turns, number - 1)
local new = old:sub(1, (old:find(MEMBER, 1, true) or #old) - 1)

if feedback == '' then
    overdraw()
    new = new .. '}'
else
    new = new .. MEMBER .. feedback .. '}'
end

if new ~= old then
    redis.call('LSET', turns, number - 1, new)
    redis.call('HINCRBY', chat, 'bytes', #new - #old)
    post('{}')
end

local rating = (cjson.decode(old).feedback or {}).rating

return {'ok', type(rating) == 'string' and rating or ''}
