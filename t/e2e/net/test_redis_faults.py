"""One Redis that restarts, forgets, refuses, or is behind a bad network."""

import contextlib
import os
import shutil
import socket
import threading
import time

import pytest

from harness import RedisError, wait_until
from harness.mcp import mcp_config
from harness.outage import HeldTurn, refused, send_when_served
from harness.redis_setups import info
from scripted_model import Call, Gate


def assert_next_turn_is_the_second(chat):
    assert chat.wait(send_when_served(chat, "Again")).text == "You said: Again"
    assert len(chat.events().of("turn.accepted")) == 2


def test_an_outage_is_refused_quickly_and_logged_once(nginx, redis):
    node = nginx(server="location /site { return 200; }")
    chat = node.chat()
    chat.ask()
    redis.stop()

    started = time.monotonic()
    for _ in range(4):
        refused(chat)
    assert time.monotonic() - started < 5, "one of them waited for the timeout"
    assert node.get("/site").status_code == 200
    assert node.log.count("Connection refused") == 1

    redis.start()
    assert_next_turn_is_the_second(chat)


def test_scripts_flushed_in_mid_turn(node, chat, model, redis):
    held = HeldTurn(chat, model)
    redis.call("SCRIPT", "FLUSH")
    held.finish()

    assert "NOSCRIPT" in redis.call("INFO", "errorstats")
    assert "[error]" not in node.log


def test_a_reader_misses_nothing_while_its_subscription_is_cut(nginx, model, redis):
    chat = nginx().chat()
    held = HeldTurn(chat, model)
    remote = chat.via(nginx()).stream()

    assert redis.call("CLIENT", "KILL", "TYPE", "pubsub") >= 1
    turn = held.finish()
    assert remote.turn() == turn


def test_half_open_connections_in_mid_turn(nginx, model, relay):
    node = nginx(redis=f"server {relay.address}; timeout 500ms;")
    held = HeldTurn(node.chat(), model)
    relay.go_silent()
    held.finish()
    node.wait_log("timed out after 500 ms")


def test_a_node_that_only_listens_notices_half_open_connections(nginx, relay):
    chat = nginx().chat()
    stream = chat.via(nginx(redis=f"server {relay.address}; timeout 500ms;")).stream()
    relay.go_silent()
    assert stream.turn(chat.send("Hello")).text == "You said: Hello"


def test_renewals_wait_behind_no_other_command(nginx, model, relay):
    node = nginx(redis=f"server {relay.address}; timeout 20s;", http="atp_lease_time 1s;")
    held, other = HeldTurn(node.chat(), model), node.chat("bob")
    nginx(http="atp_lease_time 1s;")  # it would take over a lease that ran out

    # One reply takes as long as a very large one would, and holds up all that follow it.
    relay.delay_reply(other.id.encode(), 2.5)
    other.snapshot()

    held.finish()
    assert len(model.requests) == 1


def test_the_kernels_ever_slower_retries_of_a_connect_are_not_waited_for(nginx):
    # With its backlog full, a listener drops connects as a dead host would.
    with socket.create_server(("127.0.0.1", 0), backlog=0) as silent:
        host, port = silent.getsockname()
        with socket.create_connection((host, port)):
            node = nginx(redis=f"server {host}:{port}; timeout 1200ms;")
            node.wait_log("timed out after 1000 ms")


def test_a_thawed_worker_reads_its_replies_before_it_gives_up(nginx, redis):
    """After an interrupted epoll_wait(), nginx runs its timers before it polls again."""
    node = nginx(redis="timeout 1s;")
    chat, (worker,) = node.chat(), node.workers
    redis.call("CLIENT", "PAUSE", 20_000, "WRITE")
    sent = []
    sender = threading.Thread(target=lambda: sent.append(chat.send()))
    sender.start()
    wait_until(lambda: info(redis, "clients")["blocked_clients"] != "0", "a command to wait")

    node.freeze(worker)
    redis.call("CLIENT", "UNPAUSE")
    time.sleep(1.2)
    node.thaw(worker)
    sender.join()

    assert chat.wait(sent[0]).outcome == "completed"
    assert "timed out" not in node.log


def test_an_old_worker_connects_again_to_finish_its_turn(node, chat, model, redis):
    held = HeldTurn(chat, model)
    old = node.reload()
    redis.stop()
    redis.start()
    held.finish()
    held.stream.close()
    node.wait_gone(old)


def test_a_frozen_redis_does_not_keep_an_old_worker(nginx, model, redis):
    node = nginx(main="worker_shutdown_timeout 200ms;", redis="timeout 500ms;")
    HeldTurn(node.chat(), model)
    redis.freeze()
    node.wait_gone(node.reload(), timeout=8)


def test_a_lost_reply_to_a_message_makes_one_turn(nginx, model, relay):
    chat = nginx(redis=f"server {relay.address};", http="atp_lease_time 1s;").chat()
    lost = relay.lose_reply(b"Only once")

    turn = chat.wait(send_when_served(chat, "Only once"))

    assert lost.is_set()
    assert turn.text == "You said: Only once"
    assert chat.events() == turn
    assert len(model.requests) == 1


