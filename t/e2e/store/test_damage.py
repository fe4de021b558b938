"""A chat that has lost some of its keys is reported as damaged, and can only be deleted."""

import pytest

from harness import wait_until
from harness.mcp import mcp_config, will_call
from harness.outage import HeldTurn
from scripted_model import Gate

IDLE_KEYS = ["", ":packs", ":turns", ":index", ":history"]
RUNNING_KEYS = [*IDLE_KEYS, ":log", ":terms", ":journal", ":inbox"]


def lose(redis, chat, key):
    (name,) = redis.keys(f"*}}:{chat.id}{key}")
    redis.call("DEL", name)


def check_damaged(redis, chat):
    for reply in (
        chat.post("messages", {"message": "Anyone?"}, status=500),
        chat.post("cancel", status=500),
        chat.get("events", status=500),
        chat.get("snapshot", status=500),
    ):
        assert reply.code == "chat_damaged"
    assert chat.api.chat().ask().outcome == "completed"

    chat.api.delete(chat.path)

    chat.api.get(chat.path, status=404)
    wait_until(lambda: not redis.keys(f"*{chat.id}*"), "its keys to go")
    for index in redis.keys("*}:chats:*"):
        assert chat.id not in redis.call("ZRANGE", index, 0, -1)


@pytest.mark.parametrize("keys", [*([key] for key in IDLE_KEYS), ["", ":packs"]], ids=str)
def test_an_idle_chat(redis, chat, keys):
    chat.ask()
    redis.wait_settled()

    for key in keys:
        lose(redis, chat, key)

    check_damaged(redis, chat)


def test_a_message_with_a_key_is_told_of_the_damage_before_anything_else(redis, chat):
    chat.ask()
    redis.wait_settled()
    lose(redis, chat, ":index")

    body, keyed = {"message": "Again", "model": "unknown"}, {"Idempotency-Key": "once"}
    assert chat.post("messages", body, headers=keyed, status=500).code == "chat_damaged"


@pytest.mark.parametrize("key", [":past", ":queue"])
def test_a_chat_with_an_edit_and_a_queue(redis, chat, model, key):
    first = chat.ask().id
    model.reply(gate := Gate())
    chat.send(replaces=first)
    gate.wait()
    chat.send(if_busy="queue")

    lose(redis, chat, key)

    check_damaged(redis, chat)


@pytest.mark.parametrize("key", RUNNING_KEYS, ids=repr)
def test_a_running_turn_does_not_write_over_the_loss(nginx, redis, model, key):
    chat = nginx(http="atp_lease_time 1s;").chat()
    chat.ask()
    redis.wait_settled()
    gate = Gate()
    model.reply("Before", gate, " and after")
    stream = chat.stream()
    turn_id = chat.send()
    stream.wait_text("Before")
    chat.post("steer", {"text": "Go on"})
    stream.wait("turn.steered")

    lose(redis, chat, key)
    gate.release()

    assert stream.wait_end() == "clean"
    assert not stream.events.of("turn.completed", turn_id=turn_id)
    check_damaged(redis, chat)


@pytest.mark.parametrize("key", ["", ":tail:*"], ids=repr)
def test_a_turn_that_streams_does_not_write_over_the_loss(nginx, redis, model, key):
    chat = nginx().chat()
    held = HeldTurn(chat, model)

    lose(redis, chat, key)
    held.gate.release()

    wait_until(lambda: chat.get("snapshot", status=(200, 500)).status == 500, "the loss to show")
    check_damaged(redis, chat)
    assert not held.stream.events.of("turn.completed")


def test_a_pack_that_does_not_open(redis, chat):
    chat.ask()
    redis.wait_settled()
    (packs,) = redis.keys("*:packs")
    redis.call("LSET", packs, 0, redis.call("LINDEX", packs, 0)[:-8])

    assert chat.get("events", status=500).code == "chat_damaged"
    assert chat.get("snapshot", status=500).code == "chat_damaged"


@pytest.mark.parametrize("key", [":journal", ":requests"])
def test_a_waiting_turn_is_not_woken_on_what_is_left(nginx, redis, model, mcp, key):
    chat = nginx(**mcp_config(mcp.url, "approve echo;")).chat()
    will_call(model, "echo")
    chat.send()
    request = chat.stream().wait("approval.request")

    lose(redis, chat, key)

    body = {"approval_id": request.data["approval_id"], "approve": True}
    assert chat.post("approval", body, status=500).code == "chat_damaged"
    check_damaged(redis, chat)
    assert mcp.calls == []


def test_another_user_cannot_delete_a_chat_that_has_lost_its_owner(node, redis, chat):
    chat.ask()
    redis.wait_settled()
    lose(redis, chat, "")
    bob = node.api("bob")
    bob.chat()

    bob.delete(f"/workspaces/default/chats/{chat.id}", status=404)

    assert redis.keys(f"*{chat.id}:packs")
