"""Chats spread over a Cluster whose slots move and whose primaries change."""

import contextlib
import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import TIMEOUT, RedisError, wait_until
from harness.outage import HeldTurn, send_when_served
from harness.redis_setups import Cluster, info
from harness.wire import METRICS
from scripted_model import Gate, Pause


def slot_of(cluster, chat):
    return cluster.slot(cluster.keys(f"*{chat.id}*")[0])


def test_chats_spread_over_the_primaries(lab, model):
    cluster = Cluster(lab, replicas=0)
    seeds = f"server 127.0.0.1:{lab.port()}; {cluster.directives}"
    node = lab.nginx("", model.url, redis=seeds)
    owners = set()

    def one_more_chat():
        chat = node.chat()
        assert chat.ask().outcome == "completed"
        owners.add(cluster.owner(slot_of(cluster, chat)))
        return len(owners) == 3

    wait_until(one_more_chat, "a chat on each primary")
    assert all("MOVED" not in server.call("INFO", "errorstats") for server in cluster.servers)


def test_a_slot_moves_in_mid_turn(lab, model):
    cluster = Cluster(lab)
    chat = lab.nginx("", model.url, redis=cluster.directives).chat()
    held = HeldTurn(chat, model)
    remote = chat.via(lab.nginx("", model.url, redis=cluster.directives)).stream()
    slot = slot_of(cluster, chat)
    source = cluster.owner(slot)

    # A tail that has not moved yet would still take deltas.
    with cluster.moving(slot, first=":tail:"):
        held.gate.release()
        wait_until(lambda: has_redirected(source), "a command to be turned away")
        assert held.stream.events.text == "Once upon"

    assert remote.turn() == held.finish()
    assert cluster.owner(slot) is not source
    assert remote.turn(chat.send("Again")).text == "You said: Again"


def has_redirected(server):
    errors = server.call("INFO", "errorstats")
    return "errorstat_ASK" in errors or "errorstat_TRYAGAIN" in errors


def test_a_write_is_confirmed_though_its_batch_begins_on_a_moving_slot(lab, model):
    """The batch's mark goes in the slot of its first script, so it is refused too."""
    cluster = Cluster(lab)
    config = {"http": "atp_flush_interval 0;", "redis": f"{cluster.directives} timeout 20s;"}
    node = lab.nginx("", model.url, server=METRICS, **config)
    primary = cluster.primaries[0]
    replica = replica_in(cluster, primary)
    ahead, moving, stable = chats = chats_in_separate_slots(cluster, node, primary, 3)
    gates, streams = {}, {}

    for chat in chats:
        gates[chat], streams[chat] = Gate(), chat.stream()
        model.reply("Once upon", gates[chat])
        chat.send()
        streams[chat].wait_text("Once upon")

    def end_answer(chat):
        before = answers_ended(node)
        gates[chat].release()
        wait_until(lambda: answers_ended(node) > before, "the answer's end")

    with cluster.moving(slot_of(cluster, moving)), monitor(primary) as commands:
        # The next batch gathers behind a WAIT that blocks.
        replica.freeze()
        end_answer(ahead)
        wait_until(lambda: info(primary, "clients")["blocked_clients"] != "0", "a WAIT")
        end_answer(moving)
        end_answer(stable)
        replica.thaw()

        assert streams[stable].turn().outcome == "completed"

        # MONITOR leaves out what is refused, as the first mark is.
        commit = next(c for c in commands if stable.id in c and "Once upon" in c)
        link = commit.split()[2]
        later = (c for c in commands if link in c)
        first_wait, mark, second_wait = next(later), next(later), next(later)
        assert '"WAIT"' in first_wait
        assert mark.endswith(f'{stable.id}~"')
        assert '"WAIT"' in second_wait

    assert "the command fails" not in node.log
    for chat in chats:
        turn = streams[chat].turn()
        assert (turn.outcome, turn.text) == ("completed", "Once upon")
        assert turn == chat.events()


def replica_in(cluster, primary):
    port = int(primary.call("ROLE")[2][0][1])
    return next(server for server in cluster.servers if server.port == port)


