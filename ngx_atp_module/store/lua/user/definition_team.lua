-- A user's team, with the definitions that it needs in a turn.
-- include user
-- include outline

-- No team is larger than all the definitions together.
local defined = tonumber(redis.call('HGET', user, 'defined') or 0)

if defined > tonumber(ARGV[2]) then
    return {'full', defined}
end

local text = redis.call('HGET', user .. ':teams', ARGV[1])

if not text then
    return {'missing'}
end

local entries = outline()
local team, agents, tools, named = cjson.decode(text), {}, {}, {}

local function add_agent(id)
    local agent = redis.call('HGET', user .. ':agents', id)

    if agent then
        agents[#agents + 1] = agent

        for _, tool in ipairs(cjson.decode(agent).external_tools_enabled) do
            named[tool.name] = true
        end
    end
end

add_agent(team.orchestrator_id)

for _, member in ipairs(team.members) do
    add_agent(member.agent_definition_id)
end

for _, entry in ipairs(entries) do
    if entry.kind == 'tools' and named[entry.name] then
        tools[#tools + 1] = redis.call('HGET', user .. ':tools', entry.id)
                            or nil
    end
end

return {'ok', text, '[' .. table.concat(agents, ',') .. ']',
        '[' .. table.concat(tools, ',') .. ']',
        redis.call('EXISTS', user .. ':skills')}
