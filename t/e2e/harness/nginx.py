"""One stock nginx with the module loaded."""

import os
import re
import shutil
import signal
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

from .client import Api
from .process import ROOT, Process, alive, holds_port, wait_until

BINARY = os.environ.get("ATP_NGINX") or shutil.which("nginx") or "/usr/sbin/nginx"
MODULE = Path(os.environ.get("ATP_MODULE", ROOT / "build/ngx_http_atp_module.so")).resolve()
LOG_LEVEL = os.environ.get("ATP_LOG_LEVEL", "notice")

USERS = {"alice": "groups=staff", "bob": "", "carol": "groups=staff,admins", "backend": "acts_for"}
KEYS = {user: f"{user}-key-0123456789abcdef0123456789abcdef" for user in USERS}

TROUBLE = re.compile(r"\[(alert|emerg)\]|script failed|Sanitizer|runtime error:|core dumped")

# For a sanitised nginx: -t and -s exit without freeing, and freed memory is held back.
NO_LEAK_CHECK = {"LSAN_OPTIONS": "detect_leaks=0"}
NO_QUARANTINE = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"}


@dataclass
class Config:
    """Each snippet goes into its block, and replaces the defaults that it names."""

    main: str = ""
    http: str = ""
    redis: str = ""
    model: str = ""
    agent: str = ""
    server: str = ""
    location: str = ""
    listen: str = ""  # more parameters of the listen directive
    user: str = "root"  # of the workers, where the tests run as root
    workers: int = 1
    connections: int = 1024
    tls: bool = False
    http2: bool = False
    gzip: bool = False
    bare: bool = False  # leaves out the default Redis, model, agent and location
    files: dict = field(default_factory=dict)
    env: dict = field(default_factory=dict)
    module: Path | None = None  # another build than the one under test


def block(head, snippet, *defaults):
    kept = [
        line
        for line in defaults
        if not re.search(rf"(^|[;}}])\s*{line.split()[0]}\s", snippet, re.MULTILINE)
    ]
    return "\n".join([head + " {", *kept, snippet, "}"])


