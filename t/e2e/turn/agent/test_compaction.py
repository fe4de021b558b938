"""A long chat stays within its model's window."""

import json
import re

import pytest

from harness import PROTOCOLS
from harness.teams import lead, member, task, team_config
from scripted_model import Call, Eof, Finish, Raw, Reset, Status, Think, Usage

WINDOW = 2000
TOO_LONG = Status(400, {"error": {"code": "context_length_exceeded", "message": "Too long."}})


def is_summary(request):
    return "You summarise" in request.system


def enforce_window(model, answer, summary=lambda _: ["They talked."], window=WINDOW):
    """Has the model count four bytes a token. Returns the requests that it refuses."""
    refused = []

    @model.respond
    def _(request):
        tokens = len(request.raw) // 4
        if tokens > window:
            refused.append(request)
            return [TOO_LONG]
        steps = summary(request) if is_summary(request) else answer(request)
        return [*steps, Usage(tokens, 60)]

    return refused


def chatter(request):
    if request.prompt.endswith("plan") and not request.results:
        return [Call("plan", {"plan": "p" * 150}), Call("plan", {"plan": "q" * 150})]
    return ["a" * 240]


def test_two_hundred_turns_never_overflow_a_small_window(nginx, model):
    refused = enforce_window(model, chatter)
    chat = nginx(model=f"context_window {WINDOW};", agent="tools plan;").chat()

    for number in range(200):
        message = f"Turn {number} " + "m" * (number * 37 % 400) + ("plan" if number % 3 else "")
        with chat.post_stream("messages", {"message": message}) as stream:
            assert stream.turn().outcome == "completed"
        assert message in model.requests[-1].raw.decode()

    events = chat.events()
    assert refused == []
    assert len(events.of("turn.completed")) == 200
    compactions = len(events.of("agent.context.compacted"))
    assert 10 < compactions == len(events.of("agent.context.compacting")) < 100
    assert max(event.data["context_tokens"] for event in events.of("agent.usage")) < WINDOW


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_long_turn_is_compacted_between_its_steps(nginx, model, protocol):
    steps = iter(range(25))

    def work(_):
        step = next(steps, None)
        return ["Done."] if step is None else [Call("plan", {"plan": f"{step}" * 200})] * 2

    refused = enforce_window(model, work, lambda _: ["The gist."])
    node = nginx(model=f"protocol {protocol}; context_window {WINDOW};", agent="tools plan;")

    turn = node.chat().ask("The question")

    assert (turn.text, refused) == ("Done.", [])
    assert turn.of("agent.context.compacted")[0].data["new_context"] == "The gist."
    assert "The question" in next(filter(is_summary, model.requests)).prompt
    last = model.requests[-1]
    assert last.messages[0].text.endswith("The gist.") and len(last.results) == 2
    summed = sum(len(request.raw) // 4 for request in model.requests)
    assert turn.end.data["usage"]["input_tokens"] == summed


def test_context_too_long_compacts_also_with_no_window_set(model, chat):
    refused = enforce_window(model, chatter)

    for number in range(40):
        assert chat.ask(f"Turn {number} " + "m" * 300).outcome == "completed"

    assert 0 < len(refused) < 10
    assert chat.events().of("agent.context.compacting", reason="overflow")


def test_an_overflow_inside_a_200_is_not_sent_again_unchanged(nginx, model):
    chat = nginx(model="protocol openai_responses;").chat()
    chat.ask("First")
    error = {"type": "error", "error": {"code": "context_length_exceeded", "message": "too big"}}
    model.reply(Raw(b"data: %s\n\n" % json.dumps(error).encode()), Eof())
    model.reply("The gist.")

    assert chat.ask("Second").outcome == "completed"
    assert [is_summary(request) for request in model.requests] == [0, 0, 1, 0]


def test_a_message_larger_than_the_window_fails_but_the_chat_goes_on(model, chat):
    enforce_window(model, chatter)

    assert chat.ask("x" * 200_000).end.data["code"] == "context_overflow"
    assert chat.ask("Shorter").outcome == "completed"


def fill(chat):
    for number in range(4):
        chat.ask(f"Fact {number} " + "m" * 1000)


def test_a_summary_is_retried_like_any_call(nginx, model):
    enforce_window(model, chatter)
    chat = nginx(model=f"context_window {WINDOW};").chat()
    fill(chat)
    model.reply("Half a", Reset(), when=is_summary)

    turn = chat.ask("m" * 1200)

    assert turn.one("agent.context.compacted").data["new_context"] == "They talked."
    assert turn.text == "a" * 240 and not turn.of("agent.retry")


def test_a_failed_summary_loses_nothing(nginx, model):
    enforce_window(model, chatter, lambda _: [Status(500)])
    chat = nginx(model=f"context_window {WINDOW};").chat()
    fill(chat)

    turn = chat.ask("m" * 1200)

    assert turn.outcome == "completed" and turn.of("agent.context.compacting")
    assert all(f"Fact {number}" in model.requests[-1].raw.decode() for number in range(4))

    assert chat.ask("m" * 2000).end.data["code"] == "model_unavailable"

    count = len(model.requests)
    enforce_window(model, chatter)
    assert chat.ask("Well?").outcome == "completed"
    assert is_summary(model.requests[count]) and "Fact 0" in model.requests[count].prompt


def test_reasoning_that_no_provider_counts_cannot_grow_the_history_for_ever(nginx, model):
    chat = nginx(model="protocol anthropic;").chat()
    model.respond(lambda _: [Think("t" * 700_000), "Hi"] * 4)

    for _ in range(8):
        with chat.post_stream("messages", {"message": "Think"}) as stream:
            assert stream.turn().outcome == "completed"

    before, last = model.requests[-2:]
    assert len(before.raw) > 16 * 1024 * 1024 and len(last.raw) < 10_000
    assert len(last.history) == 15


@pytest.mark.parametrize("background", [False, True])
def test_a_long_result_of_a_member_is_cut_to_fit_its_parents_window(nginx, model, background):
    scout = 'atp_agent scout { model wide; prompt "You are scout."; }'
    wide = "atp_model wide { url @MODEL@; model wide; }"
    settings = team_config(scout, wide, delegate="scout", model=f"context_window {WINDOW};")
    refused = enforce_window(model, lambda _: ["Noted."])
    lead(model, task("scout", background=background))
    model.reply("word " * 4 * WINDOW, when="scout")

    turn = nginx(**settings).chat().ask()

    assert (turn.outcome, len(refused)) == ("completed", 0), turn.end.data
    assert "cut here" in model.requests[-1].raw.decode()


def test_a_summary_reads_all_of_the_one_before_it(nginx, model):
    gist = "g" * 1000 + " The password is plum."
    enforce_window(model, chatter, lambda _: [gist], window=4000)
    chat = nginx(model="context_window 4000; max_output_tokens 1280;").chat()

    for number in range(40):
        with chat.post_stream("messages", {"message": f"Turn {number} " + "m" * 200}) as stream:
            assert stream.turn().outcome == "completed"

    _, *later = filter(is_summary, model.requests)
    assert later
    assert [gist in request.prompt for request in later] == [True] * len(later)


def test_a_summary_is_asked_to_fit_in_max_output_tokens(nginx, model):
    chat = nginx(model="context_window 32768; max_output_tokens 512;").chat()
    chat.ask("First")
    model.reply("Second.", Usage(30_000, 10))
    chat.ask("Second")

    chat.ask("Third")

    (request,) = filter(is_summary, model.requests)
    assert int(re.search(r"at most (\d+) words", request.prompt)[1]) < 512


def test_a_summary_that_the_output_limit_cuts_short_loses_nothing(nginx, model):
    enforce_window(model, chatter, lambda _: ["The user", Finish("length")])
    chat = nginx(model=f"context_window {WINDOW};").chat()
    fill(chat)

    assert chat.ask("m" * 1200).of("agent.context.compacting")

    assert "Fact 0" in model.requests[-1].raw.decode()


def test_a_summary_is_not_asked_for_past_a_budget(nginx, model):
    settings = {"location": "atp_budget all key=all tokens=3000;", "agent": "tools plan;"}
    chat = nginx(model=f"context_window {WINDOW};", **settings).chat()
    model.reply(Call("plan", {"plan": "Look."}), Usage(3500, 10))

    turn = chat.ask()

    assert turn.of("agent.context.compacting")
    assert (turn.outcome, len(model.requests)) == ("failed", 1)


def test_a_childs_context_is_compacted_apart_from_its_parents(nginx, model):
    steps = iter(range(12))

    def work(request):
        step = next(steps, None) if "scout" in request.system else None
        return ["Done."] if step is None else [Call("plan", {"plan": f"{step} " + "p" * 900})]

    refused = enforce_window(model, work)
    lead(model, task("scout"))
    scout = member("scout", "tools plan;")
    node = nginx(**team_config(scout, delegate="scout", model=f"context_window {WINDOW};"))

    turn = node.chat().ask("The question")

    assert (turn.outcome, refused) == ("completed", [])
    assert {event.agent["name"] for event in turn.of("agent.context.compacted")} == {"scout"}
    assert model.requests[-1].history[0] == ("user", "The question")


def test_a_server_that_shortens_prompts_cannot_grow_the_history_for_ever(nginx, model):
    """Ollama counts only what it kept of a prompt, and never says that it was too long."""
    chat = nginx().chat()
    model.respond(lambda _: ["Noted", Usage(4096, 5)])

    for _ in range(14):
        with chat.post_stream("messages", {"message": "x" * 700_000}) as stream:
            assert stream.turn().outcome == "completed"

    assert len(model.requests[-1].raw) < 8 * 1024 * 1024
