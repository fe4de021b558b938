"""A delta is added with a plain command, and that keeps every promise of a commit."""

import re

import pytest

from harness import wait_until
from harness.outage import HeldTurn
from harness.redis_setups import info, replica_of
from harness.relay import Relay
from harness.slow_relay import SlowRelay
from harness.wire import Http1
from scripted_model import Gate, Pause, Silence


def calls(redis, command):
    found = re.search(rf"cmdstat_{command}:calls=(\d+)", redis.call("INFO", "commandstats"))
    return int(found[1]) if found else 0


@pytest.mark.parametrize("replicas", [0, 1])
def test_deltas_take_no_script_and_reach_another_node(lab, nginx, redis, model, replicas):
    if replicas:
        replica_of(lab, redis)
    config = {"http": "atp_flush_interval 0;", "redis": f"replicas {replicas};"}
    chat = nginx(**config).chat()
    other = chat.via(nginx(**config))
    near, far = chat.stream(), other.stream()
    gates = [Gate() for _ in range(20)]
    model.reply("Go", *[step for gate in gates for step in (gate, " on")], Silence())
    chat.send()
    far.wait_text("Go")
    appended, read = calls(redis, "xadd"), calls(redis, "xrange")

    for n, gate in enumerate(gates):
        gate.release()
        near.wait_text("Go" + " on" * (n + 1))
        far.wait_text("Go" + " on" * (n + 1))

    assert (calls(redis, "xadd"), calls(redis, "xrange")) == (appended, read)
    assert other.events() == near.events == far.events
    assert other.snapshot()["turns"][0]["agents"][0]["text"] == near.events.text


@pytest.mark.parametrize("replicas", [0, 1])
def test_deltas_that_gather_behind_a_slow_redis_go_in_together(lab, nginx, redis, model, replicas):
    if replicas:
        replica_of(lab, redis)
    relay = SlowRelay(lab, redis.port, delay=0.02)
    slow = f"server {relay.address}; replicas {replicas};"
    chat = nginx(http="atp_flush_interval 0;", redis=slow).chat()
    other = chat.via(nginx(redis=f"replicas {replicas};"))
    near, far = chat.stream(), other.stream()
    words = [f" {n}" for n in range(100)]
    steps = [step for word in words for step in (Pause(0.005), word)]
    model.reply("Go", gate := Gate(), *steps, Silence())
    chat.send()
    wait_until(lambda: redis.keys("*:tail:*"), "a tail")
    gate.release()
    near.wait_text("".join(words))
    far.wait_text("".join(words))

    (tail,) = redis.keys("*:tail:*")
    assert any("\n" in item for item in redis.call("LRANGE", tail, 1, -1))
    for cursor in range(0, len(near.events), 7):
        assert other.events(after=cursor) == near.events[cursor:] == far.events[cursor:]

    chat.cancel()
    assert far.turn().text == "Go" + "".join(words)
    assert other.events() == far.events


def test_a_turn_is_accepted_and_claimed_in_one_round_trip(lab, nginx, redis):
    relay = Relay(lab, redis.port)
    node = nginx(redis=f"server {relay.address}; timeout 5m;")
    chat = node.chat()
    (key,) = redis.keys(f"*{chat.id}")
    body = b'{"message":"Unanswered"}'
    relay.silence_after(b"Unanswered")

    path = f"/api/v1{chat.atp_path}/messages"
    Http1(node).send("POST", path, headers={"content-length": len(body)}, body=body)

    wait_until(lambda: redis.call("HGET", key, "lease"), "the claim")


@pytest.mark.parametrize("replicas", [0, 1])
def test_deltas_are_not_published_until_another_worker_reads(lab, nginx, redis, model, replicas):
    if replicas:
        replica_of(lab, redis)
    config = {"http": "atp_flush_interval 0;", "redis": f"replicas {replicas};"}
    chat = nginx(**config).chat()
    other, near = chat.via(nginx(**config)), chat.stream()
    gates = [Gate() for _ in range(30)]
    model.reply("Go", *[step for gate in gates for step in (gate, " on")], Silence())
    chat.send()
    near.wait_text("Go")
    published = calls(redis, "spublish")

    for n, gate in enumerate(gates[:20]):
        gate.release()
        near.wait_text("Go" + " on" * (n + 1))
    assert calls(redis, "spublish") - published < 10

    far = other.stream()
    for n, gate in enumerate(gates[20:], 20):
        gate.release()
        far.wait_text("Go" + " on" * (n + 1))
    near.wait_text(far.events.text)
    assert other.events() == near.events == far.events


def test_a_quick_stream_notes_its_replicated_deltas_only_at_a_pause(lab, nginx, redis, model):
    replica_of(lab, redis)
    config = {"http": "atp_flush_interval 100ms;", "redis": "replicas 1;"}
    chat = nginx(**config).chat()
    other, near = chat.via(nginx(**config)), chat.stream()
    words = [f" {n}" for n in range(100)]
    model.reply(*[step for word in words for step in (word, Pause(0.02))], Silence())
    chat.send()
    near.wait_text("".join(words))

    def text_at(reader):
        return reader.snapshot()["turns"][0]["agents"][0]["text"]

    wait_until(lambda: text_at(other) == near.events.text, "the last note")
    assert calls(redis, "lset") < calls(redis, "rpushx") * 0.6


