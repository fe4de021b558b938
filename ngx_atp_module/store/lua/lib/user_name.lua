-- The name, realm and back end by which an administrator knows a user, from
-- two lines: the realm and the name as team/ngx_atp_user.h has them.  What is
-- unknown is empty.

local function name_parts(entry)
    local realm, name = entry:match('^(.*)\n(.*)$')
    if not realm then
        return '', '', ''
    end

    local outer, backend = realm:match('^(.-)/(.*)$')
    if outer then
        return name:sub(#backend + 2), outer, backend
    end
    return name, realm, ''
end
