"""Lists, sessions, eras and checks, against a scripted MCP server."""

import threading

import pytest

from harness import TIMEOUT, wait_until
from harness.mcp import McpServer, mcp_config, results, text, use, will_call
from scripted_model import Call


def offered(chat, model):
    assert chat.ask().outcome == "completed"
    return model.requests[-1].tools


def test_a_call_streams_its_progress_and_names_its_source(nginx, model, any_mcp):
    any_mcp.tool("find", lambda request: request.progress("half way") or "found")
    will_call(model, Call("find", {"q": "é"}))

    turn = nginx(**mcp_config(any_mcp.url)).chat().ask()

    start, delta, end = turn.of("agent.tool.start", "agent.tool.delta", "agent.tool.complete")
    assert (start.data["kind"], start.data["tool_name"]) == ("server", "find")
    assert (delta.data["delta"], end.data["result"]) == ("half way\n", "found")
    assert {event.ext["source"] for event in (start, delta, end)} == {"crm"}
    assert any_mcp.wait().args == {"q": "é"}
    assert results(model) == ["found"]


def test_parallel_calls_run_side_by_side_in_one_session(nginx, model, mcp):
    together = threading.Barrier(3, timeout=TIMEOUT)
    mcp.tool("meet", lambda _: together.wait() + 1 and "met")

    assert use(nginx(**mcp_config(mcp.url)).chat(), model, *["meet"] * 3) == ["met"] * 3

    assert len({call.session for call in mcp.calls}) == 1
    assert len(mcp.seen("initialize")) == 2, "one for the check, and one for the chat"


def test_each_chat_keeps_its_own_session_on_any_node(nginx, model, mcp):
    first, second = nginx(**mcp_config(mcp.url)), nginx(**mcp_config(mcp.url))
    chat = first.chat()

    for each in (chat, first.chat(), chat.via(second)):
        use(each, model, "echo")

    ours, other, ours_again = (call.session for call in mcp.calls)
    assert ours == ours_again != other
    assert len(mcp.seen("tools/list")) == 2, "each node lists once, for its check"


def test_a_session_stays_on_its_peer_and_moves_when_that_dies(lab, nginx, model):
    peers = [McpServer(lab), McpServer(lab)]
    upstream = f"upstream peers {{ server {peers[0].address}; server {peers[1].address}; }}"
    chat = nginx(**mcp_config("http://peers/mcp", http=upstream)).chat()

    for _ in range(3):
        assert use(chat, model, "echo") == ["{}"]
    other, home = sorted(peers, key=lambda peer: len(peer.calls))
    assert (len(other.calls), len(home.calls)) == (0, 3)

    home.stop()
    assert use(chat, model, "echo") == ["{}"]


@pytest.mark.parametrize("status", [404, 400])
def test_a_forgotten_session_is_renewed_once_for_all_calls(nginx, model, mcp, status):
    chat = nginx(**mcp_config(mcp.url)).chat()
    use(chat, model, "echo")
    old = mcp.wait().session
    error = {"id": None, "error": {"code": -32000, "message": "unknown session"}}
    mcp.intercept = lambda r: r.reply(status, error) if r.session == old else None

    assert use(chat, model, "echo", "echo") == ["{}", "{}"]
    assert len(mcp.seen("initialize")) == 3


def test_a_server_that_forgets_every_session_is_tried_twice(nginx, model, mcp):
    mcp.tool("amnesic", lambda request: request.reply(404))

    [result] = use(nginx(**mcp_config(mcp.url)).chat(), model, "amnesic")

    assert "did not run" in result and len(mcp.calls) == 2


@pytest.mark.parametrize(
    "refuse",
    [
        lambda request: request.reply(400, {"error": {"code": "bad_body"}}),
        lambda request: request.respond(error={"code": -32601, "message": "no"}),
        lambda request: request.reply(204),
        lambda request: request.reply(500, b"<html>"),
        lambda request: request.drop(),
        lambda request: request.wait_hang_up(),
    ],
    ids=["400", "error", "204", "500", "drop", "silence"],
)
def test_any_refusal_of_the_probe_means_the_2025_era(nginx, model, mcp, refuse):
    mcp.intercept = lambda r: (refuse(r) and None) if r.method == "server/discover" else None

    assert use(nginx(**mcp_config(mcp.url, "read_timeout 1s;")).chat(), model, "echo") == ["{}"]


