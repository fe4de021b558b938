"""Each scenario makes one run on new servers, and adds its figures to a table."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

from .agent import agent
from .archive import archive, revival
from .client import Client, request
from .overload import overload
from .protocols import protocols
from .records import records
from .report import Table, percentile
from .servers import Failure
from .systems import (
    USERS,
    AiSdk,
    Chat,
    Module,
    Nchan,
    ProxyPass,
    System,
    TwoWorkers,
    upload_request,
)
from .upstream import Answer, English, prose
from .work import (
    CPU,
    Load,
    cpu_of,
    first_token,
    long_history,
    open_idle_streams,
    stream_turns,
    stream_warm_turns,
)

UNMERGED = "module, atp_flush_interval 0"
FIRST_TOKEN = "Added time to first token, ms"
KB = 1024
ON_TLS = (partial(ProxyPass, tls=True), partial(Module, tls=True))


def unmerged() -> Module:
    return Module(UNMERGED, http="atp_flush_interval 0;")


async def compare(
    table: Table, load: Load, *systems: Callable[[], System], suffix: str = ""
) -> None:
    """The same work on each; ratios are to the first."""
    names = []
    for make in systems:
        async with make() as system:
            names.append(system.name + suffix)
            table.add(names[-1], await stream_warm_turns(system, load))
    table.compare(CPU, names[0], *names)


async def headline(table: Table, load: Load) -> None:
    """Turns that stream at once, from a plain HTTP/1.1 model and from one on TLS and HTTP/2."""
    await compare(table, load, ProxyPass, Module)
    await compare(table, load, *ON_TLS, suffix=", TLS")


async def deltas(table: Table, load: Load) -> None:
    """The same from the plain model, set up in other ways and on other software."""
    await compare(table, load, ProxyPass, TwoWorkers, unmerged, Nchan, AiSdk)


async def latency(table: Table, load: Load) -> None:
    """One turn at a time, less the time that the model takes when asked directly."""
    async with System() as direct:
        base = await first_token(direct)
    for make in (ProxyPass, Module, Nchan, AiSdk):
        async with make() as system:
            table.add(system.name, {FIRST_TOKEN: await first_token(system) - base})


async def handshakes(table: Table, load: Load) -> None:
    """The headline's turns on TLS, with no connection to the model open beforehand."""
    for make in ON_TLS:
        async with make() as system:
            table.add(system.name, await stream_turns(system, load))
    table.compare(CPU, "proxy_pass", "proxy_pass", "module")


async def replicas(table: Table, load: Load) -> None:
    """Redis has a replica, which the module waits for or does not."""
    for count in (0, 1):
        async with Module(f"replicas {count}", replicas=count) as system:
            figures = {"Time to first token, ms": await first_token(system)}
            table.add(system.name, await stream_warm_turns(system, load) | figures)


async def memory(table: Table, load: Load) -> None:
    """The server's growth with 500 turns at their 20th delta, or with 2,000 idle streams."""
    for make in (ProxyPass, Module, AiSdk, *ON_TLS):
        async with make() as system:
            figures = {"KB per running turn": await memory_per_turn(system, 500)}
            table.add(system.name + ", TLS" * system.tls, figures)

    async with Module() as atp:
        before = atp.server.memory()
        await open_idle_streams(atp, 2000)
        table.add(atp.name, {"KB per idle stream": (atp.server.memory() - before) / 2000 / KB})

    async with Nchan() as nchan:
        before = nchan.server.memory()
        for _ in range(500):
            await nchan.chat()
        table.add(nchan.name, {"KB per idle stream": (nchan.server.memory() - before) / 500 / KB})


async def memory_per_turn(system: System, turns: int) -> float:
    before = system.server.memory()
    chats = [await system.chat() for _ in range(turns)]
    answers = [Answer(deltas=40, rate=10) for _ in chats]
    running = asyncio.gather(*map(system.ask, chats, answers))

    while not running.done() and min(len(answer.sent) for answer in answers) < 20:
        await asyncio.sleep(0.05)
    grown = system.server.memory() - before

    await running
    for chat, answer in zip(chats, answers, strict=True):
        system.arrivals(chat.client, answer)
    return grown / turns / KB


async def storage(table: Table, load: Load) -> None:
    """Redis's growth, all keys counted, by turns whose answer is 300 tokens of English."""
    for atp in (Module(), unmerged()):
        async with atp:
            table.add(atp.name, await bytes_stored(atp, load))


