"""A Redis that could lose what it acknowledges gets no commands."""

import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import RedisError, wait_until
from harness.outage import HeldTurn, refused, send_when_served
from harness.redis_setups import Cluster, replica_of, wait_replicas
from harness.schedules import create, make_due, settled, stored

STATUS = "location = /status { atp_status; }"

# A setting, its unsafe and safe values, and what the refusal must name.
UNSAFE = [
    ("appendonly", "no", "yes", '"appendonly yes"'),
    ("appendfsync", "everysec", "always", '"appendfsync always"'),
    ("appendfsync", "no", "always", '"appendfsync always"'),
    ("no-appendfsync-on-rewrite", "yes", "no", '"no-appendfsync-on-rewrite no"'),
    ("maxmemory-policy", "volatile-lru", "noeviction", '"maxmemory-policy noeviction"'),
    ("maxmemory-policy", "allkeys-lru", "noeviction", '"maxmemory-policy noeviction"'),
]


def refusal(node):
    return node.api().post("/workspaces/default/chats", {}, status=503).error["message"]


def forbid(redis, *commands):
    """Returns the configuration of an nginx whose user lacks these commands."""
    rules = [f"-{command}" for command in commands]
    redis.call("ACL", "SETUSER", "atp", "on", ">pw", "~atp:*", "&atp:*", "+@all", *rules)
    return {"redis": "user atp; password_file pw;", "files": {"pw": "pw"}}


def has_waitaof(redis):
    try:
        return bool(redis.call("WAITAOF", 0, 0, 1))
    except RedisError:
        return False


@pytest.mark.parametrize(("setting", "unsafe", "safe", "fix"), UNSAFE)
def test_only_reads_and_deletes_go_on_until_it_is_mended(nginx, redis, setting, unsafe, safe, fix):
    api = nginx().api()
    kept, doomed = api.chat(), api.chat()
    first = kept.ask()
    redis.call("CONFIG", "SET", "maxmemory", "1gb", setting, unsafe)

    node = nginx(server=STATUS)
    chat = kept.via(node)
    assert fix in refused(chat)
    assert node.log.count(fix) == 1
    page = node.get("/status")
    assert page.status_code == 503 and fix in page.json()["redis"]["fix"]

    assert chat.events() == first
    node.api().delete(doomed.path)
    assert nginx(redis="volatile;").chat().ask().outcome == "completed"

    redis.call("CONFIG", "SET", setting, safe)
    assert chat.wait(send_when_served(chat, "Again")).text == "You said: Again"


def test_a_change_for_the_worse_is_noticed_without_a_reload(node, chat, redis):
    redis.call("CONFIG", "SET", "appendfsync", "everysec")
    node.wait_log("is unsafe")
    assert "appendfsync" in refused(chat)


def test_turns_can_be_cancelled_and_users_suspended_meanwhile(nginx, redis, model):
    node = nginx(server="location /admin/ { atp_admin admins; atp_key_file atp.keys; }")
    chat = node.chat()
    held = HeldTurn(chat, model)
    redis.call("CONFIG", "SET", "appendfsync", "everysec")
    node.wait_log("is unsafe")

    chat.cancel()
    assert held.stream.turn().outcome == "cancelled"

    node.api("carol", prefix="/admin").put("/users/alice", {"suspended": True})
    assert held.stream.wait_end() == "clean"
    chat.api.get(chat.path, status=403)


def test_a_schedule_waits_until_it_is_mended(nginx, redis, model):
    node = nginx(http="atp_lease_time 1s;")
    cron = create(node.chat())
    redis.call("CONFIG", "SET", "appendfsync", "everysec")
    node.wait_log("is unsafe")

    make_due(redis, cron)
    node.wait_log("schedule .* waits")
    assert stored(redis, cron)["scheduled_count"] == 0 and model.requests == []

    redis.call("CONFIG", "SET", "appendfsync", "always")
    assert settled(redis, cron)["delivery_count"] == 1


