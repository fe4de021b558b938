"""A turn never completes with nothing, with markup, or with what the provider broke off."""

import itertools

import pytest

from harness import PROTOCOLS
from harness.mcp import mcp_config
from scripted_model import Call, Eof, Finish, Pause, Raw, Think

PLAN = Call("plan", {"plan": "Look."})


@pytest.fixture
def chat(nginx):
    return nginx(agent="tools plan;").chat()


@pytest.mark.parametrize(("plans", "runs"), [("A", 5), ("AB", 10)])
def test_a_loop_is_noticed_and_ends_in_an_answer(model, chat, plans, runs):
    """Ollama ignores tool_choice, so this model calls whenever the request has tools."""
    plans = itertools.cycle(plans)
    model.respond(lambda r: [Call("plan", {"plan": next(plans)})] if r.tools else ["In words."])

    turn = chat.ask()

    assert (turn.text, turn.end.data["finish_reason"]) == ("In words.", "max_steps")
    assert len(turn.of("agent.plan")) == runs
    assert "in words" in model.requests[-1].prompt

    model.reply("Next")
    chat.ask("Again")
    assert b"no more tools" not in model.requests[-1].raw


def test_a_model_that_heeds_the_warning_goes_on(model, chat):
    model.respond(lambda request: ["Sorry."] if "same call" in request.prompt else [PLAN])

    turn = chat.ask()

    assert (turn.end.data["finish_reason"], len(turn.of("agent.plan"))) == ("completed", 3)


def test_a_call_whose_result_changes_is_no_loop(nginx, model, mcp):
    progress = itertools.count()
    mcp.tool("status", lambda _: f"{next(progress)} done")
    model.reply(Call("status"), times=8)

    turn = nginx(**mcp_config(mcp.url)).chat().ask("Wait")

    assert (len(mcp.calls), turn.text) == (8, "You said: Wait")


def test_a_model_that_never_answers_in_words_fails_the_turn(nginx, model):
    model.respond(lambda _: [PLAN])

    turn = nginx(agent="tools plan; max_steps 2;").chat().ask()

    assert (turn.end.data["code"], len(turn.of("agent.plan"))) == ("model_empty_reply", 2)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("max_steps", [1, 9])
def test_silence_after_a_result_is_asked_to_go_on(nginx, model, protocol, max_steps):
    node = nginx(model=f"protocol {protocol};", agent=f"tools plan; max_steps {max_steps};")
    model.reply(PLAN)
    model.reply()
    model.reply("Here it is.")

    assert node.chat().ask().text == "Here it is."
    assert model.requests[2].raw != model.requests[1].raw

    model.reply("It is 42.", PLAN)
    if max_steps > 1:
        model.reply(PLAN)
    model.reply(times=2)
    chat = node.chat()
    turn = chat.ask()

    assert (turn.outcome, turn.text, turn.end.ext["answer"]) == ("completed", *["It is 42."] * 2)
    assert chat.ask().outcome == "completed"


def test_reasoning_that_uses_up_the_output_limit_is_no_answer(model, chat):
    model.reply(Think("Hm, hm"), Finish("length"), times=3)

    assert chat.ask().end.data["code"] == "model_empty_reply"


MARKUP = [
    "<function=plan>\n<parameter=plan>\nLook.\n</parameter>\n</function>\n</tool_call>",
    'Let me see.\n<tool_call>\n{"name": "plan", "arguments": {"plan": "Look."}}\n</tool_call>\n',
    '[TOOL_CALLS]plan[ARGS]{"plan": "Look."}',
    '<invoke name="plan"><parameter name="plan">Look.</parameter></invoke>',
    '<|tool_call_begin|>functions.plan:0<|tool_call_argument_begin|>{"plan": "Look."}',
    '{"name": "plan", "parameters": {"plan": "Look."}}',
    '[{"name": "plan", "arguments": {"plan": "Look."}}]',
    '[plan(plan="Look.")]',
    '```json\n{"name": "plan", "arguments": {"plan": "Look."}}\n```',
    '<tool_call>{"name": "plan", "arguments": {"plan": "Look."}}</tool_call>\nOne moment.',
    'Well.\n<tool_call>\n{"name": "plan", "arguments": {"plan": "Look.',
]


