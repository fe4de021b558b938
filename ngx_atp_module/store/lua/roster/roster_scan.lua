-- One step of a search for the users on the primary that KEYS[1] leads to.
-- Gives the next cursor, and a JSON array of ids unless it found none.

local KEYS_IN_STEP = 1000

local prefix = KEYS[1]:match('^(.*){')
local pattern = prefix:gsub('[%[%]*?\\]', '\\%0') .. '{prj_*}'

local cursor, keys = unpack(redis.call('SCAN', ARGV[1], 'MATCH', pattern,
                                       'COUNT', KEYS_IN_STEP))
local ids = {}

for _, key in ipairs(keys) do
    ids[#ids + 1] = key:match('^{(prj_%w+)}$', #prefix + 1)
end

return {'ok', cursor, #ids > 0 and cjson.encode(ids) or ''}
