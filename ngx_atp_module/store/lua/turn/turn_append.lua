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

call('HSET', chat, 'seq', seq, 'commit', commit)

if ARGV[5] == '1' and call('PUBSUB', 'SHARDNUMSUB', chat)[2] == 1 then
    return 'idle'
end

call('SPUBLISH', chat, seq .. '\n' .. entry)

return 'ok'
