-- The turn that a request with this key has already started, if any.

local function repeated(key, fingerprint)
    local known = key ~= '' and redis.call('HGET', chat .. ':index', key)
    if not known then
        return nil
    end
    local turn, seq, first = known:match('^(%S+) (%d+) (.*)$')
    return first == fingerprint and {'repeated', turn, seq} or {'conflict'}
end
