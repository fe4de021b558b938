"""Workspaces, chats, completions, and the lists of what the configuration offers."""

import pytest

from harness import wait_until
from scripted_model import Gate, Silence, Status, Usage

TWO_TEAMS = {
    "http": """
        atp_model large { url @MODEL@; model scripted-large; context_window 200000; }
        atp_agent poet { model large; prompt "Rhyme."; description "Writes verse"; }
        atp_agent hidden { model main; prompt "Hide."; }
    """,
    "location": "atp assistant poet;",
    "server": "location /verse/ { atp poet; atp_key_file atp.keys; }",
}


def ids(items):
    return [item["id"] for item in items]


def test_up_needs_no_key(node):
    assert node.api(None).get("/up").data["status"] == "up"


def test_capabilities_are_those_that_the_sdks_demand(node, chat):
    node.api(None).get("/atp/v3/capabilities", status=401)

    capabilities = node.api().get("/atp/v3/capabilities").json

    assert capabilities["supported_contract_versions"] == [2, 3]
    assert {"replay", "ping"} <= set(capabilities["features"])
    assert set(chat.ask().types) <= set(capabilities["event_types"])


def test_a_workspace_is_created_listed_and_changed(node, api):
    made = api.post("/workspaces", {"name": 'Team "é"', "metadata": {"a": [1, None]}}).data
    path = f"/workspaces/{made['id']}"

    assert (made["name"], made["metadata"]) == ('Team "é"', {"a": [1, None]})
    assert api.get(path).data == made
    assert made in api.get("/workspaces").data
    assert made["id"] not in ids(node.api("bob").get("/workspaces").data)

    changed = api.put(path, {"name": "Renamed"}).data
    assert (changed["name"], changed["metadata"]) == ("Renamed", made["metadata"])
    assert api.get(path).data == changed


def test_a_list_that_the_release_stored_as_metadata_is_shown_in_an_object(api, redis):
    """The published SDKs could read none of the user's workspaces."""
    made = api.post("/workspaces", {"name": "Old", "metadata": []}).data
    (key,) = redis.keys("*:workspaces")
    text = redis.call("HGET", key, made["id"])
    redis.call("HSET", key, made["id"], text.replace('"metadata":{}', '"metadata":["red"]'))

    assert api.get("/workspaces").data == [made | {"metadata": {"items": ["red"]}}]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "name"),
        ({"name": "x" * 256}, "name"),
        ({"name": "A", "metadata": "text"}, "metadata"),
        ({"name": "A", "metadata": ["red"]}, "metadata"),
        ({"name": "A", "project_id": "prj_" + "0" * 26}, "project_id"),
    ],
)
def test_a_bad_workspace_is_refused_by_field(api, body, field):
    assert field in api.post("/workspaces", body, status=422).error["details"]


def test_each_user_has_one_default_workspace(node):
    first, second, other = node.chat("alice"), node.chat("alice"), node.chat("bob")

    assert first.workspace == second.workspace != other.workspace
    assert first.data["project_id"] != other.data["project_id"]
    assert ids(first.api.get("/workspaces").data) == [first.workspace]
    assert first.api.get("/workspaces/default").data["metadata"] == {}


def test_chats_are_listed_in_their_own_workspace(api):
    workspace = api.post("/workspaces", {"name": "Work"}).data["id"]
    inside = [api.chat(workspace), api.chat(workspace)]
    outside = api.chat()

    listed = api.get(f"/workspaces/{workspace}/chats").data

    assert sorted(ids(listed)) == sorted(chat.id for chat in inside)
    assert api.get(outside.path).data == outside.data
    api.get(f"/workspaces/{workspace}/chats/{outside.id}", status=404)


def test_a_chat_is_renamed_and_its_title_cleared(api, chat):
    assert api.put(chat.path, {"title": 'Trip to "Rome" 😀'}).data["title"] == 'Trip to "Rome" 😀'
    assert api.get("/workspaces/default/chats").data[0]["title"] == 'Trip to "Rome" 😀'
    assert api.put(chat.path, {"title": None}).data["title"] is None

    assert "title" in api.put(chat.path, {"title": "x" * 256}, status=422).error["details"]
    assert "team_id" in api.put(chat.path, {"team_id": "x"}, status=422).error["details"]


def test_a_deleted_chat_leaves_nothing_behind(api, redis, chat):
    chat.ask("A secret", headers={"Idempotency-Key": "k"})
    stream = chat.stream()

    cleanup = api.delete(chat.path, status=200).data

    assert (cleanup["resource_type"], cleanup["resource_id"]) == ("chat", chat.id)
    assert stream.wait_end() == "clean"
    api.get(chat.path, status=404)
    api.delete(chat.path, status=404)
    chat.post("messages", {"message": "Hi"}, status=404)
    assert api.get("/workspaces/default/chats").data == []
    wait_until(lambda: not redis.keys(f"*{chat.id.removeprefix('cht_')}*"), "its keys to go")


