"""A session with a 2025 server ends with its chat, or with the worker that checks in it."""

import pytest

from harness import wait_until
from harness.mcp import mcp_config, use, will_call
from harness.relay import Relay

PERSONAL = "user_setting token header=X-Token; header X-User $atp_user;"
ADMIN = "location /admin/ { atp_admin admins; atp_key_file atp.keys; }"


def endings(mcp):
    return [request for request in mcp.requests if request.verb == "DELETE"]


@pytest.mark.parametrize("how", ["chat", "workspace", "user", "ttl"])
def test_a_session_ends_with_its_chat(nginx, model, mcp, how):
    ttl = "atp_chat_ttl 2s;" if how == "ttl" else ""
    node = nginx(**mcp_config(mcp.url, PERSONAL, ttl, server=ADMIN))
    api = node.api()
    api.put("/settings/crm", {"values": {"token": "sesame"}})
    workspace = api.post("/workspaces", {"name": "w"}).data["id"]
    chat = api.chat(workspace)
    use(chat, model, "echo")
    session = mcp.calls[0].session

    match how:
        case "chat":
            api.delete(chat.path)
        case "workspace":
            api.delete(f"/workspaces/{workspace}")
        case "user":
            node.api("carol", prefix="/admin").delete("/users/alice")

    wait_until(lambda: session not in mcp.sessions, "the session to end")
    (ending,) = endings(mcp)
    assert (ending.headers["X-User"], ending.headers["X-Token"]) == ("alice", "sesame")
    assert ending.headers["MCP-Protocol-Version"] == "2025-11-25"


def test_two_deliveries_of_a_deleted_chats_outbox_end_its_session_once(
    lab, nginx, redis, model, mcp
):
    relay = Relay(lab, redis.port)
    chat = nginx(**mcp_config(mcp.url), redis=f"server {relay.address}; timeout 20s;").chat()
    use(chat, model, "echo")
    redis.wait_settled()
    nginx(**mcp_config(mcp.url))

    # The other node's sweep finds the entry while this node is still applying it.
    relay.delay_reply(b'"deleted":true', 4.5)
    chat.api.delete(chat.path)

    redis.wait_settled()
    wait_until(lambda: mcp.calls[0].session not in mcp.sessions, "the session to end")
    assert len(endings(mcp)) == 1


def test_erasure_ends_every_session_with_the_settings_that_it_erases(nginx, model, mcp):
    node = nginx(**mcp_config(mcp.url, PERSONAL, server=ADMIN))
    node.api().put("/settings/crm", {"values": {"token": "sesame"}})
    for _ in range(20):
        use(node.chat(), model, "echo")
    mcp.held("slow")
    node.api().put("/settings/crm", {"values": {"token": "renewed"}})
    will_call(model, "slow")
    node.chat().send()
    mcp.wait(count=21)

    node.api("carol", prefix="/admin").delete("/users/alice")

    wait_until(lambda: len(endings(mcp)) >= 21, "all the sessions to end")
    assert {ending.headers["X-Token"] for ending in endings(mcp)} == {"renewed"}


def test_the_sessions_of_checks_end_with_their_workers(nginx, mcp):
    node = nginx(**mcp_config(mcp.url, workers=2))
    mcp.wait("tools/list", 2)
    old = set(mcp.sessions)

    node.wait_gone(node.reload())

    mcp.wait("tools/list", 4)
    assert len(mcp.sessions) == 2 and not old & mcp.sessions
    node.stop(graceful=True)
    assert mcp.sessions == set()


def test_a_check_that_fails_leaves_no_session(nginx, mcp):
    mcp.intercept = lambda request: request.reply(500) if request.method == "tools/list" else None

    nginx(**mcp_config(mcp.url))

    first = mcp.wait("tools/list").session
    wait_until(lambda: first not in mcp.sessions, "the session to end")


def test_a_server_that_never_answers_the_end_does_not_keep_a_worker(nginx, mcp):
    node = nginx(**mcp_config(mcp.url))
    mcp.wait("tools/list")

    def ignore_endings(request):
        if request.verb == "DELETE":
            request.wait_hang_up()

    mcp.intercept = ignore_endings

    node.wait_gone(node.reload())

    assert len(endings(mcp)) == 1
