-- The last seq that may be packed: of a finished turn, and held by the
-- replicas.

local function packable(meta)
    local last = tonumber(meta.held or meta.seq)
    if not meta.turn then
        return last
    end
    local number = redis.call('HGET', chat .. ':index', meta.turn)
    local record = redis.call('LINDEX', chat .. ':turns', number - 1)
    return math.min(last, cjson.decode(record).seq - 1)
end