def test_a_server_may_change_its_era(nginx, model, any_mcp):
    chat = nginx(**mcp_config(any_mcp.url)).chat()
    use(chat, model, "echo")

    any_mcp.stateless = not any_mcp.stateless

    assert use(chat, model, "echo") == ["{}"]


def test_pages_are_followed_until_a_cursor_repeats(nginx, model, mcp):
    pages = {None: ("a", ""), "": ("b", "x"), "x": ("c", "x")}

    def paged(request):
        if request.method == "tools/list":
            name, cursor = pages[request.params.get("cursor")]
            return {"tools": [{"name": name, "inputSchema": {}}], "nextCursor": cursor}

    mcp.intercept = paged

    assert offered(nginx(**mcp_config(mcp.url)).chat(), model) == ["a", "b", "c"]


def test_names_are_made_legal_and_distinct_across_sources(lab, nginx, model, mcp):
    other = McpServer(lab)
    for server, name in ((mcp, "cal.add"), (mcp, "cal_add"), (mcp, "x" * 128), (other, "cal_add")):
        server.tool(name, lambda request, at=server.address: f"{request.params['name']} {at}")
    config = mcp_config(mcp.url, http=f"atp_mcp other {{ url {other.url}; tools cal_add; }}")
    chat = nginx(**config | {"agent": "mcp crm other;"}).chat()

    names = offered(chat, model)

    assert use(chat, model, *names[1:]) == [
        f"cal.add {mcp.address}",
        f"cal_add {mcp.address}",
        f"{'x' * 128} {mcp.address}",
        f"cal_add {other.address}",
    ]


def test_a_bad_schema_costs_only_its_tool(nginx, model, mcp):
    mcp.tool("broken", str, properties={"a": {"type": "int"}})
    mcp.tool("linked", str, properties={"a": {"$ref": f"{mcp.url}/schema"}})
    mcp.tool("either", str, anyOf=[{"required": ["id"]}, {"required": ["url"]}])
    node = nginx(**mcp_config(mcp.url, "approve ecko;"))

    assert offered(node.chat(), model) == ["echo", "either"]
    assert all(request.verb == "POST" for request in mcp.requests)
    node.wait_log('tool "broken" of "crm" is left out')
    node.wait_log('"approve" names "ecko"')


def test_a_tool_that_the_agent_or_user_lacks_is_refused(nginx, model, mcp):
    mcp.tool("wipe", lambda _: "wiped")
    node = nginx(**mcp_config(mcp.url, "tools echo; groups staff;"))

    assert "no tool of this name" in use(node.chat("alice"), model, "wipe")[0]
    assert "no tool of this name" in use(node.chat("bob"), model, "echo")[0]
    assert model.requests[-1].tools == [] and mcp.calls == []


def test_the_first_turn_waits_for_the_first_check(nginx, model, mcp):
    release = threading.Event()
    mcp.intercept = lambda _: release.wait(TIMEOUT) and None
    chat = nginx(**mcp_config(mcp.url)).chat()
    stream = chat.stream()

    chat.send()
    stream.wait("turn.started")
    release.set()

    assert stream.turn().outcome == "completed"
    assert model.wait().tools == ["echo"]


def test_a_source_is_left_out_while_it_fails_its_check(lab, nginx, model):
    mcp = McpServer(lab, start=False)
    node = nginx(**mcp_config(mcp.url, "check_interval 100ms;"))
    assert offered(node.chat(), model) == []

    mcp.start()
    node.wait_log('source "crm" is back')
    assert offered(node.chat(), model) == ["echo"]

    mcp.tool("new", str)
    mcp.wait("tools/list", len(mcp.seen("tools/list")) + 2)
    assert offered(node.chat(), model) == ["echo", "new"]
    assert len(mcp.sessions) == 1, "all checks share a session"

    mcp.stop()
    wait_until(lambda: node.log.count('"crm" has failed its check') == 2)
    assert offered(node.chat(), model) == []


