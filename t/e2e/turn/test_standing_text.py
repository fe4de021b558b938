"""With retract: false, shown text stands and the model goes on from it."""

import pytest

from harness import PROTOCOLS
from scripted_model import Call, Eof, Gate, Reset, Silence, Status

CONFIG = {"http": "atp_lease_time 1s;"}


def deltas(turn):
    return "".join(event.data["delta"] for event in turn.of("agent.text.delta"))


def break_after(chat, model, shown, *rest):
    gate = Gate()
    model.reply(shown, gate, *rest, Reset())
    stream = chat.stream()
    chat.send("Question", retract=False)
    stream.wait_text(shown)
    return gate, stream


@pytest.mark.parametrize(
    ("shown", "pieces", "whole"),
    [
        ("Once upon a ti", ["me."], "Once upon a time."),
        ("Once upon a ti", ["Once ", "upon a t", "ime."], "Once upon a time."),
        ("Once upon a ti", ["a ", "time."], "Once upon a time."),
        ("Once upon ", [" a time."], "Once upon a time."),
        ("Say hel", ["lo."], "Say hello."),
        ("It costs 10", ["0."], "It costs 100."),
        ("One. Two. Three", ["."], "One. Two. Three."),
        ("Once upon a time.", ["Once upon a time."], "Once upon a time."),
        ("昔々ある所に", ["ある所に", "お爺さん"], "昔々ある所にお爺さん"),
    ],
)
def test_what_the_model_repeats_is_dropped(chat, model, shown, pieces, whole):
    gate, stream = break_after(chat, model, shown)
    model.reply(*pieces)
    gate.release()

    turn = stream.turn()
    assert (turn.outcome, turn.text, deltas(turn)) == ("completed", whole, whole)
    assert turn.one("agent.retry").data["text"] == shown


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_model_sees_its_text_and_the_history_has_one_answer(nginx, model, protocol):
    chat = nginx(model=f"protocol {protocol};").chat()
    gate, stream = break_after(chat, model, "Half an ans")
    model.reply("wer.")
    gate.release()
    stream.turn()

    asked = model.wait(2).history
    assert asked[1] == ("assistant", "Half an ans")
    assert "Go on from exactly that point" in asked[2][1]

    chat.ask("Next")
    assert model.wait(3).history[1:] == [("assistant", "Half an answer."), ("user", "Next")]


def test_a_broken_answers_call_never_runs(nginx, model):
    chat = nginx(agent="tools plan;").chat()
    model.reply("Planning", Call("plan", {"plan": "1. Look."}), Eof())
    model.reply("Planning is not needed.")

    turn = chat.ask("Question", retract=False)
    assert deltas(turn) == "Planning is not needed."
    assert not turn.of("agent.tool.start")


def test_the_text_stands_when_the_turn_fails(chat, model):
    gate, stream = break_after(chat, model, "Half an ans")
    model.reply(Status(401))
    gate.release()

    turn = stream.turn()
    assert (turn.outcome, turn.text, deltas(turn)) == ("failed", "Half an ans", "Half an ans")


@pytest.mark.parametrize("ending", ["completed", "cancelled"])
def test_the_text_stands_after_a_takeover(nginx, model, ending):
    nodes = [nginx(agent="tools plan;", **CONFIG) for _ in range(2)]
    model.reply("First.", Call("plan", {"plan": "1. Look."}))
    model.reply('Half "an" ', "ans", Silence())
    model.reply('"an" answer.')
    chat = nodes[0].chat()
    chat.send("Question", retract=False)
    owner, other = nodes if nodes[0].owns(model.wait(2)) else reversed(nodes)
    chat = chat.via(other)
    stream = chat.stream()
    stream.wait_text('"an" ans')

    owner.kill()
    if ending == "cancelled":
        chat.cancel()

    turn = stream.turn()
    whole = 'First.\n\nHalf "an" ans' + ("wer." if ending == "completed" else "")
    assert (turn.outcome, turn.text, deltas(turn)) == (ending, whole, whole)
