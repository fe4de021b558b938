"""A chat gets a title from its first message, and keeps one that the user set."""

import pytest

from scripted_model import Gate, Silence, Status, Usage

TITLES = "You write titles"


def title(chat):
    return chat.api.get(chat.path).data["title"]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("  Plan\r\na\u2028trip\x00\x85 to Köln ", "Plan a trip to Köln"),
        ("word " * 50, ("word " * 12).strip() + "…"),
        ("🚀" * 100, "🚀" * 60 + "…"),
    ],
)
def test_the_title_is_the_start_of_the_first_message_and_precedes_the_text(
    model, chat, message, expected
):
    gate = Gate()
    model.reply("Hi", gate)
    stream = chat.stream()
    chat.send(message)

    event = stream.wait("chat.title.updated")

    assert event.data["title"] == title(chat) == expected
    gate.release()
    assert event.seq < stream.turn().one("agent.text.delta").seq
    assert not chat.ask("Another").of("chat.title.updated")
    assert len(model.requests) == 2


def test_a_blank_first_message_leaves_the_title_to_the_next(chat):
    assert not chat.ask(" \n").of("chat.title.updated")
    chat.ask("Now")
    assert title(chat) == "Now"


def test_a_title_set_by_the_user_stays(chat):
    chat.api.put(chat.path, {"title": "Mine"})

    assert not chat.ask().of("chat.title.updated")
    assert title(chat) == "Mine"


@pytest.fixture
def titled(nginx):
    return nginx(agent="title_model main;").chat()


@pytest.mark.parametrize("renamed", [False, True])
def test_a_model_writes_a_better_title_beside_the_answer(model, titled, renamed):
    answer, better = Gate(), Gate()
    model.reply(better, '"Trip to Köln"\n', Usage(7, 3), when=TITLES)
    model.reply("Hi", answer, Usage(20, 4), when="Be brief")
    stream = titled.stream()
    titled.send("Plan a trip")
    stream.wait_text("Hi")
    if renamed:
        titled.api.put(titled.path, {"title": "Mine"})

    better.release()
    stream.wait("agent.usage")
    answer.release()

    turn = stream.turn()
    titles = [event.data["title"] for event in turn.of("chat.title.updated")]
    assert titles == ["Plan a trip", "Trip to Köln"][: 2 - renamed]
    assert title(titled) == ("Mine" if renamed else "Trip to Köln")
    assert (turn.text, turn.end.data["usage"]["input_tokens"]) == ("Hi", 27)


@pytest.mark.parametrize("trouble", [Silence(), Status(400)])
def test_the_turn_neither_waits_nor_fails_for_a_title(model, titled, trouble):
    model.reply(trouble, when=TITLES)

    assert titled.ask("Plan a trip").outcome == "completed"
    assert title(titled) == "Plan a trip"
