-- A page of the ids of a user's chats, in all workspaces.
-- include user

local from = ARGV[1] == '' and '0' or ARGV[1]
local cursor, flat = unpack(redis.call('HSCAN', user .. ':accounts', from,
                                       'COUNT', 100))
local reply = {'ok', cursor == '0' and '' or cursor}

for i = 1, #flat, 2 do
    reply[#reply + 1] = flat[i]
end

return reply
