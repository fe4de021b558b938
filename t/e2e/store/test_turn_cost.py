"""What a turn asks of Redis, which is the part of a fleet that is hardest to grow."""

import re

from harness import wait_until
from harness.files import stored
from harness.relay import Relay
from scripted_model import Gate

# In a storage hold, a chat's id follows the user's key.
HOLD = b"}\r\n$30\r\ncht_"


def test_a_plain_turn_takes_ten_scripts(nginx, redis, model):
    node = nginx(main="error_log debug.log debug;", http="atp_lease_time 60s;")
    chat = node.chat()
    model.reply(gate := Gate(), "Hello")
    log = node.dir / "debug.log"
    start = log.stat().st_size

    chat.send()
    wait_until(lambda: redis.keys("*:tail:*"), "a tail, before the first delta")
    gate.release()
    wait_until(lambda: redis.keys("*:packs"), "the pack")
    wait_until(lambda: b"atp script outbox_next" in log.read_bytes()[start:], "the last script")

    text = log.read_bytes()[start:].decode(errors="replace")
    assert re.findall(r'atp script ([a-z_]+) on "\S+(?:cht|prj)_', text) == [
        *("turn_peek", "user_enter", "user_hold", "turn_accept"),
        *("turn_commit", "turn_commit"),
        *("pack_read", "pack_write", "user_account", "outbox_next"),
    ]


def test_a_streamed_message_that_has_heard_its_first_event_reads_no_log(lab, nginx, redis, model):
    relay = Relay(lab, redis.port)
    node = nginx(main="error_log debug.log debug;", redis=f"server {relay.address};")
    chat = node.chat()
    model.reply(gate := Gate(), "Hello")

    # With this reader, the subscription is certain to be there in time.
    onlooker = chat.stream()
    log = node.dir / "debug.log"

    # It reads the log as it opens, and again once the subscription has taken effect.
    wait_until(lambda: log.read_bytes().count(b"atp script log_read") == 2, "both of its reads")

    relay.slow_reply(HOLD, 0.4)
    stream = chat.post_stream("messages", {"message": "Hi"})
    stream.wait("agent.started")

    after_acceptance = log.read_bytes().partition(b"atp script turn_accept")[2]
    assert after_acceptance and b"atp script log_read" not in after_acceptance
    gate.release()
    assert stream.turn() == onlooker.turn()


def test_one_report_has_a_turns_usage_and_its_packed_size(chat, redis):
    for _ in range(3):
        chat.ask("word " * 2000)
        redis.wait_settled()

    (key,), (accounts,), (usage,) = (
        redis.keys(pattern) for pattern in (f"*:{chat.id}", "*:accounts", "*:usage")
    )
    delivered, size = redis.call("HMGET", key, "delivered", "bytes")
    assert redis.call("HGET", accounts, chat.id) == f"{delivered} {size}"
    (turns,) = [name for name in redis.call("HKEYS", usage) if name.endswith(" turns")]
    assert redis.call("HGET", usage, turns) == "3"


def test_the_user_and_the_chat_are_read_in_one_round_trip(lab, nginx, redis):
    relay = Relay(lab, redis.port)
    slow = f"server {relay.address}; timeout 500ms;"
    node = nginx(main="error_log debug.log debug;", redis=slow)
    chat = node.chat()
    log = node.dir / "debug.log"

    # No reply comes back from here on, so neither script can have waited for the other's.
    relay.silence_after(chat.data["project_id"].encode())
    chat.post("messages", {"message": "Hello"}, status=503)

    unanswered = re.findall(rb"atp script (\w+) on \S+ unavailable", log.read_bytes())
    assert {b"turn_peek", b"user_enter"} <= set(unanswered)
    assert not redis.keys("*:terms")


def test_only_a_key_that_the_chat_knows_takes_a_check(nginx):
    node = nginx(main="error_log debug.log debug;")
    chat = node.chat()
    log, keyed = node.dir / "debug.log", {"Idempotency-Key": "once"}

    first = chat.post("messages", {"message": "Hello"}, headers=keyed).json["turn_id"]
    chat.wait(first)
    assert b"atp script turn_check" not in log.read_bytes()

    assert chat.post("messages", {"message": "Hello"}, headers=keyed).json["turn_id"] == first
    assert b"atp script turn_check" in log.read_bytes()


def test_the_model_is_asked_before_the_client_is_answered(nginx, redis):
    node = nginx(main="error_log debug.log debug;")
    chat = node.chat()
    chat.ask("This leaves a connection to the model.")
    redis.wait_settled()
    log = node.dir / "debug.log"
    start = log.stat().st_size

    chat.ask("Hello")

    steps = re.findall(rb"bytes, reused: 1|HTTP/1.1 202", log.read_bytes()[start:])
    assert steps == [b"bytes, reused: 1", b"HTTP/1.1 202"]


def test_a_small_message_is_charged_and_accepted_in_one_round_trip(lab, nginx, redis):
    relay = Relay(lab, redis.port)
    chat = nginx(redis=f"server {relay.address}; timeout 500ms;").chat()
    before = stored(redis)

    relay.silence_after(HOLD)
    chat.post("messages", {"message": "Hello"}, status=503)

    assert redis.keys("*:terms")
    assert stored(redis) > before


def test_near_the_limit_a_message_waits_for_its_charge(lab, nginx, redis):
    relay = Relay(lab, redis.port)
    slow = f"server {relay.address}; timeout 500ms;"
    chat = nginx(redis=slow, http="atp_user_storage 2m;").chat()

    relay.silence_after(HOLD)
    chat.post("messages", {"message": "Hello"}, status=503)

    assert not redis.keys("*:terms")
