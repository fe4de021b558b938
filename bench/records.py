"""What it costs to keep records: traces and the audit log."""

import asyncio

from .report import Table
from .servers import Failure
from .systems import Module
from .upstream import Answer
from .work import Load, cpu_of

SOURCE = "atp_mcp web { url http://@UPSTREAM@/mcp; }"
RECORDS = "atp_otel { url http://@UPSTREAM@/collector; } atp_audit_log audit.log;"
START_GAP = 0.005

COST = "CPU per turn, ms"


async def records(table: Table, load: Load) -> None:
    """The same turns with and without traces and an audit log, side by side."""
    for name, calls in (("An answer", 0), ("Four tool calls and an answer", 4)):
        off = Module(name, http=SOURCE, agent="mcp web;")
        on = Module(f"{name}, recorded", http=SOURCE + RECORDS, agent="mcp web;")

        async with off, on:
            for _warm_up_then_measure in range(2):
                costs = await asyncio.gather(run(off, load, calls, 0), run(on, load, calls, 1))
            check(on, 2 * load.turns, calls)

        for atp, cost in zip((off, on), costs, strict=True):
            table.add(atp.name, cost)
        table.compare(COST, off.name, on.name)


async def run(atp: Module, load: Load, calls: int, side: int) -> dict[str, float]:
    chats = [await atp.chat() for _ in range(load.turns)]
    step = [("fetch", {"bytes": 200, "query": "step @STEP@"})] if calls else []

    async def turn(n: int) -> None:
        # The sides take turns to go first, since the second finds the CPU's caches warm.
        await asyncio.sleep((n + (n + side) % 2 / 2) * START_GAP)
        await atp.ask(chats[n], Answer(load.deltas, load.rate, calls=step, steps=max(calls, 1)))

    async def turns() -> None:
        await asyncio.gather(*map(turn, range(load.turns)))
        await asyncio.sleep(1.5)  # for the last spans

    cpu = await cpu_of(atp, turns())
    for chat in chats:
        chat.client.transport.close()

    per_turn = {f"of it {name}": 1000 * seconds / load.turns for name, seconds in cpu.items()}
    return {COST: sum(per_turn.values()), **per_turn}


def check(atp: Module, turns: int, calls: int) -> None:
    lines = len((atp.site.dir / "audit.log").read_text().splitlines())
    if lines != 2 * calls * turns or atp.upstream.spans < (3 + 2 * calls) * turns:
        raise Failure(f"{turns} turns left {lines} lines and {atp.upstream.spans} spans")
