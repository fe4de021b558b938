-- The client that the fleet has registered at an issuer, for one source.
--
-- An issuer that has forgotten a client tells only the browser.  So a
-- registration lapses if it is used for a sign-in and none succeeds.

local registration = KEYS[1]
local change, client_id, seen, text, time = unpack(ARGV)

if change == 'use' then
    if text ~= '' and (redis.call('HGET', registration, 'text') or '') == seen
    then
        redis.call('DEL', registration)
        redis.call('HSET', registration, 'client_id', client_id, 'text', text)
    end
    redis.call('EXPIRE', registration, time, 'NX')
    return {'ok', redis.call('HGET', registration, 'text') or ''}
end

if redis.call('HGET', registration, 'client_id') == client_id then
    redis.call(change == 'keep' and 'PERSIST' or 'DEL', registration)
end

return {'ok'}
