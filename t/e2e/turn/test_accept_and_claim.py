"""The script that accepts a message takes its turn's lease, whatever becomes of the reply."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from harness.wire import Http1
from scripted_model import Silence


@pytest.fixture
def node(nginx, relay):
    return start(nginx, relay)


def start(nginx, relay, main="", lease="300s"):
    """By default, a turn whose lease had to run out would take longer than a test waits."""
    return nginx(
        main=f"error_log debug.log debug; {main}",
        http=f"atp_lease_time {lease};",
        redis=f"server {relay.address};",
    )


def claims(node):
    return (node.dir / "debug.log").read_bytes().count(b"atp script turn_claim")


def leased(redis, chat):
    (key,) = redis.keys(f"*:{chat.id}")
    return redis.call("HEXISTS", key, "lease")


def test_after_a_lost_reply_the_same_worker_goes_on(node, relay, model):
    chat = node.chat()
    chat.ask("This loads the scripts.")
    lost = relay.lose_reply(b"Only once")

    assert chat.ask("Only once").text == "You said: Only once"

    assert lost.is_set() and claims(node) == 1
    assert len(model.requests) == 2
    assert "takes over" not in node.log


def test_a_cancel_that_overtakes_the_reply_is_noticed(nginx, node, relay, redis, model):
    chat = node.chat()
    elsewhere = chat.via(nginx())
    chat.ask("This loads the scripts.")
    model.reply(Silence())
    relay.slow_reply(b"Never mind", 0.5)

    with ThreadPoolExecutor() as pool:
        sent = pool.submit(chat.send, "Never mind")
        wait_until(lambda: leased(redis, chat), "the acceptance")
        elsewhere.cancel()

    assert chat.wait(sent.result()).outcome == "cancelled"


def test_a_turn_runs_though_a_reload_ends_its_request_before_the_reply(nginx, relay, redis, model):
    node = start(nginx, relay, "worker_shutdown_timeout 100ms;", lease="2s")
    chat = node.chat()
    chat.ask("This loads the scripts.")
    stream = chat.via(nginx()).stream(after=len(chat.events()))
    body = json.dumps({"message": "Cut off"}).encode()
    headers = {"content-type": "application/json", "content-length": len(body)}
    relay.slow_reply(b"Cut off", 5)

    sender = Http1(node)
    sender.send("POST", f"/api/v1/atp/v3/chats/{chat.id}/messages", headers=headers, body=body)
    wait_until(lambda: leased(redis, chat), "the acceptance")
    node.wait_gone(node.reload())

    assert stream.turn().text == "You said: Cut off"
    assert len(model.requests) == 2


def test_a_turn_too_large_to_claim_unmeasured_starts_all_the_same(node, model):
    chat = node.chat()
    model.reply("Noted.")
    chat.ask("word " * 8000)
    model.reply("word " * 8000)
    chat.ask("Say it back")
    before = claims(node)

    assert chat.ask("Thanks").text == "You said: Thanks"

    assert claims(node) > before
    assert len(model.requests[-1].messages) == 5
