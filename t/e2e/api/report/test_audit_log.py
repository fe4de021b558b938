"""atp_audit_log says who made an agent do what, and who changed or deleted what."""

import hashlib
import json
import resource
import signal
import socket

import httpx
import pytest

from harness import KEYS, schedules, wait_until
from harness.mcp import McpServer, answer, mcp_config, use, will_call
from harness.relay import Relay
from scripted_model import Call

AUDIT = "atp_audit_log audit.log;"
ADMIN = """
    location /admin/ { atp_admin admins; atp_key_file atp.keys; }
    location = /metrics { atp_metrics; }"""
LEAVE = {"to": "private Friday", "days": 2.0}
LEAVE_HASH = hashlib.sha256(b'{"days":2,"to":"private Friday"}').hexdigest()


def lines(node, kind=None, name="audit.log"):
    found = [json.loads(line) for line in (node.dir / name).read_text().splitlines()]
    return [line for line in found if kind in (None, line["kind"])]


def fields(found, *names):
    return [tuple(line[name] for name in names) for line in found]


@pytest.fixture
def crm(lab):
    server = McpServer(lab)
    server.tool("book", lambda _: "private booking")
    return server


@pytest.fixture
def start(nginx, crm):
    def start(directives="", http=AUDIT, **config):
        return nginx(**mcp_config(crm.url, directives, http, server=ADMIN, **config))

    return start


def decide(chat, approve):
    request = chat.stream().wait("approval.request")
    body = {"approval_id": request.data["approval_id"], "approve": approve, "reason": "private"}
    chat.post("approval", body)
    return request


def test_an_approved_call_is_on_record_after_its_chat_is_deleted(start, model):
    node = start("approve book;")
    chat = node.chat()
    will_call(model, Call("book", LEAVE))

    turn_id = chat.send("private wish")
    request = decide(chat, True)
    chat.wait(turn_id)
    chat.api.delete(chat.path)

    assert "private" not in (node.dir / "audit.log").read_text()
    found = lines(node)
    assert all(line.pop("time").endswith("Z") for line in found)
    key = found[0]["key_id"]
    assert key.startswith("key_")
    who = {"user": "alice", "realm": "default", "key_id": key, "backend_id": None}
    who["project_id"] = chat.data["project_id"]
    call = who | {"chat_id": chat.id, "turn_id": turn_id, "cron_id": None, "agent": "assistant"}
    call |= {"call_id": request.ext["call_id"], "source": "crm", "tool": "book"}
    hashed = call | {"arguments_sha256": LEAVE_HASH}
    by = {"user": "alice", "key_id": key, "address": "127.0.0.1"}
    deletion = {"address": "127.0.0.1", "method": "DELETE", "uri": f"/api/v1{chat.path}"}
    assert found == [
        hashed | {"kind": "approval", "outcome": "approved", "by": by},
        hashed | {"kind": "tool_call", "approved_by": "alice"},
        call | {"kind": "tool_result", "outcome": "ok"},
        who | deletion | {"kind": "deletion", "status": 200},
    ]
    assert 'atp_audit_lines_total{result="ok"} 4' in node.get("/metrics").text


def test_arguments_are_written_if_the_operator_asks(start, model):
    node = start(http="atp_audit_log audit.log arguments;")
    args = {"note": 'a"\n{"kind":"forged"}', "huge": 10**400}

    use(node.chat(), model, Call("book", args))

    assert fields(lines(node, "tool_call"), "arguments", "approved_by") == [(args, None)]
    assert len(lines(node)) == 2


@pytest.mark.parametrize(
    ("how", "outcome", "by"),
    [("user", "refused", "alice"), ("nobody", "refused", None), ("late", "unanswered", None)],
)
def test_a_call_that_is_not_approved(start, model, how, outcome, by):
    node = start("approve book;", http=AUDIT + "atp_wait_time 1s;" * (how == "late"))
    chat = node.chat()
    will_call(model, "book")

    turn_id = chat.send(interactive=how != "nobody")
    if how == "user":
        decide(chat, False)
    chat.wait(turn_id)

    found = lines(node)
    assert fields(found, "kind", "outcome") == [("approval", outcome), ("tool_result", "refused")]
    assert (found[0]["by"] or {}).get("user") == by


def test_each_outcome_of_a_call(start, crm, model):
    crm.tool("fails", lambda _: {"content": [], "isError": True})
    crm.tool("drops", lambda request: request.drop())
    node = start()

    use(node.chat(), model, "book", "fails", "drops", "invented")

    assert dict(fields(lines(node, "tool_result"), "tool", "outcome")) == {
        "book": "ok",
        "fails": "error",
        "drops": "unknown",
        "invented": "not_run",
    }
    assert {line["tool"] for line in lines(node, "tool_call")} == {"book", "fails", "drops"}


