"""nginx -s reload and -s quit, with turns running and streams open."""

import time

import pytest

from scripted_model import Gate, Pause, Silence, Status

both_protocols = pytest.mark.parametrize("http2", [False, True], ids=["http1", "http2"])


@both_protocols
def test_a_reload_in_mid_answer_goes_unnoticed(nginx, model, http2):
    node = nginx(workers=2, http2=http2)
    chat = node.chat()
    gate = Gate()
    model.reply("Before", gate, " and after")
    listening = chat.stream()
    answer = chat.post_stream("messages", {"message": "Hi"})
    listening.wait_text("Before")

    old = node.reload()
    late = chat.stream()
    gate.release()

    turn = listening.turn()
    assert (turn.outcome, turn.text) == ("completed", "Before and after")
    assert turn == answer.turn() == late.turn()
    assert not turn.of("agent.retry")
    assert len(model.requests) == 1

    node.wait_gone(old)
    assert listening.wait_end() == answer.wait_end() == "clean"
    assert late.turn(chat.send("Again")).text == "You said: Again"


def test_a_turn_survives_one_reload_after_another(node, model, chat):
    gates = [Gate() for _ in range(3)]
    model.reply(*[step for gate in gates for step in ("word ", gate)], "end")
    stream = chat.post_stream("messages", {"message": "Hi"})
    old = set()

    for gate in gates:
        gate.wait()
        old.update(node.reload())
        gate.release()

    assert stream.turn().text == "word word word end"
    assert len(model.requests) == 1
    node.wait_gone(old)


def test_the_turn_after_a_reload_has_the_new_configuration(node, model, chat):
    chat.ask()

    node.wait_gone(node.reload(model="model newer;"))
    chat.ask()

    assert [request.body["model"] for request in model.requests] == ["scripted", "newer"]


@both_protocols
def test_an_idle_stream_is_closed_once_it_is_ten_seconds_old(nginx, http2):
    node = nginx(http2=http2)
    stream = node.chat().stream()

    old = node.reload()

    assert stream.wait_end() == "clean"
    assert 8 < time.monotonic() - stream.pings[0].at < 13
    node.wait_gone(old)


def test_a_stream_opened_just_before_a_reload_gets_the_turn_sent_just_after(node, chat):
    stream = chat.stream()

    node.reload()
    chat.send("Hi")

    assert stream.turn().text == "You said: Hi"


@both_protocols
@pytest.mark.parametrize(
    "limit",
    [{"http": "atp_drain_time 700ms;"}, {"main": "worker_shutdown_timeout 700ms;"}],
    ids=["drain_time", "worker_shutdown_timeout"],
)
def test_an_answer_that_outlasts_the_drain_goes_to_a_new_worker(nginx, model, limit, http2):
    node = nginx(http2=http2, **limit)
    chat = node.chat()
    model.reply("Stuck", Silence())
    model.reply("Finished")
    idle = node.chat().stream()
    stream = chat.stream()
    turn_id = chat.send()
    stream.wait_text("Stuck")

    reloaded = time.monotonic()
    node.wait_gone(node.reload(), timeout=3)

    assert stream.wait_end() and idle.wait_end()
    turn = chat.wait(turn_id)
    assert (turn.outcome, turn.text) == ("completed", "Finished")
    assert len(turn.of("agent.retry")) == 1
    assert turn.end.at - reloaded < 5, "the lease was left to expire"


def test_quit_lets_the_answer_finish(node, model, chat):
    model.reply("Before", Pause(0.5), " and after")
    stream = chat.post_stream("messages", {"message": "Hi"})
    stream.wait_text("Before")

    node.stop(graceful=True)

    assert stream.turn().text == "Before and after"
    assert stream.wait_end() == "clean"


def test_a_worker_with_nothing_to_do_exits_at_once(node, chat):
    chat.ask()

    node.wait_gone(node.reload(), timeout=3)


def test_a_reload_during_a_pause_adds_no_request(nginx, model):
    node = nginx(model="retry_delay 600ms 1ms;")
    chat = node.chat()
    model.respond(lambda _: [Status(503)])
    stream = chat.post_stream("messages", {"message": "Hi"})
    stream.wait("agent.retry")

    node.reload()

    assert stream.turn().end.data["code"] == "model_unavailable"
    assert len(model.requests) == 3
