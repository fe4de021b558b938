-- The keys of one chat.  KEYS[1] is its hash, and also names its channel.
-- docs/internals.md describes each key and field.

local chat = KEYS[1]
local partition, chat_id = chat:match('^(.-}:)(.*)$')
local due, unpacked = partition .. 'due', partition .. 'unpacked'
local last_used, spared = partition .. 'last_used', partition .. 'spared'
