"""A finished turn is packed, and reads as it did before."""

import random
import re

import pytest

from harness import ROOT, wait_until
from harness.files import stored
from harness.redis_setups import replica_of
from scripted_model import Call, Gate, Pause, Silence, Status, Think

PROSE = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("guarantees", "internals"))
WORDS = re.findall(r"[A-Za-z]+[.,]?", PROSE)


def answer(number, tokens=300, size=1300):
    """Prose of 1.3 KB, cut at random into deltas that do not come at an even pace."""
    dice = random.Random(number)
    text = " ".join(WORDS[number * tokens :])[:size]
    cuts = [0, *sorted(dice.sample(range(1, size), tokens - 1)), size]
    pieces = [text[start:end] for start, end in zip(cuts, cuts[1:], strict=False)]
    return [step for piece in pieces for step in (Pause(dice.uniform(0.002, 0.006)), piece)]


def memory(redis):
    redis.wait_settled()
    return sum(redis.call("MEMORY", "USAGE", key, "SAMPLES", 0) for key in redis.keys())


def raw(events):
    return [event.raw for event in events]


def shown(snapshot):
    (turn,) = snapshot["turns"]
    return turn["agents"]


def test_an_answer_of_300_tokens_takes_at_most_4_kb(nginx, redis, model):
    chat = nginx(http="atp_flush_interval 0;").chat()
    chat.ask()
    before, charged = memory(redis), stored(redis)

    # Redis allocates in steps of up to a kilobyte, which a few turns would not even out.
    turns = 10
    for number in range(turns):
        model.reply(*answer(number))
        assert len(chat.ask("What does the module promise, and how is that checked?")) > 200

    size = (memory(redis) - before) / turns
    assert size <= 4000
    assert 0.7 * size < (stored(redis) - charged) / turns <= size
    assert not redis.keys("*:log")


def test_a_replay_from_any_cursor_gives_the_bytes_that_were_streamed(nginx, redis, model):
    chat = nginx(http="atp_flush_interval 0;", agent="tools plan;").chat()
    live = chat.stream()
    texts = ['a "b"', "\t", "\n\\", "é✓😀", "\x00", " "]
    paced = [step for text in texts for step in (Pause(0.003), text)]
    model.reply(Think("Hm"), Pause(0.07), Think("m."), *paced, Call("plan", {"plan": "1. Look."}))
    model.reply(*paced)
    model.reply(Status(401))
    model.reply(*paced, gate := Gate(), "end")
    chat.ask(), chat.ask()
    running = chat.send()
    live.until(lambda: live.events.of(turn_id=running).text == "".join(texts))
    redis.wait_settled()
    assert all(redis.keys(pattern) for pattern in ("*:packs", "*:log", "*:tail:*"))

    def check():
        for cursor in range(len(live.events) + 1):
            assert raw(chat.events(after=cursor)) == raw(live.events[cursor:])

    check()
    gate.release()
    live.turn(running)
    redis.wait_settled()
    check()


def test_a_long_turn_is_packed_in_pieces(nginx, redis, model):
    chat = nginx(http="atp_flush_interval 0;").chat()
    live = chat.stream()
    noise = random.Random(1).randbytes(150_000).hex()
    model.reply(*[step for n in range(300) for step in (Pause(0.002), noise[n * 1000 :][:1000])])
    turn = live.turn(chat.send())
    redis.wait_settled()

    (key,) = redis.keys("*:packs")
    heads = [map(int, pack.split("\n")[0].split()) for pack in redis.call("LRANGE", key, 0, -1)]
    assert len(heads) > 8
    assert all(size <= 40 * 1024 or first == last for first, last, size in heads)

    for cursor in (0, 1, len(turn) // 3, len(turn) // 2, len(turn) - 1):
        assert raw(chat.events(after=cursor)) == raw(turn[cursor:])
    assert shown(chat.snapshot())[0]["text"] == turn.text == noise


def test_the_snapshot_and_the_search_do_not_change(nginx, redis, model):
    chat = nginx(http="atp_flush_interval 0;", agent="tools plan;").chat()
    stream = chat.stream()
    logs = f"/projects/{chat.data['project_id']}/logs?per_page=100"
    paced = [step for text in "a😀cde" for step in (Pause(0.003), text)]
    model.reply(Think("H"), Pause(0.003), Think("m"), *paced, Call("plan", {"plan": "1. Look."}))
    model.reply(*paced, Silence())
    turn_id = chat.send()
    stream.wait_text("a😀cde\n\na😀cde")

    (agent,) = shown(chat.snapshot())
    found = chat.api.get(logs).data
    assert [hit["id"] for hit in found] == [event["id"] for event in reversed(stream.events)]

    chat.cancel()
    turn = stream.turn(turn_id)
    redis.wait_settled()

    (packed,) = shown(chat.snapshot())
    assert packed["tool_calls"][0]["text_offset"] == 6
    assert all(packed[name] == agent[name] for name in ("text", "reasoning", "tool_calls"))
    assert chat.snapshot()["turns"][0]["outcome"]["seq"] == turn.end.seq
    assert chat.api.get(logs).data[-len(found) :] == found


def test_a_turn_that_a_leaving_worker_ends_is_packed_by_another(node, chat, redis, model):
    model.reply("Once", gate := Gate(), " more")
    turn_id = chat.send()
    gate.wait()
    old = node.reload()
    gate.release()
    node.wait_gone(old)

    wait_until(lambda: not redis.keys("*:log"), "the pack")
    assert chat.wait(turn_id).text == "Once more"


@pytest.mark.parametrize("replicas", [0, 1])
def test_turns_that_follow_each_other_closely_are_all_packed(lab, nginx, redis, replicas):
    if replicas:
        replica_of(lab, redis)
    chat = nginx(redis=f"replicas {replicas};", workers=2).chat()
    live = chat.stream()

    for _ in range(15):
        live.turn(chat.send())
    redis.wait_settled()

    assert not redis.keys("*:log")
    assert raw(chat.events()) == raw(live.events)
