-- One of the turns that a fork has inherited, by its number.
-- include chat
-- include open

local meta, refusal = owned(ARGV[1])
if not meta then
    return {refusal}
end

local turn = redis.call('LINDEX', chat .. ':inherited', ARGV[2] - 1)

return turn and {'ok', turn} or {'damaged'}
