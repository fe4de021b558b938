"""Private servers on loopback, and what they cost."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

NGINX_CONF = """
{modules}
daemon off;
pid {port}.pid;
error_log stderr {limits.log_level};
worker_processes {limits.workers};
worker_rlimit_nofile {limits.descriptors};
events {{ worker_connections {limits.connections}; }}
http {{
    access_log off;
    keepalive_requests 1000000;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    scgi_temp_path temp; uwsgi_temp_path temp;
    {http}
    server {{
        listen 127.0.0.1:{port} backlog={limits.backlog};
        listen 127.0.0.1:{http2_port} http2;
        location = /static.txt {{ root .; }}
        {locations}
    }}
}}
"""


@dataclass
class Limits:
    workers: int = 1
    connections: int = 18000
    descriptors: int = 20000
    backlog: int = 4096
    log_level: str = "warn"


# Overload is meant to log errors, so only what is worse is shown.
DEBIAN_LIMITS = Limits(connections=768, descriptors=1024, backlog=511, log_level="crit")


class Failure(Exception):
    """The work was not done right, so no figure of it counts."""


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"waited a minute for {what}")
        time.sleep(0.01)


def stat(pid: int | str) -> list[str]:
    """The fields of /proc/PID/stat, from the state on."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


class Server:
    """A process that does the work: for nginx, the worker."""

    def __init__(self, pid: int, port: int) -> None:
        self.pid = pid
        self.port = port

    def cpu(self) -> float:
        """Seconds, with every thread and with the children that have ended."""
        process_clock = ~self.pid << 3 | 2  # what clock_getcpuclockid() gives on Linux
        children = sum(map(int, stat(self.pid)[13:15])) / os.sysconf("SC_CLK_TCK")
        return time.clock_gettime(process_clock) + children

    def memory(self) -> int:
        """Resident bytes, less the pages of program files."""
        fields = Path(f"/proc/{self.pid}/smaps_rollup").read_text().split()
        return int(fields[fields.index("Anonymous:") + 1]) * 1024

    def peak_memory(self) -> int:
        fields = Path(f"/proc/{self.pid}/status").read_text().split()
        return int(fields[fields.index("VmHWM:") + 1]) * 1024


class Nginx(Server):
    def __init__(self, master: int, port: int, http2_port: int) -> None:
        super().__init__(workers_of(master)[0], port)
        self.master = master
        self.http2_port = http2_port

    def workers(self) -> list[Server]:
        return [Server(pid, self.port) for pid in workers_of(self.master)]

    def reload(self) -> None:
        os.kill(self.master, signal.SIGHUP)


class Redis(Server):
    def call(self, *words: str) -> str:
        return subprocess.check_output(["redis-cli", "-p", str(self.port), *words], text=True)

    def scripts(self) -> int:
        return sum(n for name, n in self._figures().items() if name.startswith("cmdstat_eval"))

    def info(self, field: str) -> int:
        return self._figures()[field]

    def chat_commands(self) -> int:
        """Without the search for due work, which goes by the clock: 9 commands, 3 are ZRANGE."""
        figures = self._figures()
        return figures["total_commands_processed"] - 3 * figures["cmdstat_zrange"]

    def _figures(self) -> dict[str, int]:
        text = self.call("INFO", "all")
        return {name: int(n) for name, n in re.findall(r"(?m)^(\w+):(?:calls=)?(\d+)", text)}


class Site(contextlib.ExitStack):
    """A directory and the servers started in it, which all go on exit."""

    def __init__(self) -> None:
        super().__init__()
        self.dir = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="atp-bench-")))
        self.dir.chmod(0o755)
        (self.dir / "static.txt").write_text("static file\n")

    def port(self) -> int:
        """Bound until exit, which keeps others off it but lets a server listen there."""
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return int(holder.getsockname()[1])

    def spawn(self, argv: list[str], port: int) -> int:
        """Returns once the server listens. What it says on stderr is shown."""
        process = subprocess.Popen(
            argv, cwd=self.dir, stdout=subprocess.DEVNULL, start_new_session=True
        )
        self.callback(process.wait)
        self.callback(os.killpg, process.pid, signal.SIGKILL)

        def listens() -> bool:
            if os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                raise Failure(f"{argv[0]} did not start")
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_for(listens, argv[0])
        return process.pid

    def redis(self, primary: Redis | None = None) -> Redis:
        port = self.port()
        directory = tempfile.mkdtemp(dir=self.dir)
        argv = [os.environ.get("ATP_REDIS_SERVER", "redis-server"), "--bind", "127.0.0.1"]
        argv += ["--port", str(port), "--dir", directory, "--save", "", "--appendonly", "yes"]
        argv += ["--appendfsync", "always", "--repl-diskless-sync-delay", "0"]
        if primary:
            argv += ["--replicaof", "127.0.0.1", str(primary.port)]
        return Redis(self.spawn(argv, port), port)

    def nginx(
        self, http: str, locations: str, module: Path | None = None, limits: Limits | None = None
    ) -> Nginx:
        port, http2_port, limits = self.port(), self.port(), limits or Limits()
        text = NGINX_CONF.format(
            modules=f"load_module {module};" if module else "",
            limits=limits,
            http=http,
            locations=locations,
            port=port,
            http2_port=http2_port,
        )
        (self.dir / f"{port}.conf").write_text(text)

        binary = os.environ.get("ATP_NGINX", "nginx")
        master = self.spawn([binary, "-p", f"{self.dir}/", "-c", f"{port}.conf"], port)
        wait_for(lambda: len(workers_of(master)) == limits.workers, "nginx's workers")
        return Nginx(master, port, http2_port)


def workers_of(master: int) -> list[int]:
    workers = []
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            title = Path(f"/proc/{entry}/cmdline").read_bytes()
            if int(stat(entry)[1]) == master and title.startswith(b"nginx: worker"):
                workers.append(int(entry))
    return workers
