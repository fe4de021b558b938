-- Looks for the words of a query in some chats of one partition, as far as it
-- gets in a short time.  store/search/ngx_atp_scan.c reads the reply.
-- include chat
-- include open
-- include words

-- Bytes compared, and what looking at any chat counts as.
local BUDGET, CHAT_COST = 524288, 2048

-- Bytes on each side of a match; more than a snippet takes.
local NEARBY = 512

local query, reply, budget = {}, {'ok', 0}, BUDGET
local all_archived = ARGV[3] == '1'

for word in ARGV[1]:gmatch('[^ ]+') do
    query[#query + 1] = word
end

table.sort(query, function(one, two) return #one > #two end)

-- Lua stops at each byte that is like the first that it seeks.  The letters of
-- one script begin with the same byte, so it is given the word without that.
local function find(words, word)
    local first = word:byte()
    if first < 128 then
        return words:find(word, 1, true)
    end

    local rest, position = word:sub(2), 1
    repeat
        position = words:find(rest, position + 1, true)
    until not position or words:byte(position - 1) == first

    return position and position - 1
end

local function nearby(words, position)
    local _, _, tab = word_line(words, position)
    local before = words:sub(math.max(position - NEARBY, 1), position - 1)
    return before:sub(#before + 2 - (before:reverse():find('\n', 1, true)
                                     or #before + 1))
           .. words:sub(position, math.min(position + NEARBY, tab - 1))
end

-- An archived chat has its title and its keywords in pieces: see open.lua.
local function joined(key, name, first)
    local value, piece, n = first or '', first, 1
    while piece and #piece == SHORT_VALUE do
        piece, n = redis.call('HGET', key, name .. '+' .. n), n + 1
        value = value .. (piece or '')
    end
    return value
end

local function search(key)
    local title, keywords = unpack(redis.call('HMGET', key, 'title', 'words'))
    local words = keywords and joined(key, 'words', keywords) .. '\tA?\n'
                  or redis.call('GET', key .. ':words') or ''

    title = joined(key, 'title', title)

    local unmatched, longest, position = '', '', nil

    budget = budget - CHAT_COST - #words

    for _, word in ipairs(query) do
        local found = find(words, word)
        budget = budget - (found or #words)

        if found and not position then
            longest, position = word, found
        elseif not found and not title:lower():find(word, 1, true) then
            if not (keywords and all_archived or title:find('[\128-\255]'))
            then
                return
            end
            unmatched = unmatched .. word .. ' '
        end
    end

    local seq = position and word_line(words, position) or 0
    local n = #reply

    reply[n + 1], reply[n + 2] = reply[2], keywords and 1 or 0
    reply[n + 3], reply[n + 4] = unmatched, unmatched ~= '' and title or ''
    reply[n + 5], reply[n + 6] = longest, seq
    reply[n + 7] = position and seq == 0 and nearby(words, position) or ''
end

for id in ARGV[2]:gmatch('[^ ]+') do
    reply[2] = reply[2] + 1
    search(partition .. id)

    if budget <= 0 then
        break
    end
end

return reply
