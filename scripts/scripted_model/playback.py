"""Plays one script onto one connection."""

import json
import math
import select
import socket
import struct
import time
from collections.abc import Iterable
from typing import TypeVar

from .protocols import WRITERS, ChatWriter
from .request import Request
from .script import (
    Call,
    Cut,
    Eof,
    Finish,
    Gate,
    Pause,
    Raw,
    Silence,
    Status,
    Step,
    StreamError,
    Think,
    Usage,
)

T = TypeVar("T")

STREAM_HEAD = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
)

ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class _CutShort(Exception):
    def __init__(self, cut: Cut) -> None:
        self.cut = cut


class Playback:
    def __init__(self, sock: socket.socket, request: Request, steps: list[Step]) -> None:
        self._sock = sock
        self._request = request
        self._steps = steps
        self._writer = WRITERS.get(request.protocol, ChatWriter)(
            request.body.get("model", ""), self._find(Usage), self._find(Finish)
        )
        self._cut = self._find(Cut)
        self._has_head = False
        self._started = False
        self._events = 0

    def run(self) -> bool:
        """Returns whether the connection can take another request."""
        try:
            return self._play()
        except OSError:
            self._request.hung_up.set()
            return False

    def _play(self) -> bool:
        try:
            for step in self._steps:
                if isinstance(step, Status):
                    self._refuse(step)
                    return True
                self._step(step)
            self._speak(self._writer.end())
        except _CutShort as short:
            if not isinstance(short.cut, Eof):
                self._sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                return False
        self._chunk(b"")
        return True

    def _step(self, step: Step) -> None:
        match step:
            case str():
                self._speak(self._writer.text(step))
            case Think(text):
                self._speak(self._writer.think(text))
            case Call():
                self._speak(self._writer.call(step))
            case StreamError(kind, message):
                self._speak(self._writer.error(kind, message))
                raise _CutShort(Eof())
            case Raw(data) if data:
                self._send([data])
            case Cut(after=None):
                raise _CutShort(step)
            case Pause(seconds):
                self._hold(Gate(), seconds)
            case Silence():
                self._hold(Gate())
            case Gate():
                self._hold(step)

    def _find(self, kind: type[T]) -> T:
        return next((step for step in self._steps if isinstance(step, kind)), kind())

    def _speak(self, events: Iterable[bytes]) -> None:
        if not self._started:
            self._started = True
            self._send(self._writer.start())
        self._send(events)

    def _send(self, events: Iterable[bytes]) -> None:
        for event in events:
            if self._events == self._cut.after:
                raise _CutShort(self._cut)
            self._chunk(event)
            self._events += 1

    def _chunk(self, data: bytes) -> None:
        head = b"" if self._has_head else STREAM_HEAD
        self._has_head = True
        self._sock.sendall(b"%s%x\r\n%s\r\n" % (head, len(data), data))

    def _hold(self, gate: Gate, seconds: float = math.inf) -> None:
        deadline = time.monotonic() + seconds
        poll = select.poll()
        poll.register(self._sock, select.POLLRDHUP)
        gate.reached.set()

        while not gate.released.is_set() and (left := deadline - time.monotonic()) > 0:
            if poll.poll(min(left * 1000, 5)):
                raise ConnectionResetError

    def _refuse(self, status: Status) -> None:
        body = status.body
        if body is None:
            kind = ERROR_TYPES.get(status.code, "server_error")
            body = self._writer.error_body(kind, f"The scripted model answered {status.code}.")
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()

        headers = {"Content-Type": "application/json", **status.headers}
        headers["Content-Length"] = str(len(body))
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self._sock.sendall(f"HTTP/1.1 {status.code} Scripted\r\n{lines}\r\n".encode() + body)
