-- The commonest commit, one delta, at less than half of turn_commit's cost.
-- Numbers come as text and the reply is one word, since converting them costs
-- as much as the commands.  Whatever it declines goes to turn_commit.

local chat, call = KEYS[1], redis.call
local previous, commit, seq, entry = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

-- A claim changes this field, so it is a fence too.
if call('HGET', chat, 'commit') ~= previous
   or not call('XADD', chat .. ':log', 'NOMKSTREAM', seq, '', entry)
then
    return 'busy'
end

-- lib/event_types.lua says what "reasoned" is for.
if entry:find('\tr\t', 1, true) then
    call('HSET', chat, 'seq', seq, 'commit', commit, 'reasoned', '1')
else
    call('HSET', chat, 'seq', seq, 'commit', commit)
end

if ARGV[5] == '1' and call('PUBSUB', 'SHARDNUMSUB', chat)[2] == 1 then
    return 'idle'
end

call('SPUBLISH', chat, seq .. '\n' .. entry)

return 'ok'
