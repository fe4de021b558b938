"""Every route, walked as a second user and as nobody, gives nothing away."""

import contextlib
import re
import socket
import time

import h2.connection
import h2.settings
import pytest

from harness import ANY, KEYS
from harness.files import attach, save, send_with
from harness.mcp import McpServer, mcp_config
from harness.oauth import CALLBACK_LOCATION
from harness.routes import served_routes
from scripted_model import Call, Gate, Pause

SECRET = "alices-secret"
TOOL = {"name": "private", "description": SECRET, "parameters": {"type": "object"}}
AGENT = {"name": "private", "system_prompt": SECRET, "mode": "primary"}
SKILL = {"name": "private", "content": SECRET}
CRON = {"prompt": SECRET, "interval_minutes": 600, "repeat_count": 1}
SAID = {"id": "1", "role": "user", "content": "Hi", "parts": [{"type": "text", "text": "Hi"}]}
QUERY = {"path": "/private.md", "kind": "original"}

# These name nothing of a user's, whatever is in the path.
IMPERSONAL = {"/chats/{id}/{action}", "/settings/{source}", "/connections/{source}"}

# A thread's name counts within its user, so a stranger's finds nothing to follow or stop.
BY_OWN_NAME = {"/ai-sdk/{team}/{id}/stream", "/ai-sdk/{team}/{id}/stop"}


def own_everything(api, model):
    """Returns the user's ids by the path segment before them, and a body for each write."""
    workspace = api.post("/workspaces", {"name": SECRET}).data
    place, project = workspace["id"], workspace["project_id"]
    api.post("/tools", TOOL)
    tools = [{"name": name} for name in ("write", "source:crm", "source:vault")]
    agent = api.post(
        "/agents", AGENT | {"tools_enabled": tools, "external_tools_enabled": [{"name": "private"}]}
    ).data["id"]
    team = api.post("/teams", {"name": SECRET, "orchestrator_id": agent}).data["id"]
    chat = api.chat(place, team_id=team)
    save(api, QUERY["path"], SECRET, place)
    api.put("/settings/vault", {"values": {"token": SECRET}})
    cron = CRON | {"origin_chat_id": chat.id}

    stream = chat.stream()
    write = Call("write", {"path": "/made.md", "content": SECRET})
    model.reply(write, Call("private"), Call("echo"), Call("peek"))
    ids = {
        "workspaces": place,
        "projects": project,
        "chats": chat.id,
        "agents": agent,
        "teams": team,
        "ag-ui": team,
        "ai-sdk": team,
        "models": SECRET,
        "responses": f"resp_{chat.id.removeprefix('cht_')}_1",
        "conversations": api.post("/openai/v1/conversations", {}).json["id"],
        "tools": "private",
        "users": project,
        "settings": "vault",
        "connections": "vault",
        "attachments": attach(chat, SECRET),
        "skills": api.post(f"/projects/{project}/skills", SKILL).data["id"],
        "crons": api.post(f"/workspaces/{place}/crons", cron).data["id"],
        "completions": chat.send(SECRET),
        "artifacts": stream.wait("agent.artifact").data["artifact_id"],
    }
    approval = stream.wait("approval.request").data["approval_id"]
    request = stream.wait("input.request").data["request_id"]
    call_id = stream.wait("agent.tool.request").data["call_id"]
    stream.wait("agent.tool.complete")
    ids["queue"] = chat.send(SECRET, if_busy="queue")
    stream.wait("chat.queue.added")
    bodies = {
        "workspaces": {"name": "Taken"},
        "chats": {"title": "Taken"},
        "agents": AGENT | {"name": "taken", "system_prompt": "Taken"},
        "teams": {"name": "taken", "orchestrator_id": agent},
        "tools": {"description": "Taken"},
        "skills": {"name": "taken", "content": "Taken"},
        "crons": cron,
        "files": {"path": QUERY["path"], "content": "Taken"},
        "settings": {"values": {"token": "taken"}},
        "connections": {},
        "users": {"suspended": False},
        "budgets": {"name": "b", "key": "k"},
        "messages": {"message": "Taken"},
        "feedback": {"turn_id": ids["completions"], "rating": "up"},
        "completions": {"model": SECRET, "messages": [{"role": "user", "content": "Taken"}]},
        "ag-ui": {"threadId": "t", "runId": "r", "messages": [SAID]},
        "ai-sdk": {"id": "t", "messages": [SAID]},
        "stop": None,
        "responses": {"model": SECRET, "input": "Taken"},
        "conversations": {},
        "steer": {"text": "Taken"},
        "retry": {"turn_id": ids["completions"]},
        "regenerate": {"turn_id": ids["completions"], "if_busy": "interrupt"},
        "fork": {"destination_chat_id": api.chat(place).id},
        "restore": {"orchestrator_context": [{"kind": "compacted", "content": "Taken"}]},
        "tool-output": {"call_id": call_id, "output": "x"},
        "approval": {"approval_id": approval, "approve": False},
        "input": {"request_id": request, "action": "decline"},
    }
    return ids, bodies | dict.fromkeys(["cancel", "attachments", "convert-to-pdf"])