def test_a_policy_evicts_nothing_without_a_limit(nginx, redis):
    redis.call("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    assert nginx().chat().ask().outcome == "completed"


def test_no_replica_stands_in_for_fsync(lab, nginx, redis):
    """A primary that returns before a promotion has its replica copy the loss."""
    replica = replica_of(lab, redis)
    redis.call("CONFIG", "SET", "appendfsync", "everysec")

    for directives in ("", "replicas 1;"):
        assert '"appendfsync always"' in refusal(nginx(redis=directives))

    file = max(redis.dir.glob("appendonlydir/*.incr.aof"))
    synced = file.stat().st_size
    chat = nginx(redis="replicas 1; volatile;").chat()
    assert replica.keys(f"*{chat.id}")

    redis.kill()
    os.truncate(file, synced)
    redis.start("--repl-diskless-sync-delay", "0")
    wait_replicas(redis, 1)
    wait_until(lambda: not replica.keys(f"*{chat.id}"), "the replica to copy the loss")


def test_no_replica_stands_in_for_the_append_only_file(lab, nginx, redis):
    """The primary would restart empty, and the replica would copy that."""
    replica_of(lab, redis)
    redis.call("CONFIG", "SET", "appendonly", "no")

    for directives in ("", "replicas 1;"):
        assert '"managed"' in refusal(nginx(redis=directives))


def test_a_managed_service_needs_no_file_but_keeps_the_other_checks(lab, nginx, redis):
    redis.call("CONFIG", "SET", "appendonly", "no")
    config = forbid(redis, "config")
    node = nginx(**config | {"redis": config["redis"] + " managed;"})
    assert "too few replicas" in refusal(node)

    replica_of(lab, redis)
    wait_until(
        lambda: node.api().post("/workspaces/default/chats", {}, status=(201, 503)).status == 201
    )
    assert node.chat().ask().outcome == "completed"

    redis.call("CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "volatile-lru")
    node.wait_log("is unsafe")
    assert "noeviction" in refusal(node)


@pytest.mark.parametrize("fsync", ["always", "everysec"])
def test_info_lacks_appendfsync_so_without_config_waitaof_is_tried(nginx, redis, fsync):
    """Redis 7.0 has no WAITAOF, and so cannot show it. The suite on Valkey takes the other way."""
    assert "appendfsync" not in redis.call("INFO", "everything")
    redis.call("CONFIG", "SET", "appendfsync", fsync)
    time.sleep(1.1)  # after an idle second, "everysec" syncs the first write at once
    node = nginx(**forbid(redis, "config"))

    if not has_waitaof(redis):
        assert "CONFIG GET" in refusal(node)
        redis.call("ACL", "SETUSER", "atp", "+config|get")
    elif fsync == "always":
        node.chat()
    else:
        assert 'Set "appendfsync always"' in refusal(node)

    redis.call("CONFIG", "SET", "appendfsync", "always")
    wait_until(
        lambda: node.api().post("/workspaces/default/chats", {}, status=(201, 503)).status == 201
    )
    assert redis.keys("*~") == []


@pytest.mark.parametrize(("fsync", "status"), [("always", 201), ("everysec", 503)])
def test_waitaof_tells_of_false_syncs_while_others_read(nginx, redis, fsync, status):
    """Each read is a cycle of the event loop. Redis 7.0 lacks WAITAOF, and is asked by CONFIG."""
    redis.call("CONFIG", "SET", "appendfsync", fsync)
    config = forbid(redis, "config") if has_waitaof(redis) else {}
    done = threading.Event()

    def read():
        with socket.create_connection(("127.0.0.1", redis.port)) as connection:
            while not done.is_set():
                connection.sendall(b"PING\r\n")
                connection.recv(64)

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read) for _ in range(4)]
        try:
            for _ in range(5):
                nginx(**config).api().post("/workspaces/default/chats", {}, status=status)
        finally:
            done.set()

    for reader in readers:
        reader.result()


def test_each_primary_of_a_cluster_is_checked(lab, model):
    cluster = Cluster(lab, replicas=0)
    rule = "-config" if has_waitaof(cluster.primaries[0]) else "+config"
    for server in cluster.primaries:
        server.call("ACL", "SETUSER", "atp", "on", ">pw", "~atp:*", "&atp:*", "+@all", rule)
    config = {"redis": f"{cluster.directives} user atp; password_file pw;", "files": {"pw": "pw"}}
    assert lab.nginx("", model.url, **config).chat().ask().outcome == "completed"

    cluster.primaries[2].call("CONFIG", "SET", "appendfsync", "no")
    node = lab.nginx("", model.url, **config)
    node.wait_log(f"{cluster.primaries[2].address} is unsafe")
    assert 'Set "appendfsync always"' in refusal(node)
