-- The actions of chat_files.lua that follow an attachment's conversion;
-- store/ngx_atp_conversions.h describes them.  While one is queued or running
-- it has a due time, which is also the end of a worker's lease on it.

local function due_member(name)
    return 'c:' .. chat_id .. ':' .. name
end

local function derived_name(name)
    return name .. '.md'
end

local function save_record(name, file)
    local record = cjson.encode(file)
    on('HSET', 'files', name, record)
    return record
end

local function under_way(file)
    local status = file and file.conversion and file.conversion.status
    return status == 'queued' or status == 'running'
end

local function can_retry(file, key)
    local conversion = file.conversion
    return conversion and conversion.retryable and conversion.key ~= key
end

local function make_due(name)
    redis.call('ZADD', due, 'NX', now(), due_member(name))
end

local function queue_conversion(name, file, key, order)
    file.conversion = {status = 'queued', key = key, since = now(),
                       order = cjson.decode(order)}
    make_due(name)
    return save_record(name, file)
end

-- An attachment may be deleted while its text is being written, and another
-- uploaded with the same key.
local function drop_stray_text(name)
    local file, derived = find(name), find(derived_name(name))
    if derived and not (file and file.id == derived.of) then
        drop(derived_name(name))
        return true
    end
end

function actions.retry_conversion(name, key, order)
    local file, record = find(name)
    if not file then
        return {'missing'}
    elseif file.conversion and file.conversion.key == key then
        return {'ok', record}
    elseif can_retry(file, key) then
        return {'ok', queue_conversion(name, file, key, order)}
    end
    return {'conflict'}
end

function actions.demand_text(id, key, order)
    for _, record in ipairs(on('HVALS', 'files')) do
        local file = record:find(id, 1, true) and cjson.decode(record)
        local name = file and file.id == id and file.attachment

        if name then
            local derived, text = find(derived_name(name))
            if derived and derived.of == id then
                return {'ok', text}
            elseif under_way(file) then
                -- A fork may have copied the record at this stage.
                make_due(name)
                return {'busy'}
            elseif order ~= '' and (not file.conversion or can_retry(file, key))
            then
                queue_conversion(name, file, key, order)
                return {'busy', name}
            end
        end
    end
    return {'missing'}
end

function actions.claim_conversion(name, lease_time)
    local file = find(name)
    if not under_way(file) then
        drop_stray_text(name)
        redis.call('ZREM', due, due_member(name))
        return {'missing'}
    end

    local time = redis.call('ZSCORE', due, due_member(name))
    if time and tonumber(time) > now() then
        return {'busy'}
    end

    redis.call('ZADD', due, now() + lease_time, due_member(name))
    file.conversion.status = 'running'
    return {'ok', save_record(name, file),
            redis.call('HGET', chat, 'user')}
end

function actions.renew_conversion(name, lease_time)
    redis.call('ZADD', due, 'XX', now() + lease_time, due_member(name))
    return {'ok'}
end

function actions.defer_conversion(name, delay, failures)
    local file = find(name)
    if under_way(file) then
        file.conversion.status = 'queued'
        file.conversion.failures = tonumber(failures)
        save_record(name, file)
        redis.call('ZADD', due, now() + delay, due_member(name))
    end
    return {'ok'}
end

-- Two workers may both have converted it, and one success is enough.
function actions.end_conversion(name, id, code, retryable)
    local strayed = drop_stray_text(name)
    local file, derived = find(name), find(derived_name(name))

    -- What is left to do is done when this lease, or the new one, is over.
    if file and (strayed or file.id ~= id) then
        return {'ok'}
    end

    if file and derived then
        file.conversion = {status = 'completed', key = file.conversion.key}
        file.derived = {id = derived.id, size = derived.size,
                        sha256 = derived.sha256}
        save_record(name, file)

        derived.attached = derived.attached or file.attached
        save_record(derived_name(name), derived)
    elseif under_way(file) then
        file.conversion = {status = 'failed', key = file.conversion.key,
                           code = code, retryable = retryable == '1'}
        save_record(name, file)
    end

    redis.call('ZREM', due, due_member(name))
    return {'ok'}
end
