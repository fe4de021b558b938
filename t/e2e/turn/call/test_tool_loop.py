"""The agent loop, with whatever a model may put in a call."""

import json

import pytest

from harness import PROTOCOLS
from scripted_model import Call, Eof, Finish, Raw, Think


@pytest.fixture(params=PROTOCOLS)
def chat(nginx, request):
    return nginx(model=f"protocol {request.param};", agent="tools plan; max_steps 3;").chat()


def test_a_plan_is_shown_and_its_result_goes_back(model, chat):
    model.reply(Think("Hm."), "Let me see.", Call("plan", {"plan": "1. Löök 🚀"}))
    model.reply("Seen.")

    turn = chat.ask()

    start, complete = turn.one("agent.tool.start").data, turn.one("agent.tool.complete").data
    assert (start["tool_name"], start["args"]) == ("plan", {"plan": "1. Löök 🚀"})
    assert turn.one("agent.plan").data["plan"] == "1. Löök 🚀"
    assert [result.text for result in model.requests[1].results] == [complete["result"]]
    assert (turn.text, turn.end.ext["answer"]) == ("Let me see.\n\nSeen.", "Seen.")
    assert turn.end.data["usage"]["tool_calls"] == 1


def test_repeated_missing_and_foreign_call_ids_harm_nothing(model, chat):
    ids = ["get:0", "get:0", "", "functions.get:0" + "x" * 60]
    for step in "ab":
        model.reply(*[Call("plan", {"plan": f"{step}{n}"}, id) for n, id in enumerate(ids)])

    turn = chat.ask()

    assert len({event.data["plan"] for event in turn.of("agent.plan")}) == 8
    calls = [call for message in model.requests[-1].messages for call in message.calls]
    assert len({call.id for call in calls}) == 8


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (Call("plan", '{"plan": "cut sh'), "JSON"),
        (Call("plan", "[1]"), "JSON"),
        (Call("plan", ""), "plan"),
        (Call("plan", {"plan": 7}), "string"),
        (Call("plan", {"plan": "x" * 600_000}), "512 KiB"),
        (Call("rm -rf\n/", {}), "no tool"),
        (Call("delegate_task", {"agent": "assistant", "prompt": "x"}), "no tool"),
    ],
)
def test_a_bad_call_goes_back_to_the_model_as_an_error(model, chat, call, complaint):
    model.reply(call, Call("plan", {"plan": "good"}))
    model.reply("Sorry.")

    turn = chat.ask()

    assert turn.text == "Sorry."
    assert [event.data["plan"] for event in turn.of("agent.plan")] == ["good"]
    assert len(turn.of("agent.tool.complete", is_error=True)) == 1
    assert complaint in model.requests[1].results[0].text


def test_an_answer_cut_by_the_output_limit_says_so(model, chat):
    model.reply("As far as", Finish("length"))

    assert chat.ask().end.data["finish_reason"] == "length"


def test_no_call_runs_from_an_answer_cut_by_the_output_limit(model, chat):
    model.reply(Call("plan", {"plan": "whole"}), Call("plan", '{"pl'), Finish("length"))

    turn = chat.ask()

    assert turn.outcome == "completed" and not turn.of("agent.plan")
    assert ["output limit" in result.text for result in model.requests[1].results] == [True, True]


def test_at_max_steps_the_model_is_asked_to_answer_without_tools(model, chat):
    model.respond(lambda _: ["More.", Call("plan", {"plan": "Again"})])

    turn = chat.ask()

    choices = [request.body.get("tool_choice") for request in model.requests]
    assert [choice in ("none", {"type": "none"}) for choice in choices[:4]] == [0, 0, 0, 1]
    assert len(model.requests) == 5 and "plan" not in model.requests[4].tools
    assert len(turn.of("agent.plan")) == 3
    assert (turn.outcome, turn.end.data["finish_reason"]) == ("completed", "max_steps")
    assert chat.ask().outcome == "completed"


def test_a_chat_may_change_provider_between_turns(nginx, model):
    blocks = "".join(
        f"atp_model {p} {{ url @MODEL@; model m; protocol {p}; }} atp_agent {p} {{ model {p}; }}"
        for p in PROTOCOLS
    )
    teams = "atp assistant " + " ".join(PROTOCOLS) + ";"
    chat = nginx(http=blocks, agent="tools plan;", location=teams).chat()

    for number, protocol in enumerate([*PROTOCOLS, *PROTOCOLS]):
        model.reply(Think(f"Thought {number}"), Call("plan", {"plan": "Go"}, "functions.get:0"))
        model.reply(f"Answer {number}")
        assert chat.ask(model=protocol).text == f"Answer {number}"

        request = model.requests[-1]
        assert request.protocol == protocol
        assert sum(len(message.calls) for message in request.messages) == number + 1
        assert f"Thought {number - 1}".encode() not in request.raw


def chunk(delta, reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": reason}
    return Raw(b"data: %s\n\n" % json.dumps({"choices": [choice]}).encode())


def test_an_emoji_split_across_two_deltas_arrives_whole(nginx, model):
    halves = [chunk({"content": "ok \ud83d"}), chunk({"content": "\ude80!"})]
    model.reply(*halves, chunk({}, "stop"), Eof())

    assert nginx(http="atp_flush_interval 0;").chat().ask().text == "ok 🚀!"


def test_what_a_clone_needs_echoed_survives_the_trip_through_redis(nginx, model):
    signature = {"google": {"thought_signature": "S"}}
    call = {"function": {"name": "plan", "arguments": '{"plan":"Go"}'}}
    model.reply(
        chunk({"reasoning_content": "look it up"}),
        chunk({"tool_calls": [{"id": "c1", "extra_content": signature, **call}]}),
        chunk({"tool_calls": [{"id": "c2", **call}]}),
        chunk({}, "stop"),
        Eof(),
    )
    node = nginx(agent="tools plan;")
    chat = node.chat()
    chat.ask()
    node.restart()
    chat.via(node).ask()

    message = next(item for item in model.requests[-1].body["messages"] if "tool_calls" in item)
    assert message["reasoning_content"] == "look it up"
    assert [call.get("extra_content") for call in message["tool_calls"]] == [signature, None]
