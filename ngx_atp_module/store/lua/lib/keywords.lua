-- The few words by which a search finds an archived chat.

-- As many as fit in so many bytes.  What the user wrote comes before the
-- answers, and short words say too little.
local function keywords(words, title, room)
    local kept, known = '', title:lower()

    for _, wanted in ipairs({{'?', 4}, {'!', 6}}) do
        local position = 1

        while position <= #words do
            local _, kind, tab, following = word_line(words, position)
            local line = kind == wanted[1] and words:sub(position, tab) or ''

            for word in line:gmatch('[^ \t]+') do
                if #word >= wanted[2] and not known:find(word, 1, true) then
                    kept = kept .. word .. ' '
                end
                if #kept > room then
                    -- It may end in a long word, but not in half a character.
                    return (kept:sub(1, room + 1):gsub('[^\128-\191]'
                                                      .. '[\128-\191]*$', ''))
                end
            end
            position = following
        end
    end

    return kept
end
