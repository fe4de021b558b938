"""The checks that every other test leans on can fail, and the stand-in is true to life."""

import json
import subprocess

import httpx
import pytest

from harness import NODE_MODULES, PEERS, TIMEOUT, Event
from harness.contract import check_event
from harness.ordering import Ledger, check_order
from scripted_model import Call, Eof, Gate, Raw, Reset, Status, Think, Usage

ULID = "01j5abcdefghjkmnpqrstvw%03d"
TURN = "cmpl_" + ULID % 0
ROOT = {"instance_id": "ag_" + ULID % 0, "name": "a", "role": "orchestrator", "parent_id": None}

GOOD_TURN = [
    ("turn.accepted", {}),
    ("turn.scheduled", {}),
    ("turn.started", {}),
    ("agent.started", {"parent_id": None}),
    ("agent.text.delta", {"delta": "lost"}),
    ("agent.retry", {"text": ""}),
    ("agent.tool.start", {"call_id": "c"}),
    ("agent.tool.complete", {"call_id": "c"}),
    ("agent.text.delta", {"delta": "kept"}),
    ("agent.text.done", {"text": "kept"}),
    ("agent.done", {"status": "completed"}),
    ("turn.completed", {}),
]

HELLO = {"role": "user", "content": "Hello"}


def event(seq, kind, data):
    envelope = {
        "v": 3,
        "id": "evt_" + ULID % seq,
        "seq": seq,
        "ts": "2026-01-01T00:00:00Z",
        "chat_id": "cht_" + ULID % 0,
        "turn_id": TURN,
        "agent": ROOT if kind.startswith("agent.") else None,
    }
    return Event(json.dumps({**envelope, "type": kind, "data": data}).encode())


def log(steps):
    return [event(seq, *step) for seq, step in enumerate(steps, 1)]


def test_a_well_ordered_turn_passes():
    check_order(log(GOOD_TURN))


@pytest.mark.parametrize("index", [0, 1, 2, 3, 5, 6, 7, 8, 9, 10])
def test_a_missing_event_is_noticed(index):
    with pytest.raises(AssertionError):
        check_order(log(GOOD_TURN[:index] + GOOD_TURN[index + 1 :]))


@pytest.mark.parametrize("index", [0, 2, 3, 6, 7, 8, 9, 10, 11])
def test_a_doubled_event_is_noticed(index):
    with pytest.raises(AssertionError):
        check_order(log(GOOD_TURN[: index + 1] + GOOD_TURN[index:]))


def test_readers_that_disagree_are_noticed():
    ledger = Ledger()
    ledger.record(event(1, "agent.text.delta", {"delta": "a"}))
    with pytest.raises(AssertionError, match="different bytes"):
        ledger.record(event(1, "agent.text.delta", {"delta": "b"}))


def test_an_extra_key_in_a_closed_payload_is_noticed():
    check_event(event(1, "agent.text.delta", {"delta": "a"}))
    with pytest.raises(AssertionError, match="extra"):
        check_event(event(1, "agent.text.delta", {"delta": "a", "extra": 1}))


def test_the_vendors_sdks_understand_the_scripted_model(model):
    model.reply(Think("Hm"), "Hi ", "😀", Call("plan", {"a": 1}), Usage(30, 7, 20), times=3)
    argv = ["node", PEERS / "vendor_client.mjs", NODE_MODULES, model.url]
    got = json.loads(subprocess.check_output(argv, timeout=3 * TIMEOUT))

    message = got["chat"]["choices"][0]["message"]
    assert message["content"] == "Hi 😀"
    assert message["tool_calls"][0]["function"]["arguments"] == '{"a": 1}'
    assert got["chat"]["usage"]["prompt_tokens"] == 30

    reasoning, text, call = got["responses"]["output"]
    assert reasoning["summary"][0]["text"] == "Hm"
    assert text["content"][0]["text"] == "Hi 😀"
    assert call["arguments"] == '{"a": 1}'

    thinking, text, call = got["anthropic"]["content"]
    assert (thinking["thinking"], text["text"], call["input"]) == ("Hm", "Hi 😀", {"a": 1})
    assert got["anthropic"]["usage"]["input_tokens"] == 10


@pytest.fixture
def ask(model):
    def ask(*messages, route="chat/completions"):
        body = {"model": "m", "stream": True, "max_tokens": 9, "messages": messages or [HELLO]}
        return client.post(f"{model.url}/{route}", json=body)

    with httpx.Client(headers={"anthropic-version": "2023-06-01"}, trust_env=False) as client:
        yield ask


def use(call_id):
    block = {"type": "tool_use", "id": call_id, "name": "plan", "input": {}}
    return {"role": "assistant", "content": [block]}


def result(call_id, *before):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": "ok"}
    return {"role": "user", "content": [*before, block]}


@pytest.mark.parametrize(
    ("messages", "complaint"),
    [
        ([use("a"), HELLO], "not followed by their results"),
        ([use("a"), result("a", {"type": "text", "text": "x"})], "not followed by their results"),
        ([result("a")], "follows no call"),
        ([use("a"), result("a"), use("a"), result("a")], "two calls have one id"),
        ([use("a:b"), result("a:b")], "illegal"),
        ([{"role": "assistant", "content": "Well,"}], "ends with the assistant"),
        ([{"role": "user", "content": " "}], "blank"),
    ],
)
def test_the_scripted_model_refuses_what_a_provider_would(model, ask, messages, complaint):
    assert ask(HELLO, *messages, route="messages").status_code == 400
    assert complaint in " ".join(model.violations)
    model.violations.clear()


def test_the_scripted_model_breaks_on_cue(model, ask):
    model.reply(Status(429, headers={"Retry-After": "3"}))
    model.reply(Raw(b"data: x\n\n"), Eof())
    model.reply("a", "b", "c", Eof(after=2))
    model.reply("a", Reset())

    assert ask().headers["Retry-After"] == "3"
    assert ask().content == b"data: x\n\n"
    assert ask().text.count("data:") == 2
    with pytest.raises(httpx.TransportError):
        ask()
    assert len({request.port for request in model.requests}) == 1


def test_the_scripted_model_notices_a_hang_up(model):
    gate = Gate()
    model.reply("a", gate)
    body = {"model": "m", "stream": True, "messages": [HELLO]}

    with httpx.stream("POST", f"{model.url}/chat/completions", json=body, trust_env=False):
        gate.wait()
        assert not model.wait().hung_up.is_set()
    assert model.wait().hung_up.wait(TIMEOUT)
