-- One step of the search for a partition's chats in format 1.
--
-- A cursor means nothing after a restart or a failover, so the search ends
-- only with a whole pass that finds none.  It answers 'busy' until then.
-- include clock
-- include chat
-- include upgrade
-- include overdraw

local KEYS_IN_STEP = 1000

overdraw()

if not fleet_upgraded() then
    return {'busy'}
end

local start, found = unpack(redis.call('HMGET', upgrade_state, 'cursor',
                                       'found'))
if start == 'done' then
    return {'ok'}
end

start, found = start or '0', tonumber(found or 0)

local pattern = partition:gsub('[%[%]*?\\]', '\\%0') .. 'cht_*'
local cursor, keys = unpack(redis.call('SCAN', start, 'MATCH', pattern,
                                       'COUNT', KEYS_IN_STEP, 'TYPE', 'hash'))

for _, key in ipairs(keys) do
    local id = key:sub(#partition + 1)
    if not id:find(':') and redis.call('HGET', key, 'format') == '1' then
        found = found + 1
        -- The holder of a lease may be an older worker that is only frozen.
        if redis.call('HEXISTS', key, 'lease') == 0 then
            upgrade(id)
        end

    -- A fork has not finished its move until its lenders have been told.
    elseif not id:find(':') and redis.call('HEXISTS', key, 'unlisted') == 1 then
        found = found + redis.call('EXISTS', key .. ':outbox')
    end
end

if cursor ~= '0' then
    redis.call('HSET', upgrade_state, 'cursor', cursor, 'found', found)
elseif found > 0 then
    redis.call('HSET', upgrade_state, 'cursor', 0, 'found', 0)
elseif start ~= '0' then
    redis.call('HSET', upgrade_state, 'cursor', 'done')
else
    -- So short a search can be made again whenever a worker starts.
    redis.call('DEL', upgrade_state)
end

return {cursor == '0' and found == 0 and 'ok' or 'busy'}
