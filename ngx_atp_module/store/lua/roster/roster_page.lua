-- Some users whose names begin with a text, after a cursor.  That is the last
-- one's place in the order, in hexadecimal, so it outlasts her erasure.
-- include roster

local start, cursor, count = sort_key(ARGV[1]), ARGV[2], tonumber(ARGV[3])

local after = cursor:gsub('%x%x', function(byte)
    return string.char(tonumber(byte, 16))
end)

local found = redis.call('ZRANGE', roster,
                         cursor == '' and '[' .. start or '(' .. after,
                         start == '' and '+' or '(' .. start .. '\255',
                         'BYLEX', 'LIMIT', 0, count + 1)
local reply = {'ok', ''}

if #found > count then
    reply[2] = found[count]:gsub('.', function(byte)
        return string.format('%02x', byte:byte())
    end)
end

for i = 1, math.min(#found, count) do
    local id = found[i]:match('prj_%w+$')
    for _, value in ipairs({id, name_parts(redis.call('HGET', names, id))}) do
        reply[#reply + 1] = value
    end
end

return reply
