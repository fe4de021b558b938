"""What Redis is asked does not grow with the number of workers."""

import re
import time

from harness import wait_until
from harness.outage import HeldTurn
from scripted_model import Call, Gate

WORKERS = 16
PARTITIONS = 64
ROUND = 0.8


def scripts(redis):
    stats = redis.call("INFO", "commandstats")
    return sum(map(int, re.findall(r"cmdstat_eval(?:sha)?:calls=(\d+)", stats)))


def wait_subscribed(redis, node):
    channel = f"atp:{{c{PARTITIONS - 1}}}:due"
    wait_until(lambda: redis.call("PUBSUB", "SHARDNUMSUB", channel)[1] == len(node.workers))


def test_idle_workers_share_the_partitions(nginx, redis):
    wait_subscribed(redis, nginx(workers=WORKERS, http="atp_slots 10;"))

    # Workers that have just started also look for chats of an older format.
    starting = scripts(redis)
    wait_until(lambda: scripts(redis) - starting > 3 * PARTITIONS, "the first rounds")

    started, before = time.monotonic(), scripts(redis)
    wait_until(lambda: scripts(redis) - before > 3 * PARTITIONS, "three rounds")
    count, rounds = scripts(redis) - before, (time.monotonic() - started) / ROUND

    # Each worker also announces its secret now and then.
    assert count <= (rounds + 2) * (PARTITIONS + 1) + WORKERS


def test_few_workers_try_for_each_turn_of_a_reload(nginx, redis, model):
    node = nginx(workers=WORKERS, agent="tools plan;")
    gate = Gate()
    model.respond(lambda r: ["Done"] if r.results else [gate, Call("plan", {"plan": "1. Look."})])
    turns = [(chat, chat.send()) for chat in (node.chat() for _ in range(20))]
    model.wait(len(turns))
    node.reload()
    wait_subscribed(redis, node)

    redis.call("CONFIG", "SET", "slowlog-log-slower-than", 0, "slowlog-max-len", 100_000)
    gate.release()
    model.wait(2 * len(turns))
    commands = [entry[3] for entry in redis.call("SLOWLOG", "GET", -1)]

    # A turn takes about six scripts on its own chat from here, and one for each claimant.
    on_chats = [words for words in commands if words[0].startswith("EVAL") and "cht_" in words[3]]
    assert len(on_chats) < WORKERS * len(turns)
    assert [chat.wait(turn).text for chat, turn in turns] == ["Done"] * len(turns)


def test_one_worker_finds_all_due_work_while_the_others_stall(nginx, model):
    config = {"http": "atp_lease_time 1s;"}
    first = nginx(**config)
    chats = [first.chat() for _ in range(6)]
    for chat in chats:
        HeldTurn(chat, model).stream.close()

    second = nginx(**config, workers=3)
    for worker in second.workers[1:]:
        second.freeze(worker)
    first.kill()

    model.wait(2 * len(chats))


def test_due_work_is_found_though_the_subscription_keeps_breaking(nginx, model, redis):
    node = nginx()
    node.allow_log("Redis")
    chat = node.chat()
    model.reply(gate := Gate(), "first")
    chat.send()
    model.wait()
    chat.send("second", if_busy="queue")
    time.sleep(2 * ROUND)

    # After a second cut the worker pauses, and so misses the notice of the queued turn.
    for _ in range(2):
        redis.call("CLIENT", "KILL", "TYPE", "pubsub")
        time.sleep(0.05)
    gate.release()

    def started():
        time.sleep(1)
        redis.call("CLIENT", "KILL", "TYPE", "pubsub")
        return len(model.requests) == 2

    wait_until(started, "the queued turn")
