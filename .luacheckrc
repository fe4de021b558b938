-- Redis runs Lua 5.1, and gives a script these names.
std = "lua51"
read_globals = {"redis", "cjson", "cmsgpack", "struct", "bit"}
globals = {"KEYS", "ARGV"}
max_line_length = 80

-- "-- include NAME" pastes lib/NAME.lua, so a file may use the top-level
-- locals of what it includes. A library may also use the other libraries'.

local folder = "ngx_atp_module/store/lua/"

local function list(pattern)
    local paths = {}
    for path in io.popen("ls " .. folder .. pattern):lines() do
        paths[#paths + 1] = path
    end
    return paths
end

local function add_locals(names, path)
    for line in io.lines(path) do
        local declared = line:match("^local function ([%w_]+)")
            or line:match("^local ([%w_, ]+)") or ""
        for name in declared:gmatch("[%w_]+") do
            names[#names + 1] = name
        end
    end
end

local function add_included(names, path)
    for line in io.lines(path) do
        local name = line:match("^%-%- include (%S+)")
        if name then
            add_locals(names, folder .. "lib/" .. name .. ".lua")
            add_included(names, folder .. "lib/" .. name .. ".lua")
        end
    end
    return names
end

for _, path in ipairs(list("*/*.lua")) do
    if not path:find("/lib/") then
        files[path] = {globals = add_included({}, path)}
    end
end

local shared = {}
for _, path in ipairs(list("lib/*.lua " .. folder .. "lib/*/*.lua")) do
    add_locals(shared, path)
end

-- what a library declares looks unused from within it
local unused = {}
for _, name in ipairs(shared) do
    unused[#unused + 1] = "2[134]1/^" .. name .. "$"
end

files[folder .. "lib"] = {globals = shared, ignore = unused}
