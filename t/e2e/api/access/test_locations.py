"""A chat is served only at a location that offers its team."""

from datetime import UTC, datetime, timedelta

import pytest

from harness import wait_until

HR = "atp_agent hr { model main; }"


def location(path, teams):
    return f"location /{path}/ {{ atp {teams}; atp_key_file atp.keys; }}"


@pytest.fixture
def node(nginx):
    """Beside /api/v1/, which offers only the assistant."""
    return nginx(
        http=HR, server=location("inner", "assistant hr") + location("twin", "hr assistant")
    )


@pytest.fixture
def inner(node):
    return node.api(prefix="/inner")


def test_a_workspace_is_not_deleted_with_chats_that_it_does_not_show(node, inner):
    workspace = inner.post("/workspaces", {"name": "Pay"}).data["id"]
    hidden, shown = inner.chat(workspace, team_id="hr"), node.api().chat(workspace)

    refusal = node.api().delete(f"/workspaces/{workspace}", status=409)

    assert hidden.id not in refusal.text
    assert len(inner.get(f"/workspaces/{workspace}/chats").data) == 2

    inner.delete(f"/workspaces/{workspace}")
    inner.get(shown.path, status=404)


def test_the_chats_of_a_team_that_was_withdrawn_can_be_deleted_on_purpose(node, inner):
    chat = inner.chat(team_id="hr")
    node.reload(server="")

    node.api().delete(f"/workspaces/{chat.workspace}", status=409)
    node.api().delete(f"/workspaces/{chat.workspace}?force=true")

    node.reload(server=location("inner", "hr"))
    node.api(prefix="/inner").get(chat.path, status=404)


def defined_chat(api):
    agent = api.post("/agents", {"name": "own", "mode": "primary", "system_prompt": "Help."}).data
    api.post("/teams", {"name": "own", "orchestrator_id": agent["id"]})
    return api.chat(team_id="own")


def listed(api, path):
    return [item["id"] for item in api.get(path).data]


def test_a_defined_teams_chat_is_absent_where_fewer_teams_are_offered(node, inner):
    chat, outer = defined_chat(inner), node.api()
    chat.ask("About pay")
    cron = {"origin_chat_id": chat.id, "prompt": "Pay", "interval_minutes": 600, "repeat_count": 1}
    cron_path = (
        "/workspaces/default/crons/" + inner.post("/workspaces/default/crons", cron).data["id"]
    )
    there = chat.via(outer)

    for route in ("snapshot", "events"):
        there.get(route, status=404)
    for route, body in {
        "messages": {"message": "Hi"},
        "steer": {"text": "Hi"},
        "restore": {},
    }.items():
        there.post(route, body, status=404)
    for path in (chat.path, f"{chat.path}/completions", f"{chat.path}/attachments", cron_path):
        outer.get(path, status=404)

    there.post("fork", {"destination_chat_id": outer.chat().id}, status=404)
    outer.chat().post("fork", {"destination_chat_id": inner.chat(team_id="own").id}, status=422)
    outer.post("/workspaces/default/crons", cron, status=404)
    outer.delete(chat.path, status=404)

    assert chat.id not in listed(outer, "/workspaces/default/chats")
    assert listed(outer, "/workspaces/default/crons") == []
    assert listed(outer, f"/projects/{chat.data['project_id']}/logs") == []
    assert listed(inner, f"/projects/{chat.data['project_id']}/logs") != []
    assert chat.via(node.api(prefix="/twin")).ask().outcome == "completed"


@pytest.mark.parametrize(
    ("path", "teams"),
    [("inner", "assistant"), ("moved", "hr assistant")],
    ids=["a team is withdrawn", "the location is renamed"],
)
def test_it_outlives_a_change_of_its_location(node, inner, path, teams):
    chat = defined_chat(inner)

    node.reload(server=location(path, teams))

    assert chat.via(node.api(prefix=f"/{path}")).ask().outcome == "completed"
    node.api().get(chat.path, status=404)


def test_the_chat_that_its_schedule_makes_has_the_same_home(node, inner):
    origin = defined_chat(inner)
    soon = datetime.now(UTC) + timedelta(seconds=1)
    inner.post(
        "/workspaces/default/crons",
        {"origin_chat_id": origin.id, "prompt": "Pay", "target_mode": "new_chat"}
        | {"interval_minutes": 600, "repeat_count": 1, "start_at": soon.isoformat()},
    )

    wait_until(lambda: len(listed(inner, "/workspaces/default/chats")) == 2)

    assert listed(node.api(), "/workspaces/default/chats") == []
