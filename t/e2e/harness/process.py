"""Child processes, their ports, and waiting."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PEERS = ROOT / "t/e2e/peers"
NODE_MODULES = Path(os.environ.get("ATP_NODE_MODULES", ROOT / "t/node_modules"))

# How long a test waits for something that should happen.
TIMEOUT = float(os.environ.get("ATP_TIMEOUT", 20))


def wait_until(condition, what="the condition", timeout=TIMEOUT):
    """Polls, and returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    delay = 0.002
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(delay)
        delay = min(delay * 1.3, 0.05)
    return value


def reserve_port():
    """A socket that is bound but does not listen.

    While it is open the kernel gives its port to nobody else, yet a server
    with SO_REUSEADDR can listen there, stop, and listen again.
    """
    sock = socket.socket()
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    sock.bind(("127.0.0.1", 0))
    return sock


def listening(port):
    with socket.socket() as sock:
        return sock.connect_ex(("127.0.0.1", port)) == 0


class Process:
    """A server in a process group of its own, with its output in a file."""

    def __init__(self, argv, log, **options):
        self.log_path = log
        with log.open("ab") as output:
            self.popen = subprocess.Popen(
                [str(word) for word in argv],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **options,
            )
        self.pid = self.popen.pid

    @property
    def running(self):
        return self.popen.poll() is None

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def wait_ready(self, condition, timeout=TIMEOUT):
        name = self.popen.args[0]
        wait_until(lambda: not self.running or condition(), f"{name} to start", timeout)
        assert self.running, f"{name} exited:\n{self.log[-4000:]}"

    def wait_exit(self):
        wait_until(lambda: not self.running, f"{self.popen.args[0]} to exit")

    def signal_group(self, number):
        if self.running:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, number)

    def kill(self):
        self.signal_group(signal.SIGKILL)
        self.popen.wait()


def stat(pid):
    """The fields of /proc/PID/stat from the state on, or None."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None


def alive(pid):
    fields = stat(pid)
    return fields is not None and fields[0] != "Z"


def cpu_seconds(pid):
    fields = stat(pid)
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_bytes(pid):
    return int(stat(pid)[21]) * os.sysconf("SC_PAGE_SIZE")


def holds_port(pid, port):
    """Whether the process has a TCP socket whose own port this is."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    sockets = {f"socket:[{row[9]}]" for row in rows if row[1].endswith(f":{port:04X}")}
    with contextlib.suppress(FileNotFoundError):
        return any(os.readlink(fd) in sockets for fd in Path(f"/proc/{pid}/fd").iterdir())
    return False