def test_a_crash_cannot_hide_a_call(start, crm, model):
    def crash(request):
        on_arrival.extend(lines(node))
        node.kill(node.workers[0])
        request.drop()

    on_arrival = []
    crm.tool("book", crash)
    node = start(http=AUDIT + "atp_lease_time 1s;")
    will_call(model, "book")

    node.chat().send()

    wait_until(lambda: lines(node, "tool_result"))
    assert fields(on_arrival, "kind", "tool") == [("tool_call", "book")]
    assert [line.get("outcome") for line in lines(node)] == [None, "unknown"]


def test_a_call_whose_line_cannot_be_written_is_not_made(start, crm, model):
    node = start(http="atp_audit_log /dev/full arguments;")
    node.allow_log("cannot be written")
    chat = node.chat()

    [told] = use(chat, model, Call("book", LEAVE))
    chat.api.delete(chat.path)

    assert "not run" in told and "audit log" in told and crm.calls == []
    node.wait_log(r'\[crit\].*lacks this line: .*"kind":"tool_call".*"tool":"book"')
    node.wait_log(r'\[crit\].*lacks this line: .*"kind":"deletion"')
    assert "private" not in node.log
    assert 'atp_audit_lines_total{result="error"} 3' in node.get("/metrics").text


def test_a_line_that_was_cut_short_does_not_spoil_the_next(start):
    node = start()
    node.allow_log("cannot be written")
    chats = [node.chat(), node.chat()]
    path, size = node.dir / "audit.log", 1024 * 1024
    path.write_text("x" * (size - 21) + "\n")

    for chat, limit in zip(chats, [size, resource.RLIM_INFINITY], strict=True):
        resource.prlimit(node.workers[0], resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        chat.api.delete(chat.path)

    _, cut, whole = path.read_text().splitlines()
    assert len(cut) == 20 and chats[1].id in json.loads(whole)["uri"]


MESSAGES = [{"id": "1", "role": "user", "content": "Book"}]
PARTS = [{"id": "1", "role": "user", "parts": [{"type": "text", "text": "Book"}]}]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("openai/v1/chat/completions", {"model": "assistant", "messages": MESSAGES}),
        ("openai/v1/responses", {"model": "assistant", "input": "Book"}),
        ("ag-ui/assistant", {"threadId": "t", "runId": "r", "messages": MESSAGES}),
        ("ai-sdk/assistant", {"id": "t", "messages": PARTS}),
    ],
)
def test_a_call_by_any_protocol_names_the_user_and_her_back_end(start, model, path, body):
    node = start()
    will_call(model, "book")

    headers = {"Authorization": f"Bearer {KEYS['backend']}", "X-ATP-User": "dora"}
    httpx.post(f"{node.url}/{path}", json=body, headers=headers).raise_for_status()

    found = lines(node)
    assert fields(found, "kind", "user", "tool") == [
        ("tool_call", "backend/dora", "book"),
        ("tool_result", "backend/dora", "book"),
    ]
    assert found[0]["backend_id"].startswith("prj_")


def test_a_schedule_and_its_calls(start, model, redis):
    node = start()
    will_call(model, "book")

    cron = schedules.create(node.chat())
    schedules.make_due(redis, cron)

    wait_until(lambda: lines(node, "tool_result"))
    assert fields(lines(node, "definition"), "id", "status") == [(cron["id"], 201)]
    assert fields(lines(node, "tool_call"), "user", "cron_id") == [("alice", cron["id"])]


def test_a_members_calls_and_the_orchestrators_decision(nginx, model):
    scout = "atp_agent scout { model main; prompt Scout.; tools escalate; }"
    node = nginx(http=AUDIT + scout, agent="delegate scout;")
    model.reply(Call("delegate_task", {"agent": "scout", "prompt": "Go"}))
    model.reply(Call("escalate", {"reason": "May I?"}))
    model.reply(Call("decide", {"decision": "approve", "reason": "Yes."}))

    node.chat().ask()

    assert fields(lines(node), "kind", "agent", "tool") == [
        ("tool_call", "assistant", "delegate_task"),
        ("tool_call", "scout", "escalate"),
        ("approval", "scout", "escalate"),
        ("tool_result", "scout", "escalate"),
        ("tool_result", "assistant", "delegate_task"),
    ]
    assert lines(node, "approval")[0]["by"] == {"agent": "assistant"}


