"""Attachments and artifacts go straight to the archive."""

import os
import time

from harness import wait_until
from harness.files import (
    LARGE_BODIES,
    PNG,
    ask_with,
    attach,
    download,
    encoded,
    sent,
    stored,
    upload,
)
from harness.mcp import use
from harness.s3 import archive, hurry_trash, request
from scripted_model import Call

IMAGE = PNG + os.urandom(500_000)


def test_an_attachment_is_never_in_redis_and_counts_as_storage(nginx, bucket, redis, model):
    chat = nginx(**bucket.config(), server=LARGE_BODIES).chat()
    attachment = attach(chat, IMAGE, "cat.png")

    assert len(bucket.names()) == 3 and not redis.keys("*:pieces") + redis.keys("*:trash")
    wait_until(lambda: stored(redis) > len(IMAGE))

    ask_with(chat, attachment)
    assert encoded(IMAGE) in sent(model)

    archive(redis, chat)
    assert download(chat, attachment).content == IMAGE and not redis.keys("*:pieces")

    chat.api.delete(f"{chat.path}/attachments/{attachment}")
    wait_until(lambda: len(bucket.names()) == 1 and stored(redis) < 20_000)


def test_an_artifact_is_never_in_redis(nginx, bucket, redis, model):
    chat = nginx(**bucket.config(), agent="tools write;").chat()

    use(chat, model, Call("write", {"path": "/plan.md", "content": "# Plan"}))
    artifact = chat.events().one("agent.artifact").data["artifact_id"]

    assert chat.get(f"artifacts/{artifact}").text == "# Plan"
    assert len(bucket.names()) == 1 and not redis.keys("*cht_*:pieces")


def test_an_upload_past_the_quota_leaves_nothing(nginx, bucket, redis):
    chat = nginx(**bucket.config(http="atp_user_storage 300k;")).chat()

    upload(chat, IMAGE, "cat.png", status=range(400, 500))

    wait_until(lambda: not bucket.names() and not redis.keys("*:trash") and stored(redis) < 2000)


def test_a_fork_keeps_the_files_of_an_archived_source_that_is_deleted(nginx, bucket, redis):
    api = nginx(**bucket.config()).api()
    source, copy = api.chat(), api.chat()
    attachment = attach(source, PNG, "cat.png")
    ask_with(source, attachment)
    attach(source, b"never sent")
    archive(redis, source)

    source.post("fork", {"destination_chat_id": copy.id})
    archive(redis, source, copy)
    assert download(copy, attachment).content == PNG

    archive(redis, source)
    api.delete(source.path)
    wait_until(lambda: sum(source.id in name for name in bucket.names()) == 1)
    assert download(copy, attachment).content == PNG

    archive(redis, copy)
    api.delete(copy.path)
    wait_until(lambda: not bucket.names() and not redis.keys("*cht_*"), "all to be gone")


def test_a_deleted_file_leaves_the_bucket_though_its_chat_stays_in_use(nginx, bucket, redis):
    node = nginx()
    chat = node.chat()
    attachment = attach(chat, b"From before the archive")
    node.wait_gone(node.reload(**bucket.config()))
    archive(redis, chat)
    (part,) = bucket.names()
    assert b"From before" in request(bucket.port, "GET", f"{bucket.path}/{part}").content

    chat = chat.via(node)
    chat.api.delete(f"{chat.path}/attachments/{attachment}")

    # A backup of Redis may still refer to it.
    (trash,) = redis.keys("*:trash")
    assert redis.call("ZCOUNT", trash, 0, int((time.time() + 3000) * 1000)) == 0

    wait_until(lambda: hurry_trash(redis) or not bucket.names(), "the old copy to go")
    assert chat.ask().outcome == "completed"
    snapshot = chat.snapshot()
    archive(redis, chat)
    assert chat.snapshot() == snapshot

    chat.api.delete(chat.path)
    wait_until(lambda: not bucket.names() and not redis.keys("*:trash"), "all to be gone")
