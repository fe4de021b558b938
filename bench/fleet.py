"""nginx as Debian configures it, with the module at its defaults, and those who must not notice."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import sys
import time
import uuid
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import replace
from typing import Any

from .client import TIMEOUT, Client, connect, request
from .report import percentile
from .servers import DEBIAN_LIMITS, ROOT, Failure, Nginx
from .systems import JSON, USERS, Chat, Module
from .upstream import Answer

GREEDY, LIGHT = 0, USERS - 1
SENDERS = 20
LIGHT_PAUSE = 0.25


class Fleet(Module):
    server: Nginx

    def __init__(self, workers: int = 1, http: str = "", agent: str = "", model: str = "") -> None:
        super().__init__(http=f"atp_turn_log turns.log; {http}", agent=agent, model=model)
        self.limits = replace(DEBIAN_LIMITS, workers=workers)
        self.sent: set[str] = set()  # the ids of the turns that were accepted
        self.statuses: Counter[int] = Counter()  # of the requests that may be refused

    def kill(self, node: Nginx, how: signal.Signals) -> None:
        os.killpg(node.master, how)

    async def attempt(self, client: Client, data: bytes) -> dict[str, Any]:
        """A request that may be told to wait, or that the user's storage is full."""
        status, reply = await client.exchange(data)
        self.statuses[status] += 1
        if status >= 300 and status not in (413, 429):
            raise Failure(f"a request got {status}: {reply}")
        return reply

    async def send(self, chat: Chat, text: str, **fields: object) -> None:
        """Starts a turn, and does not follow it."""
        body = json.dumps({"message": text, **fields}).encode()
        headers = f"{chat.headers}{JSON}Idempotency-Key: {uuid.uuid4()}\r\n"
        data = request("POST", f"{chat.path}/messages", body, headers)
        if turn_id := (await self.attempt(chat.client, data)).get("turn_id"):
            self.sent.add(turn_id)

    async def for_each(
        self, users: Iterable[int], act: Callable[[Chat], Awaitable[None]], senders: int = SENDERS
    ) -> None:
        """Acts on a new chat of each user, over that many connections."""
        waiting = iter(users)

        async def sender() -> None:
            client = await self.connect()
            for user in waiting:
                if client.closing():
                    client = await self.connect()
                await act(await self.chat(client, user))
            client.transport.close()

        await asyncio.gather(*(sender() for _ in range(senders)))

    async def send_all(self, users: Iterable[int], answer: Answer) -> None:
        text = self.upstream.expect_often(answer)
        await self.for_each(users, lambda chat: self.send(chat, text))

    async def outcomes(self) -> Counter[str]:
        """Waits until every turn that was sent has ended."""
        ended: dict[str, str] = {}
        progress = time.monotonic()

        with (self.site.dir / "turns.log").open() as log:
            while self.sent - ended.keys():
                for turn in map(json.loads, log.readlines()):
                    if turn["turn_id"] in self.sent:
                        ended[turn["turn_id"]], progress = turn["outcome"], time.monotonic()
                if time.monotonic() - progress > TIMEOUT:
                    raise Failure(f"{len(self.sent - ended.keys())} turns did not end")
                await asyncio.sleep(0.1)
        return Counter(ended.values())

    @contextlib.asynccontextmanager
    async def watched(self, light_user: bool = True) -> AsyncIterator[dict[str, float]]:
        """Yields the figures. They are complete once the block, and every turn sent, has ended."""
        argv = [sys.executable, "-m", "bench.visitor", str(self.server.port)]
        pipe = subprocess.PIPE
        visitor = await asyncio.create_subprocess_exec(*argv, stdin=pipe, stdout=pipe, cwd=ROOT)
        assert visitor.stdout
        await visitor.stdout.readline()

        figures: dict[str, float] = {}
        over = asyncio.Event()
        waits = asyncio.create_task(self._chat_lightly(over)) if light_user else None
        began = time.monotonic()
        try:
            yield figures
            outcomes = await self.outcomes()
        finally:
            seconds = time.monotonic() - began
            over.set()
            assert visitor.stdin
            visitor.stdin.close()
            visits = json.loads(await visitor.stdout.read())
            await visitor.wait()

        figures["Turns"] = outcomes.total()
        figures["Failed"] = outcomes.total() - outcomes["completed"]
        figures["Got 413 or 429"] = self.statuses[413] + self.statuses[429]
        figures["Visits refused"] = visits["refused"]
        figures["Visit p99, ms"] = 1000 * percentile(visits["times"], 0.99)
        if waits:
            figures["Light user's slowest first token, ms"] = 1000 * max(await waits)
        figures["Worker's peak, MB"] = max(w.peak_memory() for w in self.server.workers()) / 2**20
        figures["Seconds"] = seconds

    async def _chat_lightly(self, over: asyncio.Event) -> list[float]:
        """The seconds from connecting, through making a chat, to each answer's first text."""
        waits: list[float] = []
        while not (waits and over.is_set()):
            began, answer = time.monotonic(), Answer(deltas=2, rate=200)
            client = await connect(self.server.port)
            try:
                await self.ask(await self.chat(client, LIGHT), answer)
            finally:
                client.transport.close()
            waits.append(self.arrivals(client, answer)[0] - began)
            await asyncio.sleep(LIGHT_PAUSE)
        return waits
