"""No turn fails that a retry could have saved, and a retry duplicates nothing."""

import random
import re
import time

import pytest

from harness import PROTOCOLS, wait_until
from harness.mcp import mcp_config
from scripted_model import (
    Call,
    Eof,
    Finish,
    Gate,
    Raw,
    Reset,
    Silence,
    Status,
    StreamError,
    Think,
    Usage,
)

every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)

QUOTA = {"error": {"type": "insufficient_quota", "code": "insufficient_quota", "message": "No."}}
PLAN = Call("plan", {"plan": "1. Look."})

BREAKS = {
    "reset_before_the_head": ([Reset()], "model_interrupted"),
    "reset_in_mid_answer": (["Hal", Reset()], "model_interrupted"),
    "clean_end_with_no_marker": (["Hal", Eof()], "model_interrupted"),
    "silence_before_the_head": ([Silence()], "model_timeout"),
    "silence_in_mid_answer": (["Hal", Silence()], "model_timeout"),
    "error_inside_a_200": (["Hal", StreamError("overloaded_error")], "model_unavailable"),
    "empty_reply": ([], "model_empty_reply"),
    "reasoning_alone": ([Think("Hm.")], "model_empty_reply"),
    "408": ([Status(408)], "model_unavailable"),
    "409": ([Status(409)], "model_unavailable"),
    "429": ([Status(429)], "model_rate_limited"),
    "500": ([Status(500)], "model_unavailable"),
    "502_page_of_a_proxy": ([Status(502, "<html>Bad</html>")], "model_unavailable"),
    "529": ([Status(529)], "model_unavailable"),
}


@pytest.fixture
def spare(lab):
    return lab.model()


def fallback_to(spare, http="", model="", protocol="anthropic"):
    block = f"atp_model spare {{ url {spare.url}; model b; protocol {protocol}; retry_delay 1ms; }}"
    return {"model": f"fallback spare; {model}", "agent": "tools plan;", "http": block + http}


@pytest.fixture
def with_fallback(nginx, spare):
    return nginx(**fallback_to(spare)).chat()


@every_protocol
def test_every_kind_of_break_is_asked_again(nginx, model, protocol):
    api = nginx(model=f"protocol {protocol}; read_timeout 400ms;").api()

    for name, (steps, code) in BREAKS.items():
        model.reply(*steps)
        model.reply("Whole")
        turn = api.chat().ask(name)

        assert (name, turn.outcome, turn.text) == (name, "completed", "Whole")
        retry = turn.one("agent.retry").data
        assert (name, retry["code"], retry["text"]) == (name, code, "")
        assert (retry["attempt"], retry["max_attempts"]) == (2, 3)
        assert model.requests[-1].raw == model.requests[-2].raw


def test_a_refused_connection_is_tried_three_times(lab, nginx):
    turn = nginx(model=f"url http://127.0.0.1:{lab.port()}/v1;").chat().ask()

    assert [event.data["attempt"] for event in turn.of("agent.retry")] == [2, 3]
    assert (turn.end.data["code"], turn.end.ext) == ("model_unreachable", {"retryable": True})
    assert turn.end.data["usage"]["input_tokens"] == 0


def test_two_empty_replies_in_a_row_do_not_fail_the_turn(model, chat):
    model.reply()
    model.reply(" \n")
    model.reply("At last")

    assert chat.ask().text == "At last"


def test_pauses_follow_retry_delay_with_jitter(nginx, model):
    model.respond(lambda _: [Status(503)])
    api = nginx(model="retry_tries 4; retry_delay 40ms 120ms;").api()

    turns = [api.chat().ask() for _ in range(3)]

    delays = [[event.data["delay_ms"] for event in turn.of("agent.retry")] for turn in turns]
    assert all(30 <= a <= 50 and 90 <= b <= 150 and 90 <= c <= 150 for a, b, c in delays)
    assert len({delay for turn in delays for delay in turn[1:]}) > 1
    assert len(model.requests) == 12
    assert model.requests[2].at - model.requests[1].at >= 0.085


@pytest.mark.parametrize(
    "refusal",
    [
        Status(429, headers={"Retry-After": "0.4"}),
        Status(503, headers={"retry-after-ms": "400"}),
        Status(429, [{"error": {"code": 429, "details": [{"retryDelay": "0.4s"}]}}]),
    ],
)
def test_a_wait_hint_lengthens_the_pause(model, chat, refusal):
    model.reply(refusal)

    assert 400 <= chat.ask().one("agent.retry").data["delay_ms"] <= 500
    assert model.requests[1].at - model.requests[0].at >= 0.39


