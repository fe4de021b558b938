"""Clients on bare sockets, which stall or break off where a library would not."""

import os
import re
import socket
import struct

import h2.connection
import h2.events
import h2.settings

from .contract import VERSION
from .nginx import KEYS
from .process import TIMEOUT

# For the keyword `server`.
METRICS = "location = /metrics { atp_metrics; }"


def descriptors(node):
    """How many the workers have open."""
    return sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in node.workers)


def account(node, resource, series="used"):
    text = node.get("/metrics").text
    return int(re.search(rf'^atp_account_{series}{{resource="{resource}"}} (\d+)', text, re.M)[1])


class Connection:
    def __init__(self, node):
        self.sock = socket.socket()
        self.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        self.sock.settimeout(TIMEOUT)
        self.sock.connect(("127.0.0.1", node.port))
        node.lab.cleanup(self.sock.close)

    def close(self):
        self.sock.close()

    def reset(self):
        self.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.sock.close()


def _headers(user, more):
    return {"authorization": f"Bearer {KEYS.get(user, user)}", VERSION.lower(): "3", **(more or {})}


class Http1(Connection):
    def send(self, method, path, user="alice", headers=None, body=b""):
        lines = [f"{name}: {value}\r\n" for name, value in _headers(user, headers).items()]
        head = f"{method} {path} HTTP/1.1\r\nHost: x\r\n{''.join(lines)}\r\n"
        self.sock.sendall(head.encode() + body)
        return self

    def status(self):
        """Reads the response's head, and no more."""
        self.head = b""
        while not self.head.endswith(b"\r\n\r\n"):
            byte = self.sock.recv(1)
            assert byte, f"the connection closed after {self.head}"
            self.head += byte
        return int(self.head.split()[1])


class Http2(Connection):
    def __init__(self, node, window=65535):
        super().__init__(node)
        self.h2 = h2.connection.H2Connection()
        self.h2.initiate_connection()
        self.h2.update_settings({h2.settings.SettingCodes.INITIAL_WINDOW_SIZE: window})
        self.stream = None
        self._statuses = {}

    def send(self, method, path, user="alice", headers=None, body=b"", end=True):
        self.stream = self.h2.get_next_available_stream_id()
        head = {":method": method, ":scheme": "http", ":authority": "x", ":path": path}
        head |= {name: str(value) for name, value in _headers(user, headers).items()}
        self.h2.send_headers(self.stream, list(head.items()), end_stream=end and not body)
        if body:
            self.h2.send_data(self.stream, body, end_stream=end)
        return self.flush()

    def cancel(self):
        self.h2.reset_stream(self.stream)
        return self.flush()

    def flush(self):
        self.sock.sendall(self.h2.data_to_send())
        return self

    def status(self):
        """Of the latest request."""
        while self.stream not in self._statuses:
            data = self.sock.recv(65536)
            assert data, "the connection closed"
            for event in self.h2.receive_data(data):
                if isinstance(event, h2.events.ResponseReceived):
                    self._statuses[event.stream_id] = int(dict(event.headers)[b":status"])
        return self._statuses[self.stream]
