"""The server: it listens on loopback, with a thread for each connection."""

import contextlib
import socket
import ssl
import threading
import traceback
from collections.abc import Callable, Iterable
from http.client import HTTPException, parse_headers
from io import BufferedReader

from .playback import Playback
from .request import Request
from .rules import violations
from .script import Status, Step

Condition = Callable[[Request], object]
Responder = Callable[[Request], str | Iterable[Step]]


def echo(request: Request) -> list[Step]:
    return ["You said: ", request.prompt]


class Model:
    """Answers from the queue that reply() fills, or else from respond()'s function."""

    def __init__(self, port: int = 0, tls: ssl.SSLContext | None = None, keep: bool = True) -> None:
        """With `keep` off, requests are not recorded, so it can run for long."""
        self.requests: list[Request] = []
        self.violations: list[str] = []
        self._tls = tls
        self._keep = keep
        self._queue: list[tuple[Condition, list[Step]]] = []
        self._responder: Responder = echo
        self._lock = threading.Condition()
        self._sockets: set[socket.socket] = set()
        self._listener = socket.create_server(("127.0.0.1", port), backlog=4096)
        self.port: int = self._listener.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}/v1"
        threading.Thread(target=self._accept, daemon=True).start()

    def reply(self, *steps: Step, when: str | Condition = "", times: int = 1) -> None:
        """Queues a reply. A string as `when` is looked for in the system prompt."""
        condition = when if callable(when) else lambda request: when in request.system
        with self._lock:
            self._queue += [(condition, list(steps))] * times

    def respond(self, responder: Responder) -> Responder:
        """Sets the function that answers what the queue does not. Also a decorator."""
        self._responder = responder
        return responder

    def wait(self, count: int = 1, timeout: float = 20) -> Request:
        """Returns the count-th request, once it has arrived."""
        with self._lock:
            if not self._lock.wait_for(lambda: len(self.requests) >= count, timeout):
                raise TimeoutError(f"the model got {len(self.requests)} of {count} requests")
            return self.requests[count - 1]

    def hang_up(self) -> None:
        """Closes every connection, idle or not."""
        with self._lock:
            for sock in self._sockets:
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(sock, socket.SHUT_RDWR)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.hang_up()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                sock, (_, port) = self._listener.accept()
                threading.Thread(target=self._serve, args=(sock, port), daemon=True).start()

    def _serve(self, sock: socket.socket, port: int) -> None:
        try:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                sock = self._tls.wrap_socket(sock, server_side=True)
            with self._lock:
                self._sockets.add(sock)
            with sock.makefile("rb") as reader:
                while request := _read_request(sock, reader, port):
                    if not Playback(sock, request, self._script(request)).run():
                        break
        except (OSError, HTTPException, ValueError):
            pass  # the client left, distrusts the certificate, or speaks no HTTP
        finally:
            with self._lock:
                self._sockets.discard(sock)
            sock.close()

    def _script(self, request: Request) -> list[Step]:
        problems = violations(request)
        if self._keep:
            with self._lock:
                self.requests.append(request)
                self._lock.notify_all()

        if not problems:
            try:
                return self._choose(request)
            except Exception:
                problems = [f"choosing a reply failed: {traceback.format_exc()}"]

        if self._keep:
            self.violations += [f"{problem}: {request!r}" for problem in problems]
        error = {"type": "invalid_request_error", "message": "; ".join(problems)}
        return [Status(400, {"error": error})]

    def _choose(self, request: Request) -> list[Step]:
        with self._lock:
            for index, (condition, _) in enumerate(self._queue):
                if condition(request):
                    return self._queue.pop(index)[1]
        steps = self._responder(request)
        return [steps] if isinstance(steps, str) else list(steps)


def _read_request(sock: socket.socket, reader: BufferedReader, port: int) -> Request | None:
    line = reader.readline(65536)
    if not line:
        return None

    _, path, _ = line.decode().split()
    headers = parse_headers(reader)
    if headers.get("Expect", "").lower() == "100-continue":
        sock.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")

    length = int(headers.get("Content-Length", 0))
    body = reader.read(length)
    return Request(path, headers, body, port) if len(body) == length else None