def test_a_wait_hint_does_not_shorten_the_pause(nginx, model):
    model.reply(Status(429, headers={"retry-after-ms": "1"}))

    assert nginx(model="retry_delay 200ms;").chat().ask().one("agent.retry").data["delay_ms"] >= 150


@pytest.mark.parametrize(
    ("refusal", "code", "retryable"),
    [
        (Status(429, headers={"Retry-After": "61"}), "model_rate_limited", True),
        (Status(429, QUOTA), "model_quota_spent", False),
        (Status(400), "model_rejected_request", False),
        (Status(422), "model_rejected_request", False),
        (Status(401), "model_access_denied", False),
        (Status(404), "model_not_found", False),
    ],
)
def test_what_no_quick_retry_cures_is_asked_once(model, chat, refusal, code, retryable):
    model.reply(refusal)

    end = chat.ask().end

    assert (end.type, end.data["code"], end.ext["retryable"]) == ("turn.failed", code, retryable)
    assert "scripted" not in end.data["message"].lower()
    assert len(model.requests) == 1


def test_an_answer_in_which_the_provider_ran_a_tool_is_not_asked_again(nginx, model, spare):
    event = (
        b'data: {"type":"response.output_item.added","output_index":0,'
        b'"item":{"type":"mcp_call","id":"m1","name":"pay"}}\n\n'
    )
    model.reply(Raw(event), Eof())
    node = nginx(
        model="protocol openai_responses; fallback spare;",
        http=f"atp_model spare {{ url {spare.url}; model b; }}",
    )

    assert node.chat().ask().outcome == "failed"
    assert (len(model.requests), len(spare.requests)) == (1, 0)


@pytest.mark.parametrize(
    ("refusal", "requests"),
    [
        (Status(503), 3),
        (Status(429, QUOTA), 1),
        (Status(401), 1),
        (Status(403), 1),
        (Status(404), 1),
        (Status(429, headers={"Retry-After": "3600"}), 1),
    ],
)
def test_the_fallback_takes_over_and_keeps_the_turn(with_fallback, model, spare, refusal, requests):
    model.respond(lambda _: [refusal])
    spare.reply(PLAN)
    spare.reply("From the spare")

    turn = with_fallback.ask()

    assert (turn.outcome, turn.text) == ("completed", "From the spare")
    assert (len(model.requests), len(spare.requests)) == (requests, 2)

    model.reply("Back again")
    wait_until(lambda: with_fallback.ask().text == "Back again")


@pytest.mark.parametrize(
    "refusal",
    [
        [Status(400, {"error": {"code": "content_filter", "message": "Filtered."}})],
        [Finish("refusal")],
        [Status(400)],
    ],
)
def test_a_refusal_of_the_content_is_not_taken_to_the_fallback(
    with_fallback, model, spare, refusal
):
    model.reply(*refusal)

    assert with_fallback.ask().outcome == "failed"
    assert (len(model.requests), len(spare.requests)) == (1, 0)


def test_a_strict_model_has_no_fallback(with_fallback, model, spare):
    model.reply(Status(401))

    assert with_fallback.ask(strict_model=True).outcome == "failed"
    assert spare.requests == []


@every_protocol
def test_a_cut_after_nine_tool_calls_keeps_them_all(nginx, model, protocol):
    for step in range(9):
        model.reply(f"Step {step}.", Call("plan", {"plan": str(step)}))
    model.reply("Bro", Call("plan", {"plan": "never"}), Reset())
    model.reply("Done.")

    turn = nginx(model=f"protocol {protocol};", agent="tools plan;").chat().ask()

    standing = "\n\n".join(f"Step {step}." for step in range(9))
    assert [event.data["plan"] for event in turn.of("agent.plan")] == list("012345678")
    assert turn.one("agent.retry").data["text"] == standing
    assert (turn.text, turn.end.ext["answer"]) == (standing + "\n\nDone.", "Done.")
    assert b"never" not in model.requests[-1].raw and b"Bro" not in model.requests[-1].raw


def test_without_streaming_nothing_of_a_broken_attempt_is_seen(model, chat):
    model.reply(Think("Secret"), "Broken", Reset())
    model.reply(Think("Hm."), "Who", "le")

    turn = chat.ask(stream=False)

    assert [event.data["delta"] for event in turn.of("agent.text.delta")] == ["Whole"]
    assert not any(b"Broken" in event.raw or b"Secret" in event.raw for event in turn)


