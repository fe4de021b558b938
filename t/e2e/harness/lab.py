"""Everything that one test starts, and the checks made when it ends."""

import contextlib
import itertools
import os
import shutil
import tempfile
from pathlib import Path

from scripted_model import Model

from .nginx import Config, Nginx
from .ordering import Ledger
from .process import PEERS, TIMEOUT, Process, listening, reserve_port
from .redis import Redis


def _redis_place():
    """Redis syncs each write, which costs nothing in memory. None means the usual place."""
    memory = Path("/dev/shm")
    roomy = os.access(memory, os.W_OK) and shutil.disk_usage(memory).free > 2**31
    return memory if roomy else None


class Lab:
    def __init__(self, authority):
        self.authority = authority
        self.ledger = Ledger()
        self.nodes = []
        self.models = []
        self.apis = []
        self.streams = []
        self._serial = itertools.count(1)
        self._stack = contextlib.ExitStack()

        # Not pytest's tmp_path, which is too long for a unix socket's name.
        self._dir = Path(tempfile.mkdtemp(prefix="atp-"))
        self.cleanup(shutil.rmtree, self._dir, ignore_errors=True)

    def cleanup(self, function, *args, **options):
        self._stack.callback(function, *args, **options)

    def directory(self, name):
        path = self._dir / f"{name}{next(self._serial)}"
        path.mkdir()
        return path

    def port(self):
        """A port that is this test's alone. Until a server takes it, it refuses."""
        return self._stack.enter_context(reserve_port()).getsockname()[1]

    def redis(self, config="", start=True):
        directory = Path(tempfile.mkdtemp(prefix="atp-redis-", dir=_redis_place()))
        self.cleanup(shutil.rmtree, directory, ignore_errors=True)
        server = Redis(directory, self.port(), config)
        self.cleanup(server.kill)
        return server.start() if start else server

    def model(self, **options):
        model = Model(**options)
        self.models.append(model)
        self.cleanup(model.close)
        return model

    def nginx(self, redis_address="", model_url="", start=True, **config):
        node = Nginx(self, Config(**config), redis_address, model_url)
        self.nodes.append(node)
        return node.start() if start else node

    def spawn(self, argv, port, timeout=TIMEOUT, **options):
        """Runs any other server, and returns once it listens on the port."""
        process = Process(argv, self.directory("peer") / "output.log", **options)
        self.cleanup(process.kill)
        process.wait_ready(lambda: listening(port), timeout)
        return process

    def spawn_node(self, argv, port, env=None):
        """As spawn(), for Node.js: kept to loopback, and with a bare environment."""
        command = ["node", "-r", PEERS / "loopback.cjs", *argv]
        return self.spawn(command, port, env={"PATH": os.environ["PATH"], **(env or {})})

    def finish(self):
        """Stops everything, and returns what went wrong in the background."""
        with self._stack:
            for node in self.nodes:
                self.cleanup(node.stop)
            for api in self.apis:
                self.cleanup(lambda api=api: api.http.close())
            for stream in self.streams:
                stream.close()
            for node in self.nodes:
                node.stop()

            return [
                *(problem for node in self.nodes for problem in node.problems()),
                *(f"the model refused: {v}" for model in self.models for v in model.violations),
                *(f"a stream: {s.problem!r}" for s in self.streams if s.problem),
                *self.ledger.problems(),
            ]
