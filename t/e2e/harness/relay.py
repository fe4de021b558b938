"""A TCP relay in front of a server, which can lose what passes through it."""

import contextlib
import socket
import threading
import time


class Relay:
    def __init__(self, lab, port):
        self.connections = 0
        self._target = ("127.0.0.1", port)
        self._sockets = []
        self._silent = set()
        self._marker = None
        self._slow = None
        self._pauses = {}
        self._last = None
        self._before = None
        self._lost = threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        lab.cleanup(self._close)
        threading.Thread(target=self._accept, daemon=True).start()

    def go_silent(self):
        """The connections that are open now stay so, but carry nothing any more."""
        self._silent.update(self._sockets)

    def silence_after(self, marker):
        """The next request with these bytes arrives, and no reply comes back any more."""
        self._last = marker

    def lose_reply(self, marker):
        """The next request with these bytes arrives, and its reply cuts the connection.

        Returns an event that is set when that has happened.
        """
        self._lost = threading.Event()
        self._marker = marker
        return self._lost

    def delay_reply(self, marker, seconds):
        """The next request with these bytes holds up its connection for that long."""
        self.before(marker, lambda: time.sleep(seconds))

    def before(self, marker, action):
        """The next request with these bytes goes on once the action is done."""
        self._before = marker, action

    def slow_reply(self, marker, seconds):
        """The next request with these bytes goes through, and its reply waits for that long."""
        self._slow = marker, seconds

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(self._target)
                self._sockets += [client, server]
                self.connections += 1
                doomed = threading.Event()
                for pump, source, sink in (
                    (self._request, client, server),
                    (self._reply, server, client),
                ):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    work = (pump, source, sink, doomed)
                    threading.Thread(target=self._pump, args=work, daemon=True).start()

    def _pump(self, passes, source, sink, doomed):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and passes(data, doomed):
                if source not in self._silent:
                    sink.sendall(data)
        if source not in self._silent:
            _shut(source)
            _shut(sink)

    def _request(self, data, doomed):
        if self._before and self._before[0] in data:
            (_, action), self._before = self._before, None
            action()
        if self._slow and self._slow[0] in data:
            (_, self._pauses[doomed]), self._slow = self._slow, None
        if self._last and self._last in data:
            self._silent.update(self._sockets[1::2])
        if self._marker and self._marker in data:
            self._marker = None
            doomed.set()
        return True

    def _reply(self, _data, doomed):
        time.sleep(self._pauses.pop(doomed, 0))
        if lost := doomed.is_set():
            self._lost.set()
        return not lost

    def _close(self):
        for sock in (self._listener, *self._sockets):
            _shut(sock)
            sock.close()


def _shut(sock):
    with contextlib.suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)
