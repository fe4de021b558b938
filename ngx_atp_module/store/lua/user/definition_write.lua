-- Makes, replaces or deletes a definition, if it still is as the writer saw
-- it and all that refers to it stays true.  An empty text is no definition.
-- include user
-- include outline

local MAX_DESCRIPTION = 1024

local kind, id, seen, text, max_count, max_bytes, storage = unpack(ARGV)
local documents = user .. ':' .. kind
local old = redis.call('HGET', documents, id) or ''

if old == text then
    return {'ok'}
end

if old ~= seen then
    return {old == '' and 'missing' or 'conflict'}
end

local entries, growth = outline(), #text - #old
local new = text ~= '' and cjson.decode(text)

if not (new and new.mode == 'primary')
   and ids_of(entries, 'teams', 'orchestrator_id', id)[1]
then
    return {'busy'}
end

if not new then
    if redis.call('HEXISTS', user .. ':chat_teams', id) == 1 then
        return {'busy'}
    end

    redis.call('HDEL', documents, id)
    redis.call('HDEL', outline_key, id)
else
    if (ids_of(entries, kind, 'name', new.name)[1] or id) ~= id then
        return {'repeated'}
    end

    if kind == 'teams' and not configured(new.orchestrator_id) then
        local lead = redis.call('HGET', outline_key, new.orchestrator_id)

        if not lead or cjson.decode(lead).mode ~= 'primary' then
            return {'lost'}
        end
    end

    if (old == '' and redis.call('HLEN', documents) >= tonumber(max_count))
       or (growth > 0 and (redis.call('HGET', user, 'defined') or 0) + growth
                          > tonumber(max_bytes))
    then
        return {'full'}
    end

    if not has_room(growth, storage) then
        return {'full', 1}
    end

    redis.call('HSET', documents, id, text)
    redis.call('HSETNX', user, 'format', 1)
    redis.call('HSET', outline_key, id, cjson.encode({
        kind = kind, id = id, name = new.name, mode = new.mode,
        orchestrator_id = new.orchestrator_id,
        description = kind == 'skills' and new.description ~= cjson.null
                      and new.description:sub(1, MAX_DESCRIPTION) or nil}))
end

redis.call('HINCRBY', user, 'defined', growth)
redis.call('HINCRBY', user, 'stored', growth)

return {'ok'}