def test_a_source_that_knows_its_caller_is_listed_per_user(nginx, model, mcp):
    def personal(request):
        if not (user := request.headers["X-User"]):
            return request.reply(401)
        if request.method == "tools/list":
            return {"tools": [{"name": f"for_{user}", "inputSchema": {}}]}

    mcp.intercept = personal
    node = nginx(**mcp_config(mcp.url, "header X-User $atp_user;"))

    for user in ("alice", "bob", "alice"):
        assert offered(node.chat(user), model) == [f"for_{user}"]
    assert len(mcp.seen("tools/list")) == 2


def test_a_tool_server_can_tell_namesakes_apart(lab, nginx, model):
    mcp = McpServer(lab)
    node = nginx(
        **mcp_config(mcp.url, "header X-User $atp_user; header X-Project $atp_project_id;"),
        server="location /other/ { atp assistant; atp_key_file atp.keys; atp_realm other; }",
    )
    chats = [node.chat("alice"), node.api("alice", prefix="/other").chat()]

    for chat in chats:
        use(chat, model, "echo")

    projects = [chat.data["project_id"] for chat in chats]
    assert [call.headers["X-User"] for call in mcp.calls] == ["alice", "alice"]
    assert [call.headers["X-Project"] for call in mcp.calls] == projects
    assert projects[0] != projects[1]


def test_a_header_mismatch_lists_again_and_resends(lab, nginx, model):
    mcp = McpServer(lab, stateless=True)
    mcp.tool("locate", str)
    chat = nginx(**mcp_config(mcp.url)).chat()
    offered(chat, model)

    mcp.tool(
        "locate",
        lambda r: r.headers["Mcp-Param-Zone"] or r.reply(400, {"error": {"code": -32020}}),
        properties={"zone": {"type": "string", "x-mcp-header": "Zone"}},
    )

    assert use(chat, model, Call("locate", {"zone": "eu"})) == ["eu"]


def test_requests_of_the_server_are_answered(nginx, model, mcp):
    def ask(request):
        request.event(id=request.id, method="ping")
        pong = mcp.responses.get(timeout=TIMEOUT)
        request.event(id=0, method="sampling/createMessage")
        return f"{pong['result']} {mcp.responses.get(timeout=TIMEOUT)['error']['code']}"

    mcp.tool("ask", ask)

    assert use(nginx(**mcp_config(mcp.url)).chat(), model, "ask") == ["{} -32601"]


def test_a_stream_that_ends_early_is_resumed(nginx, model, mcp):
    def resume(request):
        match request.headers["Last-Event-ID"]:
            case "1":
                request.stream()
                request.write(b"id: 2\ndata:\n\n")
            case "2":
                request.event(id=mcp.wait().id, result=text("resumed"))

    mcp.tool("slow", lambda r: r.stream() or r.write(b"id: 1\nretry: 10\ndata:\n\n"))
    mcp.intercept = resume

    assert use(nginx(**mcp_config(mcp.url)).chat(), model, "slow") == ["resumed"]
    assert len(mcp.calls) == 1


def test_at_max_steps_the_model_must_answer_without_tools(nginx, model, mcp):
    @model.respond
    def _(request):
        forbidden = request.body.get("tool_choice") == "none" or not request.tools
        return ["Enough."] if forbidden else [Call("echo", {})]

    turn = nginx(**mcp_config(mcp.url, agent="mcp crm; max_steps 3;")).chat().ask()

    assert (turn.outcome, turn.text) == ("completed", "Enough.")
    assert len(mcp.calls) <= 3


def test_turns_use_the_list_of_the_latest_check(nginx, model, any_mcp):
    node = nginx(**mcp_config(any_mcp.url))

    for user in ("alice", "bob"):
        assert use(node.chat(user), model, "echo") == ["{}"]

    assert len(any_mcp.seen("tools/list")) == 1


def test_a_schema_that_is_nested_too_deeply_costs_only_its_tool(nginx, model, mcp):
    schema = {"type": "string"}
    for _ in range(32):
        schema = {"type": "object", "properties": {"inner": schema}}
    mcp.tool("deep", str, **schema)

    node = nginx(**mcp_config(mcp.url))

    assert offered(node.chat(), model) == ["echo"]
    node.wait_log('tool "deep" of "crm" is left out: its schema is nested too deeply')
