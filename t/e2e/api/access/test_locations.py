"""A chat is served only at a location that offers its team."""

import pytest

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