def test_readers_that_join_a_quick_stream_with_replicas_miss_nothing(lab, nginx, redis, model):
    replica_of(lab, redis)
    chat = nginx(redis="replicas 1;").chat()
    other, near = chat.via(nginx(redis="replicas 1;")), chat.stream()
    words = [f" {n}" for n in range(100)]
    model.reply(*[step for word in words for step in (word, Pause(0.015))], Silence())
    chat.send()

    for count in range(10, 50, 10):
        near.wait_text("".join(words[:count]))
        seen = near.events.text
        assert chat.snapshot()["turns"][0]["agents"][0]["text"].startswith(seen)

    for stream in (chat.stream(), other.stream(), near):
        stream.wait_text("".join(words))
    assert other.events() == near.events


def test_no_reader_of_a_quick_stream_gets_ahead_of_the_replica(lab, nginx, redis, model):
    replica = replica_of(lab, redis)
    config = {"redis": "replicas 1; timeout 30s;"}
    chat = nginx(**config).chat()
    other, near = chat.via(nginx(**config)), chat.stream()
    words = [f" {n}" for n in range(200)]
    model.reply(*[step for word in words for step in (word, Pause(0.015))])
    chat.send()
    near.wait_text("".join(words[:20]))
    (tail,) = redis.keys("*:tail:*")

    replica.freeze()
    wait_until(lambda: info(redis, "clients")["blocked_clients"] != "0", "a WAIT that blocks")

    def all_but_the_last_item_is_shown():
        items = redis.call("LRANGE", tail, 1, -2)
        text = "".join(line.split("\t")[-1] for item in items for line in item.split("\n"))
        return chat.events().text == other.events().text == text

    wait_until(all_but_the_last_item_is_shown, "readers to stop before the last item")
    replica.thaw()
    assert near.turn().text == "".join(words)


def test_a_thawed_owner_adds_and_publishes_nothing(nginx, redis, model):
    first = nginx(http="atp_lease_time 1s;")
    chat = first.chat().via(nginx(http="atp_lease_time 1s;"))
    stream = chat.stream()
    stale, fresh = Gate(), Gate()
    model.reply("One", Pause(0.06), " two", stale, " stale", Silence())
    model.reply("Anew", fresh, " and done")
    turn_id = chat.via(first).send()
    stream.wait_text("One two")

    (owner,) = first.workers
    first.freeze(owner)
    stale.release()
    stream.wait("agent.text.delta", delta="Anew")
    published = calls(redis, "spublish")
    first.thaw(owner)
    first.wait_log("the lease has gone to another worker")

    assert calls(redis, "spublish") == published
    fresh.release()
    turn = stream.turn(turn_id)
    assert turn.text == "Anew and done"
    assert [event.data["delta"] for event in turn.of("agent.text.delta")][:2] == ["One", " two"]
    assert "stale" not in str([event.raw for event in chat.events()])
    assert not redis.keys("*:tail:*")


def test_a_command_that_comes_late_adds_nothing(lab, nginx, redis, model):
    relay = Relay(lab, redis.port)
    chat = nginx(redis=f"server {relay.address}; timeout 500ms;").chat()
    stream = chat.stream()
    second, third = Gate(), Gate()
    model.reply("One", second, " two", third, " three")
    turn_id = chat.send()
    stream.wait_text("One")

    relay.delay_reply(b"RPUSHX", 2)
    second.release()
    stream.wait_text("One two")
    assert calls(redis, "rpushx") == 1  # of "One"
    wait_until(lambda: calls(redis, "rpushx") == 2, "the first try to arrive")
    third.release()

    assert stream.turn(turn_id).text == "One two three"
    assert chat.events() == stream.events


def test_a_delta_whose_reply_is_lost_is_still_shown_at_once(lab, nginx, redis, model):
    relay = Relay(lab, redis.port)
    chat = nginx(redis=f"server {relay.address};").chat()
    stream = chat.via(nginx()).stream()
    model.reply("One", gate := Gate(), " two", Silence())
    chat.send()
    stream.wait_text("One")

    lost = relay.lose_reply(b"RPUSHX")
    gate.release()

    stream.wait_text("One two")
    assert lost.is_set()
    assert chat.events() == stream.events


def test_a_takeover_shows_no_delta_before_the_replica_has_it(lab, nginx, redis, model):
    replica = replica_of(lab, redis)
    config = {"redis": "replicas 1; timeout 30s;", "http": "atp_lease_time 1s;"}
    first = nginx(**config)
    chat = first.chat()
    held = HeldTurn(chat, model)
    other, shown = chat.via(nginx(**config)), list(held.stream.events)
    (key,) = redis.keys(f"*{chat.id}")
    lease = redis.call("HGET", key, "lease")

    replica.freeze()
    held.gate.release()
    wait_until(lambda: info(redis, "clients")["blocked_clients"] != "0", "a WAIT that blocks")
    first.kill()
    wait_until(lambda: redis.call("HGET", key, "lease") != lease, "the takeover")

    assert other.events() == shown
    replica.thaw()
    assert other.wait(held.id).outcome == "completed"