def test_a_call_written_as_text_is_asked_again_and_never_run(model, chat):
    for markup in MARKUP:
        model.reply(markup[:9], markup[9:])
        model.reply("In words.")

        turn = chat.ask()

        assert (markup, turn.text, turn.of("agent.tool.start")) == (markup, "In words.", [])
        assert "written as text" in model.requests[-1].prompt
    assert b"Look." not in model.requests[-1].raw


@pytest.mark.parametrize("stream", [True, False])
def test_markup_to_the_end_fails_the_turn_and_is_not_left_on_screen(model, chat, stream):
    model.reply(MARKUP[0], times=3)

    turn = chat.ask(stream=stream)

    assert (turn.end.data["code"], turn.text) == ("model_malformed_reply", "")


def test_talk_about_markup_is_an_answer(model, chat):
    for text in [
        f"It looks like this:\n```\n{MARKUP[0]}\n```\n(see the manual)",
        "The tag `<function=plan>` opens a call (in Qwen)",
        "Qwen writes <function=plan> and then the arguments.",
        "<function=weather>Paris</function>",
        '{"name": "floor plan 2", "rooms": 3}',
        "[plan](https://a.test/)",
        '```json\n{"name": "plan", "rooms": 3}\n```',
        "<toolbar><button>New plan</button></toolbar>",
    ]:
        model.reply(text)
        assert chat.ask().text == text


@pytest.mark.parametrize("stream", [True, False])
def test_reasoning_whose_opening_tag_is_in_the_template_is_reasoning(model, chat, stream):
    model.reply("A greeting.", Pause(0.05), "\n</think>\n\nHello")

    turn = chat.ask(stream=stream)
    chat.ask()

    assert (turn.text, turn.one("agent.reasoning.done").data["text"]) == ("Hello", "A greeting.")
    assert len(model.requests) == 2 and b"greeting" not in model.requests[-1].raw


def test_such_reasoning_alone_is_no_answer(model, chat):
    model.reply("Hm.</think>\n")
    model.reply("Hm.</think>", PLAN)
    model.reply("Done.")

    turn = chat.ask()

    assert (turn.text, len(turn.of("agent.plan"))) == ("Done.", 1)


def test_talk_about_a_closing_tag_is_an_answer(model, chat):
    for text in [
        "It ends with </think> and a blank line.",
        "It ends with `</think>`.",
        "Like this:\n```\nHm.\n</think>\n```",
        "Like this: <think>Hm.</think>Hello",
    ]:
        model.reply(text)
        assert chat.ask().text == text


def test_the_words_before_a_call_are_not_the_last_steps_answer(nginx, model):
    model.respond(lambda request: ["Let me look.", PLAN] if request.tools else ["It is 42."])

    turn = nginx(agent="tools plan; max_steps 1;").chat().ask()

    assert turn.end.ext["answer"] == "It is 42."


def ends_with(reason):
    choices = [{"delta": {"content": "Half a"}}, {"delta": {}, "finish_reason": reason}]
    return (
        Raw.events(*({"choices": [choice]} for choice in choices)),
        Raw(b"data: [DONE]\n\n"),
        Eof(),
    )


def test_an_answer_that_a_filter_cut_says_so(model, chat):
    model.reply(*ends_with("content_filter: PROHIBITED_CONTENT"))

    assert chat.ask().end.data["finish_reason"] == "content_filter"


@pytest.mark.parametrize("reason", ["function_call_filter: MALFORMED_FUNCTION_CALL", "kaputt"])
def test_an_unknown_reason_is_no_proof_of_success(model, chat, reason):
    model.reply(*ends_with(reason))
    model.reply("Whole")

    assert chat.ask().text == "Whole"