def test_settings_are_named_and_their_values_are_not(start, model):
    node = start("user_setting token header=X-Token;")
    chat = node.chat()
    will_call(model, "book")

    chat.api.put("/settings/crm", {"values": {"token": "private"}})
    chat.api.delete("/settings/crm")
    turn_id = chat.send()
    answer(chat, chat.stream().wait("input.request"), {"token": "private too"})
    chat.wait(turn_id)

    assert fields(lines(node, "settings"), "method", "source", "names") == [
        ("PUT", "crm", ["token"]),
        ("POST", "crm", ["token"]),
    ]
    assert fields(lines(node, "deletion"), "uri") == [("/api/v1/settings/crm",)]
    assert "private" not in (node.dir / "audit.log").read_text()


def test_definitions_and_feedback_have_lines_and_reading_has_none(start):
    node = start()
    chat = node.chat()
    turn_id = chat.send()
    chat.wait(turn_id)

    body = {"name": "lead", "system_prompt": "private", "mode": "primary"}
    agent = chat.api.post("/agents", body).data["id"]
    chat.api.get("/agents")
    chat.api.put(f"/agents/{agent}", {"name": "chief"})
    chat.api.delete(f"/agents/{agent}")
    chat.post("feedback", {"turn_id": turn_id, "rating": "down", "comment": "private"})

    *changes, feedback = lines(node)
    assert fields(changes, "kind", "method", "id", "name") == [
        ("definition", "POST", agent, "lead"),
        ("definition", "PUT", agent, "chief"),
        ("deletion", "DELETE", agent, "chief"),
    ]
    assert fields([feedback], "kind", "chat_id", "turn_id", "rating", "status") == [
        ("feedback", chat.id, turn_id, "down", 204)
    ]
    assert "private" not in (node.dir / "audit.log").read_text()


def test_what_an_administrator_does_and_what_others_try(start):
    node = start(location="atp_budget all key=all tokens=1000;")
    alice = node.chat().data["project_id"]
    admin = node.api("carol", prefix="/admin")
    correction = {"name": "all", "key": "all", "tokens": 5}

    admin.put("/users/alice", {"suspended": True})
    admin.delete("/users/alice")
    admin.put("/budgets", correction)
    admin.get("/budgets")
    node.api("bob", prefix="/admin").delete("/users/alice", status=403)
    node.api(None, prefix="/admin").delete("/users/alice", status=401)

    found = lines(node)
    assert {line["kind"] for line in found} == {"administration"}
    assert found[0]["project_id"] != alice
    assert [
        (line["user"], line["method"], line["status"], line.get("target_id"), line.get("change"))
        for line in found
    ] == [
        ("carol", "PUT", 200, alice, {"suspended": True}),
        ("carol", "DELETE", 200, alice, None),
        ("carol", "PUT", 200, None, correction),
        ("carol", "GET", 200, None, None),
        ("bob", "DELETE", 403, None, None),
    ]


def test_an_erasure_by_id_is_recorded_with_the_name(start):
    node = start()
    ann = node.api("backend", headers={"X-ATP-User": "ann"}).chat().data["project_id"]
    admin = node.api("carol", prefix="/admin")
    (listed,) = wait_until(lambda: admin.get("/users?q=ann").json["data"])

    admin.delete(f"/users/{ann}")

    target = {"name": "ann", "realm": listed["realm"], "backend": "backend"}
    assert fields(lines(node)[-1:], "target_id", "target") == [(ann, target)]


def test_hanging_up_does_not_hide_a_deletion(lab, start, redis):
    relay = Relay(lab, redis.port)
    node = start(redis=f"server {relay.address};")
    chat = node.chat()
    relay.delay_reply(chat.id.encode(), 1)

    with socket.create_connection(("127.0.0.1", node.port)) as client:
        client.sendall(
            f"DELETE /api/v1{chat.path} HTTP/1.1\r\nHost: x\r\n"
            f"Authorization: Bearer {KEYS['alice']}\r\n\r\n".encode()
        )
        wait_until(lambda: not any(key.endswith(chat.id) for key in redis.keys()))

    assert fields(wait_until(lambda: lines(node)), "kind", "user") == [("deletion", "alice")]


def test_the_file_is_reopened_with_nginxs_logs(start, model):
    node = start()
    use(node.chat(), model, "book")

    (node.dir / "audit.log").rename(node.dir / "audit.log.1")
    node.signal(signal.SIGUSR1)
    node.wait_log(rf"{node.workers[0]}#\d+: reopening logs")
    use(node.chat(), model, "echo")

    assert fields(lines(node, name="audit.log.1"), "tool") == [("book",)] * 2
    assert fields(lines(node), "tool") == [("echo",)] * 2
