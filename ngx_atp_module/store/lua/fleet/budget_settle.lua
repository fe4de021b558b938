-- Applies one entry of a chat's outbox to the budgets, once.
-- include budgets
-- include overdraw

local chat, number, text = unpack(ARGV)
local charge = read_charge(text)
local month = month_of(charge.month)
local applied = month .. ':applied'

overdraw()

-- A chat's number outlives the chat: another worker's copy of an entry may
-- still be on its way, and would be charged again.
if tonumber(number) > tonumber(redis.call('HGET', applied, chat) or 0) then
    redis.call('HSET', applied, chat, number)
    release(charge.attempt)
    add(month, charge, 1)
    keep(month)
    redis.call('EXPIRE', applied, KEPT)
end

return {'ok'}
