"""An nginx that runs as a daemon, and the faults that befall it."""

import contextlib
import os
import signal
import time
from pathlib import Path

from harness import Nginx, wait_until
from harness.nginx import Config
from harness.process import Process, alive, stat

from .network import Host, partition
from .pressure import SITE
from .team import CONNECTIONS, LEASE, WORKERS


class Daemon(Nginx):
    """Only a daemon takes a binary upgrade. All its generations share one process group."""

    def __init__(self, lab, model_url, redis_ports, **config):
        config.update(workers=WORKERS, connections=CONNECTIONS, listen="sndbuf=4k", server=SITE)
        super().__init__(lab, Config(**config), "", model_url)
        self._host = Host(lab)
        self._redis_ports = redis_ports
        self.endpoint = self._host.address, self.port
        self.address = f"{self._host.address}:{self.port}"
        self._group = None
        self.allow_log("exited on signal 9")
        lab.cleanup(self.kill)

    @property
    def master(self):
        with contextlib.suppress(OSError, ValueError):
            return int((self.dir / "nginx.pid").read_text())

    @property
    def workers(self):
        return [pid for pid, parent in self._members().items() if parent == self.master]

    def start(self):
        self._write({})
        (self.dir / "nginx.pid").unlink(missing_ok=True)
        self.process = Process(self._argv(), self.dir / "error.log")
        self.process.wait_exit()
        assert self.process.popen.returncode == 0, self.log[-2000:]
        self._group = wait_until(lambda: self.master, "the master")
        self._wait_workers([])
        return self

    def kill(self):
        if self._members():
            os.killpg(self._group, signal.SIGKILL)
            wait_until(lambda: not self._members(), "the node to die")

    def quit(self, how=signal.SIGQUIT):
        os.kill(self.master, how)
        wait_until(lambda: not self._members(), "the node to exit")

    # Faults. Each returns once the node is whole again.

    def reload(self, dice):
        old = self.workers
        os.kill(self.master, signal.SIGHUP)
        self._wait_workers(old)

    def upgrade(self, dice):
        old = self.master
        os.kill(old, signal.SIGUSR2)
        wait_until(lambda: self.master not in (None, old), "the new master")
        self._wait_workers([])
        os.kill(old, signal.SIGQUIT)
        wait_until(lambda: not alive(old), "the old master to exit")

    def kill_worker(self, dice):
        with contextlib.suppress(ProcessLookupError):
            os.kill(dice.choice(self.workers), signal.SIGKILL)
        time.sleep(0.2)
        self._wait_workers([])

    def kill_node(self, dice):
        self.kill()
        time.sleep(dice.uniform(0, LEASE))
        self.start()

    def freeze_worker(self, dice):
        pid = dice.choice(self.workers)
        with contextlib.suppress(ProcessLookupError):
            self.freeze(pid)
            time.sleep(dice.uniform(0.5, 3) * LEASE)
            self.thaw(pid)

    def cut_off_from_redis(self, dice):
        with partition(self._host.address, self._redis_ports, replies_only=dice.random() < 0.5):
            time.sleep(dice.uniform(0.5, 3) * LEASE)

    def cut_off(self, dice):
        with partition(self._host.address):
            time.sleep(dice.uniform(0.5, 3) * LEASE)

    def _argv(self):
        return [*self._host.enter, *super()._argv()]

    def _wait_workers(self, old):
        wait_until(lambda: len(set(self.workers) - set(old)) >= self.config.workers, "workers")

    def _members(self):
        """The parent of each live process in the group."""
        found = {int(path.name): stat(path.name) for path in Path("/proc").glob("[0-9]*")}
        return {
            pid: int(fields[1])
            for pid, fields in found.items()
            if fields and fields[0] != "Z" and int(fields[2]) == self._group
        }

    def _render(self):
        return super()._render().replace("daemon off;", "")
