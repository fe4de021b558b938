"""Prints what `replicas 1` costs. It is a measurement, not a test: see docs/redis.md."""

import statistics
import time
from pathlib import Path

from harness.lab import Lab
from harness.redis_setups import replica_of
from scripted_model import Pause

TURNS, DELTAS, RUNS = 50, 100, 5


def cpu_microseconds(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1000


def first_text_ms(node):
    chat = node.chat()
    with chat.stream() as stream:
        sent = time.monotonic()
        turn = stream.turn(chat.send())
    return (turn.of("agent.text.delta")[0].at - sent) * 1000


def cpu_per_delta(node, pids):
    chats = [node.chat() for _ in range(TURNS)]
    streams = [chat.stream() for chat in chats]
    before = [cpu_microseconds(pid) for pid in pids]
    for chat in chats:
        chat.send()
    for stream in streams:
        with stream:
            stream.turn()
    return [
        (cpu_microseconds(pid) - start) / (TURNS * DELTAS)
        for pid, start in zip(pids, before, strict=True)
    ]


def measure(lab, replicas):
    redis, model = lab.redis(), lab.model()
    replica = replica_of(lab, redis)
    node = lab.nginx(redis.address, model.url, redis=f"replicas {replicas};")
    first = statistics.median(first_text_ms(node) for _ in range(100))

    model.respond(lambda _: ["word ", Pause(0.02)] * DELTAS)
    pids = [*node.workers, redis.process.pid, replica.process.pid]
    runs = [cpu_per_delta(node, pids) for _ in range(RUNS)]
    nginx, primary, copy = (statistics.median(column) for column in zip(*runs, strict=True))

    print(
        f"replicas {replicas}: first text after {first:.1f} ms; CPU per delta: "
        f"nginx {nginx:.0f} µs, primary {primary:.0f} µs, replica {copy:.0f} µs"
    )


if __name__ == "__main__":
    for count in (0, 1):
        laboratory = Lab(authority=None)
        try:
            measure(laboratory, count)
        finally:
            laboratory.finish()
