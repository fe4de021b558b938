"""The kinds of work that several scenarios share."""

import asyncio
import statistics
from collections.abc import Awaitable
from dataclasses import dataclass

from .client import Client
from .report import percentile
from .servers import Failure
from .systems import Chat, Module, System
from .upstream import Answer, prose

# Not a divisor of any pause between deltas, so that the turns do not beat in time.
START_GAP = 0.0011

CPU = "CPU per delta, µs"


@dataclass
class Load:
    turns: int = 200
    deltas: int = 200
    rate: float = 50
    cases: tuple[str, ...] = ()  # of overload; none means all


async def cpu_of(system: System, work: Awaitable[object]) -> dict[str, float]:
    """The seconds that each of the system's processes spends."""
    before = system.cpu()
    await work
    await asyncio.sleep(0.05)  # for what follows a turn's last event
    await system.finish()
    return {name: seconds - before[name] for name, seconds in system.cpu().items()}


async def stream_turns(system: System, load: Load) -> dict[str, float]:
    return await stream_in(system, [await system.chat() for _ in range(load.turns)], load)


async def stream_warm_turns(system: System, load: Load) -> dict[str, float]:
    """Right after as many shorter ones, which all overlap and so each leave a connection."""
    chats = [await system.chat() for _ in range(load.turns)]
    await stream_turns(system, Load(load.turns, 100, 50))
    return await stream_in(system, chats, load)


async def stream_in(system: System, chats: list[Chat], load: Load) -> dict[str, float]:
    """Runs the turns at once, from their messages to their ends, and checks every delta."""
    answers = [Answer(load.deltas, load.rate) for _ in chats]

    async def turn(n: int) -> None:
        await asyncio.sleep(n * START_GAP)
        await system.ask(chats[n], answers[n])

    cpu = await cpu_of(system, asyncio.gather(*map(turn, range(load.turns))))
    per_delta = {name: 1e6 * seconds / load.turns / load.deltas for name, seconds in cpu.items()}

    delays = [
        arrived - sent
        for chat, answer in zip(chats, answers, strict=True)
        for sent, arrived in zip(answer.sent, system.arrivals(chat.client, answer), strict=True)
    ]
    for chat in chats:
        chat.client.transport.close()

    return {
        CPU: sum(per_delta.values()),
        **{f"of it {name}": value for name, value in per_delta.items()},
        "Delay p99, ms": 1000 * percentile(delays, 0.99),
    }


async def first_token(system: System, turns: int = 100) -> float:
    """The median of the milliseconds from a message to its first text, one turn at a time."""
    times = []
    for _ in range(turns):
        chat, answer = await system.chat(), Answer(deltas=2, rate=200)
        await asyncio.sleep(0.002)
        await system.ask(chat, answer)
        times.append(system.arrivals(chat.client, answer)[0] - chat.client.asked)
    return 1000 * statistics.median(times)


async def open_idle_streams(module: Module, count: int) -> list[Client]:
    """Each on a chat of its own."""
    creator = await module.connect()
    return [await module.follow(await module.chat(creator)) for _ in range(count)]


async def long_history(atp: Module, size: int) -> Chat:
    """A chat whose turns are a message and an answer of 1,000 bytes each."""
    chat = await atp.chat()
    for _ in range(size // 2000):
        await atp.ask(chat, Answer(200, rate=0), prose(1000))
    if atp.upstream.request_size < size:
        raise Failure("the model was not sent the whole history")
    return chat
