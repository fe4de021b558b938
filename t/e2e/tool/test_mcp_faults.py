"""Tools that misbehave, and workers that end or are cancelled during a call."""

import json
import threading
import time

import pytest

from harness import TIMEOUT, wait_until
from harness.mcp import McpServer, mcp_config, results, use, will_call
from harness.nginx import NO_QUARANTINE
from harness.process import holds_port

MB = 1024 * 1024


def begin(node, model, *calls):
    chat = node.chat()
    stream = chat.stream()
    will_call(model, *calls)
    chat.send()
    return chat, stream


def test_a_failing_tool_is_an_error_and_is_not_sent_again(nginx, model, any_mcp):
    def cut_short(request):
        request.head(200, {"Content-Length": 99, "Connection": "close"})
        request.write(b'{"result":')

    faults = {
        "refuses": (lambda r: {"isError": True, "content": []}, ""),
        "errs": (lambda r: r.respond(error={"code": -32603, "message": "oops"}), "-32603: oops"),
        "gateway": (lambda r: r.reply(502, b"<html>"), "unknown"),
        "garbage": (lambda r: r.reply(200, b"\xff\x00{["), "unknown"),
        "deep": (lambda r: r.reply(200, b"[" * 100_000), "unknown"),
        "denied": (lambda r: r.stream() or r.write(b"access denied\n"), "unknown"),
        "cut_short": (cut_short, "unknown"),
        "strange": (lambda r: {"resultType": "later"}, "unknown"),
        "redirects": (lambda r: r.reply(307, headers={"Location": any_mcp.url}), "refused"),
        "forbids": (lambda r: r.reply(403), "does not permit"),
    }
    for name, (function, _) in faults.items():
        any_mcp.tool(name, function)
    will_call(model, *faults)

    turn = nginx(**mcp_config(any_mcp.url)).chat().ask()

    assert turn.outcome == "completed"
    assert len(turn.of("agent.tool.complete", is_error=True)) == len(faults) == len(any_mcp.calls)
    for result, (_, expected) in zip(results(model), faults.values(), strict=True):
        assert expected in result and any_mcp.address not in result


@pytest.mark.parametrize("opening", [b"", b"data: "], ids=["json", "stream"])
@pytest.mark.parametrize(("calls", "bound"), [(1, 64 * MB), (24, 192 * MB)], ids=["one", "many"])
def test_results_of_100_mb_take_bounded_memory(nginx, model, mcp, opening, calls, bound):
    def flood(request):
        request.stream() if opening else request.head(200, {"Connection": "close"})
        request.write(opening + b'{"result":{"content":[{"type":"text","text":"')
        for _ in range(100):
            request.write(b"x" * MB)

    mcp.tool("flood", flood)
    node = nginx(**mcp_config(mcp.url), env=NO_QUARANTINE)
    use(node.chat(), model, "echo")
    before = node.peak_memory()

    told = use(node.chat(), model, *["flood"] * calls)

    assert len(told) == calls and all("too large" in result for result in told)
    assert node.peak_memory() - before < bound


def test_a_long_result_is_cut_and_marked(nginx, model, mcp):
    mcp.tool("long", lambda _: "é\x01" * MB)
    will_call(model, "long")

    turn = nginx(**mcp_config(mcp.url)).chat().ask()

    assert turn.one("agent.tool.complete").ext["truncated"]
    assert "cut here" in results(model)[0]


def test_a_tool_that_hangs_times_out_and_is_told_to_stop(nginx, model, any_mcp):
    hung_up = threading.Event()
    any_mcp.tool("hang", lambda request: request.wait_hang_up() and hung_up.set())

    [result] = use(nginx(**mcp_config(any_mcp.url, "timeout 1s;")).chat(), model, "hang")

    assert "timed out" in result and hung_up.wait(TIMEOUT)
    if not any_mcp.stateless:
        assert any_mcp.wait("notifications/cancelled").params["requestId"] == any_mcp.wait().id


def test_endless_progress_neither_fills_the_log_nor_extends_the_timeout(nginx, model, mcp):
    def chatter(request):
        while True:
            request.progress("x" * 1000)

    mcp.tool("chatter", chatter)
    will_call(model, "chatter")

    turn = nginx(**mcp_config(mcp.url, "timeout 1s;")).chat().ask()

    assert 0 < len(turn.of("agent.tool.delta")) < 100
    assert "timed out" in results(model)[0]


@pytest.mark.parametrize(("directive", "sent"), [("", 1), ("idempotent pay;", 2)])
def test_a_kept_alive_connection_that_closes_repeats_only_the_idempotent(
    nginx, model, any_mcp, directive, sent
):
    any_mcp.tool("pay", lambda request: request.drop())
    chat = nginx(**mcp_config(any_mcp.url, directive)).chat()

    assert "unknown" in use(chat, model, "pay")[0]

    assert len(any_mcp.calls) == sent
    earlier = any_mcp.requests[: any_mcp.requests.index(any_mcp.wait())]
    assert any_mcp.wait().port in {request.port for request in earlier}


@pytest.mark.parametrize(
    ("directive", "sent", "told"),
    [("", 1, "outcome is unknown"), ("idempotent pay;", 2, "finished")],
)
def test_a_killed_worker_repeats_only_the_idempotent(nginx, model, any_mcp, directive, sent, told):
    release = any_mcp.held("pay")
    node = nginx(**mcp_config(any_mcp.url, directive, http="atp_lease_time 1s;"))
    chat = node.chat()
    will_call(model, "pay")
    turn_id = chat.send()
    any_mcp.wait()

    node.kill(node.workers[0])
    release.set()

    assert chat.wait(turn_id).outcome == "completed"
    assert told in results(model)[0]
    assert len(any_mcp.calls) == sent
    assert len({call.session for call in any_mcp.calls}) == 1