def fill(pattern, ids):
    """A resource that this test does not know is a KeyError: add it above."""
    return re.sub(r"([\w-]+)/\{\w+\}", lambda m: f"{m[1]}/{ids[m[1]]}", pattern).replace(
        "{action}", "messages"
    )


def call(node, user, route, path, bodies):
    api = node.api(user, prefix="/admin") if "admin" in route.table else node.api(user)
    resource = re.sub(r"(/\{\w+\})+$", "", route.pattern).rpartition("/")[2]
    options = {"status": ANY, "params": QUERY, "headers": {"Idempotency-Key": "k"}}
    if route.pattern.endswith("/events"):
        # A refusal that only a chat which was found can give, in place of an endless stream.
        options["params"] = {"after": 10**6}
    if route.method == "POST" and resource == "attachments":
        options["files"] = {"file": ("a.txt", b"text", "text/plain")}
    body = bodies[resource] if route.method in ("POST", "PUT", "PATCH") else None
    if (route.method, resource) == ("PATCH", "crons"):
        body = {"prompt": "Taken"}
    if (route.method, resource) == ("POST", "tools"):
        body = TOOL | body | {"name": "taken"}
    return api.request(route.method, path, body, **options)


@pytest.fixture
def node(lab, nginx):
    vault = McpServer(lab)
    vault.definitions.clear()
    vault.tool("peek", lambda _: "Nothing")
    http = f"""atp_mcp vault {{
        url {vault.url}; user_setting token header=X-Token; user_setting pin header=X-Pin;
        oauth; }}"""
    return nginx(
        **mcp_config(McpServer(lab).url, "approve echo;", http)
        | {"agent": "mcp crm vault; tools write cron;"},
        server="location /admin/ { atp_admin admins; atp_key_file atp.keys; }" + CALLBACK_LOCATION,
    )


def test_no_route_gives_a_second_user_or_nobody_anything(node, model):
    ids, bodies = own_everything(node.api("alice"), model)
    private = [SECRET, *(value for value in ids.values() if "_" in value)]
    own = node.chat("bob")
    bobs = {"workspaces": own.workspace, "chats": own.id, "projects": own.data["project_id"]}
    routes = [route for route in served_routes() if not route.public]

    def alices_view():
        reads = (route for route in routes if route.method == "GET")
        return [call(node, "alice", r, fill(r.pattern, ids), bodies).content for r in reads]

    before = alices_view()

    for route in routes:
        path = fill(route.pattern, ids)
        for stranger in (None, "not-a-key"):
            assert call(node, stranger, route, path, bodies).status == 401, route

        # Alice's resource, also as if it lay in a workspace, chat or project of Bob's.
        last = re.findall(r"([\w-]+)/\{\w+\}", route.pattern)[-1:]
        for attempt in {path, fill(route.pattern, ids | bobs | {key: ids[key] for key in last})}:
            reply = call(node, "bob", route, attempt, bodies)
            if "admin" in route.table:
                assert reply.status == 403, route
            elif route.pattern in BY_OWN_NAME:
                assert reply.status == 204, route
            elif last and route.pattern not in IMPERSONAL:
                assert reply.status == 404, (route, attempt, reply.text)
            assert not [word for word in private if word in reply.text], route

    assert alices_view() == before and len(model.requests) == 1

    # The same requests do find something for their owner, so those 404s meant something.
    def parts_before_wholes(route):
        return route.method == "DELETE", "cancel" in route.pattern, -route.pattern.count("/")

    for route in sorted(routes, key=parts_before_wholes):
        if "admin" not in route.table:
            reply = call(node, "alice", route, fill(route.pattern, ids), bodies)
            assert reply.status not in (400, 401, 403, 404, 405), (route, reply.text)
            assert reply.status < 500, (route, reply.text)


