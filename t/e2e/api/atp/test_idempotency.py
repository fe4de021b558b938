"""A message that is sent twice starts one turn."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ANY
from scripted_model import Gate

KEY = {"Idempotency-Key": "order-17"}


def test_a_repeat_gets_the_same_turn_during_and_after_it(model, chat):
    gate = Gate()
    model.reply(gate, "Done")

    turn_id = chat.send("Once", KEY)
    assert chat.send("Once", KEY) == turn_id
    gate.release()
    chat.wait(turn_id)
    chat.ask("Something else")

    assert chat.send("Once", KEY) == turn_id
    assert len(chat.events().of("turn.accepted")) == len(model.requests) == 2


@pytest.mark.parametrize("change", [{"message": "Twice"}, {"model": "main"}, {"retract": False}])
def test_the_same_key_with_other_input_is_a_conflict(chat, change):
    chat.wait(chat.send("Once", KEY))

    reply = chat.post("messages", {"message": "Once", **change}, headers=KEY, status=409)

    assert reply.code == "idempotency_conflict"


def test_a_key_belongs_to_its_chat(node):
    turns = {node.chat(user).send("Once", KEY) for user in ("alice", "alice", "bob")}

    assert len(turns) == 3


def test_a_streamed_repeat_replays_that_turn_alone(chat):
    turn = chat.wait(chat.send("Once", KEY))
    chat.ask("Later")

    stream = chat.post_stream("messages", {"message": "Once"}, KEY)

    assert stream.wait_end() == "clean"
    assert stream.events == turn


@pytest.mark.parametrize("key", ["has space", "x" * 256, "é".encode()])
def test_an_illegal_key_is_refused(chat, key):
    headers = {"Idempotency-Key": key}

    reply = chat.post("messages", {"message": "Hi"}, headers=headers, status=(400, 422))

    assert "Idempotency-Key" in reply.text
    assert chat.events() == []


@pytest.mark.parametrize(("headers", "accepted"), [(KEY, 8), ({}, 1)])
def test_messages_that_race_on_two_nodes_start_one_turn(nginx, model, headers, accepted):
    chat = nginx().chat()
    ways = [chat, chat.via(nginx())] * 4
    gate = Gate()
    model.reply(gate, "Done")

    def send(way):
        return way.post("messages", {"message": "Once"}, headers=headers, status=ANY)

    with ThreadPoolExecutor(len(ways)) as pool:
        replies = list(pool.map(send, ways))
    gate.release()

    assert sorted(reply.status for reply in replies) == [202] * accepted + [409] * (8 - accepted)
    (turn_id,) = {reply.json["turn_id"] for reply in replies if reply.status == 202}
    assert chat.wait(turn_id).text == "Done"
    assert len(model.requests) == 1
