"""What GET /projects/{p}/logs finds, and how much of the logs it reads for that."""

import json

import pytest

from scripted_model import Pause, Status, Think

READS = ("LINDEX", "XREVRANGE")


def reads(redis):
    """How often Redis has looked at a pack or a stream's items."""
    redis.wait_settled()
    redis.call("CONFIG", "SET", "slowlog-log-slower-than", 0, "slowlog-max-len", 100_000)
    commands = [entry[3] for entry in redis.call("SLOWLOG", "GET", -1)]
    return sum(words[1].endswith((":packs", ":log")) for words in commands if words[0] in READS)


def search(chat, query):
    return chat.api.get(f"/projects/{chat.data['project_id']}/logs?per_page=100&{query}").data


@pytest.fixture
def talkative(nginx, model):
    """Three chats of three turns, each with many deltas."""
    node = nginx(http="atp_flush_interval 0;")
    model.respond(lambda request: ["word ", Pause(0.001)] * 100)
    chats = [node.chat() for _ in range(3)]
    assert all(len(chat.ask()) > 40 for chat in chats * 3)
    return chats


@pytest.mark.parametrize(
    "query",
    [
        "type=turn.failed",
        "type=agent.reasoning.delta",
        "types[]=nonsense&types[]=agent.retry",
        "api_key_id=key_other",
        "to=2001-01-01",
    ],
)
def test_a_filter_that_matches_nothing_reads_no_event(talkative, redis, query):
    before = reads(redis)

    assert search(talkative[0], query) == []
    assert reads(redis) == before


def test_a_rare_event_costs_only_its_own_turn(talkative, redis, model):
    chat = talkative[1]
    model.reply(Status(401))
    model.reply(Pause(0.05), Think("Hm."), Pause(0.05), "Yes")
    failed, reasoned = chat.ask(), chat.ask()
    chat.ask()
    before = reads(redis)

    assert [hit["id"] for hit in search(chat, "type=turn.failed")] == [failed.end["id"]]
    assert [hit["id"] for hit in search(chat, "type=agent.reasoning.delta")] == [
        reasoned.one("agent.reasoning.delta")["id"]
    ]
    assert reads(redis) - before < 10


def test_the_list_of_types_reads_only_turns_with_a_new_one(talkative, redis):
    events = talkative[-1].events()
    first, _, latest = (events.of(turn_id=end.turn_id) for end in events.of("turn.completed"))
    assert set(first.types) - set(latest.types) == {"chat.title.updated"}
    before = reads(redis)

    assert set(search(talkative[0], "view=filters")["types"]) == set(events.types)

    # Those two turns of the nine, each found among its chat's three packs.
    assert 0 < reads(redis) - before <= 2 * 2


def test_turns_from_before_types_were_recorded_are_searched(talkative, redis):
    for key in redis.keys("*:turns"):
        for n, text in enumerate(redis.call("LRANGE", key, 0, -1)):
            record = json.loads(text)
            del record["types"]
            redis.call("LSET", key, n, json.dumps(record))

    assert len(search(talkative[0], "type=turn.started")) == 9
