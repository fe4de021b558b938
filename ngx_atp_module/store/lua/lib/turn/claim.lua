-- Taking the lease of a chat's turn.
-- include turn/turn_size

local function take_lease(meta, token, lease_time)
    if meta.lease ~= token then
        change(meta, 'lease', token)
        change(meta, 'commit', token .. '0')
    end
    change(meta, 'expires', now() + lease_time)
end

-- The reply to a claim: all that is known of the turn.
local function claimed(meta, record, terms, takeover)
    local orphaned = tonumber(meta.orphaned or 0)
    local reply = {'ok', record, terms, meta.usage or '{}',
                   meta.title and 1 or 0, takeover and 1 or 0, orphaned,
                   meta.declined and now() - meta.declined or 0, meta.ran or 0}

    local function add(list)
        reply[#reply + 1] = #list
        for _, value in ipairs(list) do
            reply[#reply + 1] = value
        end
    end

    add(redis.call('HGETALL', chat .. ':sessions'))

    -- After this many crashes the lists are the likely cause, so the worker
    -- ends the turn without reading them.
    if orphaned <= 5 then
        for _, name in ipairs({'history', 'journal', 'inbox'}) do
            add(meta[name]
                and redis.call('LRANGE', chat .. ':' .. name, '0', '-1') or {})
        end
    end

    return reply
end
