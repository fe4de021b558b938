"""atp_otel says where a turn's time went, and costs a turn nothing when it cannot."""

import json
import re
import threading
import time

import pytest

from harness import wait_until
from harness.collector import Collector
from harness.mcp import McpServer, mcp_config, will_call
from scripted_model import Call, Gate, Pause, Silence, Status, Think, Usage

TRACE_ID, SENDER = "4bf92f3577b34da6a3ce929d0e0e4736", "f0f067aa0ba902b7"
SAMPLED = {"traceparent": f"00-{TRACE_ID}-{SENDER}-01"}
METRICS = "location = /metrics { atp_metrics; }"
TURN = "invoke_workflow assistant"
LEAD = f"{TURN} > invoke_agent assistant"


@pytest.fixture
def collector(lab):
    return Collector(lab)


def run(chat, text="Hello", **options):
    turn_id = chat.send(text, **options)
    chat.wait(turn_id)
    return turn_id


def counted(node, result):
    page = node.get("/metrics").text
    return int(re.search(rf'atp_spans_total{{result="{result}"}} (\d+)', page)[1])


def logged(node):
    return json.loads(wait_until((node.dir / "turns.log").read_text))


def test_a_team_turn_is_a_tree_without_its_text(lab, nginx, model, collector):
    crm = McpServer(lab)
    scout = "atp_agent scout { model main; prompt private; mcp crm; }"
    config = mcp_config(crm.url, http=collector.config("service_name chat;") + scout)
    node = nginx(**config | {"agent": "delegate scout;"})
    task = {"agent": "scout", "prompt": "private task", "description": "private title"}
    model.reply(Think("private"), Call("delegate_task", task), Usage(100, 10, 40))
    model.reply(Call("echo", {"q": "private"}), Call("private name", {}))
    model.reply("private finding")
    model.reply(Pause(0.2), "private answer", Usage(200, 20))
    chat = node.chat()

    turn_id = run(chat, "private question")

    trace = collector.trace(turn_id)
    member = f"{LEAD} > execute_tool delegate_task > invoke_agent scout"
    assert trace.outline() == [
        TURN,
        LEAD,
        *[f"{LEAD} > chat scripted"] * 2,
        f"{LEAD} > execute_tool delegate_task",
        member,
        *[f"{member} > chat scripted"] * 2,
        f"{member} > execute_tool echo",
        f"{member} > execute_tool unknown",
    ]
    assert "private" not in json.dumps([request.body for request in collector.requests])

    root, (first, *_, last) = trace.one(TURN), trace.of("chat scripted")
    assert root.parent is None and abs(root.end - time.time()) < 60
    assert all(root.start <= span.start <= span.end <= root.end for span in trace)
    assert (root["service.name"], root["user.id"]) == ("chat", chat.data["project_id"])
    assert first.kind == 3 and first.items() >= {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "scripted",
        "gen_ai.conversation.id": chat.id,
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.cache_read.input_tokens": 40,
        "gen_ai.usage.output_tokens": 10,
        "gen_ai.response.finish_reasons": ["tool_call"],
        "server.address": "127.0.0.1",
        "server.port": model.port,
    }.items()  # fmt: skip
    assert 0.19 < last["gen_ai.response.time_to_first_chunk"] <= last.seconds + 0.002
    lead, echo = trace.one("invoke_agent assistant"), trace.one("execute_tool echo")
    assert (lead["gen_ai.provider.name"], lead["gen_ai.usage.input_tokens"]) == ("openai", 300)
    assert (echo["gen_ai.tool.name"], echo["atp.source"]) == ("echo", "crm")
    assert trace.one("execute_tool unknown")["error.type"] == "not_run"


@pytest.mark.parametrize("stateless", [False, True])
def test_the_messages_trace_goes_on_into_models_and_tools(lab, nginx, model, collector, stateless):
    crm = McpServer(lab, stateless)
    node = nginx(**mcp_config(crm.url, http=collector.config() + "atp_turn_log turns.log;"))
    will_call(model, "echo")

    trace = collector.trace(run(node.chat(), headers=SAMPLED | {"tracestate": "ot=th:8"}))

    assert {span.state for span in trace} == {"ot=th:8"}
    assert (trace.one(TURN).trace, trace.one(TURN).parent) == (TRACE_ID, SENDER)
    assert [request.headers["traceparent"] for request in model.requests] == [
        span.traceparent for span in trace.of("chat scripted")
    ]
    [call], span = crm.calls, trace.one("execute_tool echo")
    assert call.headers["traceparent"] == call.params["_meta"]["traceparent"] == span.traceparent
    line = logged(node)
    assert (line["trace_id"], line["traceparent"]) == (TRACE_ID, SAMPLED["traceparent"])