def test_a_second_users_own_routes_take_no_id_of_the_first(node, model):
    ids, bodies = own_everything(node.api("alice"), model)
    bob = node.api("bob")
    chat = bob.chat()
    workspace = f"/workspaces/{chat.workspace}"
    logs = f"/projects/{chat.data['project_id']}/logs"

    assert not any(setting["stored"] for setting in bob.get("/settings").data[0]["settings"])
    bob.post(f"{workspace}/chats", {"team_id": ids["teams"]}, status=422)
    bob.post(f"{workspace}/crons", bodies["crons"], status=404)
    assert bob.get(f"{workspace}/crons", params={"origin_chat_id": ids["chats"]}).data == []
    bob.get(f"{workspace}/files", params=QUERY, status=404)
    bob.post("/agents", AGENT | {"external_tools_enabled": [{"name": "private"}]}, status=422)
    lead = bob.post("/agents", AGENT).data["id"]
    members = [{"agent_definition_id": ids["agents"]}]
    bob.post("/teams", {"name": "t", "orchestrator_id": ids["agents"]}, status=422)
    bob.post("/teams", {"name": "t", "orchestrator_id": lead, "members": members}, status=422)
    bob.get(logs, params={"chat_id": ids["chats"]}, status=404)
    bob.get(logs, params={"workspace_id": ids["workspaces"]}, status=404)
    assert send_with(chat, ids["attachments"], status=422).code == "unknown_attachment"
    assert chat.post("fork", bodies["fork"], status=422).code == "invalid_fork_destination"
    assert chat.post("retry", bodies["retry"], status=409).code == "turn_not_retryable"

    model.reply(gate := Gate())
    chat.send()
    gate.wait()
    for answer in ("tool-output", "approval", "input"):
        chat.post(answer, bodies[answer], status=404)


def test_only_routes_that_hold_nothing_of_a_users_are_public():
    public = {route.table + route.pattern for route in served_routes() if route.public}

    assert public == {"discovery/up", "callback/{source}", "jwks", "metrics", "status"}


def test_a_refused_stream_gets_nothing_after_its_refusal(nginx, model):
    model.reply(*[step for n in range(4000) for step in (f"private{n} ", Pause(0.002))])
    node = nginx(http="atp_flush_interval 1ms;")
    chat = node.chat()
    stream = chat.stream()
    chat.send("Go")
    stream.wait_text("private1 ")

    extra, tries = [], 0
    end = time.monotonic() + 1.5
    while time.monotonic() < end:
        tries += 1
        after = stream.events[-1].seq + tries % 2
        with socket.create_connection(("127.0.0.1", node.port)) as sock:
            sock.sendall(
                f"GET /api/v1/atp/v3/chats/{chat.id}/events?after={after} HTTP/1.1\r\n"
                f"Host: x\r\nAuthorization: Bearer {KEYS['bob']}\r\n"
                "Connection: close\r\n\r\n".encode()
            )
            reply = sock.makefile("rb").read()
        assert reply.startswith(b"HTTP/1.1 404")
        if b"data:" in reply:
            extra.append(reply)
    chat.cancel()

    assert not extra


def test_a_refusal_that_waits_for_its_window_gets_no_events(nginx, model):
    gate = Gate()
    model.reply("one ", gate, "private ", Gate())
    node = nginx(http2=True)
    chat = node.chat()
    stream = chat.stream()
    chat.send("Go")
    stream.wait_text("one ")
    time.sleep(0.3)

    client = h2.connection.H2Connection()
    client.initiate_connection()
    client.update_settings({h2.settings.SettingCodes.INITIAL_WINDOW_SIZE: 0})
    path = f"/api/v1/atp/v3/chats/{chat.id}/events?after={stream.events[-1].seq}"
    head = [(":method", "GET"), (":scheme", "http"), (":authority", "x"), (":path", path)]
    client.send_headers(1, [*head, ("authorization", f"Bearer {KEYS['bob']}")], end_stream=True)

    with socket.create_connection(("127.0.0.1", node.port), timeout=1) as sock:
        sock.sendall(client.data_to_send())
        time.sleep(0.5)
        gate.release()
        stream.wait_text("private ")
        client.increment_flow_control_window(65535, 1)
        sock.sendall(client.data_to_send())
        received = b""
        with contextlib.suppress(TimeoutError):
            while data := sock.recv(65536):
                received += data
    chat.cancel()

    assert b"not_found" in received
    assert b"private" not in received
