-- Texts that have an entry on each line.

local function count_lines(text)
    local count, at = 0, text ~= '' and 0
    while at do
        count, at = count + 1, text:find('\n', at + 1, true)
    end
    return count
end

-- Where so many lines end: at a line break, or just past the text.
local function after_lines(text, count)
    local at = 0
    for _ = 1, count do
        at = text:find('\n', at + 1, true) or #text + 1
    end
    return at
end
