"""Idle chats move to a real S3 server, and come back when they are needed."""

import base64
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import schedules, wait_until
from harness.client import Chat
from harness.files import PNG, ask_with, attach, stored
from harness.redis_setups import Cluster
from harness.s3 import archive, hurry_trash, is_archived, wait_archived
from store.test_formats import DUMPS, restore

ADMIN = "location /admin/ { atp_admin admins; atp_key_file atp.keys; }"
METRICS = "location /metrics { atp_metrics; }"


def contents(redis, chat):
    """The chat's keys beside its hash, with their values."""
    commands = {
        "list": lambda key: redis.call("LRANGE", key, 0, -1),
        "hash": lambda key: {
            name: redis.call("HGET", key, name) for name in redis.call("HKEYS", key)
        },
        "zset": lambda key: redis.call("ZRANGE", key, 0, -1, "WITHSCORES"),
        "string": lambda key: redis.call("GET", key),
    }
    return {key: commands[redis.call("TYPE", key)](key) for key in redis.keys(f"*{chat.id}:*")}


def noise(size):
    return base64.b64encode(os.urandom(size * 3 // 4)).decode()


def test_an_idle_chat_moves_and_works_on_another_node(nginx, bucket, redis, model):
    chat = nginx(**bucket.config(idle="300ms")).chat()
    chat.ask("Remember ü.")
    events, snapshot = [event.raw for event in chat.events()], chat.snapshot()
    chat = chat.via(nginx(**bucket.config(idle="300ms")))

    wait_archived(redis, chat)
    assert [event.raw for event in chat.events(after=2)] == events[2:]

    wait_archived(redis, chat)
    assert chat.snapshot() == snapshot

    wait_archived(redis, chat)
    assert chat.ask("And?").outcome == "completed"
    assert "Remember ü." in model.requests[-1].raw.decode()

    wait_archived(redis, chat)
    wait_until(lambda: len(bucket.names()) == 1, "the earlier copies to go")


def test_it_leaves_at_most_a_kilobyte_and_is_listed_without_the_store(
    nginx, bucket, gateway, redis
):
    title = "Квартальный отчёт о продажах, " * 3
    api = nginx(**bucket.config(port=gateway.port)).api()
    chat = api.chat(title=title)
    ask_with(chat, attach(chat, PNG, "cat.png"))
    listing = api.get("/workspaces/default/chats").data

    archive(redis, chat)
    (key,), requests = redis.keys(f"*{chat.id}*"), len(gateway.requests)

    assert redis.call("MEMORY", "USAGE", key, "SAMPLES", 0) <= 1024
    assert api.get("/workspaces/default/chats").data == listing
    assert api.get(chat.path).data["title"] == title
    assert len(gateway.requests) == requests and is_archived(redis, chat)

    api.put(chat.path, {"title": "Short"})
    archive(redis, chat)
    assert api.get(chat.path).data["title"] == "Short"


def test_a_large_chat_moves_in_parts_and_many_revive_it_at_once(nginx, bucket, redis, model):
    # Its file is from before there was an archive.
    node = nginx(workers=2)
    chat = node.chat()
    for _ in range(2):
        attach(chat, noise(900_000).encode())
    for _ in range(5):
        model.reply(noise(90_000))
        chat.ask()
    node.wait_gone(node.reload(**bucket.config(), server=METRICS))
    wait_until(lambda: not redis.keys("*:log") + redis.keys("*:outbox"))
    before, used = contents(redis, chat), stored(redis)

    archive(redis, chat)
    assert len(bucket.names()) >= 3 and stored(redis) == used

    with ThreadPoolExecutor(8) as pool:
        snapshots = list(pool.map(lambda _: chat.via(node).snapshot(), range(8)))

    assert all(snapshot == snapshots[0] for snapshot in snapshots)
    assert contents(redis, chat) == before and stored(redis) == used
    page = node.get("/metrics").text
    assert 'chats_total{move="archived"} 1\n' in page and 'chats_total{move="revived"} 1\n' in page


def test_a_chat_of_format_1_moves_though_nobody_opens_it(nginx, bucket, redis, model):
    dump = json.loads(DUMPS[0].read_text())
    idle = dump["chats"]["idle"]
    others = [data["id"] for data in dump["chats"].values() if data != idle]
    keys = dump["keys"].items()
    restore(redis, {k: v for k, v in keys if not any(name in k for name in [*others, ":due"])})

    chat = Chat(nginx(**bucket.config(idle="300ms")).api(), idle)
    wait_archived(redis, chat)

    assert [event.raw.decode() for event in chat.events()] == dump["logs"]["idle"]
    chat.ask("More")
    assert "Attached text" in model.requests[-1].raw.decode()


def test_a_repeated_message_is_still_recognised(nginx, bucket, redis):
    chat = nginx(**bucket.config()).chat()
    turn = chat.send("Once", headers={"Idempotency-Key": "once"})
    chat.wait(turn)
    archive(redis, chat)

    assert chat.send("Once", headers={"Idempotency-Key": "once"}) == turn


def test_nobody_else_revives_it(nginx, bucket, redis):
    node = nginx(**bucket.config())
    chat = node.chat()
    chat.ask()
    archive(redis, chat)

    chat.via(node.api("bob")).get("snapshot", status=404)

    assert is_archived(redis, chat)


def test_a_schedule_revives_its_chat(nginx, bucket, redis, model):
    chat = nginx(**bucket.config()).chat()
    chat.ask()
    cron = schedules.create(chat)
    archive(redis, chat)

    schedules.make_due(redis, cron)

    assert "100%s" in model.wait(2).prompt


def test_a_search_of_events_revives_only_what_it_needs(nginx, bucket, redis):
    api = nginx(**bucket.config()).api()
    old, new = api.chat(), api.chat()
    old.ask()
    archive(redis, old)
    new.ask()
    logs = f"/projects/{old.data['project_id']}/logs"

    api.get(logs, params={"per_page": 2})
    assert is_archived(redis, old)

    assert old.id in api.get(logs).text


@pytest.mark.parametrize("how", ["chat", "workspace", "user", "expiry"])
def test_deleting_reaches_the_archive_without_reading_it(nginx, bucket, gateway, redis, how):
    config = bucket.config(port=gateway.port, http="atp_chat_ttl 1h;")
    node = nginx(**config, server=ADMIN)
    api = node.api()
    chat = api.chat(api.post("/workspaces", {"name": "w"}).data["id"])
    ask_with(chat, attach(chat, PNG, "cat.png"))
    archive(redis, chat)
    assert len(bucket.names()) == 2
    gateway.fault = "down"

    if how == "chat":
        api.delete(chat.path)
    elif how == "workspace":
        api.delete(f"/workspaces/{chat.workspace}")
    elif how == "user":
        node.api("carol", prefix="/admin").delete("/users/alice")
    else:
        (key,) = redis.keys(f"*{chat.id}")
        redis.call("HSET", key, "idle", 1)
        redis.call("ZADD", key.replace(chat.id, "due"), 1, f"x:{chat.id}")

    wait_until(lambda: gateway.count("DELETE") and not redis.keys("*cht_*"))
    gateway.fault = None

    wait_until(lambda: hurry_trash(redis) or not bucket.names(), "the objects to go")
    wait_until(lambda: not redis.keys("*:trash") + redis.keys("*:last_used"))


def test_on_a_cluster(lab, model, bucket):
    cluster = Cluster(lab)
    node = lab.nginx("", model.url, redis=cluster.directives, **bucket.config(idle="300ms"))
    chat = node.chat()
    ask_with(chat, attach(chat, PNG, "cat.png"))
    snapshot = chat.snapshot()

    wait_until(lambda: len(cluster.keys(f"*{chat.id}*")) == 1, "the move")
    assert chat.snapshot() == snapshot

    chat.api.delete(chat.path)
    wait_until(lambda: not bucket.names(), "the objects to go")


def test_a_suspension_revives_none_of_the_users_chats(nginx, bucket, gateway, redis):
    config = bucket.config(port=gateway.port)
    node = nginx(**config, server=ADMIN, main="error_log debug.log debug;")
    chats = [node.chat() for _ in range(3)]
    for chat in chats:
        chat.ask("Hello")
    archive(redis, *chats)
    reads, log = gateway.count("GET"), node.dir / "debug.log"

    node.api("carol", prefix="/admin").put("/users/alice", {"suspended": True})
    wait_until(lambda: log.read_bytes().count(b"atp script inbox_push") >= 3, "the letters")
    time.sleep(0.3)

    assert gateway.count("GET") == reads
    assert all(is_archived(redis, chat) for chat in chats)


def test_a_command_for_a_running_turn_revives_nothing(nginx, bucket, gateway, redis):
    node = nginx(**bucket.config(port=gateway.port))
    chat, idle = node.chat(), node.chat()
    chat.ask("Hello")
    archive(redis, chat)
    reads = gateway.count("GET")

    for route, body in (("cancel", {}), ("steer", {"text": "Faster"})):
        assert chat.post(route, body, status=409).error == idle.post(route, body, status=409).error
        chat.via(node.api("bob")).post(route, body, status=404)

    assert gateway.count("GET") == reads and is_archived(redis, chat)


def test_a_message_revives_nothing_until_its_user_is_let_in(lab, model, bucket, gateway):
    cluster = Cluster(lab, replicas=0, node_timeout=10000)
    config = bucket.config(port=gateway.port)
    node = lab.nginx("", model.url, redis=cluster.directives, server=ADMIN, **config)
    admin = node.api("carol", prefix="/admin")

    def primary(key):
        return cluster.owner(cluster.slot(key))

    users = primary(node.chat().data["project_id"])
    for chat in iter(node.chat, None):
        if (chats := primary(cluster.keys(f"*{chat.id}")[0])) is not users:
            break
    chat.ask("Remember this.")
    archive(chats, chat)
    reads = gateway.count("GET")

    # With the user's primary paused, the chat's answers first.
    admin.put("/users/alice", {"suspended": True})
    users.call("CLIENT", "PAUSE", 500)
    chat.post("messages", {"message": "And?"}, status=403)

    assert is_archived(chats, chat) and gateway.count("GET") == reads

    admin.put("/users/alice", {"suspended": False})
    users.call("CLIENT", "PAUSE", 500)
    stream = chat.post_stream("messages", {"message": "And?"})

    stream.wait("turn.completed")
    assert "Remember this." in model.requests[-1].raw.decode()


def test_an_archived_chat_can_be_edited_regenerated_and_forked(nginx, bucket, redis, model):
    api = nginx(**bucket.config()).api()
    chat = api.chat()
    chat.ask("one")
    second = chat.ask("two").id

    archive(redis, chat)
    edit = chat.ask("deux", replaces=second).id
    archive(redis, chat)
    chat.wait(chat.post("regenerate", {"turn_id": edit}).json["turn_id"])
    assert model.requests[-1].history == [*model.requests[1].history[:-1], ("user", "deux")]

    archive(redis, chat)
    copy = api.chat()
    chat.post("fork", {"destination_chat_id": copy.id, "turn_id": second})
    copy.ask("three")
    assert model.requests[-1].history[:3] == model.requests[1].history
