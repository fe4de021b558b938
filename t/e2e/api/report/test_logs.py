"""atp_turn_log, the variables, traceparent, and what the error log says."""

import json
import signal

import httpx
import pytest

from harness import KEYS, wait_until
from harness.mcp import McpServer, mcp_config, use, will_call
from harness.relay import Relay
from scripted_model import Call, Gate, Silence, Status, Usage

TURN_LOG = "atp_turn_log turns.log;"
TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


def read_lines(path, count):
    def complete():
        lines = path.read_text().splitlines() if path.exists() else []
        return len(lines) >= count and lines

    return wait_until(complete, f"{count} lines in {path.name}")


def logged_turns(node, count, name="turns.log"):
    return [json.loads(line) for line in read_lines(node.dir / name, count)]


def test_a_line_describes_the_turn_without_its_text(nginx, model):
    node = nginx(http=TURN_LOG, model="price input=2 output=10;", agent="tools plan;")
    model.reply(Call("plan", {"plan": "private plan"}), Usage(100, 10))
    model.reply("private answer", Usage(200, 20))
    chat = node.chat()

    turn_id = chat.send("private question", headers={"traceparent": TRACE})

    [line] = logged_turns(node, 1)
    assert line.pop("time").endswith("Z")
    assert 0 <= line.pop("queued_ms") + line.pop("working_ms") == line.pop("duration_ms") < 20000
    assert line == {
        "turn_id": turn_id,
        "chat_id": chat.id,
        "user": "alice",
        "project_id": chat.data["project_id"],
        "team_id": chat.data["team_id"],
        "model": "main",
        "outcome": "completed",
        "code": None,
        "agents": 1,
        "requests": 2,
        "tool_calls": 1,
        "input_tokens": 300,
        "output_tokens": 30,
        "cost_usd": 0.0009,
        "traceparent": TRACE,
        "trace_id": None,
        "waiting_ms": 0,
    }


def test_each_outcome_has_one_line(nginx, model):
    node = nginx(http=TURN_LOG, location="atp_key_file off; atp_user 'a\"b';")
    chat = node.chat(None)
    model.reply(Status(401))
    chat.ask()
    model.reply(Silence())
    turn_id = chat.send()
    model.wait(2)
    chat.cancel()
    chat.wait(turn_id)
    chat.ask()

    assert [(line["outcome"], line["code"], line["user"]) for line in logged_turns(node, 3)] == [
        ("failed", "model_access_denied", 'a"b'),
        ("cancelled", None, 'a"b'),
        ("completed", None, 'a"b'),
    ]


def test_a_steered_turn_has_one_line(nginx, model):
    node = nginx(http=TURN_LOG)
    model.reply(gate := Gate(), "First")
    chat = node.chat()
    turn_id = chat.send()
    gate.wait()
    chat.post("steer", {"text": "And more"})
    gate.release()
    chat.wait(turn_id)
    following = chat.send()

    assert [line["turn_id"] for line in logged_turns(node, 2)] == [turn_id, following]


def test_only_the_worker_that_ends_a_turn_logs_it(nginx, model):
    nodes = [nginx(http=TURN_LOG + "atp_lease_time 1s;") for _ in range(2)]
    model.reply(gate := Gate(), "Stale")
    nodes[0].chat().send()
    request = model.wait()
    owner, other = nodes if nodes[0].owns(request) else reversed(nodes)

    owner.freeze(owner.workers[0])
    gate.release()
    [line] = logged_turns(other, 1)
    owner.thaw(owner.workers[0])
    owner.stop(graceful=True)

    assert (line["outcome"], line["requests"]) == ("completed", 2)
    assert (owner.dir / "turns.log").read_text() == ""


def test_a_lost_reply_to_the_last_commit_loses_no_line(lab, nginx, redis):
    relay = Relay(lab, redis.port)
    node = nginx(http=TURN_LOG, redis=f"server {relay.address};")
    chat = node.chat()
    first = chat.send()
    logged_turns(node, 1)
    lost = relay.lose_reply(b"turn.completed")

    second = chat.send()

    assert [line["turn_id"] for line in logged_turns(node, 2)] == [first, second]
    assert lost.is_set()


def test_the_turn_log_is_reopened_with_the_others(nginx):
    node = nginx(http=TURN_LOG)
    first = node.chat().send()
    logged_turns(node, 1)

    (node.dir / "turns.log").rename(node.dir / "turns.log.1")
    node.signal(signal.SIGUSR1)
    node.wait_log(rf" {node.workers[0]}#\d+: reopening logs")
    second = node.chat().send()

    assert [line["turn_id"] for line in logged_turns(node, 1)] == [second]
    assert [line["turn_id"] for line in logged_turns(node, 1, "turns.log.1")] == [first]


def test_a_full_disk_costs_the_line_and_not_the_turn(nginx):
    node = nginx(http="atp_turn_log /dev/full;")

    assert node.chat().ask().outcome == "completed"

    node.wait_log(r'missing from "/dev/full".*No space left.*turn: cmpl_')


def test_the_variables_reach_the_access_log(nginx, model):
    node = nginx(
        http="log_format atp '$request_method $status $atp_user $atp_groups "
        "$atp_chat_id $atp_turn_id'; access_log access.log atp;",
        server="location = /other { return 204; }",
    )
    model.reply(Silence())
    chat = node.chat("carol")
    turn_id = chat.send()
    chat.cancel()
    chat.snapshot()
    node.api(None).get("/workspaces", status=401)
    node.get("/other")

    assert read_lines(node.dir / "access.log", 6) == [
        f"POST 201 carol staff,admins {chat.id} -",
        f"POST 202 carol staff,admins {chat.id} {turn_id}",
        f"POST 202 carol staff,admins {chat.id} {turn_id}",
        f"GET 200 carol staff,admins {chat.id} -",
        "GET 401 - - - -",
        "GET 204 - - - -",
    ]


