"""With `replicas`, nobody is told what a failover could take back."""

import time

import pytest

from harness import wait_until
from harness.files import attachments, upload
from harness.outage import HeldTurn, refused, send_when_served
from harness.redis_setups import info, replica_of
from harness.relay import Relay


@pytest.fixture
def replica(lab, redis):
    return replica_of(lab, redis)


def wait_for_wait(redis):
    wait_until(lambda: info(redis, "clients")["blocked_clients"] != "0", "a WAIT that blocks")


def test_too_few_replicas(lab, nginx, redis, replica):
    chat = nginx(redis="replicas 1;").chat()
    node = nginx(redis="replicas 2;")
    node.wait_log("fewer than the 2 replicas")

    assert "replica" in refused(chat.via(node))
    assert chat.via(node).events() == []

    replica_of(lab, redis)
    assert chat.wait(send_when_served(chat.via(node), "Hello")).outcome == "completed"


def test_a_cancel_and_a_suspension_stand_though_no_replica_confirms(
    lab, nginx, model, redis, replica
):
    admin = "location /admin/ { atp_admin admins; atp_key_file atp.keys; }"
    node = nginx(redis="replicas 1; timeout 2s;", server=admin)
    chat, other = node.chat(), node.chat("bob")
    held = HeldTurn(chat, model)
    replica.kill()
    node.wait_log("fewer than the 1 replicas")

    chat.post("cancel", {}, status=503)
    node.api("carol", prefix="/admin").put("/users/bob", {"suspended": True}, status=503)

    other.api.get(other.path, status=403)
    replica_of(lab, redis)
    assert held.stream.turn().outcome == "cancelled"


def test_no_reader_gets_an_event_before_the_replica(nginx, model, redis, replica):
    chat = nginx(redis="replicas 1;").chat()
    other = chat.via(nginx(redis="replicas 1;"))
    held = HeldTurn(chat, model)
    shown = list(held.stream.events)

    replica.freeze()
    held.gate.release()
    wait_for_wait(redis)
    time.sleep(0.2)

    assert held.stream.events == shown
    assert other.events() == shown
    assert other.snapshot()["seq"] == len(shown)

    replica.thaw()
    held.finish()
    assert redis.keys("*~") == []


def test_a_repeated_message_waits_for_what_its_first_try_wrote(nginx, model, replica):
    """Since Redis 7.2, and in Valkey, WAIT covers only its own connection's last write."""
    config = {"redis": "replicas 1; timeout 600ms;", "http": "atp_lease_time 1s;"}
    chat = nginx(**config).chat()
    other = chat.via(nginx(**config))

    replica.freeze()
    for way in (chat, other):
        way.post("messages", {"message": "Once"}, headers={"Idempotency-Key": "Once"}, status=503)
    assert chat.events() == []

    replica.thaw()
    turn = chat.wait(send_when_served(other, "Once"))
    assert turn.text == "You said: Once"
    assert chat.events() == turn


def test_a_turn_obeys_no_command_that_a_failover_could_take_back(nginx, model, redis, replica):
    chat = nginx(redis="replicas 1; timeout 600ms;").chat()
    held = HeldTurn(chat, model)

    replica.freeze()
    chat.post("cancel", status=503)
    assert not model.wait().hung_up.is_set()

    replica.thaw()
    assert held.stream.turn().outcome == "cancelled"


def test_a_deposed_primary_does_not_send_a_reader_away(nginx, replica):
    stale = nginx(redis="replicas 1; timeout 600ms;")
    chat = stale.chat()
    chat.get("events", params={"after": 1}, status=409)

    replica.call("REPLICAOF", "NO", "ONE")
    current = nginx(redis=f"server {replica.address};")
    seen = chat.via(current).ask()[-1].seq

    chat.get("events", params={"after": seen}, status=503)
    current.chat().via(stale).get("events", status=503)


def test_info_counts_a_replica_that_has_no_data_yet(lab, nginx, redis):
    redis.call("CONFIG", "SET", "repl-diskless-sync-delay", 600)
    lab.redis(f"replicaof 127.0.0.1 {redis.port}")
    wait_until(lambda: info(redis, "replication")["connected_slaves"] == "1", "the replica")

    nginx(redis="replicas 1;").wait_log("fewer than the 1 replicas")


def test_a_repeated_upload_waits_for_the_replica(lab, nginx, redis, replica):
    relay = Relay(lab, redis.port)
    chat = nginx(redis=f"server {relay.address}; replicas 1; timeout 1s;").chat()

    relay.before(b"notes.txt", replica.freeze)
    upload(chat, b"Plum", key="k", status=503)
    assert len(attachments(chat)) == 1
    upload(chat, b"Plum", key="k", status=503)

    replica.thaw()
    upload(chat, b"Plum", key="k", status=202)
    assert len(attachments(chat)) == 1


def test_a_repeated_deletion_waits_for_the_replica(nginx, replica):
    chat = nginx(redis="replicas 1; timeout 1s;").chat()
    other = chat.via(nginx())
    replica.freeze()

    # This node waits for no replica, so it stands for a first try that got 503.
    other.api.delete(chat.path)
    chat.api.delete(chat.path, status=503)

    replica.thaw()
    chat.api.delete(chat.path, status=404)
