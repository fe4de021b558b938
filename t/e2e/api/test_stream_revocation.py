"""A user's streams end when her access does, and nobody else's do."""

import time

import pytest

from harness import KEYS
from harness.nginx import USERS
from harness.wire import Http1
from scripted_model import Gate, Silence

ADMIN = "location /admin/ { atp_admin admins; atp_key_file atp.keys; }"
SOON = 5


def suspend(node, chat, suspended=True):
    path = f"/users/{chat.data['project_id']}"
    node.api("carol", prefix="/admin").put(path, {"suspended": suspended})


def key_file(*without):
    lines = [f"{KEYS[user]} {user} {rest}\n" for user, rest in USERS.items() if user not in without]
    return {"atp.keys": "".join(lines)}


@pytest.mark.parametrize("http2", [False, True], ids=["http1", "http2"])
def test_a_suspension_ends_her_streams_on_every_node(nginx, http2):
    first, second = nginx(server=ADMIN, http2=http2), nginx(http2=http2)
    chat, other = first.chat(), second.chat("bob")
    streams = [chat.stream(), chat.via(second).stream()]
    bystander = other.stream()

    suspend(first, chat)

    assert [stream.wait_end(timeout=SOON) for stream in streams] == ["clean"] * 2
    chat.get("events", status=403)
    assert bystander.turn(other.send()).outcome == "completed"

    suspend(first, chat, False)
    again = chat.via(second).stream()
    assert again.turn(chat.send()).outcome == "completed"

    suspend(first, chat)
    assert again.wait_end(timeout=SOON) == "clean"


def test_suspending_a_back_end_ends_the_streams_of_its_users(nginx):
    node = nginx(server=ADMIN)
    own = node.chat("backend")
    stream = node.api("backend", headers={"X-ATP-User": "dora"}).chat().stream()

    suspend(node, own)

    assert stream.wait_end(timeout=SOON) == "clean"


def test_streams_are_not_checked_one_by_one_while_nobody_is_suspended(node, redis):
    def checks():
        return int(
            redis.call("INFO", "commandstats").split("cmdstat_exists:calls=")[1].split(",")[0]
        )

    path = f"/api/v1{node.chat().atp_path}/events"
    assert all(Http1(node).send("GET", path).status() == 200 for _ in range(100))
    time.sleep(0.5)
    before = checks()

    time.sleep(2.5)

    assert checks() - before < 20


@pytest.mark.parametrize("reloads", [1, 2])
def test_a_reload_that_removes_her_key_ends_her_streams(nginx, model, reloads):
    node = nginx(files=key_file())
    chat, other = node.chat(), node.chat("bob")
    model.reply("Hers", Silence())
    model.reply("His", gate := Gate(), " too")
    streams = [chat.stream(), chat.post_stream("messages", {"message": "Hi"})]
    streams[1].wait_text("Hers")
    bystander = other.post_stream("messages", {"message": "Hi"})
    bystander.wait_text("His")

    for _ in range(reloads - 1):
        node.reload()
    node.reload(files=key_file("alice"))

    assert [stream.wait_end(timeout=SOON) for stream in streams] == ["clean"] * 2
    gate.release()
    assert bystander.turn().text == "His too"