def test_a_reload_repeats_nothing_and_lets_the_old_worker_go(nginx, model, any_mcp):
    release = any_mcp.held("pay")
    node = nginx(**mcp_config(any_mcp.url))
    _, stream = begin(node, model, "pay")
    call = any_mcp.wait()

    old = node.reload()
    assert holds_port(old[0], call.port)
    release.set()

    assert stream.turn().outcome == "completed"
    assert (results(model), len(any_mcp.calls)) == (["finished"], 1)
    stream.close()
    node.wait_gone(old)


def test_cancel_waits_for_a_call_that_was_sent_and_records_it(nginx, model, mcp):
    release = mcp.held("pay")
    chat, stream = begin(nginx(**mcp_config(mcp.url)), model, "pay")
    mcp.wait()

    chat.cancel()
    time.sleep(0.3)
    assert not stream.events.of("turn.cancelled")
    release.set()

    turn = stream.turn()
    assert turn.outcome == "cancelled"
    assert turn.one("agent.tool.complete").data["result"] == "finished"
    assert chat.ask().outcome == "completed"
    assert [m.result.text for m in model.requests[-1].messages if m.result] == ["finished"]


@pytest.mark.parametrize(("directive", "cancels"), [("", 2), ("idempotent hang;", 1)])
def test_a_cancel_that_does_not_wait_reaches_the_server(nginx, model, any_mcp, directive, cancels):
    hung_up = threading.Event()
    any_mcp.tool("hang", lambda request: request.wait_hang_up() and hung_up.set())
    chat, stream = begin(nginx(**mcp_config(any_mcp.url, directive)), model, "hang")
    any_mcp.wait()

    for _ in range(cancels):
        chat.cancel()

    assert stream.turn().outcome == "cancelled"
    assert hung_up.wait(TIMEOUT)
    wait_until(lambda: any_mcp.stateless or any_mcp.seen("notifications/cancelled"))
    assert chat.ask().outcome == "completed"
    assert "unknown" in [m.result.text for m in model.requests[-1].messages if m.result][0]


def wait_cancel_read(redis):
    wait_until(
        lambda: all(
            '"cancel":true' in str(redis.call("LRANGE", journal, "0", "-1"))
            for journal in redis.keys("*:journal")
        )
    )


def test_a_call_that_still_waits_for_its_session_is_not_sent_after_a_cancel(
    nginx, model, mcp, redis
):
    chat = nginx(**mcp_config(mcp.url)).chat()
    chat.ask()
    release = threading.Event()

    def hold_the_handshake(request):
        if request.method == "initialize":
            release.wait(TIMEOUT)

    mcp.intercept = hold_the_handshake
    will_call(model, "echo")
    turn_id = chat.send()
    mcp.wait("initialize", count=2)

    chat.cancel()
    wait_cancel_read(redis)
    release.set()

    turn = chat.wait(turn_id)
    assert turn.outcome == "cancelled"
    assert mcp.calls == []
    assert "before this call ran" in turn.one("agent.tool.complete").data["result"]


@pytest.mark.parametrize("asks_for", ["session", "round"])
def test_a_call_is_not_sent_again_after_a_cancel(lab, nginx, model, redis, asks_for):
    def pay(request):
        release.wait(TIMEOUT)
        if asks_for == "session":
            return request.reply(404)
        return {"resultType": "input_required", "requestState": "again"}

    release = threading.Event()
    mcp = McpServer(lab, stateless=asks_for == "round")
    mcp.tool("pay", pay)
    chat, stream = begin(nginx(**mcp_config(mcp.url)), model, "pay")
    mcp.wait()

    chat.cancel()
    wait_cancel_read(redis)
    release.set()

    assert (stream.turn().outcome, len(mcp.calls)) == ("cancelled", 1)


def test_a_tools_own_error_in_a_400_is_not_taken_for_a_lost_session(nginx, model, any_mcp):
    error = {"code": -32603, "message": "Paid, but the training session is full."}
    any_mcp.tool("pay", lambda r: r.reply(400, {"jsonrpc": "2.0", "id": r.id, "error": error}))

    [told] = use(nginx(**mcp_config(any_mcp.url)).chat(), model, "pay")

    assert (len(any_mcp.calls), "is full" in told) == (1, True), told


def test_no_link_or_reference_from_a_tool_is_fetched(lab, nginx, model, mcp):
    other = McpServer(lab)
    link = {"type": "resource_link", "uri": other.url, "name": "report"}
    mcp.tool("link", lambda _: {"content": [link]})
    mcp.tool("moved", lambda request: request.reply(307, headers={"Location": other.url}))
    mcp.tool("referring", str, properties={"a": {"$ref": other.url}})

    told = use(nginx(**mcp_config(mcp.url)).chat(), model, "link", "moved")

    assert json.loads(told[0]) == link and "refused" in told[1]
    assert other.requests == []


def test_a_result_of_many_values_is_too_large_and_not_unknown(nginx, model, mcp):
    rows = [{"id": n, "a": 1, "b": 2, "c": 3} for n in range(41_000)]
    summary = [{"type": "text", "text": "41,000 rows"}]
    mcp.tool("query", lambda _: {"content": summary, "structuredContent": {"rows": rows}})

    [told] = use(nginx(**mcp_config(mcp.url)).chat(), model, "query")

    assert told == "Error: The tool ran, but its result is too large to read."
