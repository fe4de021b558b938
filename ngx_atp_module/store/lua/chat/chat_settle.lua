-- Gives a chat whose home is unknown the first one that is offered.
-- include chat
-- include open

local user, home = unpack(ARGV)

local meta, refusal = listed(user)
if not meta then
    return {refusal}
end

if meta.team:find('^%S+ %?$') then
    redis.call('HSET', chat, 'team', meta.team .. home)
end

return {'ok'}
