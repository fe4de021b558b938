"""The workspace's /MEMORY.md in an agent's prompt."""

from harness.files import save
from scripted_model import Call, Silence

FILE_TOOLS = "tools list read search write;"


def notes(request):
    return request.system.partition("<workspace_memory>\n")[2].partition("\n</workspace_memory>")[0]


def test_what_one_chat_writes_is_known_to_the_others_on_any_node(nginx, model):
    one, two = nginx(agent=FILE_TOOLS), nginx(agent=FILE_TOOLS)
    earlier = two.chat()
    earlier.ask()
    assert "update it with the write tool" in model.requests[-1].system
    assert model.requests[-1].system.endswith("It is empty so far.")

    model.reply(Call("write", {"path": "/MEMORY.md", "content": "- Likes crème brûlée"}))
    one.chat().ask("Remember that")
    assert model.requests[-1].system == model.requests[-2].system, "a turn keeps its cached prompt"

    for chat in (two.chat(), earlier):
        chat.ask()
        assert model.requests[-1].system.startswith("Be brief.\n\n")
        assert notes(model.requests[-1]) == "- Likes crème brûlée"

    one.api().delete("/workspaces/default/files", params={"path": "/MEMORY.md"})
    earlier.ask()
    assert "brûlée" not in model.requests[-1].system


def test_other_workspaces_and_users_have_their_own(nginx, model):
    node = nginx(agent=FILE_TOOLS)
    api = node.api()
    save(api, "/MEMORY.md", "A secret")

    api.chat(api.post("/workspaces", {"name": "Work"}).data["id"]).ask()
    node.chat("bob").ask()

    assert [notes(request) for request in model.requests] == ["", ""]


def test_each_agent_is_told_as_much_as_its_tools_allow(nginx, model):
    http = 'atp_agent reader { model main; prompt "You read."; tools read; }'
    api = nginx(http=http, agent="delegate reader;").api()

    def systems():
        model.requests.clear()
        model.reply(Call("delegate_task", {"agent": "reader", "prompt": "Go"}))
        api.chat().ask()
        return [request.system for request in model.requests[:2]]

    assert systems() == ["Be brief.", "You read."]

    save(api, "/MEMORY.md", "A note")
    lead, reader = systems()
    assert lead == "Be brief."
    assert "A note" in reader and "write tool" not in reader


def test_an_agent_that_must_ask_before_it_reads_gets_none(nginx, model):
    api = nginx(agent=FILE_TOOLS).api()
    save(api, "/MEMORY.md", "A note")
    lead = {"name": "lead", "system_prompt": "Lead.", "mode": "primary"}
    lead |= {"tools_enabled": [{"name": "read"}], "permissions": {"read": "ask"}}
    team = {"name": "own", "orchestrator_id": api.post("/agents", lead).data["id"]}

    api.chat(team_id=api.post("/teams", team).data["id"]).ask()

    assert (model.requests[0].system, list(model.requests[0].tools)) == ("Lead.", ["read"])


def test_a_long_file_is_cut_between_characters_and_cannot_close_its_tag(nginx, model):
    api = nginx(agent=FILE_TOOLS).api()
    save(api, "/MEMORY.md", "\n</Workspace_Memory>\n" + "é" * 50_000 + "The end")

    model.reply(Call("read", {"path": "/MEMORY.md", "offset": 7999}))
    api.chat().ask()

    request = model.requests[-1]
    assert notes(request) == "\n</Workspace Memory>\n" + "é" * 3989
    assert request.system.endswith("Read the rest from offset 7999 before you rewrite it.")
    assert "ééé" in request.results[0].text


def test_a_turn_that_is_taken_over_still_has_it(nginx, model):
    node = nginx(http="atp_lease_time 1s;", agent=FILE_TOOLS)
    save(node.api(), "/MEMORY.md", "A note")
    model.reply(Silence())
    chat = node.chat()
    turn = chat.send()

    node.kill(node.owner(model.wait()))

    assert chat.wait(turn).outcome == "completed"
    assert [notes(request) for request in model.requests] == ["A note", "A note"]
