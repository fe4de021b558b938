-- The id, name, realm and back end for each id in a JSON array.
-- include roster

local reply = {'ok'}

for _, id in ipairs(cjson.decode(ARGV[1])) do
    local entry = redis.call('HGET', names, id) or UNKNOWN
    for _, value in ipairs({id, name_parts(entry)}) do
        reply[#reply + 1] = value
    end
end

return reply
