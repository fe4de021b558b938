-- A user's documents of one kind: all ids, or a page of texts.
-- include user

local documents, wanted, after = user .. ':' .. ARGV[1], ARGV[2], ARGV[3]

local ids = redis.call('HKEYS', documents)
table.sort(ids)

if wanted == 'ids' then
    return {'ok', unpack(ids)}
end

local reply, budget = {'ok', ''}, 524288

for i, id in ipairs(ids) do
    if id > after then
        reply[#reply + 1] = redis.call('HGET', documents, id)
        budget = budget - #reply[#reply]
    end
    if budget <= 0 and ids[i + 1] then
        reply[2] = id
        break
    end
end

return reply
