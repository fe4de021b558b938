-- The reply that has the outbox's first entry delivered, or nil if it is empty.
-- store/chat/ngx_atp_outbox.c names its values.

local function outbox_head(meta, status)
    local entries = redis.call('LRANGE', chat .. ':outbox', '0', '3')
    local entry, count = entries[1], 1

    if not entry then
        return nil
    end

    -- An entry for the user tells the size, which is all that "{}" would do.
    if entry == '{}' or entry:find('^{"day":') then
        while entries[count + 1] == '{}' do
            count = count + 1
        end
    end

    -- While a turn runs, "promised" is what "bytes" is known to reach.
    local size = math.max(meta.bytes or 0, meta.promised or 0)
                 + redis.call('STRLEN', chat .. ':terms')
    local delivered = meta.delivered or 0

    return {status, meta.held and meta.seq or 0, entry, delivered + 1,
            delivered + count, meta.user, meta.workspace, size}
end
