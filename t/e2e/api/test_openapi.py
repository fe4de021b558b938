"""docs/openapi.yaml and docs/events.schema.json describe what the module does.

The harness checks every reply and event against them. Here, nothing in them goes unseen.
"""

import json
import re

import httpx
import jsonschema
import pytest
from openapi_spec_validator import OpenAPIV31SpecValidator

from harness import ROOT, wait_until
from harness.contract import (
    EVENTS,
    OPENAPI,
    VERSION,
    check_event,
    check_own,
    check_reply,
    find_operation,
    look_up,
)
from harness.files import attach, download, save, send_with
from harness.mcp import McpServer, answer, mcp_config
from harness.oauth import CALLBACK_LOCATION, Issuer, connect
from harness.routes import served_routes
from scripted_model import Call, Status

OPERATIONS = {
    ("paths", path, method): operation
    for path, item in OPENAPI["paths"].items()
    for method, operation in item.items()
    if method not in ("parameters", "servers")
}

# Where the file puts the tables that have a location of their own.
PLACES = {
    "admin_budget": "/admin",
    "admin_status": "/admin",
    "admin_user": "/admin",
    "admin_list": "/admin",
    "callback": "/oauth/callback",
    "jwks": "/.well-known/jwks.json",
    "metrics": "/metrics",
    "status": "/status",
}
LOCATIONS = """
    location /admin/ { atp_admin admins; atp_key_file atp.keys; }
    location = /.well-known/jwks.json { atp_jwks; }
    location = /metrics { atp_metrics; }
    location = /status { atp_status; }"""