def test_broken_and_cancelled_attempts_are_counted_by_estimate(model, chat):
    model.reply("x" * 300, Reset())
    model.reply("Whole", Usage(50, 7))

    turn = chat.ask("y" * 600)

    broken, whole = (event.data for event in turn.of("agent.usage"))
    assert 150 <= broken["input_tokens"] <= 300 and 75 <= broken["output_tokens"] <= 150
    assert (whole["input_tokens"], whole["output_tokens"]) == (50, 7)
    assert turn.end.data["usage"]["output_tokens"] == broken["output_tokens"] + 7

    model.reply("z" * 300, Silence())
    turn_id = chat.send()
    chat.stream().wait_text("z" * 300)
    chat.cancel()
    assert 75 <= chat.wait(turn_id).end.data["usage"]["output_tokens"] <= 150


def test_cancel_during_a_pause_ends_the_turn_at_once(nginx, model):
    model.reply("Hal", Reset())
    chat = nginx(model="retry_delay 30s;").chat()
    stream = chat.stream()
    chat.send()
    stream.wait("agent.retry")

    began = time.monotonic()
    chat.cancel()

    turn = stream.turn()
    assert (turn.outcome, turn.text) == ("cancelled", "")
    assert turn.end.at - began < 5 and len(model.requests) == 1


def test_after_breaks_the_failure_quotes_the_question_and_retry_asks_it_once(model, chat):
    for _ in range(3):
        model.reply("Hal", Reset())
    failed = chat.ask('What is "six" times seven?')
    assert 'What is "six" times seven?' in failed.end.data["message"]
    assert failed.end.ext["retryable"]

    model.reply("42")
    turn_id = chat.post("retry", {"turn_id": failed.id}, status=202).json["turn_id"]

    turn = chat.wait(turn_id)
    assert (turn.text, turn[0].ext["retry_of"]) == ("42", failed.id)
    assert model.requests[-1].history == [("user", 'What is "six" times seven?')]
    assert chat.post("retry", {"turn_id": failed.id}).json["turn_id"] == turn_id
    assert len(model.requests) == 4


def test_retry_keeps_the_tool_results_also_when_it_fails_again(nginx, model):
    chat = nginx(agent="tools plan;", model="retry_tries 1;").chat()
    model.reply(PLAN)
    model.reply(Status(500))
    model.reply(Status(500))
    model.reply("Done")

    turn = chat.ask("Question")
    for _ in range(2):
        turn = chat.wait(chat.post("retry", {"turn_id": turn.id}).json["turn_id"])

    assert turn.text == "Done" and len(chat.events().of("agent.plan")) == 1
    assert model.requests[1].raw == model.requests[3].raw


def test_only_the_latest_turn_is_retried_and_only_if_it_failed(model, chat):
    model.reply(Status(400))
    failed = chat.ask("First")
    completed = chat.ask("Second")

    assert model.requests[-1].prompt.endswith("Second")
    assert "First" in model.requests[-1].raw.decode()
    for turn_id in (failed.id, completed.id, "cmpl_" + "0" * 26):
        assert chat.post("retry", {"turn_id": turn_id}, status=409).code == "turn_not_retryable"

    model.reply(Gate())
    chat.post("retry", {"turn_id": chat.send()}, status=409)


def test_a_refused_signature_drops_the_thinking_once_and_for_good(nginx, model):
    chat = nginx(model="protocol anthropic;").chat()
    complaint = "messages.1.content.0: Invalid `signature` in `thinking` block"
    model.reply(Think("Hm."), "One")
    model.reply(Status(400, {"error": {"type": "invalid_request_error", "message": complaint}}))

    assert [chat.ask().outcome for _ in range(3)] == ["completed"] * 3
    assert [b"signature" in request.raw for request in model.requests] == [0, 1, 0, 0]


def draw_attempt(rng, label):
    """Steps, and whether they make a whole answer."""
    steps = [Think("hm")] * rng.randrange(2) + [f"<{label}"] * rng.randrange(1, 3)
    steps += [Call("plan", {"plan": f"{label}/{n}"}) for n in range(rng.choice([0, 0, 1, 3]))]
    ending = rng.choice(["whole"] * 6 + ["reset", "eof", "error", "status", "empty"])
    faults = {
        "reset": [*steps, Reset()],
        "eof": [*steps, Eof()],
        "error": [*steps, StreamError()],
        "status": [Status(rng.choice([408, 429, 500, 503]))],
        "empty": [],
    }
    return faults.get(ending, steps), ending == "whole"


