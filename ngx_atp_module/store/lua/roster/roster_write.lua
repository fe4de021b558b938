-- Changes the list of users.  The second argument is a JSON array of ids, each
-- followed by a realm and a name where the action takes them.
-- include roster
-- include overdraw

local action, values = ARGV[1], cjson.decode(ARGV[2])
local step = (action == 'add' or action == 'guess') and 3 or 1

overdraw()

for i = 1, #values, step do
    local id = values[i]
    local old = redis.call('HGET', names, id)

    if action == 'add' or action == 'guess' and old == UNKNOWN then
        put(id, values[i + 1] .. '\n' .. values[i + 2])
    elseif action == 'add unnamed' and not old then
        put(id, UNKNOWN)
    elseif action == 'unname' then
        put(id, ERASED)
    elseif action == 'drop' then
        put(id, nil)
    end
end

return {'ok'}
