-- The suffixes of all the keys that a chat at rest may have beside its hash.
-- A chat at work may also have an outbox, and the tail that its hash names.

local CHAT_KEYS = {
    'past', 'queue', 'words',
    'packs', 'log', 'turns', 'index', 'history', 'terms', 'journal', 'inbox',
    'requests', 'sessions', 'schedules', 'inherited', 'lenders', 'drafts',
    'files', 'names', 'pieces', 'objects', 'forks',
}

-- Those that stay after the chat is deleted, if a fork borrows a file.
local LENT_KEYS = {
    files = true, names = true, pieces = true, objects = true, forks = true,
}
