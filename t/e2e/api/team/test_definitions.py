"""Agents, teams, client tools and skills that users define, and skills in turns."""

import json
from concurrent.futures import ThreadPoolExecutor

import envai
import pytest

from harness import KEYS, wait_until
from harness.mcp import SECRET_FILE, mcp_config, use
from scripted_model import Call

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}
SKILLS = {
    "tone.md": "---\r\nname: tone\r\ndescription: >\r\n  How we\r\n  write.\r\n---\r\nBe kind.",
    "pay.md": "# Salaries\nThey are secret.",
    "quoted.md": "---\ndescription: 'It''s quoted'\n---\nText.",
}


def offering(lab, lead_model="main"):
    """A location whose team has a bit of everything, some of it for staff alone."""
    closed = f"http://127.0.0.1:{lab.port()}/mcp"
    return {
        "http": f"""
            atp_secret_file secrets;
            atp_model big {{ url @MODEL@; model big; }}
            atp_model hidden {{ url @MODEL@; model hidden; }}
            atp_mcp crm {{ url {closed}; groups staff; }}
            atp_mcp unused {{ url {closed}; }}
            atp_agent expert {{ model {lead_model}; prompt "You are the expert."; groups staff; }}
            atp_agent stranger {{ model hidden; prompt "Elsewhere."; }}
            atp_skill tone tone.md;
            atp_skill pay pay.md groups=staff;
            atp_skill quoted quoted.md;
            atp_client_tool locate locate.json;
        """,
        "agent": "delegate expert; mcp crm; tools plan locate; skills tone pay quoted;",
        "files": SECRET_FILE | SKILLS | {"locate.json": json.dumps({"parameters": SCHEMA})},
    }


@pytest.fixture
def node(nginx, lab):
    return nginx(**offering(lab, "big"))


def agent(api, name="lead", status=201, **fields):
    body = {"name": name, "system_prompt": f"You are {name}.", "mode": "primary", **fields}
    reply = api.post("/agents", body, status=status)
    return reply.data if status == 201 else reply.error


def team(api, lead, *members, name="crew", status=201):
    listed = [{"agent_definition_id": member["id"]} for member in members]
    body = {"name": name, "orchestrator_id": lead["id"], "members": listed}
    reply = api.post("/teams", body, status=status)
    return reply.data if status == 201 else reply.error


def skills_path(api):
    return f"/projects/{api.get('/teams').data[0]['project_id']}/skills"


def by_name(api, path):
    return {item["name"]: item for item in api.get(path).data}


def test_the_sdk_defines_a_team_and_runs_a_turn_with_delegation(node, model):
    name = 'Scout "ü"\t%s\ndata: x'
    model.reply(Call("delegate_task", {"agent": name, "prompt": "Look."}), when="You lead")
    model.reply("The scout's own words.", when="You scout")
    model.reply("All is well.", when="You lead")

    with envai.EnvaiClient(KEYS["alice"], base_url=node.origin) as sdk:
        lead = sdk.agents.create(body={"name": "a", "system_prompt": "You lead", "mode": "primary"})
        scout = sdk.agents.create(
            body={"name": name, "system_prompt": "You scout", "mode": "subagent", "model": "big"}
        )
        members = [{"agent_definition_id": scout.id, "role": "Finds things"}]
        crew = sdk.teams.create(body={"name": "c", "orchestrator_id": lead.id, "members": members})
        workspace = sdk.workspaces.create(body={"name": "w"})
        chat = sdk.chats.create(workspace.id, body={"team_id": crew.id})

        assert sdk.chats.send_and_wait(chat.id, "Go").text == "All is well."
        assert [(m.name, m.position, m.role) for m in crew.members] == [(name, 0, "Finds things")]
        assert [t.name for t in sdk.teams.list()] == ["assistant", "c"]
        assert [t.name for t in sdk.tools.list()] == ["locate"]

    assert [r.body["model"] for r in model.requests] == ["scripted", "big", "scripted"]
    assert b"Finds things" in model.requests[0].raw
    assert "The scout's own words." in model.requests[2].results[0].text