async def bytes_stored(atp: Module, load: Load) -> dict[str, float]:
    async def used() -> int:
        await asyncio.sleep(3)  # until Redis has shrunk the connections' buffers
        return atp.redis.info("used_memory")

    async def talk(chats: list[Chat]) -> None:
        await asyncio.gather(*(atp.ask(chat, English(300, load.rate)) for chat in chats))

    # Each user's own keys, and the scripts, are made here.
    await talk([await atp.chat() for _ in range(min(load.turns, USERS))])

    empty = await used()
    chats = [await atp.chat() for _ in range(load.turns)]
    await talk(chats)
    first = await used()
    for _ in range(3):
        await talk(chats)

    return {
        "Bytes per further turn": (await used() - first) / 3 / load.turns,
        "per chat with one turn": (first - empty) / load.turns,
    }


async def crowd(table: Table, load: Load) -> None:
    """6,000 idle streams, with 2,000 turns of 100 deltas at 5 a second; no delta is merged."""
    async with unmerged() as atp:
        table.add(UNMERGED, await stream_turns(atp, load))

    # The module takes 9/16 of the descriptors, and a machine may allow no more than 20,000.
    async with Module("crowd", http="atp_worker_memory 1g;") as atp:
        idle = await open_idle_streams(atp, 6000)
        figures = await stream_turns(atp, Load(2000, 100, 5))
        if any(client.transport.is_closing() for client in idle):
            raise Failure("an idle stream was closed")
        table.add("crowd", figures | {"Worker, MB": atp.server.memory() / KB / KB})
    table.compare(CPU, UNMERGED, "crowd")


async def readers(table: Table, load: Load) -> None:
    """One turn of 50 deltas at 20 a second, and the readers of its chat."""
    for count in (1, 1000):
        async with Module() as atp:
            chat, answer = await atp.chat(), Answer(50, 20)
            clients = [await atp.follow(chat) for _ in range(count - 1)]

            before = atp.redis.chat_commands()
            cpu = await cpu_of(atp, atp.ask(chat, answer))
            commands = atp.redis.chat_commands() - before

            for client in (chat.client, *clients):
                await client.until_text(b'"turn.completed"')
                atp.arrivals(client, answer)

        table.add(
            f"{count:,} reading",
            {"Redis commands": commands, **{f"{name}, ms": 1000 * s for name, s in cpu.items()}},
        )


async def long_log(atp: Module) -> Chat:
    """A chat of a little over 100,000 events."""
    chat = await atp.chat()
    for _ in range(15):
        await atp.ask(chat, Answer(3334, rate=0, thinks=True))
    while atp.redis.call("KEYS", "*:unpacked").strip():
        await asyncio.sleep(0.1)
    return chat


async def replay(table: Table, load: Load) -> None:
    """A new stream reads a log of 100,000 events."""
    async with Module() as atp:
        chat = await long_log(atp)
        reading = asyncio.ensure_future(atp.follow(chat))
        cpu = await cpu_of(atp, reading)

    client = reading.result()
    numbers = [event["seq"] for _, event in client.events() if event["seq"]]
    if len(numbers) < 100_000 or numbers != list(range(1, len(numbers) + 1)):
        raise Failure(f"the replay gave {len(numbers)} events, or not in order")

    table.add(
        "module",
        {
            "CPU, ms": 1000 * sum(cpu.values()),
            **{f"of it {name}": 1000 * seconds for name, seconds in cpu.items()},
            "Time, ms": 1000 * (client.pieces[-1][0] - client.asked),
        },
    )


async def neighbour(table: Table, load: Load) -> None:
    """A static file is asked for every millisecond, while the same worker is kept busy."""
    async with Module() as atp:
        log, history = await long_log(atp), await long_history(atp, 1_000_000)
        notes = prose(16 * KB * KB).encode()
        uploads = [upload_request(log, key, "notes.txt", "text/plain", notes) for key in range(3)]

        async def read_log() -> None:
            (await atp.follow(log)).transport.close()

        async def upload() -> None:
            await log.client.upload(uploads.pop())

        chores: dict[str, tuple[Callable[[], Awaitable[None]], int]] = {
            "nothing else": (lambda: asyncio.sleep(1), 1),
            "a replay of 100,000 events": (read_log, 3),
            "an upload of 16 MiB": (upload, 3),
            "a turn with 1 MB of history": (lambda: atp.ask(history, Answer()), 30),
        }
        for name, (chore, repeats) in chores.items():
            times = await static_times(await atp.connect(), chore, repeats)
            table.add(name, {"p99, ms": percentile(times, 0.99), "Slowest, ms": max(times)})


