"""Ratings of answers."""

import re

import pytest

from harness import wait_until
from harness.files import stored
from scripted_model import Gate


def rate(chat, turn_id, rating, status=204, **fields):
    return chat.post("feedback", {"turn_id": turn_id, "rating": rating, **fields}, status=status)


def feedback(chat):
    return [turn.get("feedback") for turn in chat.snapshot()["turns"]]


def test_feedback_is_set_changed_and_taken_back_on_any_node(nginx):
    node = nginx()
    chat = node.chat()
    other = chat.via(nginx())
    first, second = chat.ask().id, chat.ask().id
    events = chat.events()
    odd = 'Wrong ✗\n,"feedback":{"rating":"up"}}'

    rate(chat, first, "down", comment=odd)
    rate(other, second, "up")
    node.restart()
    assert (
        feedback(other)
        == feedback(chat)
        == [
            {"rating": "down", "comment": odd},
            {"rating": "up", "comment": None},
        ]
    )

    rate(other, first, None, comment="Unsure")
    rate(chat, second, None)
    assert feedback(chat) == [{"rating": None, "comment": "Unsure"}, None]
    assert chat.events() == events and len(chat.completions()) == 2
    assert chat.ask().outcome == "completed"


def test_each_new_rating_is_counted_once(nginx):
    node = nginx(server="location = /metrics { atp_metrics; }")
    chat = node.chat()
    first, second = chat.ask().id, chat.ask().id

    for turn, rating in [(first, "up"), (first, "up"), (second, "up"), (second, "down")]:
        rate(chat, turn, rating)
    rate(chat, second, "down", comment="Too short")
    rate(chat, first, None)

    counts = re.findall(
        r'^atp_feedback_total{rating="(\w+)"} (\d+)', node.get("/metrics").text, re.M
    )
    assert counts == [("up", "2"), ("down", "1")]


@pytest.mark.parametrize(
    "change", [{"rating": "UP"}, {"rating": 1}, {"comment": "x" * 2001}, {"turn_id": "last"}]
)
def test_a_bad_field_is_named(chat, change):
    body = {"turn_id": chat.ask().id, "rating": "up"} | change

    assert next(iter(change)) in chat.post("feedback", body, status=422).error["message"]
    assert feedback(chat) == [None]


def test_only_a_finished_turn_of_ones_own_chat_is_rated(node, chat, model):
    done = chat.ask().id
    model.reply(gate := Gate(), "Late")
    running = chat.send()

    assert rate(chat, running, "up", status=409).code == "turn_in_progress"
    rate(node.chat(), done, "up", status=404)
    rate(chat.via(node.api("bob")), done, "down", status=404)
    chat.post("feedback", {"turn_id": done}, status=422)
    rate(chat, done, "up")

    gate.release()
    chat.wait(running)
    assert feedback(chat) == [{"rating": "up", "comment": None}, None]


def test_a_comment_counts_as_storage_and_goes_with_its_chat(chat, redis):
    turn = chat.ask().id
    redis.wait_settled()
    before = stored(redis)

    rate(chat, turn, "down", comment="x" * 2000)
    wait_until(lambda: 2000 < stored(redis) - before < 2100)
    rate(chat, turn, None)
    wait_until(lambda: stored(redis) == before)

    rate(chat, turn, "down", comment="Private")
    chat.api.delete(chat.path)
    wait_until(lambda: not redis.keys(f"*{chat.id}*"))