def test_a_busy_chat_and_its_workspace_cannot_be_deleted(api, model, chat):
    gate = Gate()
    model.reply(gate, "Done")
    turn_id = chat.send()

    assert api.delete(chat.path, status=409).code == "turn_in_progress"
    assert api.delete(f"/workspaces/{chat.workspace}", status=409).code == "turn_in_progress"
    gate.release()

    assert chat.wait(turn_id).text == "Done"


def test_deleting_a_workspace_takes_its_chats_and_closes_their_streams(api):
    workspace = api.post("/workspaces", {"name": "Work"}).data["id"]
    chat, kept = api.chat(workspace), api.chat()
    stream = chat.stream()

    assert api.delete(f"/workspaces/{workspace}", status=200).data["resource_id"] == workspace

    assert stream.wait_end() == "clean"
    api.get(f"/workspaces/{workspace}", status=404)
    chat.get("events", status=404)
    assert kept.ask().outcome == "completed"


def test_the_lists_hold_what_the_location_offers(nginx):
    api = nginx(**TWO_TEAMS).api()

    teams = {team["name"]: team for team in api.get("/teams").data}
    agents = {agent["name"]: agent for agent in api.get("/agents").data}
    models = api.get("/models").json

    assert set(teams) == set(agents) == {"assistant", "poet"}
    assert teams["poet"]["orchestrator_id"] == agents["poet"]["id"]
    assert (agents["poet"]["model"], agents["poet"]["description"]) == ("large", "Writes verse")
    assert api.get(f"/teams/{teams['poet']['id']}").data == teams["poet"]
    assert api.get(f"/agents/{agents['poet']['id']}").data == agents["poet"]

    windows = {m["id"]: m.get("context_length") for m in models["data"] if m["type"] == "llm"}
    assert windows == {"main": None, "large": 200000}
    assert models["defaults"]["orchestrator"] == "main"


def test_a_team_is_chosen_by_default_by_name_or_by_id(nginx, model):
    api = nginx(**TWO_TEAMS).api()
    teams = {team["name"]: team["id"] for team in api.get("/teams").data}

    assert api.chat().data["team_id"] == teams["assistant"]
    assert api.chat(team_id="poet").data["team_id"] == teams["poet"]
    api.post("/workspaces/default/chats", {"team_id": "hidden"}, status=422)

    api.chat(team_id=teams["poet"]).ask()
    assert "Rhyme." in model.wait().system


def test_a_chat_is_served_only_where_its_team_is_offered(nginx):
    node = nginx(**TWO_TEAMS)
    elsewhere = node.api(prefix="/verse")

    assert node.chat(team_id="poet").via(elsewhere).ask().outcome == "completed"
    node.chat().via(elsewhere).post("messages", {"message": "Hi"}, status=404)


def test_completions_record_each_turns_outcome(nginx, model):
    chat = nginx(model="price input=1 output=1;").chat()
    model.reply("Fine", Usage(700, 300))
    model.reply(Status(400))
    model.reply(Silence())

    succeeded, failed = chat.ask(), chat.ask()
    cancelled = chat.send()
    model.wait(3)
    chat.wait(chat.cancel())

    listed = chat.completions()
    assert [(c["id"], c["status"], c["finish_reason"]) for c in listed] == [
        (cancelled, "canceled", "canceled"),
        (failed.id, "failed", "error"),
        (succeeded.id, "succeeded", "stop"),
    ]
    first = chat.api.get(f"{chat.path}/completions/{succeeded.id}").data
    assert first == listed[2]
    assert (first["usage"]["prompt_tokens"], first["usage"]["completion_tokens"]) == (700, 300)
    assert first["cost_usd"] == pytest.approx(0.001)

    assert ids(chat.completions(status="failed")) == [failed.id]
    assert chat.completions(model_orchestrator="other") == []
    assert chat.completions(**{"started_at[to]": "2020-01-01T00:00:00Z"}) == []
    assert len(chat.completions(**{"started_at[from]": first["started_at"]})) == 3


def test_completions_are_paged(api, chat):
    path = f"{chat.path}/completions"
    assert api.get(path).json["meta"]["last_page"] == 1
    turns = [chat.ask().id for _ in range(5)]

    pages = [api.get(path, params={"per_page": 2, "page": page}).json for page in (1, 2, 3)]

    assert [item for page in pages for item in ids(page["data"])] == turns[::-1]
    assert [page["meta"]["current_page"] for page in pages] == [1, 2, 3]
    assert {(page["meta"]["last_page"], page["meta"]["total"]) for page in pages} == {(3, 5)}
    assert "page=2" in pages[0]["links"]["next"]
    assert pages[2]["links"]["next"] is None