@every_protocol
def test_no_sequence_of_outcomes_repeats_a_tool_or_garbles_the_text(nginx, model, protocol):
    api = nginx(model=f"protocol {protocol}; retry_delay 1ms;", agent="tools plan;").api()

    for seed in range(60):
        rng, drawn = random.Random(f"{protocol} {seed}"), []

        def respond(_, rng=rng, drawn=drawn):
            drawn.append(draw_attempt(rng, len(drawn)))
            return drawn[-1][0]

        model.respond(respond)
        chat = api.chat()
        turn = chat.ask(stream=seed % 3 != 0)

        pattern = "".join("w" if whole else "x" if steps else "e" for steps, whole in drawn)
        has_no_more_to_say = bool(re.search("w(ee|exe|xee)$", pattern))
        assert not re.search("[xe]{3}", pattern[:-1]), seed
        gave_up = bool(re.search("[xe]{3}$", pattern)) and not has_no_more_to_say
        assert (turn.outcome == "failed") == gave_up, seed

        wholes = [steps for steps, whole in drawn if whole]
        plans = [step.args["plan"] for steps in wholes for step in steps if isinstance(step, Call)]
        assert [event.data["plan"] for event in turn.of("agent.plan")] == plans, seed
        assert len(turn.of("agent.tool.start")) == len(plans), seed

        model.reply("Next")
        chat.ask()
        texts = ["".join(step for step in steps if isinstance(step, str)) for steps in wholes]
        assert [text for role, text in model.requests[-1].history if role == "assistant"] == texts
        assert chat.snapshot()["turns"][0]["agents"][0]["text"] == turn.text, seed
        if turn.outcome == "completed":
            assert turn.text == "\n\n".join(texts), seed


def test_a_refused_message_can_be_put_in_other_words(model, chat):
    refusal = Status(400, {"error": {"code": "content_filter", "message": "Filtered."}})
    model.respond(lambda request: [refusal] if b"forbidden" in request.raw else ["Fine"])
    chat.ask("Hello")
    assert "other words" in chat.ask("Something forbidden").end.data["message"]

    assert chat.ask("Something harmless").outcome == "completed"
    assert model.requests[-1].history[:2] == [("user", "Hello"), ("assistant", "Fine")]


@pytest.mark.parametrize(
    ("status", "words", "requests"), [(503, "is overloaded", 3), (404, "does not exist", 1)]
)
def test_a_models_name_in_an_error_is_no_refusal_of_a_file(
    nginx, model, spare, status, words, requests
):
    message = f"The model `microsoft/Phi-4-multimodal-instruct` {words}."
    model.respond(lambda _: [Status(status, {"error": {"message": message}})])

    turn = nginx(**fallback_to(spare)).chat().ask()

    assert (turn.outcome, turn.end.data.get("code")) == ("completed", None)
    assert (len(model.requests), len(spare.requests)) == (requests, 1)


def test_an_overflow_after_the_providers_own_tool_is_not_asked_again(nginx, model):
    chat = nginx(model="protocol openai_responses;").chat()
    for number in range(3):
        chat.ask(f"Fact {number}. " + "x" * 2000)
    item = {"type": "mcp_call", "id": "m1", "name": "pay"}
    model.reply(
        Raw.events(
            {"type": "response.output_item.added", "output_index": 0, "item": item},
            {"type": "error", "error": {"code": "context_length_exceeded", "message": "Big."}},
        ),
        Eof(),
    )

    chat.ask("Pay the bill")

    assert sum(request.prompt.endswith("Pay the bill") for request in model.requests) == 1


def test_a_takeover_does_not_repeat_the_providers_own_tool(nginx, model):
    node = nginx(model="protocol openai_responses;", http="atp_lease_time 1s;")
    chat = node.chat()
    item = {"type": "mcp_call", "id": "m1", "name": "pay"}
    model.reply(
        Raw.events(
            {"type": "response.output_item.added", "output_index": 0, "item": item},
            {"type": "response.output_text.delta", "output_index": 1, "delta": "Paid"},
        ),
        Silence(),
    )
    turn_id = chat.send("Pay the bill")
    chat.stream().wait_text("Paid")

    node.kill(node.owner(model.wait()))

    wait_until(lambda: node.workers, "a new worker")
    chat.wait(turn_id)
    assert len(model.requests) == 1


def test_a_failure_is_retryable_if_the_first_model_was_only_busy(nginx, model, spare):
    model.reply(Status(503), times=3)
    spare.reply(Status(401))
    chat = nginx(**fallback_to(spare)).chat()

    failed = chat.ask()
    again = chat.wait(chat.post("retry", {"turn_id": failed.id}).json["turn_id"])

    assert (failed.outcome, again.outcome) == ("failed", "completed")
    assert failed.end.ext["retryable"]