@pytest.mark.parametrize("kind", ["agents", "teams", "tools", "skills"])
def test_each_kind_is_made_changed_and_deleted_by_its_owner_alone(node, api, redis, kind):
    path = skills_path(api) if kind == "skills" else f"/{kind}"
    configured = api.get(path).data
    body = {"name": "mine"} | {
        "agents": {"system_prompt": "p", "mode": "subagent", "config": {}}
        | {"can_write_knowledge": False, "can_write_skills": False},
        "teams": {"orchestrator_id": api.get("/agents").data[0]["id"]},
        "tools": {"parameters": SCHEMA},
        "skills": {"content": "  kept \n"},
    }[kind]
    key = "name" if kind == "tools" else "id"

    made = api.post(path, body, status=201).data
    one = f"{path}/{made[key]}"
    assert made | body == made == api.get(one).data
    assert made in api.get(path).data

    for taken in ("mine", configured[0]["name"]):
        assert "name" in api.post(path, body | {"name": taken}, status=422).error["details"]
    api.put(one, {"project_id": "x"}, status=422)

    changed = api.put(one, {"description": "New"}).data
    assert changed == made | {"description": "New", "updated_at": changed["updated_at"]}

    bob = node.api("bob")
    bob.get(one, status=404)
    bob.put(one, {"description": "Bob's"}, status=404)
    bob.delete(one, status=404)

    theirs = f"{path}/{configured[0][key]}"
    assert api.get(theirs).data == configured[0]
    api.put(theirs, {"description": "Mine now"}, status=403)
    api.delete(theirs, status=403)

    api.delete(one, status=204)
    api.get(one, status=404)
    assert api.get(path).data == configured
    (user,) = [k for k in redis.keys() if "prj_" in k]
    assert redis.call("HGET", user, "stored") == "0"


def test_bad_definitions_are_refused_by_field(api):
    lead, member = agent(api), agent(api, "member", mode="subagent")
    listed = {"agent_definition_id": member["id"]}
    valid = {
        "/agents": {"name": "x", "system_prompt": "p", "mode": "primary"},
        "/teams": {"name": "x", "orchestrator_id": lead["id"]},
        "/tools": {"name": "x", "parameters": SCHEMA},
        (skills := skills_path(api)): {"name": "x", "content": "c"},
    }
    for path, field, values in [
        ("/agents", "mode", ["boss", None]),
        ("/agents", "model", ["hidden", ""]),
        ("/agents", "config", [{"a": [{"max_tokens": 1}]}, {"temperature": 0}]),
        ("/agents", "can_write_knowledge", [True]),
        ("/agents", "can_write_skills", [True]),
        ("/agents", "tools_enabled", [["plan"], [{"name": "cron"}], [{"name": "source:unused"}]]),
        ("/agents", "external_tools_enabled", [[{"name": "nothing"}], [{"name": "locate"}] * 65]),
        ("/teams", "orchestrator_id", [member["id"], by_name(api, "/agents")["expert"]["id"], "x"]),
        ("/teams", "members", [[listed] * 2, [listed | {"position": 0}], [listed | {"role": 1}]]),
        ("/teams", "members", [[{"agent_definition_id": lead["id"]}], [{}], [1]]),
        ("/tools", "name", ["Big", "a-b", "_a", "a\0", "cron"]),
        ("/tools", "parameters", [{"type": "string"}]),
        ("/tools", "timeout_seconds", [0, 601, 1.5]),
        ("/tools", "kind", ["server"]),
        ("/tools", "extra", [1]),
        (skills, "name", ["memory", "a b", "x" * 65]),
        (skills, "content", [" ", "a\0b"]),
    ]:
        for value in values:
            error = api.post(path, valid[path] | {field: value}, status=422).error
            assert list(error["details"]) == [field], value

    api.put(f"/agents/{lead['id']}", {}, status=422)
    api.put(f"/tools/{api.post('/tools', valid['/tools']).data['name']}", {"name": "y"}, status=422)


def test_of_parallel_requests_one_gets_the_name(node):
    body = {"name": "same", "parameters": SCHEMA}
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda _: node.api().post("/tools", body, status=(201, 422)), range(8))
    assert sorted(reply.status for reply in replies) == [201] + [422] * 7


def test_what_is_in_use_stays(api):
    lead, member = agent(api), agent(api, "member")
    crew = team(api, lead, member)
    path = f"/teams/{crew['id']}"
    chat = api.chat(team_id="crew")
    workspace = api.post("/workspaces", {"name": "w"}).data["id"]
    api.chat(workspace, team_id=crew["id"].upper())

    api.delete(f"/agents/{lead['id']}", status=422)
    api.put(f"/agents/{lead['id']}", {"mode": "subagent"}, status=422)
    api.put(f"/agents/{member['id']}", {"name": "renamed"})
    assert api.get(path).data["members"][0]["name"] == "renamed"
    api.delete(f"/agents/{member['id']}")
    assert api.get(path).data["members"] == []
    assert chat.ask().outcome == "completed"

    api.delete(f"/workspaces/{workspace}")
    api.delete(path, status=422)
    api.delete(chat.path)
    wait_until(lambda: api.delete(path, status=(204, 422)).status == 204)
    api.delete(f"/agents/{lead['id']}")
    api.post("/workspaces/default/chats", {"team_id": crew["id"]}, status=422)


