-- The outline of a user's definitions, then some of one kind in full.
-- include user
-- include outline

local kind, field, value = unpack(ARGV)
local entries, texts = outline()
local reply = {'ok', '[' .. table.concat(texts, ',') .. ']'}

for _, id in ipairs(ids_of(entries, kind, field ~= '' and field, value)) do
    reply[#reply + 1] = redis.call('HGET', user .. ':' .. kind, id) or ''
end

return reply
