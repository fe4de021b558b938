"""Nothing is lost when the store, or a worker, fails."""

import base64
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from harness.files import PNG, ask_with, attach, download, encoded, sent, upload
from harness.s3 import age, archive, hurry_trash, is_archived, is_at_rest, request, wait_archived
from harness.schedules import create, make_due


@pytest.fixture
def node(nginx, bucket, gateway):
    return nginx(**bucket.config(port=gateway.port, more="read_timeout 3s;"))


def make_idle(redis, chat):
    wait_until(lambda: is_at_rest(redis, chat))
    age(redis, chat)


@pytest.mark.parametrize(
    ("fault", "logged"),
    [("down", "failed"), ("silent", "read_timeout"), ("garbling", "checksum")],
)
def test_an_archived_chat_gets_503_while_others_go_on(node, api, gateway, redis, fault, logged):
    cold, live = api.chat(), api.chat()
    cold.ask()
    snapshot = cold.snapshot()
    archive(redis, cold)
    gateway.fault = fault

    assert "archive" in cold.post("messages", {"message": "Hi"}, status=503).error["message"]
    assert "archive" in cold.get("events", status=503).error["message"]
    node.wait_log(f"atp: archive: GET .*{logged}")

    attachment = attach(live, PNG, "cat.png")
    assert ask_with(live, attachment).outcome == "completed"
    assert download(live, attachment).content == PNG

    gateway.fault = None
    wait_until(lambda: cold.get("snapshot", status=(200, 503)).json == snapshot)


def test_requests_that_wait_for_the_store_hold_up_no_others(nginx, bucket, gateway, redis):
    node = nginx(**bucket.config(port=gateway.port, more="read_timeout 1m;"))
    cold, live, others = node.chat(), node.chat(), node.chat("bob")
    cold.ask()
    others.ask()
    archive(redis, cold, others)
    reads, gateway.fault = gateway.count("GET"), "silent"

    with ThreadPoolExecutor(60) as pool:
        waiting = [pool.submit(cold.snapshot) for _ in range(60)]
        wait_until(lambda: gateway.count("GET") == reads + 8)

        assert live.ask().outcome == "completed" and live.snapshot()
        assert gateway.count("GET") == reads + 8

        gateway.fault = None
        assert others.snapshot() and not any(job.done() for job in waiting)
        gateway.released.set()

    assert all(job.result() for job in waiting)


def test_a_turn_goes_on_without_a_file_that_cannot_be_read(chat, gateway, model):
    attachment = attach(chat, PNG, "cat.png")
    gateway.fault = "down"

    assert ask_with(chat, attachment).outcome == "completed"
    assert encoded(PNG) not in sent(model) and "cat.png" in sent(model)
    assert "archive" in download(chat, attachment, status=503).error["message"]

    gateway.fault = None
    chat.ask()
    assert encoded(PNG) in sent(model)


@pytest.mark.parametrize("fault", ["down", "forgetful", "garbling"])
def test_redis_keeps_what_the_store_has_not_given_back(node, chat, bucket, gateway, redis, fault):
    chat.ask()
    snapshot = chat.snapshot()
    gateway.fault = fault

    make_idle(redis, chat)
    node.wait_log("atp: archive: ")

    assert not is_archived(redis, chat) and chat.snapshot() == snapshot

    gateway.fault = None
    archive(redis, chat)
    wait_until(lambda: hurry_trash(redis) or not redis.keys("*:trash"))
    assert len(bucket.names()) == 1 and chat.snapshot() == snapshot


def test_a_crash_after_the_write_leaves_no_object_behind(node, chat, bucket, gateway, redis):
    chat.ask()
    gateway.fault = "mute"
    make_idle(redis, chat)
    wait_until(bucket.names)

    node.kill()
    gateway.fault = None
    node.start()

    wait_until(lambda: hurry_trash(redis) or not bucket.names(), "the object to go")
    assert len(chat.via(node).completions()) and not is_archived(redis, chat)


