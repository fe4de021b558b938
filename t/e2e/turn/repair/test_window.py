"""Compaction cannot get stuck, and does not wait for a server that never complains."""

import re

import pytest

from scripted_model import Finish, Status, Usage

TOO_LONG = Status(400, {"error": {"code": "context_length_exceeded", "message": "Too long."}})
FILTERED = Status(400, {"error": {"code": "content_filter", "message": "Filtered."}})


def is_summary(request):
    return "You summarise" in request.system


@pytest.mark.parametrize(
    ("summary", "failures"),
    [
        (["The user", Finish("length")], 0),
        ([], 0),
        ([FILTERED], 0),
        ([Status(400)], 0),
        ([TOO_LONG], 0),
        ([Status(500)], 1),
    ],
    ids=["cut", "empty", "filtered", "rejected", "too_long", "500"],
)
def test_a_chat_goes_on_though_no_summary_ever_works(nginx, model, summary, failures):
    @model.respond
    def _(request):
        tokens = len(request.raw) // 4
        if tokens > 3500:
            return [TOO_LONG]
        return summary if is_summary(request) else ["Fine.", Usage(tokens, 5)]

    chat = nginx(model="context_window 4000; max_output_tokens 500; retry_delay 1ms;").chat()

    turns = [chat.ask(f"Fact {number}. " + "word " * 400) for number in range(10)]

    assert sum(turn.outcome == "failed" for turn in turns) == failures
    assert turns[-1].text == "Fine."
    shortened = [turn for turn in turns if turn.of("agent.context.compacted")]
    assert shortened and all(t.of("agent.context.omitted", kind="messages") for t in shortened)


def test_the_last_resort_keeps_what_it_can(nginx, model):
    model.respond(
        lambda request: (
            ["They like plums", Finish("length")]
            if is_summary(request)
            else ["Fine.", Usage(len(request.raw) // 4, 5)]
        )
    )
    chat = nginx(model="context_window 4000; max_output_tokens 500;").chat()

    for number in range(9):
        chat.ask(f"Fact {number}. " + "word " * 400)

    last = model.requests[-1].raw.decode()
    assert len(last) < 10_000 and "They like plums" in last
    assert all(f"Fact {number}." in last for number in range(9))


def ollama(model, window, bytes_per_token=4):
    """Drops the oldest messages in silence, and counts the rest. It says the facts that it read."""

    @model.respond
    def _(request):
        texts = [message.text for message in request.messages]

        def tokens():
            return len(request.system + "".join(texts)) // bytes_per_token + 4 * len(texts)

        while tokens() > window and len(texts) > 1:
            del texts[0]
        facts = sorted(set(re.findall(r"Fact \d+\.", "".join(texts))))
        return [
            " ".join(facts) if is_summary(request) else f"{len(facts)}",
            Usage(min(tokens(), window), 5),
        ]


@pytest.mark.parametrize(
    ("filler", "directive"),
    [("lorem ipsum " * 120, ""), ("x" * 3000, ""), ("a cat " * 250, "context_window 128000;")],
    ids=["prose", "no_spaces", "wrong_window"],
)
def test_ollama_shortens_a_long_prompt_in_silence(nginx, model, filler, directive):
    ollama(model, 4096)
    node = nginx(model=directive)
    chat = node.chat()

    turns = [chat.ask(f"Fact {number}. {filler}") for number in range(16)]

    assert [turn.text for turn in turns] == [str(number + 1) for number in range(16)]
    assert len(chat.events().of("agent.retry")) == 1
    assert node.log.count('set "context_window"') == 1


def test_a_message_of_which_ollama_reads_only_a_part_is_announced(model, chat):
    ollama(model, 2048)

    turn = chat.ask("lorem ipsum " * 3000)

    assert turn.outcome == "completed" and turn.of("agent.context.omitted", kind="messages")


@pytest.mark.parametrize(
    ("filler", "characters_per_token"),
    [("international cooperation " * 100, 5.5), ("-" * 2000 + " a" + " " * 2000, 30)],
    ids=["long_words", "padding"],
)
def test_a_low_count_that_is_true_starts_no_compaction(model, chat, filler, characters_per_token):
    model.respond(lambda r: ["Fine.", Usage(int(len(r.raw) / characters_per_token), 5)])

    turns = [chat.ask(filler) for _ in range(12)]

    assert not any(turn.of("agent.context.compacting") or turn.of("agent.retry") for turn in turns)
