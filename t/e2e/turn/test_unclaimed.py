"""A worker that lacks what a turn needs leaves it to others, for a minute."""

import json

import pytest

from harness import wait_until
from harness.mcp import mcp_config, will_call
from scripted_model import Silence

SPARE = "atp_model spare { url @MODEL@; model scripted; }"


@pytest.fixture(params=["spare", "crm"], ids=["model", "source"])
def waiting(request, nginx, model, mcp):
    """A turn that waits for an approval, on a node that has since lost one name."""
    full = mcp_config(mcp.url, "approve echo;", http=SPARE) | {"agent": "mcp crm; model spare;"}
    node = nginx(**full)
    chat = node.chat()
    will_call(model, "echo")
    chat.send()
    asked = chat.stream().wait("approval.request")

    if request.param == "spare":
        node.restart(**mcp_config(mcp.url, "approve echo;"))
    else:
        node.restart(http=SPARE, agent="model spare;")
    chat.post("approval", {"approval_id": asked.data["approval_id"], "approve": True})
    node.wait_log(f'does not know "{request.param}"')
    return chat, asked.turn_id, full


def key_of(redis, chat):
    return redis.keys(f"*}}:{chat.id}")[0]


def let_a_minute_pass(redis, chat):
    key = key_of(redis, chat)
    wait_until(lambda: redis.call("HEXISTS", key, "declined"), "the turn to be declined")
    redis.call("HINCRBY", key, "declined", -60000)


def test_a_node_that_has_the_name_finishes_the_turn(nginx, mcp, waiting):
    chat, turn_id, full = waiting
    assert mcp.calls == []

    nginx(**full)

    assert chat.wait(turn_id).text == "Done."
    assert len(mcp.calls) == 1


def test_the_turn_fails_once_nobody_has_claimed_it_for_a_minute(redis, mcp, waiting):
    chat, turn_id, _ = waiting

    let_a_minute_pass(redis, chat)

    assert chat.wait(turn_id).one("turn.failed").data["code"] == "configuration_changed"
    assert mcp.calls == []
    assert chat.wait(chat.post("retry", {"turn_id": turn_id}).json["turn_id"]).text == "Done."


def test_any_node_can_cancel_the_turn(waiting):
    chat, turn_id, _ = waiting

    chat.cancel()

    assert chat.wait(turn_id).outcome == "cancelled"


def test_a_turn_in_a_later_format(nginx, redis, model):
    node = nginx(http="atp_slots 1;")
    first, chat = node.chat(), node.chat()
    chat.ask("Earlier")
    model.reply(Silence())
    first.send()
    model.wait(2)
    turn_id = chat.send("Lost")
    key = key_of(redis, chat)
    wait_until(lambda: redis.call("HMGET", key, "lease", "ran") == [None, "0"], "it to queue")
    terms = json.loads(redis.call("GET", f"{key}:terms"))
    redis.call("SET", f"{key}:terms", json.dumps(terms | {"format": 3}))

    first.cancel()
    node.wait_log('does not know "its format"')
    let_a_minute_pass(redis, chat)

    assert chat.wait(turn_id).one("turn.failed").data["code"] == "configuration_changed"
    assert chat.ask("Later").outcome == "completed"
    assert [text for _, text in model.wait(3).history] == ["Earlier", "You said: Earlier", "Later"]


def test_a_chat_in_a_later_format_is_left_as_it_is(redis, chat):
    chat.ask()
    redis.wait_settled()
    redis.call("HSET", key_of(redis, chat), "format", 3)
    before = redis.dump()

    chat.post("messages", {"message": "Hello"}, status=503)
    chat.get("events", status=503)
    chat.api.delete(chat.path, status=503)

    assert redis.dump() == before
