"""Finding the primary through Sentinels, and following it."""

import socket
import struct
import threading

import pytest

from harness import wait_until
from harness.outage import HeldTurn, refused, send_when_served
from harness.redis_setups import Sentinel, is_primary


@pytest.fixture
def sentinel(lab):
    return Sentinel(lab)


def test_one_working_sentinel_is_enough(lab, model, sentinel):
    dead, frozen, last = sentinel.sentinels
    dead.kill()
    frozen.freeze()
    chat = lab.nginx("", model.url, redis=sentinel.directives).chat()
    assert chat.ask().outcome == "completed"

    last.kill()
    assert chat.ask().outcome == "completed"

    late = chat.via(lab.nginx("", model.url, redis=f"{sentinel.directives} timeout 500ms;"))
    refused(late)
    frozen.thaw()
    assert late.wait(send_when_served(late, "Again")).outcome == "completed"


def test_the_primary_dies_in_mid_turn(lab, model, sentinel):
    chat = lab.nginx("", model.url, redis=sentinel.directives).chat()
    held = HeldTurn(chat, model)
    remote = chat.via(lab.nginx("", model.url, redis=sentinel.directives)).stream()

    sentinel.primary.kill()
    turn = held.finish()

    assert remote.turn() == turn
    assert chat.events() == turn


def test_a_demoted_primary_is_left_while_it_still_takes_writes(lab, model, sentinel):
    """Sentinel lets the old primary take writes until it can reconfigure it."""
    node = lab.nginx("", model.url, redis=sentinel.directives)
    chat = node.chat()
    held = HeldTurn(chat, model)
    old = sentinel.primary

    # Now the Sentinels cannot demote it, nor cut its clients off.
    old.call("ACL", "SETUSER", "default", "-slaveof", "-replicaof", "-client|kill")
    new = sentinel.fail_over()
    node.wait_log(f"{new.address} is now the primary")
    assert is_primary(old)

    assert chat.events() == held.stream.events
    held.finish()
    wait_until(lambda: "cmd=eval" not in old.call("CLIENT", "LIST"), "nginx to leave")


def test_sentinel_master_names_the_old_primary_until_a_failover_ends(lab, model, sentinel):
    node = lab.nginx("", model.url, redis=sentinel.directives)
    node.chat()
    old, heir, straggler = sentinel.servers
    leader = sentinel.sentinels[0]

    # The failover cannot end while one replica refuses to follow the heir.
    straggler.call("CONFIG", "SET", "replica-priority", 0)
    straggler.call("ACL", "SETUSER", "default", "-slaveof", "-replicaof")
    for other in sentinel.sentinels[1:]:
        other.kill()
    leader.call("SENTINEL", "SET", sentinel.NAME, "failover-timeout", 600_000)
    leader.call("SENTINEL", "DEBUG", "SLAVE-RECONF-TIMEOUT", 600_000)
    wait_until(lambda: "0" in priorities(leader), "the Sentinel to see the priority")
    assert sentinel.fail_over() is heir

    node.wait_log(f"{heir.address} is now the primary")
    known = fields(leader.call("SENTINEL", "MASTER", sentinel.NAME))
    assert (known["port"], known["config-epoch"]) == (str(old.port), "1")


def fields(words):
    return dict(zip(words[::2], words[1::2], strict=True))


def priorities(sentinel):
    replicas = sentinel.call("SENTINEL", "REPLICAS", Sentinel.NAME)
    return [fields(replica)["slave-priority"] for replica in replicas]


def test_new_sentinels_count_their_epochs_from_zero(lab, model, sentinel):
    node = lab.nginx("", model.url, redis=sentinel.directives)
    node.chat()
    second = sentinel.fail_over()
    node.wait_log(f"{second.address} is now the primary")

    third = lab.redis()
    for server in sentinel.sentinels:
        server.call("SENTINEL", "REMOVE", sentinel.NAME)
    for server in sentinel.sentinels:
        server.call("SENTINEL", "MONITOR", sentinel.NAME, "127.0.0.1", third.port, 2)
        assert fields(server.call("SENTINEL", "MASTER", sentinel.NAME))["config-epoch"] == "0"
    second.kill()

    node.wait_log(f"{third.address} is now the primary")


def loopback_dns(lab):
    """A name server for which every name is 127.0.0.1. Returns its address."""
    sock = socket.socket(type=socket.SOCK_DGRAM)
    sock.bind(("127.0.0.1", 0))
    lab.cleanup(sock.close)
    record = b"\xc0\x0c" + struct.pack(">HHIH4B", 1, 1, 60, 4, 127, 0, 0, 1)

    def answer():
        query, client = sock.recvfrom(512)
        header = query[:2] + struct.pack(">5H", 0x8180, 1, 1, 0, 0)
        sock.sendto(header + query[12:] + record, client)

    threading.Thread(target=answer, daemon=True).start()
    return f"127.0.0.1:{sock.getsockname()[1]}"


def test_a_primary_that_is_announced_by_name(lab, model):
    sentinel = Sentinel(lab, replicas=1, host="localhost")

    without = lab.nginx("", model.url, redis=sentinel.directives)
    without.wait_log('announced by name, which needs "resolver"')

    resolver = f"resolver {loopback_dns(lab)} ipv6=off;"
    chat = lab.nginx("", model.url, redis=sentinel.directives, http=resolver).chat()
    assert chat.ask().outcome == "completed"

    same_name = sentinel.directives.replace("127.0.0.1", "localhost")
    assert chat.via(lab.nginx("", model.url, redis=same_name)).ask().outcome == "completed"
