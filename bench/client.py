"""An HTTP/1.1 client that only notes bytes and their times, and reads them afterwards."""

import asyncio
import json
import time
from collections.abc import Callable, Iterator
from typing import Any, cast

from .servers import Failure

TIMEOUT = 120


def request(method: str, path: str, body: bytes = b"", headers: str = "") -> bytes:
    head = f"{method} {path} HTTP/1.1\r\nHost: bench\r\nContent-Length: {len(body)}\r\n{headers}"
    return head.encode() + b"\r\n" + body


def content_length(head: bytes) -> int:
    return int(head.lower().partition(b"content-length:")[2].partition(b"\r")[0] or 0)


class Connection(asyncio.BufferedProtocol):
    # asyncio would otherwise allocate 256 KB for each read
    _buffer = memoryview(bytearray(256 * 1024))

    transport: asyncio.Transport

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        self.receive(bytes(self._buffer[:nbytes]))

    def receive(self, data: bytes) -> None:
        raise NotImplementedError


class Client(Connection):
    def __init__(self) -> None:
        self.asked = 0.0
        self.stalls = False  # reads nothing after the first piece
        self.pieces: list[tuple[float, bytes]] = []
        self._tail = b""
        self._enough: Callable[[bytes], bool] = bool
        self._waiter: asyncio.Future[None] | None = None

    def receive(self, data: bytes) -> None:
        self.pieces.append((time.monotonic(), data))
        if self.stalls:
            self.transport.pause_reading()
        recent = self._tail + data
        self._tail = recent[-32:]
        if self._waiter and not self._waiter.done() and self._enough(recent):
            self._waiter.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_exception(Failure(f"a connection ended after {self.raw()[-500:]!r}"))

    def send(self, data: bytes) -> None:
        self.pieces, self._tail = [], b""
        self.asked = time.monotonic()
        self.transport.write(data)

    async def until(self, enough: Callable[[bytes], bool]) -> None:
        """Waits until the test holds for the latest bytes, unless it does for those so far."""
        if self.pieces and enough(self.raw()):
            return
        self._enough = enough
        self._waiter = asyncio.get_running_loop().create_future()
        try:
            await asyncio.wait_for(self._waiter, TIMEOUT)
        except TimeoutError:
            raise Failure(f"nothing more came after {self.raw()[-500:]!r}") from None

    async def until_text(self, marker: bytes) -> None:
        await self.until(lambda recent: marker in recent)

    async def stream(self, data: bytes) -> None:
        """Sends a request, and waits for the end of its chunked response."""
        self.send(data)

        # Waking for the head as well would take a core from the servers before the first delta.
        await self.until(lambda recent: recent.endswith(b"\r\n0\r\n\r\n") or self.status() >= 300)
        self._check_status()

    async def call(self, data: bytes) -> dict[str, Any]:
        """Sends a request, and returns the JSON of its response."""
        self.send(data)
        return await self._reply()

    async def exchange(self, data: bytes) -> tuple[int, dict[str, Any]]:
        """As call(), with the status, which may be a refusal."""
        self.send(data)
        reply = await self._json()
        return self.status(), reply

    async def upload(self, data: memoryview) -> dict[str, Any]:
        """As call(), in pieces: asyncio would move the unsent megabytes after each write."""
        self.send(b"")
        for start in range(0, len(data), 65536):
            self.transport.write(data[start : start + 65536])
            await asyncio.sleep(0)
            while self.transport.get_write_buffer_size():
                await asyncio.sleep(0.001)
        return await self._reply()

    async def _reply(self) -> dict[str, Any]:
        reply = await self._json()
        self._check_status()
        return reply

    async def _json(self) -> dict[str, Any]:
        await self.until_text(b"\r\n\r\n")
        head = self.raw().partition(b"\r\n\r\n")[0]
        await self.until(lambda _: len(self.raw()) >= len(head) + 4 + content_length(head))
        return dict(json.loads(self.raw()[len(head) + 4 :] or "{}"))

    def _check_status(self) -> None:
        if self.status() >= 300:
            raise Failure(f"a request was refused: {self.raw()[:1000]!r}")

    def status(self) -> int:
        return int(self.pieces[0][1].split(maxsplit=2)[1])

    def closing(self) -> bool:
        return self.transport.is_closing() or b"Connection: close" in self.raw()[:1000]

    def raw(self) -> bytes:
        return b"".join(data for _, data in self.pieces)

    def events(self) -> Iterator[tuple[float, Any]]:
        """The JSON of each server-sent event, with the time at which it was whole."""
        rest = b""
        for at, data in self._body():
            *lines, rest = (rest + data).split(b"\n")
            yield from ((at, json.loads(line[6:])) for line in lines if line.startswith(b"data: {"))

    def _body(self) -> Iterator[tuple[float, bytes]]:
        raw = self.raw()
        position = raw.index(b"\r\n\r\n") + 4
        chunked = b"chunked" in raw[:position].lower()
        arrived = 0

        for at, data in self.pieces:
            arrived += len(data)
            while position < arrived:
                start, end = position, arrived
                if chunked:
                    start = raw.index(b"\n", position) + 1
                    end = start + int(raw[position:start], 16)
                if end > arrived:
                    break
                yield at, raw[start:end]
                position = end + 2 * chunked


async def connect(port: int) -> Client:
    return (await asyncio.get_running_loop().create_connection(Client, "127.0.0.1", port))[1]
