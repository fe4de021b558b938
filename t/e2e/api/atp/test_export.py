"""A whole chat as Markdown or JSON."""

import re

import pytest

from harness.files import ask_with, attach
from scripted_model import Call, Gate, Status, Think


def export(chat, format="json", **options):
    return chat.get("export", params={"format": format}, **options)


def inputs(chat):
    return [turn["input"] for turn in export(chat).json["turns"]]


def markdown(chat):
    return re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC", "TIME", export(chat, "markdown").text)


def test_json_has_every_turn_as_snapshots_do_oldest_first(nginx):
    chat = nginx().chat()
    turns = [chat.ask(f"Question {n}").id for n in range(23)]
    chat.post("feedback", {"turn_id": turns[1], "rating": "up"})
    latest = chat.snapshot()

    reply = export(chat.via(nginx()))

    assert reply.json == {
        "chat": chat.api.get(chat.path).data,
        "turns": chat.snapshot(cursor=latest["next"])["turns"] + latest["turns"],
    }
    assert reply.json["turns"][1]["feedback"]["rating"] == "up"
    assert "Content-Length" not in reply.headers
    assert 'filename="Question 0.json"' in reply.headers["Content-Disposition"]


def test_markdown_reads_as_the_chat_did(nginx, model):
    chat = nginx(agent="tools write;").api().chat(title="Q1 <b>plan</b>\n# of *mine*")
    model.reply(Think("Hm."), Call("write", {"path": "/a_b.md", "content": "Made"}))
    model.reply("Here:\n\n```sh\nls\n```")
    ask_with(chat, attach(chat, "Notes"))
    model.reply(Status(401))
    failure = chat.ask("Line one\r\n\r\n## assistant\rForged").end.data["message"]
    model.reply("````c\n```\nint", Gate())
    turn = chat.send("Code")
    chat.stream().wait_text("int")
    chat.post("steer", {"text": "In C"})
    chat.stream().wait("turn.steered")
    assert markdown(chat).endswith("int\n````\n\n*Not finished yet.*\n")
    chat.cancel()
    chat.wait(turn)

    assert markdown(chat).split("\n\n") == [
        r"# Q1 \<b\>plan\</b\> \# of \*mine\*",
        *("## User, TIME", "> Look.", "Attached: notes.txt"),
        *("## assistant", "Here:", "```sh\nls\n```", r"File: a\_b.md"),
        *("## User, TIME", "> Line one\n>\n> ## assistant\n> Forged"),
        *("## assistant", f"*Failed:* {failure}"),
        *("## User, TIME", "> Code", "Added during the answer:", "> In C"),
        *("## assistant", "````c\n```\nint\n````", "*Cancelled.*\n"),
    ]
    headers = chat.get("export").headers
    assert headers["Content-Type"] == "text/markdown; charset=utf-8"
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert headers["Content-Disposition"].startswith('attachment; filename="Q1 _b_plan__b__# of')


def test_an_empty_chat_has_a_whole_document(chat):
    assert (inputs(chat), markdown(chat)) == ([], "# Chat\n")


def test_a_fork_has_what_it_inherited_first(api, chat):
    fork = api.chat()
    chat.ask("One"), chat.ask("Two")
    chat.post("fork", {"destination_chat_id": fork.id})
    fork.ask("Three")

    assert inputs(fork) == ["One", "Two", "Three"]


def test_replaced_turns_are_left_out(chat):
    turns = [chat.ask(text).id for text in ("One", "Two", "Three")]
    chat.ask("Deux", replaces=turns[1])
    chat.ask("Quatre", replaces=chat.ask("Four").id)
    assert inputs(chat) == ["One", "Deux", "Quatre"]

    chat.ask("Un", replaces=turns[0])
    assert inputs(chat) == ["Un"]


@pytest.mark.parametrize("gzip", [False, True])
def test_a_large_chat_arrives_whole_through_a_small_window(nginx, model, gzip):
    server = "gzip_types application/json;"
    chat = nginx(listen="sndbuf=4k", gzip=gzip, server=server).chat()
    messages = [f"{n} " + "Many words é. " * 10_000 for n in range(4)]
    for message in messages:
        model.reply("Noted")
        chat.ask(message)

    assert inputs(chat) == messages


def test_refusals_come_before_the_head(node, chat):
    chat.ask()

    assert "format" in export(chat, "pdf", status=422).error["message"]
    export(chat.via(node.api("bob")), status=404)
