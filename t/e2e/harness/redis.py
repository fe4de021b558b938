"""A private Redis that is set up as the manual asks."""

import contextlib
import os
import signal
import socket

from .process import TIMEOUT, Process, wait_until

BINARY = os.environ.get("ATP_REDIS_SERVER", "redis-server")


class RedisError(Exception):
    pass


class Redis:
    def __init__(self, directory, port, config=""):
        self.dir = directory
        self.port = port
        self.address = f"127.0.0.1:{port}"
        self.socket = directory / "redis.sock"
        self.auth = None  # the arguments of AUTH for call(), if it needs them
        self.process = None
        (directory / "redis.conf").write_text(
            f'bind 127.0.0.1\nport {port}\nunixsocket redis.sock\nsave ""\nappendonly yes\n'
            + "appendfsync always\n"
            + config.replace("@PORT@", str(port))
            + "\n"
        )

    def start(self, *options):
        argv = [BINARY, self.dir / "redis.conf", *options]
        self.process = Process(argv, self.dir / "redis.log", cwd=self.dir)
        self.process.wait_ready(self._ready)
        return self

    def stop(self):
        """Shuts down in good order: the data is there after start()."""
        with contextlib.suppress(ConnectionError):
            self.call("SHUTDOWN", "NOW")
        self.process.wait_exit()

    def kill(self):
        if self.process:
            self.process.kill()

    def freeze(self):
        self.process.signal_group(signal.SIGSTOP)

    def thaw(self):
        self.process.signal_group(signal.SIGCONT)

    def call(self, *words):
        """Runs a command. Strings come back as text, errors as RedisError."""
        with socket.socket(socket.AF_UNIX) as sock, sock.makefile("rb") as reader:
            sock.settimeout(TIMEOUT)
            sock.connect(str(self.socket))
            if self.auth:
                sock.sendall(_encode(("AUTH", *self.auth)))
                _decode(reader)
            sock.sendall(_encode(words))
            return _decode(reader)

    def keys(self, pattern="*"):
        return sorted(self.call("KEYS", pattern))

    def dump(self):
        """Every key with its serialised value, to compare before and after."""
        return {key: self.call("DUMP", key) for key in self.keys()}

    def wait_settled(self):
        """Waits until finished turns are packed, and their users are charged."""
        wait_until(
            lambda: not any(key.endswith((":unpacked", ":outbox")) for key in self.keys()),
            "the last writes of finished turns",
        )

    def wait_roster(self):
        """Waits for the list of users, which is written just after a first request."""
        wait_until(lambda: self.keys("*{users}:names"), "the roster")

    def _ready(self):
        try:
            return self.call("PING")
        except OSError:
            return False
        except RedisError as error:
            return not str(error).startswith("LOADING")


def _encode(words):
    parts = [w if isinstance(w, bytes) else str(w).encode(errors="surrogateescape") for w in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%s\r\n" % (len(p), p) for p in parts)


def _decode(reader):
    line = reader.readline()
    if not line:
        raise ConnectionError("Redis closed the connection")

    kind, rest = line[:1], line[1:-2].decode()
    if kind == b"-":
        raise RedisError(rest)
    if kind == b"+":
        return rest

    number = int(rest)
    if kind == b":":
        return number
    if number < 0:
        return None
    if kind == b"$":
        return reader.read(number + 2)[:-2].decode(errors="surrogateescape")
    return [_decode(reader) for _ in range(number)]