@pytest.mark.parametrize("meanwhile", ["message", "attachment", "trash"])
def test_a_move_that_is_overtaken_is_given_up(nginx, bucket, gateway, redis, meanwhile):
    chat = nginx(**bucket.config(port=gateway.port, more="read_timeout 1m;")).chat()
    chat.ask("One")
    gateway.fault = "mute"
    make_idle(redis, chat)
    (part,) = wait_until(bucket.names)
    gateway.fault = None

    if meanwhile == "message":
        chat.ask("Two")
    elif meanwhile == "attachment":
        attach(chat, PNG, "cat.png")
    else:
        # The store has not deleted it yet, so the worker can still read it back.
        (trash,) = redis.keys("*:trash")
        number = part.partition(".")[2]
        assert redis.call("ZREM", trash, f"{chat.id} {number}")
        redis.call("ZADD", trash, 2**50, f"{chat.id} {number} {number}")

    reads = gateway.count("GET")
    gateway.released.set()
    wait_until(lambda: gateway.count("GET") > reads)
    chat.api.get(chat.path)
    wait_until(lambda: (meanwhile == "trash" and hurry_trash(redis)) or part not in bucket.names())

    assert not is_archived(redis, chat)


def test_a_revival_that_is_left_half_done_is_undone(nginx, bucket, redis):
    node = nginx()
    chat = node.chat()
    content = base64.b64encode(os.urandom(600_000))
    attachment = attach(chat, content)
    chat.ask(content[:600_000].decode())  # fills the first part, so the file is in later ones
    node.wait_gone(node.reload(**bucket.config()))
    archive(redis, chat)

    first = f"{bucket.path}/{min(bucket.names())}"
    kept = request(bucket.port, "GET", first).content
    request(bucket.port, "DELETE", first)
    chat.get("snapshot", status=503)
    assert not is_archived(redis, chat)

    age(redis, chat)
    wait_archived(redis, chat)

    request(bucket.port, "PUT", first, kept)
    assert download(chat, attachment).content == content


def test_a_node_without_the_directive_says_so(nginx, chat, redis):
    chat.ask()
    archive(redis, chat)
    plain = nginx()

    assert "archive" in chat.via(plain).get("snapshot", status=503).error["message"]
    plain.wait_log('has no "atp_archive"')


def test_an_upload_that_waits_for_the_store_outlives_a_reload(nginx, bucket, gateway):
    node = nginx(**bucket.config(port=gateway.port, more="read_timeout 1m;"))
    chat = node.chat()
    gateway.fault = "mute"

    with ThreadPoolExecutor() as pool:
        upload = pool.submit(attach, chat.via(node), PNG, "cat.png")
        wait_until(bucket.names)
        node.signal(signal.SIGHUP)
        node.wait_log("gracefully shutting down")
        node.chat("bob").ask()
        gateway.released.set()

    assert download(chat.via(node), upload.result()).content == PNG


def test_idle_chats_leave_a_redis_that_is_full(chat, redis):
    chat.ask()
    snapshot = chat.snapshot()
    make_idle(redis, chat)
    redis.call("CONFIG", "SET", "maxmemory", 1)

    wait_archived(redis, chat)
    chat.get("snapshot", status=503)

    redis.call("CONFIG", "SET", "maxmemory", 0)
    assert chat.snapshot() == snapshot


def test_an_upload_to_a_chat_that_is_deleted_meanwhile_leaves_nothing(
    nginx, bucket, gateway, redis
):
    node = nginx(**bucket.config(port=gateway.port, more="read_timeout 1m;"))
    chat = node.chat()
    gateway.fault = "mute"

    with ThreadPoolExecutor() as pool:
        late = pool.submit(upload, chat.via(node), PNG, "cat.png", status=404)
        name = f"{bucket.path}/{wait_until(bucket.names)[0]}"
        chat.api.delete(chat.path)
        wait_until(lambda: not bucket.names())

        # The write overtakes the deletion.
        request(bucket.port, "PUT", name, PNG)
        gateway.released.set()
        late.result()

    wait_until(lambda: not bucket.names() and not redis.keys("*:trash"), "the object to go")


def test_a_schedule_waits_for_its_chat(nginx, bucket, gateway, redis, model):
    node = nginx(**bucket.config(port=gateway.port, http="atp_lease_time 1s;"))
    chat = node.chat()
    chat.ask()
    cron = create(chat)
    archive(redis, chat)
    gateway.fault = "down"

    make_due(redis, cron)
    node.wait_log("atp: archive: GET")
    gateway.fault = None

    assert "100%s" in model.wait(2).prompt
