-- Makes, replaces or deletes a schedule, if it still is as the writer saw it.
-- include user
-- include schedules

local id, seen, text, grant, limit = unpack(ARGV)
local old = redis.call('HGET', crons, id) or ''

if old == text then
    return {'ok'}
end

if old ~= seen then
    return {old == '' and 'missing' or 'conflict'}
end

local status, chat = status_and_chat(text)

local function oldest_completed()
    local ids = redis.call('HKEYS', crons)

    table.sort(ids)

    for _, other in ipairs(ids) do
        if status_and_chat(redis.call('HGET', crons, other)) ~= 'active' then
            return other
        end
    end
end

if old == '' then
    if redis.call('HEXISTS', user .. ':accounts', chat) == 0 then
        return {'missing'}
    end

    if redis.call('HLEN', crons) >= tonumber(limit) then
        local spent = oldest_completed()

        if not spent then
            return {'full'}
        end

        put_cron(spent, '')
    end

    redis.call('HSETNX', grants, grant_field(cjson.decode(text).team_id), grant)
end

put_cron(id, text)

if status ~= 'active' then
    prune_crons()
end

return {'ok'}
