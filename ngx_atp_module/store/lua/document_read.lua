-- A user's documents of one kind: those with the given ids, or else all.
-- include user

local documents = user .. ':' .. ARGV[1]

if not ARGV[2] then
    local ids = redis.call('HKEYS', documents)
    table.sort(ids)
    for i, id in ipairs(ids) do
        ARGV[i + 1] = id
    end
end

local reply = {'ok'}

for i = 2, #ARGV do
    reply[i] = redis.call('HGET', documents, ARGV[i]) or ''
end

return reply