@pytest.mark.parametrize("headers", [{}, SAMPLED], ids=["own", "continued"])
def test_a_takeover_goes_on_with_the_trace(nginx, model, collector, headers):
    node = nginx(http=collector.config() + "atp_lease_time 1s;", agent="tools plan;")
    model.reply(Call("plan", {"plan": "Wait."}))
    model.reply(Silence())
    chat = node.chat()
    turn_id = chat.send(headers=headers)
    cut_off = model.wait(2)
    wait_until(lambda: any(span.name == "execute_tool plan" for span in collector.spans))

    node.kill(node.owner(cut_off))

    trace = collector.trace(turn_id)
    assert trace.outline() == [
        TURN,
        LEAD,
        *[f"{LEAD} > chat scripted"] * 3,
        f"{LEAD} > execute_tool plan",
    ]
    before, lost, after = trace.of("chat scripted")
    assert before["process.pid"] != after["process.pid"]
    assert (lost["error.type"], lost.traceparent) == ("worker_lost", cut_off.headers["traceparent"])
    assert before.end <= lost.start + 0.002 and lost.seconds > 0.5


def test_waiting_for_a_person_is_apart_from_working(lab, nginx, model, collector):
    crm = McpServer(lab)
    http = collector.config() + "atp_turn_log turns.log; atp_drain_time 1s;"
    node = nginx(**mcp_config(crm.url, "approve echo;", http))
    model.reply(Pause(0.3), Call("echo", {"n": 1}), Call("echo", {"n": 2}))
    chat = node.chat()
    turn_id = chat.send()
    wait_until(lambda: len(chat.events().of("approval.request")) == 2)

    asked = time.monotonic()
    node.wait_gone(node.reload())
    time.sleep(0.5)  # the person thinks
    thought = time.monotonic() - asked
    for request in chat.events().of("approval.request"):
        chat.post("approval", {"approval_id": request.data["approval_id"], "approve": True})

    trace, line = collector.trace(turn_id), logged(node)
    waits = trace.of("wait approval")
    assert trace.outline().count(f"{LEAD} > execute_tool echo > wait approval") == 2
    assert all(wait.seconds > thought - 0.01 and wait["atp.answer"] == "accept" for wait in waits)
    both = waits[-1].end - min(wait.start for wait in waits)
    assert line["waiting_ms"] == pytest.approx(1000 * both, abs=1)
    assert line["working_ms"] >= 300
    assert line["queued_ms"] + line["working_ms"] + line["waiting_ms"] == line["duration_ms"]


def test_waiting_for_a_slot_and_for_a_list_of_tools(lab, nginx, model, collector):
    crm = McpServer(lab)
    crm.intercept = lambda request: time.sleep(0.3 * (request.method == "tools/list"))
    personal = "header X-User $atp_user;"
    node = nginx(**mcp_config(crm.url, personal, collector.config() + "atp_slots 1;"))
    model.reply(Pause(0.3), "First")
    first, second = node.chat().send(), node.chat("bob").send()

    listing = collector.trace(first)
    queueing = collector.trace(second)

    assert listing.one("wait tools").seconds > 0.25
    assert listing.path(listing.one("wait tools")) == [*LEAD.split(" > "), "wait tools"]
    assert queueing.one("wait queue").seconds > 0.25
    assert queueing.one("wait queue").parent == queueing.one(TURN).id


def test_waiting_for_a_place_in_a_pool(lab, nginx, model, collector):
    pool = McpServer(lab)
    pool.tool("slow", lambda _: time.sleep(0.3) or "done")
    node = nginx(**mcp_config(pool.url, "max_calls 1;", collector.config(), "package_pool"))
    will_call(model, Call("slow", {"n": 1}), Call("slow", {"n": 2}))

    trace = collector.trace(run(node.chat()))

    later = trace.of("execute_tool slow")[1]
    [wait] = [span for span in trace if span.parent == later.id]
    assert wait.name == "wait room" and wait.seconds > 0.25


def test_retries_and_a_failure(nginx, model, collector):
    node = nginx(http=collector.config(), model="protocol anthropic; retry_delay 200ms;")
    model.reply(Status(503, "private"))
    model.reply(Status(401, "private"))

    trace = collector.trace(run(node.chat()))

    first, second = trace.of("chat scripted")
    assert (first["error.type"], first["gen_ai.provider.name"]) == (
        "model_unavailable",
        "anthropic",
    )
    assert trace.one("wait retry").seconds > 0.09
    failed = [second, trace.one("invoke_agent assistant"), trace.one(TURN)]
    assert [span["error.type"] for span in failed] == ["model_access_denied"] * 3
    assert "private" not in json.dumps([request.body for request in collector.requests])


def test_a_cancelled_turn_is_no_error(nginx, model, collector):
    chat = nginx(http=collector.config()).chat()
    model.reply(Silence())
    turn_id = chat.send()
    model.wait()

    chat.cancel()

    trace = collector.trace(turn_id)
    assert trace.one("chat scripted")["error.type"] == "stopped"
    assert trace.one(TURN)["atp.outcome"] == "cancelled" and "error.type" not in trace.one(TURN)