def test_a_lost_reply_to_a_delta_makes_one_event(nginx, model, relay):
    chat = nginx(redis=f"server {relay.address};").chat()
    held = HeldTurn(chat, model)
    lost = relay.lose_reply(b" a time")
    turn = held.finish()

    # The reader hears of a commit on another connection, maybe before its reply is lost.
    assert lost.wait(10)
    assert_next_turn_is_the_second(chat)
    assert [event for event in chat.events() if event.turn_id == held.id] == list(turn)


def make_full(_lab, redis):
    redis.call("CONFIG", "SET", "maxmemory", 1)
    return lambda: redis.call("CONFIG", "SET", "maxmemory", 0)


def make_read_only(lab, redis):
    redis.call("REPLICAOF", "127.0.0.1", lab.port())
    return lambda: redis.call("REPLICAOF", "NO", "ONE")


def make_short_of_its_own_replicas(_lab, redis):
    redis.call("CONFIG", "SET", "min-replicas-to-write", 1)
    return lambda: redis.call("CONFIG", "SET", "min-replicas-to-write", 0)


def count_writes(redis):
    return info(redis, "persistence")["rdb_changes_since_last_save"]


REFUSALS = [
    pytest.param(make_full, "OOM", id="full"),
    pytest.param(make_read_only, "READONLY|read-only", id="read-only"),
    pytest.param(make_short_of_its_own_replicas, "NOREPLICAS", id="min-replicas"),
]


@pytest.mark.parametrize(("spoil", "cause"), REFUSALS)
def test_a_refused_message_stores_nothing(lab, node, chat, redis, spoil, cause):
    chat.ask()
    redis.wait_settled()
    cure = spoil(lab, redis)
    before = count_writes(redis)

    refused(chat)
    node.wait_log(cause)
    assert count_writes(redis) == before

    cure()
    assert_next_turn_is_the_second(chat)


@pytest.mark.parametrize(("spoil", "cause"), REFUSALS)
def test_a_turn_waits_while_redis_refuses(lab, node, chat, model, redis, spoil, cause):
    held = HeldTurn(chat, model)
    cure = spoil(lab, redis)
    held.gate.release()
    node.wait_log(cause)
    assert held.stream.events.text == "Once upon"

    cure()
    held.finish()


def test_loading(node, chat, redis):
    chat.ask()
    redis.call("MSET", *(word for n in range(300) for word in (n, os.urandom(1024))))
    redis.call("BGREWRITEAOF")
    wait_until(lambda: info(redis, "persistence")["aof_rewrite_in_progress"] == "0", "the rewrite")
    redis.stop()

    slowly = ("--key-load-delay", 100_000, "--loading-process-events-interval-bytes", 1024)
    starter = threading.Thread(target=redis.start, args=slowly)
    starter.start()
    node.wait_log("still loading")
    refused(chat)
    with pytest.raises(RedisError, match="LOADING"):
        redis.call("DBSIZE")

    redis.call("CONFIG", "SET", "key-load-delay", 0)
    starter.join()
    assert_next_turn_is_the_second(chat)


def test_an_evicting_redis_that_is_accepted_is_still_reported(nginx, redis):
    redis.call("CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    node = nginx(redis="volatile;")
    assert node.chat().ask().outcome == "completed"
    assert node.log.count("maxmemory-policy noeviction") == 1


@contextlib.contextmanager
def forgotten(redis, tmp_path):
    """A crash of Redis's machine takes back what is written within."""
    on_disk = redis.dir / "appendonlydir"
    shutil.copytree(on_disk, tmp_path / "synced")
    yield
    redis.kill()
    shutil.rmtree(on_disk)
    shutil.copytree(tmp_path / "synced", on_disk)
    redis.start()


def test_a_turn_goes_on_from_what_a_crashed_redis_has_kept(nginx, redis, model, tmp_path):
    chat = nginx().chat()
    first, second = Gate(), Gate()
    model.reply("One", first, " two", second, " three", times=2)
    turn_id = chat.send()
    with chat.stream() as stream:
        stream.wait_text("One")
    (tail,) = redis.keys("*:tail:*")

    with forgotten(redis, tmp_path):
        first.release()
        wait_until(lambda: redis.call("LLEN", tail) > 1, "the second delta")
    second.release()

    wait_until(lambda: chat.get("snapshot", status=(200, 503)).status == 200, "Redis")
    assert chat.wait(turn_id).text == "One two three"


def test_a_call_that_a_crashed_redis_forgot_is_not_made_again(nginx, redis, model, mcp, tmp_path):
    chat = nginx(**mcp_config(mcp.url)).chat()
    first, second = Gate(), Gate()
    model.respond(lambda r: [second, "Paid"] if r.results else ["Paying", first, Call("echo")])
    turn_id = chat.send()
    with chat.stream() as stream:
        stream.wait_text("Paying")

    with forgotten(redis, tmp_path):
        first.release()
        second.wait()
    second.release()

    wait_until(lambda: chat.get("snapshot", status=(200, 503)).status == 200, "Redis")
    assert (chat.wait(turn_id).end.data["code"], len(mcp.calls)) == ("internal_error", 1)
