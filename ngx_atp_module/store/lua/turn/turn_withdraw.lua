-- Takes a message out of a chat's queue, unless its turn has started.
-- include clock
-- include chat
-- include open
-- include turn/branch
-- include turn/inbox
-- include turn/queue
-- include overdraw

local user, id = unpack(ARGV)

local meta, refusal = open(user)
if not meta then
    return {refusal}
end

if redis.call('HEXISTS', index, id) == 1 then
    return {'conflict'}
end

if redis.call('HEXISTS', index, 'queued ' .. id) == 0 then
    return {'missing'}
end

local order = read_order()

for position, place in ipairs(order) do
    if place.id == id then
        overdraw()
        dequeue(order, position)
        tell_queue('withdrawn', '{"turn_id":"' .. id .. '"}')
        break
    end
end

return {'ok'}