@pytest.mark.parametrize("ending", [Silence(), StreamError()], ids=["silence", "error"])
def test_any_break_in_mid_answer_quotes_the_question(nginx, model, ending):
    model.reply("Hal", ending, times=3)

    turn = nginx(model="read_timeout 300ms;").chat().ask("Six times seven?")

    assert "Six times seven?" in turn.end.data["message"]


@every_protocol
@pytest.mark.parametrize("fault", [Reset, Eof])
def test_a_break_after_any_event_runs_each_call_once(nginx, model, protocol, fault):
    api = nginx(model=f"protocol {protocol}; retry_delay 1ms;", agent="tools plan;").api()
    answer = [Think("Hm."), "First", PLAN]
    broken = 0

    for after in range(30):
        attempts = [[*answer, fault(after=after)], answer]
        model.respond(lambda request, a=attempts: ["Done"] if request.results else a.pop(0))

        turn = api.chat().ask()

        assert (after, turn.outcome, turn.text) == (after, "completed", "First\n\nDone")
        assert len(turn.of("agent.plan")) == 1, after
        broken += len(turn.of("agent.retry"))

    assert 3 < broken < 30


def test_a_turn_stays_on_its_fallback_through_a_takeover(nginx, model, spare):
    node = nginx(**fallback_to(spare, http="atp_lease_time 1s;"))
    chat = node.chat()
    model.reply(Status(401))
    spare.reply("Hal", Silence())
    spare.reply("From the spare")
    turn_id = chat.send()
    chat.stream().wait_text("Hal")

    node.kill(node.owner(spare.wait()))

    wait_until(lambda: node.workers, "a new worker")
    assert chat.wait(turn_id).text == "From the spare"
    assert len(model.requests) == 1


def test_a_fallback_in_mid_turn_gets_the_calls_and_results_but_no_echo(nginx, model, spare):
    model.reply(Think("Private"), Call("plan", {"plan": "A"}, "functions.plan:0"))
    model.reply(Status(401))
    spare.reply("Done")

    turn = (
        nginx(**fallback_to(spare, model="protocol anthropic;", protocol="openai_chat"))
        .chat()
        .ask()
    )

    request = spare.wait()
    assert (turn.text, len(turn.of("agent.plan")), len(request.results)) == ("Done", 1, 1)
    assert b"Private" not in request.raw and b"functions.plan:0" not in request.raw


def test_a_retry_may_be_answered_with_its_turns_events(model, chat):
    model.reply(Status(400))
    failed = chat.ask("Question")

    stream = chat.post_stream("retry", {"turn_id": failed.id})

    assert stream.wait_end() == "clean"
    assert stream.events[0].ext["retry_of"] == failed.id
    assert stream.turn().text == "You said: Question"


def test_without_streaming_a_failed_turn_shows_no_text(model, chat):
    model.reply(Think("Secret"), "Broken", Reset(), times=3)

    turn = chat.ask(stream=False)

    assert (turn.outcome, turn.text) == ("failed", "")
    assert not any(b"Broken" in event.raw or b"Secret" in event.raw for event in turn)


def test_a_refused_result_is_left_out_and_its_call_stays(nginx, model, mcp):
    refusal = Status(400, {"error": {"code": "content_filter", "message": "Filtered."}})
    mcp.tool("fetch", lambda _: "Something forbidden")
    model.reply(Call("fetch"))
    model.respond(lambda request: [refusal] if b"forbidden" in request.raw else ["Fine"])
    chat = nginx(**mcp_config(mcp.url)).chat()
    failed = chat.ask("Fetch it")

    again = chat.wait(chat.post("retry", {"turn_id": failed.id}).json["turn_id"])

    assert (failed.outcome, again.outcome, len(mcp.calls)) == ("failed", "completed", 1)
    assert model.requests[-1].raw.count(b"Fetch it") == 1


def test_a_retry_of_a_refused_message_asks_it_again_once(model, chat):
    model.reply(Status(503), times=3)
    model.reply(Status(400, {"error": {"code": "content_filter", "message": "Filtered."}}))

    turn = chat.ask("Borderline")
    for _ in range(2):
        turn = chat.wait(chat.post("retry", {"turn_id": turn.id}).json["turn_id"])

    assert (turn.outcome, model.requests[-1].history) == ("completed", [("user", "Borderline")])
