-- The work of one partition that has come due.  Packing has a set of its own,
-- so that a backlog of it hides nothing else.
-- include clock
-- include chat
-- include upgrade
-- include overdraw

local time = now()
local reply = {'ok', unpack(redis.call('ZRANGE', due, '-inf', time, 'BYSCORE',
                                       'LIMIT', '0', '64'))}

for _, id in ipairs(redis.call('ZRANGE', unpacked, '-inf', time, 'BYSCORE',
                               'LIMIT', '0', '16'))
do
    reply[#reply + 1] = 'p:' .. id
end

overdraw()

if fleet_upgraded() then
    local cursor = redis.call('HGET', upgrade_state, 'cursor')
    if cursor ~= 'done' and (cursor or ARGV[1] == '1') then
        reply[#reply + 1] = 'u'
    else
        for _, id in ipairs(redis.call('ZRANGE', spared, '-inf', time,
                                       'BYSCORE', 'LIMIT', '0', '4'))
        do
            redis.call('ZADD', spared, time + 2000, id)
            reply[#reply + 1] = 'l:' .. id
        end
    end
    return reply
end

-- An older worker declines a turn in format 2, which is due again a second
-- later.  Older workers may be the many, so this one looks first.
for _, work in ipairs(redis.call('ZRANGE', due, '(' .. time, time + 1000,
                                 'BYSCORE', 'LIMIT', '0', '256'))
do
    local hash = work:sub(1, 2) == 't:' and partition .. work:sub(3)
    if hash and redis.call('HEXISTS', hash, 'declined') == 1 then
        reply[#reply + 1] = work
    end
end

return reply
