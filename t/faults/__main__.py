"""Runs team turns on three nginx instances under random faults, and checks what they leave."""

import argparse
import shutil
import sys
import time
from collections import Counter

import harness.nginx
from harness import ROOT
from harness.lab import Lab

from . import network, sabotage
from .checker import Checker
from .run import Run
from .stores import STORES

SHOWN = 5  # violations of each rule

# The rules that each sabotage must be seen to break.
BROKEN_BY = {"rewind": {"history"}, "fence": {"order", "ending", "text"}, "hold": {"calls"}}


def parse_arguments():
    parser = argparse.ArgumentParser("scripts/test faults", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="decides the turns and the faults (%(default)s)")
    add("--turns", type=int, default=600, help="(%(default)s)")
    add(
        "--faults",
        type=int,
        default=30,
        help="of nginx, Redis, the network and users (%(default)s)",
    )
    add("--redis", choices=STORES, default="single", help="(%(default)s)")
    add(
        "--sabotage",
        choices=sabotage.SABOTAGE,
        help="build the module without this safeguard, and succeed only if the checker objects",
    )
    return parser.parse_args()


def listed(counts):
    return ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in sorted(counts.items()))


def report(evidence, checker, seconds):
    faults = Counter(fault.name for fault in evidence.faults)
    turns = sum(len(chat.messages) for chat in evidence.chats)
    print(f"{turns} turns in {len(evidence.chats)} chats, {seconds:.0f} s")
    print(f"{faults.total()} faults: {listed(faults)}")
    print(f"and {listed(evidence.mishaps)}")
    print(f"checked: {listed(checker.totals)}")

    rules = Counter()
    for rule, detail in checker.violations:
        rules[rule] += 1
        if rules[rule] <= SHOWN:
            print(f"  {rule}: {detail[:600]}")
    print(f"violations: {listed(rules) or 'none'}")
    return set(rules)


def keep_logs(run, name):
    directory = ROOT / "build/faults" / name
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    for number, node in enumerate(run.nodes):
        (directory / f"nginx{number}.log").write_text(node.log)
    (directory / "surprises.txt").write_text("\n".join(map(str, run.evidence.surprises)))
    with (directory / "events.jsonl").open("wb") as events:
        events.writelines(data + b"\n" for chat in run.evidence.chats for data in chat.replay)
    print(f"The logs are in {directory}")


def main():
    options = parse_arguments()
    network.isolate()

    lab, run, broken = Lab(authority=None), None, None
    try:
        if options.sabotage:
            harness.nginx.MODULE = sabotage.build(options.sabotage, lab.directory("source"))

        started = time.monotonic()
        run = Run(lab, options.redis, options.seed, patience=15 if options.sabotage else 90)
        run.play(options.turns, options.faults)
        run.gather()
        broken = report(run.evidence, Checker(run.evidence), time.monotonic() - started)
    finally:
        if run and broken != set():
            keep_logs(run, f"{options.redis}-{options.seed}")
        lab.finish()

    if options.sabotage:
        caught = bool(broken & BROKEN_BY[options.sabotage])
        print(f"The broken {options.sabotage} was {'caught' if caught else 'NOT caught'}.")
        return not caught
    return bool(broken)


sys.exit(main())
