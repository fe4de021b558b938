-- Makes, replaces or deletes a schedule, if it still is as the writer saw it.
-- include user
-- include schedules

local id, seen, text, grant, limit, storage = unpack(ARGV)
local old = redis.call('HGET', schedules, id) or ''

if old == text then
    return {'ok'}
end

if old ~= seen then
    return {old == '' and 'missing' or 'conflict'}
end

if storage ~= '0' and not has_room(#text - #old, storage) then
    return {'full', 1}
end

local status, chat = status_and_chat(text)

local function oldest_completed()
    local ids = redis.call('HKEYS', schedules)

    table.sort(ids)

    for _, other in ipairs(ids) do
        local stored = redis.call('HGET', schedules, other)

        if status_and_chat(stored) ~= 'active' then
            return other
        end
    end
end

if old == '' then
    if redis.call('HEXISTS', user .. ':accounts', chat) == 0 then
        return {'missing'}
    end

    if redis.call('HLEN', schedules) >= tonumber(limit) then
        local spent = oldest_completed()

        if not spent then
            return {'full'}
        end

        put_schedule(spent, '')
    end
end

if grant ~= '' then
    redis.call('HSETNX', grants, grant_field(text), grant)
end

-- While a fleet upgrades, version 0.1.0 may fire the schedule, and would end it
-- for lack of a grant.  A user who may not send has no budgets.
if grant:find('"budgets":[', 1, true) then
    redis.call('HSET', grants, team_field(cjson.decode(text)),
               (grant:gsub('"location":".-","lapsed"', '"lapsed"', 1)))
end

put_schedule(id, text)

if status ~= 'active' then
    prune_schedules()
end

return {'ok'}