class Nginx:
    def __init__(self, lab, config, redis_address, model_url):
        self.lab = lab
        self.config = config
        self.dir = lab.directory("nginx")
        self.port = lab.port()
        self.address = f"127.0.0.1:{self.port}"
        self.origin = f"{'https' if config.tls else 'http'}://{self.address}"
        self.url = self.origin + "/api/v1"
        self.process = None
        self._places = {"PORT": self.port, "DIR": self.dir, "REDIS": redis_address}
        self._places["MODEL"] = model_url
        self._allowed = []
        self._frozen = set()
        self._apis = {}
        self._last_log = None

    # Clients

    def api(self, user="alice", **options):
        """A client with that user's key, or with none for None."""
        if options:
            return Api(self, KEYS.get(user, user), **options)
        if user not in self._apis:
            self._apis[user] = Api(self, KEYS.get(user, user))
        return self._apis[user]

    def chat(self, user="alice", **fields):
        return self.api(user).chat(**fields)

    def get(self, path, **options):
        """A plain, unchecked request to any location."""
        return self.api(None).http.get(self.origin + path, **options)

    # Life cycle

    def start(self, **changes):
        self._write(changes)
        env = {**os.environ, **self.config.env}
        self.process = Process(self._argv(), self.dir / "error.log", env=env)
        self.process.wait_ready(lambda: len(self.workers) == self.config.workers)
        return self

    def test(self, **changes):
        """Runs nginx -t, and returns its exit status and what it said."""
        self._write(changes)
        env = {**os.environ, **self.config.env, **NO_LEAK_CHECK}
        done = subprocess.run([*self._argv(), "-t"], capture_output=True, text=True, env=env)
        return done.returncode, done.stderr

    def reload(self, **changes):
        """Returns the old workers, once only the new ones accept connections."""
        old = self.workers
        self._write(changes)
        self.signal(signal.SIGHUP)
        wait_until(lambda: len(set(self.workers) - set(old)) == self.config.workers, "new workers")
        for pid in old:
            self.wait_log(rf" {pid}#\d+: gracefully shutting down")
        self._forget_connections()
        return old

    def stop(self, graceful=False):
        if self.process and self.process.running:
            # Only those: SIGCONT would undo the stop that an exiting worker's leak check waits for.
            for pid in self._frozen & set(self.workers):
                self.thaw(pid)
            if not graceful:
                # what nginx itself says when a draining worker is told to stop at once
                for pid in self.workers:
                    self.allow_log(rf" {pid}#\d+: (\*\d+ open socket #|aborting)")
            self.signal(signal.SIGQUIT if graceful else signal.SIGTERM)
            try:
                self.process.wait_exit()
            finally:
                self.process.kill()
        self._forget_connections()

    def restart(self, **changes):
        self.stop()
        return self.start(**changes)

    def peak_memory(self):
        """Of the one worker, in bytes. Start the node with `env=NO_QUARANTINE`."""
        (worker,) = self.workers
        return (
            int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{worker}/status").read_text())[1]) * 1024
        )

    def signal(self, number):
        os.kill(self.process.pid, number)

    # Workers

    @property
    def workers(self):
        """The pids of the live workers, draining ones included."""
        started = re.findall(rf" {self.process.pid}#\d+: start worker process (\d+)", self.log)
        return [pid for pid in map(int, started) if alive(pid)]

    def owns(self, request):
        """Whether one of this node's workers is making this request to the model."""
        return any(holds_port(pid, request.port) for pid in self.workers)

    def owner(self, request):
        """The worker that is making this request to the model."""
        return wait_until(
            lambda: next((pid for pid in self.workers if holds_port(pid, request.port)), None),
            "the worker that called the model",
        )

    def kill(self, pid=None):
        """kill -9 of one worker, which the master replaces, or of the whole node."""
        if pid is None:
            self.allow_log("exited on signal 9")
            self.process.kill()
        else:
            self.allow_log(f"worker process {pid} exited on signal 9")
            os.kill(pid, signal.SIGKILL)
            self.wait_gone([pid])
        self._forget_connections()

    def freeze(self, pid):
        self._frozen.add(pid)
        os.kill(pid, signal.SIGSTOP)

    def thaw(self, pid):
        self._frozen.discard(pid)
        os.kill(pid, signal.SIGCONT)

    def wait_gone(self, pids, **options):
        wait_until(lambda: not any(map(alive, pids)), f"workers {pids} to exit", **options)

    # The error log

    @property
    def log(self):
        if self._last_log is not None:
            return self._last_log
        return self.process.log if self.process else ""

    def wait_log(self, pattern):
        return wait_until(lambda: re.search(pattern, self.log), f"{pattern!r} in the error log")

    def allow_log(self, pattern):
        """Lets lines that match pass, though they would fail the test."""
        self._allowed.append(pattern)

    def problems(self):
        """Reads the log for the last time, and keeps it for the test's report."""
        self._last_log = self.log
        return [
            f"nginx logged: {line}"
            for line in self.log.splitlines()
            if TROUBLE.search(line) and not any(re.search(ok, line) for ok in self._allowed)
        ]

    def _forget_connections(self):
        for api in self.lab.apis:
            if api.node is self:
                api.disconnect()

    def _argv(self):
        return [BINARY, "-p", f"{self.dir}/", "-c", "nginx.conf", "-e", "stderr"]

    def _write(self, changes):
        self.config = replace(self.config, **changes)
        text = self._render()
        for name, value in self._places.items():
            text = text.replace(f"@{name}@", str(value))

        keys = "".join(f"{KEYS[user]} {user} {rest}\n" for user, rest in USERS.items())
        for name, content in {"atp.keys": keys, **self.config.files, "nginx.conf": text}.items():
            path = self.dir / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def _render(self):
        c = self.config
        server = [
            f"listen {self.address}{' ssl' * c.tls}{' http2' * c.http2} {c.listen};",
            c.server,
        ]
        http = [f"{kind}_temp_path tmp;" for kind in ("proxy", "fastcgi", "scgi", "uwsgi")]
        http += ["client_body_temp_path body;", "gzip on; gzip_types *;" * c.gzip, c.http]

        if c.tls:
            issued = self.lab.authority.issue()
            server.append(f"ssl_certificate {issued.cert}; ssl_certificate_key {issued.key};")

        if not c.bare:
            model = ("url @MODEL@;", "model scripted;", "retry_delay 10ms;")
            http += [
                block("atp_redis", c.redis, "server @REDIS@;"),
                block("atp_model main", c.model, *model),
                block("atp_agent assistant", c.agent, "model main;")
                if re.search(r"\bprompt_file\s", c.agent)
                else block("atp_agent assistant", c.agent, "model main;", 'prompt "Be brief.";'),
            ]
            api = ("atp assistant;", "atp_key_file atp.keys;")
            server.append(block("location /api/v1/", c.location, *api))

        return "\n".join(
            [
                f"load_module {c.module or MODULE};" if MODULE else "",
                f"user {c.user};" * (os.geteuid() == 0),
                f"daemon off; pid nginx.pid; error_log stderr {LOG_LEVEL};",
                f"worker_processes {c.workers};",
                c.main,
                f"events {{ worker_connections {c.connections}; }}",
                block(
                    "http",
                    "\n".join([*http, block("server", "\n".join(server))]),
                    "access_log off;",
                ),
                "",
            ]
        )