def objects_in(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from objects_in(item)


def test_the_files_are_valid():
    uri = (ROOT / "docs/openapi.yaml").as_uri()
    OpenAPIV31SpecValidator(OPENAPI, base_uri=uri).validate()
    jsonschema.Draft202012Validator.check_schema(EVENTS)

    # YAML reads an unquoted comma in a description as the start of a key with no value.
    assert not [found for found in objects_in(OPENAPI) if None in found.values()]


def test_every_component_is_used():
    used = {found.get("$ref") for found in objects_in(OPENAPI)}

    for kind in ("parameters", "responses", "schemas"):
        assert {f"#/components/{kind}/{name}" for name in OPENAPI["components"][kind]} <= used


def test_the_operations_are_exactly_the_served_routes():
    def unnamed(path):
        return re.sub(r"\{\w+\}", "{}", path)

    served = [
        (route.method, unnamed(PLACES.get(route.table, "") + route.pattern), route.public)
        for route in served_routes()
    ]
    described = [
        (method.upper(), unnamed(path), operation.get("security") == [])
        for (_, path, method), operation in OPERATIONS.items()
    ]

    assert sorted(described) == sorted(served)


def test_the_event_types_are_those_of_the_capabilities(api):
    assert EVENTS["$defs"]["Type"]["enum"] == api.get("/atp/v3/capabilities").json["event_types"]


def test_what_the_files_do_not_describe_is_noticed(chat):
    def check(status, body, path="/scenarios"):
        request = httpx.Request("GET", chat.api.url + path)
        reply = httpx.Response(status, json=body, headers={VERSION: "3"}, request=request)
        check_reply("GET", path, reply)

    check(200, {"data": []})
    for wrong in [(200, {"data": [{}]}), (201, {"data": []}), (200, {}, "/new"), (404, {})]:
        with pytest.raises(AssertionError, match="docs/openapi.yaml"):
            check(*wrong)

    turn = chat.ask()
    for kind, change in [
        ("turn.completed", {"ext": {}}),
        ("agent.started", {"ext": {"source": "crm"}}),
        ("agent.usage", {"data": {}}),
        ("turn.scheduled", {"type": "turn.new"}),
    ]:
        with pytest.raises(AssertionError, match="docs/events.schema.json"):
            check_event(turn.one(kind) | change)


@pytest.fixture
def exchanges(monkeypatch):
    """Every response that a client gets from now on."""
    seen = []
    send = httpx.Client.send

    def record(*args, **options):
        seen.append(response := send(*args, **options))
        return response

    monkeypatch.setattr(httpx.Client, "send", record)
    return seen


def check_request(operation, request):
    """What the module has taken, the file must allow."""
    holders = (look_up(operation[:-1])[1], OPERATIONS[operation])
    parameters = [
        look_up(tuple(parameter["$ref"].split("/")[1:]))[1] if "$ref" in parameter else parameter
        for holder in holders
        for parameter in holder.get("parameters", [])
    ]
    assert set(request.url.params) <= {p["name"] for p in parameters if p["in"] == "query"}
    for parameter in parameters:
        if parameter.get("required") and parameter["in"] != "path":
            assert parameter["name"] in request.url.params or parameter["name"] in request.headers

    if request.headers.get("Content-Type") == "application/json":
        keys = (*operation, "requestBody", "content", "application/json", "schema")
        check_own("openapi.yaml", keys, json.loads(request.content), f"the body of {operation}")


def test_every_described_reply_is_seen(lab, nginx, model, redis, exchanges):
    vault = McpServer(lab)
    vault.definitions.clear()
    vault.tool("peek", lambda _: "Nothing")
    mail, issuer = McpServer(lab), Issuer(lab)
    issuer.guard(mail)
    http = f"""
        atp_mcp vault {{ url {vault.url}; user_setting token header=X-Token; }}
        atp_mcp mail {{ url {mail.url}; oauth issuer={issuer.url}; }}
        atp_package_pool absent {{ url http://127.0.0.1:{lab.port()}/mcp; }}
        atp_client_tool ask ask.json;
        atp_skill manners text.md;
        atp_scenario formal text.md;
        atp_budget person key=$atp_user tokens=1000000;
        atp_agent scout {{ model main; prompt Scout; }}"""
    config = mcp_config(McpServer(lab).url, "approve echo;", http, server=LOCATIONS)
    config["server"] += CALLBACK_LOCATION
    config["model"] = "context_window 100000; price input=1 output=2;"
    config["agent"] += "mcp vault mail; tools ask write; skills manners; delegate scout;"
    config["files"] = config["files"] | {
        "ask.json": json.dumps({"name": "ask", "parameters": {"type": "object"}}),
        "text.md": "Be polite.",
    }
    node = nginx(**config)
    chat = node.chat()

    run_turns(chat, model)
    use_files(chat)
    define(chat)
    connect(node, source="mail")
    read_the_account(chat)
    use_openai(chat.api)
    use_threads(chat.api, model)
    manage_chats(chat)
    operate(node, redis)

    seen = set()
    for response in exchanges:
        request = response.request
        if request.url.port != node.port:
            continue
        path = request.url.path.removeprefix("/api/v1")
        operation = find_operation(request.method, path, request.url)
        seen.add((operation, str(response.status_code)))
        if response.is_success:
            check_request(operation, request)
    assert seen == {
        (keys, status)
        for keys, operation in OPERATIONS.items()
        for status in operation["responses"]
        if status != "default"
    }


def use_openai(api):
    api.get("/openai/v1/models")
    api.get("/openai/v1/models/assistant")
    messages = [{"role": "user", "content": "Hi"}]
    api.post("/openai/v1/chat/completions", {"model": "assistant", "messages": messages})
    conversation = api.post("/openai/v1/conversations", {}).json["id"]
    response = api.post("/openai/v1/responses", {"input": "Hi", "conversation": conversation}).json
    api.get(f"/openai/v1/responses/{response['id']}")
    api.post(f"/openai/v1/responses/{response['id']}/cancel")
    api.get(f"/openai/v1/conversations/{conversation}")
    api.delete(f"/openai/v1/conversations/{conversation}")


def use_threads(api, model):
    message = {"id": "1", "role": "user"}
    run = {"threadId": "t", "runId": "r", "messages": [message | {"content": "Hi"}]}
    api.post("/ag-ui/assistant", run)

    model.reply(Call("echo"))
    messages = [message | {"parts": [{"type": "text", "text": "Hi"}]}]
    api.post("/ai-sdk/assistant", {"id": "t", "messages": messages})
    api.get("/ai-sdk/assistant/t/stream", status=200)
    api.post("/ai-sdk/assistant/t/stop")
    wait_until(lambda: api.get("/ai-sdk/assistant/t/stream").status == 204)


def run_turns(chat, model):
    stream = chat.stream(after=0)
    write = Call("write", {"path": "/made.md", "content": "Made"})
    delegate = Call("delegate_task", {"agent": "scout", "prompt": "Go"})
    model.reply(write, delegate, Call("ask"), Call("echo"), Call("peek"))
    send_with(chat, attach(chat, "Notes"))
    approval, call, form, artifact = map(
        stream.wait, ["approval.request", "agent.tool.request", "input.request", "agent.artifact"]
    )
    assert len(chat.snapshot()["turns"][0]["requests"]) == 3
    assert chat.completions(status="running", page=1, per_page=5)
    chat.get(f"artifacts/{artifact.data['artifact_id']}")
    chat.post("steer", {"text": "And more", "target_agent_id": None})
    chat.post("approval", {"approval_id": approval.data["approval_id"], "approve": True})
    chat.post("tool-output", {"call_id": call.data["call_id"], "output": "Yes"})
    answer(chat, form, {"token": "a-token"})
    chat.api.get(f"{chat.path}/completions/{stream.turn().id}")

    model.reply(Status(401), times=2)
    failed = chat.post_stream("messages", {"message": "Hi", "scenarios": ["formal"]}).turn()
    failed = chat.post_stream("retry", {"turn_id": failed.id}).turn()
    model.reply(Call("ask"))
    turn_id = chat.post("retry", {"turn_id": failed.id}).json["turn_id"]
    stream.wait("agent.tool.request", turn_id=turn_id)
    queued = chat.send("Later", if_busy="queue")
    assert len(chat.snapshot()["queue"]) == 1
    chat.get("position")
    chat.api.delete(f"{chat.atp_path}/queue/{queued}")
    stream.turn(chat.cancel())
    statuses = [turn["status"] for turn in chat.snapshot()["turns"]]
    assert statuses == ["completed", "failed", "failed", "cancelled"]
    assert len(chat.completions()) == 4

    again = chat.post_stream("regenerate", {"turn_id": turn_id}).turn()
    stream.turn(chat.post("regenerate", {"turn_id": again.id}).json["turn_id"])


def use_files(chat):
    api, files = chat.api, "/workspaces/default/files"
    attachment = api.get(f"{chat.path}/attachments").data["attachments"][0]["attachment_id"]
    download(chat, attachment)
    api.get(path := f"{chat.path}/attachments/{attachment}")
    api.delete(path)

    document = attach(chat, b"PK\x03\x04", "a.docx")
    path = f"{chat.path}/attachments/{document}"
    wait_until(lambda: api.get(path).data["conversion"]["retryable"])
    api.post(f"{path}/retry", headers={"Idempotency-Key": "again"})

    save(api, "/notes/a.md")
    save(api, "/notes/a.md", method="PUT")
    assert len(api.get(files, params={"path": "/"}).data["entries"]) == 2
    api.get(files, params={"path": "/notes/a.md"})
    api.get(f"{files}/download", params={"path": "/notes/a.md"})
    api.post(f"{files}/convert-to-pdf", status=422)
    api.delete(files, params={"path": "/notes", "recursive": "true"})


def define(chat):
    api = chat.api
    lead, scout = (agent["id"] for agent in api.get("/agents").data)
    members = [{"agent_definition_id": scout, "role": "Looks"}]
    skills = f"/projects/{chat.data['project_id']}/skills"
    for path, key, fields in [
        ("/agents", "id", {"system_prompt": "Lead.", "mode": "primary"}),
        ("/teams", "id", {"orchestrator_id": lead, "members": members}),
        ("/tools", "name", {"parameters": {"type": "object"}}),
        (skills, "id", {"content": "Like this."}),
    ]:
        own = f"{path}/{api.post(path, {'name': 'own', **fields}).data[key]}"
        api.put(own, {"description": "Changed"})
        assert api.get(own).data in (listed := api.get(path).data) and len(listed) > 1
        api.delete(own)

    crons = "/workspaces/default/crons"
    daily = {"prompt": "Wake up", "interval_minutes": 1440, "repeat_count": 2}
    cron = f"{crons}/{api.post(crons, daily | {'origin_chat_id': chat.id}).data['id']}"
    api.patch(cron, {"interval_minutes": None, "daily_at": "08:30", "timezone": "UTC"})
    api.get(cron)
    assert api.get(crons, params={"origin_chat_id": chat.id}).data
    api.delete(cron)


def read_the_account(chat):
    api, project = chat.api, f"/projects/{chat.data['project_id']}"
    for path in ("/up", "/models", "/scenarios", "/budgets", "/settings", "/workspaces"):
        assert api.get(path).data
    api.get("/atp/v3/capabilities")
    api.get("/capabilities", status=426)
    api.post(f"/chats/{chat.id}/messages", status=426)
    api.put("/settings/vault", {"values": {"token": "another"}})
    api.delete("/settings/vault")
    api.get("/connections")
    api.delete("/connections/mail")

    wait_until(lambda: api.get(f"{project}/usage").data)
    assert api.get(f"{project}/logs", params={"workspace_ids[]": chat.workspace}).data
    assert api.get(f"{project}/logs", params={"view": "filters"}).data["types"]


def manage_chats(chat):
    api = chat.api
    copy = api.chat(team_id="assistant")
    chat.post("fork", {"destination_chat_id": copy.id})
    copy.post("restore", {"orchestrator_context": [{"kind": "compacted", "content": "So far"}]})
    api.put(copy.path, {"title": "A copy"})
    api.get(copy.path)
    assert api.get("/workspaces/default/chats").data
    assert api.get("/workspaces/default/chats", params={"q": "copy", "limit": 1}).data
    turn_id = chat.snapshot()["turns"][0]["turn_id"]
    chat.post("feedback", {"turn_id": turn_id, "rating": "up", "comment": "Good"})
    chat.get("export", params={"format": "json"})
    api.delete(copy.path)

    workspace = f"/workspaces/{api.post('/workspaces', {'name': 'Work'}).data['id']}"
    api.put(workspace, {"metadata": {"colour": "red"}})
    api.get(workspace)
    api.delete(workspace)


def operate(node, redis):
    admin, anyone = node.api("carol", prefix="/admin"), node.api(None, prefix="")
    assert admin.put("/budgets", {"name": "person", "key": "alice", "tokens": 1}).data
    admin.get("/budgets")
    admin.get("/status")
    admin.get("/users")
    admin.get("/users/alice", params={"realm": "default"})
    admin.put("/users/alice", {"suspended": True})
    admin.delete("/users/alice")

    assert anyone.get("/.well-known/jwks.json").json["keys"]
    anyone.get("/metrics")
    anyone.get("/status")
    redis.stop()
    anyone.get("/status", status=503)