@pytest.mark.parametrize(("sample", "least", "most"), [("0", 0, 0), ("0.5", 3, 37), ("1", 40, 40)])
def test_sampling_yields_to_the_senders_decision(nginx, model, collector, sample, least, most):
    node = nginx(http=collector.config(f"sample {sample};"))
    chat = node.chat()
    unsampled = f"00-{'a' * 32}-{SENDER}-00"
    for _ in range(40):
        run(node.chat())
    run(chat, headers={"traceparent": unsampled})

    collector.trace(run(chat, headers=SAMPLED))

    traced = {span.trace for span in collector.spans} - {TRACE_ID}
    assert least <= len(traced) <= most and len(collector.spans) >= 3 * (len(traced) + 1)
    sent = [request.headers.get("traceparent") for request in model.requests]
    assert {value[3:35] for value in sent[:40] if value} == traced
    assert sent[40] == unsampled


def test_the_whole_address_and_a_key_serve_too(nginx, collector):
    collector.url += "/v1/traces"
    node = nginx(http=collector.config("header X-Api-Key secret;"))

    trace = collector.trace(run(node.chat()))

    assert trace.one(TURN)["service.name"] == "nginx"
    assert collector.requests[0].headers["X-Api-Key"] == "secret"


@pytest.mark.parametrize("fault", ["down", "busy", "drops", "silent"])
def test_spans_wait_for_a_collector_that_comes_back(lab, nginx, fault):
    collector = Collector(lab, start=fault != "down")
    faults = {
        "busy": lambda request: request.reply(429, headers={"Retry-After": 1}),
        "drops": lambda request: request.drop(),
        "silent": lambda request: request.wait_hang_up(),
    }
    collector.intercept = lambda request: len(collector.requests) == 1 and faults[fault](request)
    node = nginx(http=collector.config("read_timeout 1s;"), server=METRICS)

    turn_id = run(node.chat())
    node.wait_log("the collector at .* has not taken the spans")
    if fault == "down":
        collector.intercept = lambda request: None
        collector.start()

    assert len(collector.trace(turn_id).outline()) == 3
    assert counted(node, "error") == 0


@pytest.mark.parametrize(
    ("status", "body", "dropped"),
    [(400, {}, None), (200, {"partialSuccess": {"rejectedSpans": "2"}}, 2)],
)
def test_what_a_collector_refuses_is_not_sent_again(nginx, collector, status, body, dropped):
    collector.intercept = lambda r: len(collector.requests) == 1 and r.reply(status, body)
    node = nginx(http=collector.config(), server=METRICS)
    run(node.chat())
    wait_until(lambda: counted(node, "error"))
    [refused] = collector.requests[0].body["resourceSpans"][0]["scopeSpans"]

    collector.trace(run(node.chat()))

    assert counted(node, "error") == (dropped or len(refused["spans"]))
    assert not {span["spanId"] for span in refused["spans"]} & {span.id for span in collector.spans}


def test_a_stalled_collector_costs_a_bounded_buffer(nginx, model, collector):
    """A long name for the model makes few spans fill the buffer."""
    stalled = threading.Event()
    collector.intercept = lambda request: stalled.wait(300)
    node = nginx(
        http=collector.config("read_timeout 5m;"),
        model=f"model {'m' * 4000};",
        agent="tools plan; max_steps 30;",
        server=METRICS,
    )
    model.respond(
        lambda request: (
            [Call("plan", {"plan": str(len(request.messages))})]
            if len(request.messages) < 50
            else ["Done."]
        )
    )

    for _ in range(20):
        assert node.chat().ask().outcome == "completed"
        if counted(node, "error"):
            break

    assert counted(node, "error") and len(collector.requests) == 1
    stalled.set()
    wait_until(lambda: len(collector.requests) == 2)
    sizes = [int(request.headers["Content-Length"]) for request in collector.requests]
    assert 2_000_000 < max(sizes) < 2_100_000
    assert len(collector.trace(run(node.chat())).of(TURN)) == 1


def test_a_worker_sends_its_spans_before_it_exits(nginx, model, collector):
    node = nginx(http=collector.config())
    model.reply(gate := Gate(), "Done.")
    turn_id = node.chat().send()
    gate.wait()

    old = node.reload()
    gate.release()
    node.wait_gone(old)

    assert collector.trace(turn_id).one(TURN)["process.pid"] in old


def test_a_silent_collector_does_not_hold_up_a_shutdown(nginx, collector):
    collector.intercept = lambda request: request.wait_hang_up()
    node = nginx(http=collector.config("read_timeout 5m;"))
    run(node.chat())
    wait_until(lambda: collector.requests)
    run(node.chat())

    started = time.monotonic()
    node.stop(graceful=True)

    assert time.monotonic() - started < 10 and len(collector.requests) == 1


@pytest.mark.parametrize(
    ("http", "message"),
    [
        ("atp_otel { }", 'needs "url"'),
        ("atp_otel { url http://127.0.0.1:1; sample 50; }", 'invalid sample "50"'),
        ("atp_otel { url http://127.0.0.1:1; sample half; }", 'invalid sample "half"'),
        ("atp_otel { url http://127.0.0.1:1; } atp_otel { }", "is duplicate"),
        ("atp_audit_log a.log args;", 'invalid parameter "args"'),
        ("atp_audit_log missing/a.log;", "missing/a.log"),
    ],
)
def test_a_bad_configuration_is_refused(nginx, http, message):
    status, output = nginx(http=http, start=False).test()

    assert status != 0 and message in output
