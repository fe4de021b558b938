-- A chat's word list, which store/search/ngx_atp_word_list.h describes.

-- For the line that has this position: its seq, its kind, and the positions of
-- its tab and of the next line.
local function word_line(words, position)
    local tab = words:find('\t', position, true)
    local letters, kind, following = words:match('^(%u+)(.)\n()', tab + 1)
    local seq = 0
    for i = 1, #letters do
        seq = seq * 10 + letters:byte(i) - ('A'):byte()
    end
    return seq, kind, tab, following
end

-- The lines of the entries before a seq.
local function words_before(words, seq)
    local position = 1
    while position <= #words do
        local found, _, _, following = word_line(words, position)
        if found >= seq then
            break
        end
        position = following
    end
    return words:sub(1, position - 1)
end

-- Keeps so many bytes and adds some lines; gives the change in size.
local function rewrite_words(kept, added)
    local key = chat .. ':words'
    local before = redis.call('STRLEN', key)

    -- APPEND would take twice the memory, to have room for more.
    if kept + #added == 0 then
        redis.call('DEL', key)
    elseif kept ~= before or added ~= '' then
        redis.call('SET', key,
                   (redis.call('GET', key) or ''):sub(1, kept) .. added)
    end
    return kept + #added - before
end
