"""One node, one agent: what a turn emits and what the model is sent."""

import time

import pytest

from harness import PROTOCOLS, TIMEOUT
from scripted_model import Gate, Pause, Reset, Silence, Status, Think, Usage

OTHER_MODEL = "atp_model other { url @MODEL@; model scripted-large; }"


def without_repeats(types):
    return [kind for index, kind in enumerate(types) if types[index - 1 : index] != [kind]]


def test_a_turn_emits_its_events_in_order(model, chat):
    model.reply(Think("Let me "), Think("see."), "Hello, ", "Alice.")

    turn = chat.ask("Who am I?")

    assert without_repeats([kind for kind in turn.types if kind != "agent.usage"]) == [
        "turn.accepted",
        "turn.scheduled",
        "turn.started",
        "agent.started",
        "chat.title.updated",
        "agent.reasoning.delta",
        "agent.reasoning.done",
        "agent.text.delta",
        "agent.text.done",
        "agent.done",
        "turn.completed",
    ]
    assert turn[0].data == {"turn_id": turn.id, "input": "Who am I?", "queue_position": 0}
    assert turn.one("turn.started").data["input"] == "Who am I?"
    assert turn.one("agent.started").data["name"] == "assistant"
    assert turn.one("agent.reasoning.done").data["text"] == "Let me see."
    assert turn.one("agent.done").data["status"] == "completed"
    assert turn.text == turn.end.ext["answer"] == "Hello, Alice."


def test_text_reaches_the_reader_while_the_model_is_still_answering(model, chat):
    gate = Gate()
    model.reply("First", gate, " and last")
    stream = chat.stream()

    chat.send()
    stream.wait_text("First")
    assert chat.completions()[0]["status"] == "running"
    gate.release()

    assert stream.turn().text == "First and last"


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_next_turn_sees_the_history(nginx, model, protocol):
    chat = nginx(model=f"protocol {protocol};").chat()
    model.reply(Think("A name."), "Noted.")

    chat.ask("I am Alice.")
    chat.ask("Who am I?")

    request = model.wait(2)
    assert request.body["model"] == "scripted"
    assert "Be brief." in request.system
    assert request.history == [
        ("user", "I am Alice."),
        ("assistant", "Noted."),
        ("user", "Who am I?"),
    ]


def test_chats_do_not_share_history(api, model):
    api.chat().ask("One")
    api.chat().ask("Two")

    assert model.wait(2).history == [("user", "Two")]


def test_usage_and_cost_add_up_over_the_chat(nginx, model):
    chat = nginx(model="price input=2 output=10 cached=0.5; context_window 100000;").chat()
    model.reply("One", Usage(1000, 100))
    model.reply("Two", Usage(3000, 200, cached=2000))

    first, second = chat.ask(), chat.ask()

    step = first.one("agent.usage").data
    assert (step["input_tokens"], step["output_tokens"]) == (1000, 100)
    assert step["window_tokens"] == 100000
    assert step["cost_usd"] == first.end.data["cost"] == pytest.approx(0.003)
    assert first.one("agent.done").data["usage"]["input_tokens"] == 1000

    totals = second.end.data
    assert totals["cost"] == totals["usage"]["cost_usd"] == pytest.approx(0.005)
    assert totals["chat_cost"] == pytest.approx(0.008)
    assert totals["usage"]["output_tokens"] == 200
    assert totals["chat_usage"]["input_tokens"] == 4000


def test_the_cost_of_a_model_with_no_price_is_unknown(chat):
    totals = chat.ask().end.data

    assert (totals["cost"], totals["chat_cost"], totals["usage"]["cost_usd"]) == (None,) * 3


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
def test_a_model_that_is_read_on_the_tick_may_pause_burst_and_break(lab, nginx, authority, tls):
    model = lab.model(tls=authority.server_context() if tls else None)
    trust = f"ssl_trusted_certificate {authority.cert};" * tls
    chat = nginx(model=f"url {model.url}; {trust}").chat()
    quick, burst, gate = [Pause(0.002), "a"] * 40, ["b" * 500] * 1000, Gate()
    model.reply(*quick, Reset())
    model.reply(*quick, "!", gate, *quick, *burst, *quick)
    stream = chat.stream()

    chat.send()
    stream.wait_text("a!")
    gate.release()

    turn = stream.turn()
    assert turn.text == "a" * 40 + "!" + "a" * 40 + "b" * 500_000 + "a" * 40
    assert turn.one("agent.retry").data["code"] == "model_interrupted"


def test_every_delta_counts_against_the_storage(nginx, model, redis):
    model.reply(*[Pause(0.002), "word " * 40] * 200, Silence())
    chat = nginx(http="atp_flush_interval 0;").chat()
    stream = chat.stream()
    chat.send()
    stream.wait_text("word " * 40 * 200)
    chat.post("steer", {"text": "Stop"})
    stream.wait("turn.steered")

    (log,) = redis.keys("*:log")
    items = [text for _, (_, text) in redis.call("XRANGE", log, "-", "+")]
    counted = redis.call("HGET", log.removesuffix(":log"), "bytes")
    entries, keys = sum(len(text.replace("\n", "")) for text in items), 2048
    assert 0 < int(counted) - entries - keys < 1000


def test_deltas_are_merged_but_the_first_goes_at_once(nginx, model):
    chat = nginx(http="atp_flush_interval 1s;").chat()
    gate = Gate()
    model.reply(gate, "First", *[Pause(0.002), " more"] * 100)
    stream = chat.stream()

    chat.send()
    stream.wait("agent.started")
    gate.wait()
    time.sleep(1.1)
    released = time.monotonic()
    gate.release()

    deltas = stream.turn().of("agent.text.delta")
    assert deltas[0].at - released < 0.5
    assert len(deltas) <= 5
    assert deltas.text == "First" + " more" * 100