async def static_times(
    client: Client, chore: Callable[[], Awaitable[None]], repeats: int
) -> list[float]:
    """No request waits for the one before it, or a long stall would count only once."""
    asked = []

    async def probe() -> None:
        while True:
            asked.append(time.monotonic())
            client.transport.write(request("GET", "/static.txt"))
            await asyncio.sleep(0.001)

    probing = asyncio.create_task(probe())
    for _ in range(repeats):
        await chore()
    probing.cancel()

    await client.until(lambda _: client.raw().count(b"static file") == len(asked))
    answered = [at for at, data in client.pieces for _ in range(data.count(b"static file"))]
    return [1000 * (end - start) for start, end in zip(asked, answered, strict=True)]


async def growth(table: Table, load: Load) -> None:
    """The CPU of one turn in nginx and Redis, and of a turn with ten times as much."""
    for name, size, measure in (
        ("100 KB of history", 100_000, history_cost),
        ("A team of 3", 3, team_cost),
        ("10 KB of tool output", 10_000, tool_cost),
    ):
        small, large = await measure(size), await measure(10 * size)
        table.add(name, {"CPU, ms": small, "Ten times that": large, "Ratio": large / small})


async def turn_cost(atp: Module, turns: list[tuple[Chat, Answer]]) -> float:
    async def run() -> None:
        for chat, answer in turns:
            await atp.ask(chat, answer)

    return 1000 * sum((await cpu_of(atp, run())).values()) / len(turns)


async def history_cost(size: int) -> float:
    async with Module() as atp:
        chat = await long_history(atp, size)
        return await turn_cost(atp, [(chat, Answer()) for _ in range(20)])


async def team_cost(size: int) -> float:
    """The lead gives each member a task."""
    names = [f"member{n}" for n in range(size)]
    blocks = "".join(
        f"atp_agent {n} {{ model main; prompt Help.; description {n}; }}" for n in names
    )

    async with Module(http=blocks, agent=f"delegate {' '.join(names)};") as atp:

        def task(name: str) -> tuple[str, dict[str, str]]:
            prompt = atp.upstream.expect(Answer(20, rate=0))
            return "delegate_task", {"agent": name, "description": "A task", "prompt": prompt}

        turns = [(await atp.chat(), Answer(calls=list(map(task, names)))) for _ in range(20)]
        cost = await turn_cost(atp, turns)
        if atp.upstream.answers:
            raise Failure("not every member was given its task")
        return cost


async def tool_cost(size: int) -> float:
    source = "atp_mcp web { url http://@UPSTREAM@/mcp; }"
    async with Module(http=source, agent="mcp web;") as atp:
        calls = [("fetch", {"bytes": size})]
        cost = await turn_cost(atp, [(await atp.chat(), Answer(calls=calls)) for _ in range(20)])
        if atp.upstream.request_size < size:
            raise Failure(f"the model was sent {atp.upstream.request_size} of {size} bytes")
        return cost


async def endurance(table: Table, load: Load) -> None:
    """50,000 turns of one delta, 20 at a time and 5 to a chat."""
    async with Module() as atp:

        async def converse(client: Client) -> None:
            for _ in range(100):
                chat = await atp.chat(client)
                for answer in [Answer() for _ in range(5)]:
                    await atp.ask(chat, answer)
                    atp.arrivals(client, answer)

        clients = [await atp.connect() for _ in range(20)]
        for done in range(10_000, 50_001, 10_000):
            cpu = await cpu_of(atp, asyncio.gather(*map(converse, clients)))
            figures = {f"{name} per turn, µs": 100 * seconds for name, seconds in cpu.items()}
            table.add(f"{done:,} turns", {"Worker, KB": atp.server.memory() / KB, **figures})


async def idle(table: Table, load: Load) -> None:
    """A worker with nothing to do, which looks for due work about once a second."""
    async with Module() as atp:
        cpu = await cpu_of(atp, asyncio.sleep(4.5))
    table.add("module", {f"{name}, µs a second": 1e6 * s / 4.5 for name, s in cpu.items()})


DEFAULT = [headline, deltas, protocols, agent, latency, handshakes, replicas, memory, storage]
DEFAULT += [crowd, readers, replay, neighbour, growth, records, idle, revival, archive]
DEFAULT += [endurance, overload]
SCENARIOS = {scenario.__name__: scenario for scenario in DEFAULT}