@pytest.mark.parametrize("takeover", [False, True])
def test_traceparent_reaches_models_and_tools(lab, nginx, model, takeover):
    crm = McpServer(lab)
    node = nginx(**mcp_config(crm.url, http="atp_lease_time 1s;"))
    chat = node.chat()
    if takeover:
        model.reply(Silence())
    will_call(model, "echo")

    turn_id = chat.send(headers={"traceparent": TRACE, "tracestate": "ot=th:8,dd=s:1"})
    if takeover:
        node.kill(node.owner(model.wait()))
    chat.wait(turn_id)

    carried = [request.headers["traceparent"] for request in model.requests + crm.calls]
    assert carried == [TRACE] * (3 + takeover)
    assert crm.calls[0].params["_meta"]["traceparent"] == TRACE
    states = {request.headers["tracestate"] for request in model.requests + crm.calls}
    assert states == {crm.calls[0].params["_meta"]["tracestate"]} == {"ot=th:8,dd=s:1"}

    use(chat, model, "echo")
    assert "traceparent" not in model.requests[-1].headers
    assert "traceparent" not in crm.calls[-1].headers
    assert "tracestate" not in crm.calls[-1].headers


@pytest.mark.parametrize(
    "value",
    [
        "nonsense",
        TRACE[:-1] + "x",
        TRACE.upper(),
        "ff" + TRACE[2:],
        TRACE[:3] + "0" * 32 + TRACE[35:],
        TRACE[:36] + "0" * 16 + TRACE[52:],
        TRACE + "-more",
    ],
)
def test_a_malformed_traceparent_is_dropped(chat, model, value):
    chat.wait(chat.send(headers={"traceparent": value, "tracestate": "a=1"}))

    assert "traceparent" not in model.wait().headers
    assert "tracestate" not in model.wait().headers


@pytest.mark.parametrize(
    ("sent", "passed_on"),
    [
        ([b"a=1 ,, b@c=x y", b"d=2"], "a=1,b@c=x y,d=2"),
        ([b"=1,a=,B=1,c=1=2,d=\xff,e=1\t2,f"], None),
        (
            [b"a=" + b"1" * 250, b"b=" + b"2" * 258, b"c=" + b"3" * 257],
            f"a={'1' * 250},c={'3' * 257}",
        ),
        ([b"k%d=1" % n for n in range(40)], ",".join(f"k{n}=1" for n in range(32))),
    ],
    ids=["joined", "malformed", "long", "many"],
)
def test_tracestate_keeps_the_whole_members_that_fit(node, chat, model, sent, passed_on):
    headers = [("Authorization", f"Bearer {KEYS['alice']}"), ("traceparent", TRACE)]
    headers += [("tracestate", value) for value in sent]

    httpx.post(
        f"{node.url}/atp/v3/chats/{chat.id}/messages", json={"message": "Hi"}, headers=headers
    )

    assert model.wait().headers.get("tracestate") == passed_on


def test_a_models_failure_is_logged_with_its_peer_and_what_comes_next(lab, nginx, model):
    spare = f"atp_model spare {{ url http://127.0.0.1:{(closed := lab.port())}/v1; model m; "
    node = nginx(http=spare + "retry_tries 1; }", model="retry_tries 2; fallback spare;")
    for _ in range(2):
        model.reply(Status(503, {"error": {"message": "too hot"}}))
    chat = node.chat()

    turn_id = chat.send()

    peer = model.url.split("/")[2]
    for line in (
        rf'request 1 to model "main" at "{peer}" .*503: .*too hot.*; asking again in \d+ ms',
        rf'request 2 to model "main" at "{peer}" .*; falling back to "spare"',
        rf'model "spare" at "127.0.0.1:{closed}" failed with model_unreachable .*not asking again',
        "fails with model_unreachable; the turn ends",
    ):
        node.wait_log(f"{line}, turn: {turn_id}, chat: {chat.id}")


@pytest.mark.parametrize(
    ("tool", "what"),
    [
        (lambda request: request.reply(502), r"has failed \(127\.0\.0\.1:\d+: status 502.*\)"),
        (lambda request: request.wait_hang_up() and None, "has timed out after 300 ms"),
    ],
)
def test_a_tools_failure_is_logged_with_its_source_and_what_comes_next(
    lab, nginx, model, tool, what
):
    crm = McpServer(lab)
    crm.tool("find", tool)
    node = nginx(**mcp_config(crm.url, "timeout 300ms;"))
    will_call(model, "find")

    turn_id = node.chat().send()

    node.wait_log(f'call of "find" at "crm" {what}; the model is told.*, turn: {turn_id}')


def test_a_call_that_was_cut_off_is_logged_by_the_next_worker(lab, nginx, model):
    crm = McpServer(lab)
    crm.held("pay")
    node = nginx(**mcp_config(crm.url, http="atp_lease_time 1s;"))
    will_call(model, "pay")
    turn_id = node.chat().send()
    crm.wait()

    node.kill(node.workers[0])

    node.wait_log(f'call of "pay" at "crm" was cut off .*outcome is unknown, turn: {turn_id}')
