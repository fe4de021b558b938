-- What is needed of all of a user's definitions at once, without their bulk.

local outline_key = user .. ':outline'

local function outline()
    local texts, entries = redis.call('HVALS', outline_key), {}

    for i, text in ipairs(texts) do
        entries[i] = cjson.decode(text)
    end

    return entries, texts
end

-- The ids of one kind, in order: all, or those whose field has this value.
local function ids_of(entries, kind, field, value)
    local ids = {}

    for _, entry in ipairs(entries) do
        if entry.kind == kind and (not field or entry[field] == value) then
            ids[#ids + 1] = entry.id
        end
    end

    table.sort(ids)

    return ids
end