def chats_in_separate_slots(cluster, node, primary, count):
    chats = {}
    while len(chats) < count:
        chat = node.chat()
        slot = slot_of(cluster, chat)
        if cluster.owner(slot) is primary:
            chats[slot] = chat
    return list(chats.values())


def answers_ended(node):
    counts = re.findall(r"^atp_model_attempts_total\S* (\d+)", node.get("/metrics").text, re.M)
    return sum(map(int, counts))


@contextlib.contextmanager
def monitor(server):
    """Gives the commands that the server runs from now on, as lines."""
    address = ("127.0.0.1", server.port)
    with socket.create_connection(address, TIMEOUT) as sock, sock.makefile() as reader:
        sock.sendall(b"MONITOR\r\n")
        reader.readline()
        yield (line.rstrip() for line in reader)


def test_a_cluster_starts_a_script_on_a_moving_slot_unless_a_declared_key_is_absent(lab):
    cluster = Cluster(lab, replicas=0)
    slot = cluster.slot("{a}")
    source = cluster.owner(slot)
    source.call("MSET", "{a}1", 1, "{a}2", 2)

    with cluster.moving(slot):
        (left,) = source.keys()
        assert source.call("EVAL", "return 1", 1, left) == 1
        with pytest.raises(RedisError, match=r"TRYAGAIN|ASK"):
            source.call("EVAL", "return 1", 2, left, "{a}~")


def test_a_cluster_unsubscribes_unasked_in_the_words_of_a_reply(lab):
    cluster = Cluster(lab, replicas=0)
    slot = cluster.slot("a")

    address = ("127.0.0.1", cluster.owner(slot).port)
    with socket.create_connection(address, TIMEOUT) as sock, sock.makefile("rb") as reader:

        def next_message():
            return [reader.readline() for _ in range(6)]

        sock.sendall(b"SSUBSCRIBE a\r\nSUNSUBSCRIBE a\r\nSSUBSCRIBE a\r\n")
        _, asked_for, _ = next_message(), next_message(), next_message()
        with cluster.moving(slot):
            pass

        assert next_message() == asked_for


def test_resharding_under_load(lab, model):
    cluster = Cluster(lab)
    node = lab.nginx("", model.url, redis=cluster.directives, workers=2, http="atp_lease_time 3s;")
    words = [f"{n} " for n in range(20)]
    model.respond(lambda _: [step for word in words for step in (word, Pause(0.01))])
    chats = [node.chat() for _ in range(8)]
    slots = [slot_of(cluster, chat) for chat in chats]

    moved = threading.Event()

    def converse(chat):
        texts = []
        with chat.stream() as stream:
            while not moved.is_set() or len(texts) < 6:
                texts.append(stream.turn(send_when_served(chat, f"Turn {len(texts)}")).text)
        return texts

    with ThreadPoolExecutor(len(chats)) as pool:
        talks = [pool.submit(converse, chat) for chat in chats]
        try:
            for slot in slots:
                with cluster.moving(slot):
                    time.sleep(0.05)
        finally:
            moved.set()

    for chat, talk in zip(chats, talks, strict=True):
        assert set(talk.result()) == {"".join(words)}
        assert len(chat.events().of("turn.accepted")) == len(talk.result())


def test_a_planned_failover_in_mid_turn(lab, model):
    cluster = Cluster(lab)
    chat = lab.nginx("", model.url, redis=cluster.directives).chat()
    held = HeldTurn(chat, model)

    cluster.fail_over(cluster.owner(slot_of(cluster, chat)))

    assert held.finish() == chat.events()


def test_the_only_configured_server_dies_in_mid_turn(lab, model):
    cluster = Cluster(lab)
    chat = lab.nginx("", model.url, redis=cluster.directives).chat()
    owner = cluster.owner(slot_of(cluster, chat))
    chat.api.node.restart(redis=f"cluster; server {owner.address};")
    held = HeldTurn(chat, model)

    owner.kill()
    held.gate.release()
    wait_until(lambda: len(cluster.primaries) == 3, "the replica to take over")

    # The new primary has no replica until the old one is back.
    assert held.stream.events.text == "Once upon"
    owner.start()

    assert held.finish() == chat.events()
