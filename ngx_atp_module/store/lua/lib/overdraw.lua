-- Lets the rest of a script write though Redis is full.  It is for what frees
-- memory, stops work or keeps a lease, and never for what a user adds.
--
-- Redis checks its memory only at a script's first write, and deleting always
-- passes.  The flag "allow-oom" would cover every branch of a script.  This
-- can go if a running script is ever able to ask for that flag.

local function overdraw()
    redis.call('DEL', KEYS[1] .. '~')
end
