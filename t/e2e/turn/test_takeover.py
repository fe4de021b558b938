"""A turn whose worker dies or freezes is finished by another."""

import time

import pytest

from harness import TIMEOUT, wait_until
from scripted_model import Gate, Pause, Silence

LEASE = 1
CONFIG = {"http": f"atp_lease_time {LEASE}s;"}


@pytest.fixture
def nodes(nginx):
    return [nginx(**CONFIG), nginx(**CONFIG)]


def start_answer(nodes, model, text):
    """Returns the owning node, and the chat and its stream on the other."""
    chat = nodes[0].chat()
    chat.send("Question")
    request = model.wait()
    owner, other = nodes if nodes[0].owns(request) else reversed(nodes)
    chat = chat.via(other)
    stream = chat.stream()
    stream.wait_text(text)
    return owner, chat, stream


@pytest.mark.parametrize("victim", ["worker", "node"])
def test_another_worker_finishes_a_killed_ones_turn(nodes, model, victim, record_property):
    model.reply("Half an ans", Silence())
    model.reply("A whole answer")
    owner, chat, stream = start_answer(nodes, model, "Half an ans")

    killed = time.monotonic()
    owner.kill(owner.workers[0] if victim == "worker" else None)

    turn = stream.turn()
    pause = turn.of("agent.text.delta")[-1].at - killed
    record_property("pause", pause)
    assert pause < LEASE + 2
    assert turn.one("agent.retry").data["text"] == ""
    assert (turn.outcome, turn.text) == ("completed", "A whole answer")
    assert [request.history for request in model.requests] == [[("user", "Question")]] * 2

    chat.ask("Next")
    assert model.wait(3).history[1] == ("assistant", "A whole answer")


def test_a_turn_is_picked_up_after_every_server_was_down(nginx, redis, model):
    node = nginx(**CONFIG)
    chat = node.chat()
    model.reply("Half an ans", Silence())
    model.reply("A whole answer")
    turn_id = chat.send()
    chat.stream().wait_text("Half an ans")

    node.kill()
    redis.stop()
    redis.start()
    node.start()

    assert chat.wait(turn_id).text == "A whole answer"


@pytest.mark.parametrize("thawed", ["during", "after"])
def test_a_frozen_owner_that_thaws_writes_nothing(nodes, model, thawed):
    stale, fresh = Gate(), Gate()
    model.reply("Old start", stale, " STALE")
    model.reply("New start", fresh, " and end")
    owner, chat, stream = start_answer(nodes, model, "Old start")
    (worker,) = owner.workers

    owner.freeze(worker)
    stale.release()
    stream.wait_text("New start")
    if thawed == "after":
        fresh.release()
        stream.turn()
    owner.thaw(worker)
    assert owner.chat().ask("Awake?").text == "You said: Awake?"
    fresh.release()

    turn = stream.turn()
    assert (turn.outcome, turn.text) == ("completed", "New start and end")
    assert chat.via(owner).events() == turn
    assert not any(b"STALE" in event.raw for event in turn)

    chat.ask("Next")
    assert model.requests[-1].history[1:] == [("assistant", "New start and end"), ("user", "Next")]


def test_an_owner_that_lost_its_lease_stops_its_model_call(nodes, model):
    model.reply("Old start", Silence())
    owner, _, stream = start_answer(nodes, model, "Old start")
    (worker,) = owner.workers

    owner.freeze(worker)
    stream.turn()
    owner.thaw(worker)

    assert model.wait().hung_up.wait(TIMEOUT)


def test_a_silent_model_does_not_cost_the_lease(nodes, model):
    model.reply("Before", Pause(3 * LEASE), " and after")

    turn = nodes[0].chat().ask()

    assert turn.text == "Before and after"
    assert len(model.requests) == 1


def test_a_turn_that_keeps_killing_its_worker_fails(nginx, model):
    node = nginx(**CONFIG)
    chat = node.chat()
    model.reply("Poison", Silence(), times=3)
    turn_id = chat.send()

    for attempt in (1, 2, 3):
        node.kill(node.owner(model.wait(attempt)))

    wait_until(lambda: node.workers, "a new worker")
    assert chat.wait(turn_id).outcome == "failed"
    assert len(model.requests) == 3
    assert chat.ask().outcome == "completed"
