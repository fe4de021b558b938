"""A Redis that is reached by a name, which may have several addresses, or change."""

import time

import pytest

from harness import wait_until
from harness.outage import HeldTurn, send_when_served
from harness.redis import Redis
from harness.redis_setups import info, wait_replicas

SITE = "location /site { return 200; }"


@pytest.fixture
def replica(lab, redis):
    """On the primary's port, at 127.0.0.2."""
    redis.call("CONFIG", "SET", "repl-diskless-sync-delay", 0)
    config = f"bind 127.0.0.2\nreplicaof 127.0.0.1 {redis.port}"
    server = Redis(lab.directory("redis"), redis.port, config)
    lab.cleanup(server.kill)
    server.start()
    wait_replicas(redis, 1)
    redis.call("PUBLISH", "sync", "")
    wait_copied(redis, server)
    return server


@pytest.fixture
def named(nginx, redis, names):
    return lambda **config: nginx(redis=f"server api.test:{redis.port};", env=names.env, **config)


def wait_copied(primary, replica):
    offset = int(info(primary, "replication")["master_repl_offset"])
    wait_until(lambda: int(info(replica, "replication")["slave_repl_offset"]) >= offset, "the copy")


@pytest.mark.usefixtures("replica")
def test_a_replica_and_a_dead_address_are_left_at_once(named, names):
    names.point("127.0.0.2", "127.0.0.3", "127.0.0.1")
    assert named().chat().ask().outcome == "completed"


def test_the_roles_behind_a_name_change(named, names, redis, replica, model):
    names.point("127.0.0.1", "127.0.0.2")
    held = HeldTurn(named().chat(), model)
    wait_copied(redis, replica)

    replica.call("REPLICAOF", "NO", "ONE")
    redis.call("REPLICAOF", "127.0.0.2", redis.port)

    held.finish()


@pytest.mark.parametrize("old", ["dead", "a replica", "still a primary"])
def test_a_failover_by_name_needs_no_reload(named, names, redis, replica, model, old):
    names.point("127.0.0.1")
    chat = named().chat()
    held = HeldTurn(chat, model)
    wait_copied(redis, replica)

    replica.call("REPLICAOF", "NO", "ONE")
    if old == "dead":
        redis.kill()
    elif old == "a replica":
        redis.call("REPLICAOF", "127.0.0.2", redis.port)
    names.point("127.0.0.2")

    wait_until(lambda: replica.call("PUBSUB", "SHARDCHANNELS"), "the worker to move")
    held.finish()
    assert chat.wait(send_when_served(chat, "Again")).text == "You said: Again"


def test_a_slow_name_server_holds_up_neither_a_site_nor_an_exit(named, names, redis):
    """nginx unloads its modules as a worker exits, though a lookup's thread still runs."""
    names.point("127.0.0.1")
    node = named(server=SITE)
    chat = node.chat()
    before = len(names.lookups)

    names.point("127.0.0.1", delay_ms=600_000)
    redis.stop()
    wait_until(lambda: len(names.lookups) > before, "a lookup")
    assert node.get("/site").status_code == 200

    redis.start()
    assert chat.wait(send_when_served(chat, "Again")).outcome == "completed"
    time.sleep(1)
    assert len(names.lookups) <= before + 2, "lookups pile up"
    node.stop(graceful=True)


def test_a_name_that_is_gone_keeps_its_addresses(named, names, redis):
    names.point("127.0.0.1")
    node = named()
    chat = node.chat()

    names.point()
    redis.stop()
    node.wait_log("keeps its earlier addresses")
    redis.start()

    assert chat.wait(send_when_served(chat, "Again")).outcome == "completed"