def test_a_broken_answer_is_asked_again_and_taken_back(model, chat):
    gate = Gate()
    model.reply("Half an ans", gate, Reset())
    model.reply("A whole answer")
    stream = chat.stream()

    chat.send("Question")
    stream.wait_text("Half an ans")
    gate.release()

    turn = stream.turn()
    assert turn.one("agent.retry").data["text"] == ""
    assert (turn.outcome, turn.text) == ("completed", "A whole answer")
    assert model.wait(2).history == [("user", "Question")]


def test_a_failed_turn_keeps_the_providers_words_in_the_log(node, model, chat):
    model.reply(Status(400, {"error": {"message": "shard 7 of 10.0.0.9 is unwell"}}))

    turn = chat.ask()

    assert turn.outcome == "failed"
    assert turn.end.data["code"] and turn.end.data["message"]
    assert not any(b"shard 7" in event.raw for event in turn)
    node.wait_log(rf"{turn.id}.*shard 7|shard 7.*{turn.id}")
    assert chat.ask().outcome == "completed"


def test_a_turn_that_runs_past_its_time_fails(nginx, model):
    chat = nginx(http="atp_turn_time 500ms;").chat()
    model.reply("Thinking", Silence())

    turn = chat.ask()

    assert (turn.outcome, turn.text) == ("failed", "Thinking")
    assert model.wait().hung_up.wait(TIMEOUT)


def test_a_message_may_pick_the_model_for_its_turn_alone(nginx, model):
    chat = nginx(
        http=OTHER_MODEL + "atp_agent second { model other; prompt Hi; }",
        location="atp assistant second;",
    ).chat()

    picked = chat.ask(model="other")
    chat.ask()

    assert picked.one("agent.started").data["model"] == "other"
    assert [request.body["model"] for request in model.requests] == ["scripted-large", "scripted"]


@pytest.mark.parametrize("name", ["missing", "MAIN", "other"])
def test_a_model_that_the_location_does_not_offer_is_refused(nginx, name):
    chat = nginx(http=OTHER_MODEL).chat()

    reply = chat.post("messages", {"message": "Hi", "model": name}, status=422)

    assert reply.code == "unknown_model"
    assert chat.events() == []


def test_a_busy_chat_refuses_a_second_message(model, chat):
    gate = Gate()
    model.reply(gate, "Done")
    turn_id = chat.send()

    assert chat.post("messages", {"message": "More"}, status=409).code == "turn_in_progress"
    gate.release()

    assert chat.wait(turn_id).text == "Done"
    assert len(model.requests) == 1


def test_a_message_may_be_answered_with_its_turns_events(chat):
    chat.ask("Earlier")

    stream = chat.post_stream("messages", {"message": "Now"})

    assert stream.wait_end() == "clean"
    assert stream.events == stream.turn()
    assert (stream.events[0].type, stream.events.text) == ("turn.accepted", "You said: Now")


def test_a_turn_outlives_the_request_that_started_it(model, chat):
    gate = Gate()
    model.reply("Before", gate, " and after")

    with chat.post_stream("messages", {"message": "Go"}) as stream:
        stream.wait_text("Before")
    chat.api.disconnect()
    assert chat.completions()[0]["status"] == "running"
    gate.release()

    assert chat.stream().turn().text == "Before and after"
    assert len(model.requests) == 1


def test_many_chats_run_at_once(nginx, model):
    api = nginx(workers=2).api()
    gate = Gate()
    model.respond(lambda request: [request.prompt, gate, "!"])
    chats = [api.chat() for _ in range(40)]

    turns = [chat.send(f"Number {number}") for number, chat in enumerate(chats)]
    model.wait(40)
    gate.release()

    texts = [chat.wait(turn_id).text for chat, turn_id in zip(chats, turns, strict=True)]
    assert texts == [f"Number {number}!" for number in range(40)]


def test_an_endless_answer_stops_at_the_limit_of_one_event(model, chat):
    model.reply(*['"é' * 4096] * 100, Silence())

    turn = chat.ask()

    assert turn.end.data["finish_reason"] == "length"
    assert 700 * 1024 < len(turn.one("agent.text.done").raw) < 770 * 1024
    assert model.wait().hung_up.wait(TIMEOUT)


def test_a_model_behind_https_is_verified_and_gets_its_key(lab, nginx, authority):
    model = lab.model(tls=authority.server_context())
    block = f"url {model.url}; key_file model.key;"
    files = {"model.key": "\ufeffthe-secret\r\n"}

    doubting = nginx(model=block, files=files)
    assert doubting.chat().ask().outcome == "failed"
    assert model.requests == []
    doubting.stop()

    trusting = nginx(model=f"{block} ssl_trusted_certificate {authority.cert};", files=files)
    assert trusting.chat().ask().outcome == "completed"
    assert model.wait().headers["Authorization"] == "Bearer the-secret"
    assert "the-secret" not in doubting.log + trusting.log


def test_a_resting_socket_is_not_taken_for_a_silent_one(nginx, model):
    model.respond(lambda _: [step for _ in range(15) for step in ("a ", Pause(0.1))])
    chat = nginx(http="atp_flush_interval 2s;", model="read_timeout 1s;").chat()

    turn = chat.ask("Go")

    assert (turn.outcome, len(model.requests)) == ("completed", 1)