def test_a_definition_gets_no_more_than_its_user_is_offered(node, api, model, lab):
    bob = node.api("bob")
    expert = by_name(api, "/agents")["expert"]
    tools = [{"name": "plan"}, {"name": "source:crm"}]
    assert by_name(api, "/agents")["assistant"]["tools_enabled"] == tools

    assert agent(bob, status=422, model="big")["code"] == "unknown_model"
    agent(bob, status=422, tools_enabled=tools)
    team(bob, agent(bob), expert, status=422)

    lead = agent(api, model="big", tools_enabled=tools, external_tools_enabled=[{"name": "locate"}])
    crew = team(api, lead, expert)
    bob.post("/workspaces/default/chats", {"team_id": crew["id"]}, status=422)
    chat = api.chat(team_id="crew")
    chat.ask()
    assert {"plan", "locate", "delegate_task"} <= set(model.wait().tools)

    node.reload(**offering(lab) | {"agent": "tools locate;"})
    assert "model" in chat.post("messages", {"message": "Hi"}, status=403).error["message"]

    api.put(f"/agents/{lead['id']}", {"model": None})
    chat.ask()
    assert list(model.wait(2).tools) == ["locate"]


def test_a_defined_agent_uses_a_source(nginx, mcp, model):
    api = nginx(**mcp_config(mcp.url)).api()
    team(api, agent(api, tools_enabled=[{"name": "source:crm"}]))
    team(api, agent(api, "plain"), name="plain")

    for name in ("assistant", "crew", "plain"):
        api.chat(team_id=name).ask()

    configured, defined, plain = (list(request.tools) for request in model.requests)
    assert configured == defined != plain == []


def test_a_configured_orchestrator_keeps_its_members_and_gains_the_users(api, model):
    team(api, by_name(api, "/agents")["assistant"], agent(api, "helper"))
    calls = [Call("delegate_task", {"agent": n, "prompt": "Go"}) for n in ("helper", "expert")]
    model.reply(*calls)

    turn = api.chat(team_id="crew").ask()

    assert [e.data["name"] for e in turn.of("agent.started")] == ["assistant", "helper", "expert"]


def test_definitions_are_bounded(nginx):
    api = nginx(http="atp_user_storage 2k;").api()
    assert (
        "atp_secret_file"
        in (api.post("/tools", {"name": "t", "parameters": SCHEMA}, status=403).error["message"])
    )
    full = api.post(skills_path(api), {"name": "s", "content": "x" * 3000}, status=range(400, 600))
    assert "storage" in full.code

    api = nginx().api()
    agent(api, status=413, system_prompt="x" * 600_000)
    agent(api, status=413, config={"a": [0] * 10_000})
    for n in range(8):
        agent(api, f"a{n}", system_prompt="x" * 500_000)
    assert "4 MiB" in agent(api, status=409, system_prompt="x" * 500_000)["message"]


def test_a_team_too_large_for_a_turn_is_refused(api):
    api.post("/tools", {"name": "big", "parameters": SCHEMA | {"description": "x" * 500_000}})
    agents = [agent(api, f"a{n}", external_tools_enabled=[{"name": "big"}]) for n in range(9)]
    team(api, *agents)

    error = api.chat(team_id="crew").post("messages", {"message": "Hi"}, status=422).error

    assert "too large" in error["message"]


def test_configured_skills_go_by_groups(node, model):
    calls = ["skill_list", *(Call("skill_read", {"name": name}) for name in ("tone", "pay"))]

    listed, tone, pay = use(chat := node.chat(), model, *calls)
    assert json.loads(listed) == [
        {"name": "tone", "description": "How we write."},
        {"name": "pay", "description": "Salaries"},
        {"name": "quoted", "description": "It's quoted"},
    ]
    assert tone.endswith("Be kind.")
    assert pay == SKILLS["pay.md"]
    assert {e.data["kind"] for e in chat.events().of("agent.tool.start")} == {"knowledge"}

    bob = node.api("bob")
    listed, _, pay = use(bob.chat(), model, *calls)
    assert "pay" not in listed
    assert "no skill" in pay
    assert list(by_name(bob, skills_path(bob))) == ["quoted", "tone"]


def test_a_users_skills_reach_only_the_agents_that_user_defined(nginx, model):
    api = nginx().api()
    team(api, agent(api))
    chat = api.chat(team_id="crew")
    chat.ask()
    assert not model.wait().tools

    api.post(skills_path(api), {"name": "mine", "description": 'Say "ü"', "content": "100%s\n"})
    listed, read = use(chat, model, "skill_list", Call("skill_read", {"name": "mine"}))
    assert (json.loads(listed), read) == ([{"name": "mine", "description": 'Say "ü"'}], "100%s\n")

    api.chat().ask()
    assert not model.requests[-1].tools


def test_a_skills_description_may_be_cut_inside_a_character(nginx, model):
    api = nginx().api()
    skills = skills_path(api)
    api.post(skills, {"name": "tea", "content": "Boil.", "description": "a" + "é" * 600})
    team(api, agent(api))

    [listed] = use(api.chat(team_id="crew"), model, "skill_list")

    assert json.loads(listed)[0]["description"].startswith("a" + "é" * 511)
