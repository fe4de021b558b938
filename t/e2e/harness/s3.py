"""A SeaweedFS that checks signatures, its buckets, and a gateway that misbehaves."""

import contextlib
import fcntl
import hashlib
import hmac
import http.client
import json
import os
import re
import signal
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from .process import TIMEOUT, Process, reserve_port, wait_until

KEY_ID, SECRET = "AKIDTEST", "a/secret+of=the-tests"
KEY_FILE = f"[default]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\n"
SERVICES = ("master", "volume", "filer", "s3")
PORTS = ("port", "port.grpc")
STAYING = (":schedules", ":forks", ":lenders")


class SeaweedFS:
    """Its master, which holds no objects, is apart: a new one takes no writes for 15 seconds."""

    def __init__(self, directory):
        self.dir = directory
        self.master = self.server = None
        self._held = {f"{s}.{kind}": reserve_port() for s in SERVICES for kind in PORTS}
        self._ports = {name: sock.getsockname()[1] for name, sock in self._held.items()}
        self.port = self._ports["s3.port"]

        # It makes these whatever its directory is, and leaves them when it is killed.
        self.sockets = [
            f"/tmp/seaweedfs-{s}-grpc-{self._ports[f'{s}.port.grpc']}.sock" for s in SERVICES
        ]

        keys = [{"accessKey": KEY_ID, "secretKey": SECRET}]
        identity = {"name": "tests", "credentials": keys, "actions": ["Admin"]}
        (directory / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def start(self):
        port, grpc = (self._ports[f"master.{kind}"] for kind in PORTS)
        self.master = self.master or self._spawn(
            *("master", "-mdir=.", f"-port={port}", f"-port.grpc={grpc}", "-telemetry=false"),
            *("-peers=none", "-volumeSizeLimitMB=1024"),
        )
        self.server = self._spawn(
            *("server", "-dir=.", "-master=false", "-master.telemetry=false"),
            *(f"-master.peers=127.0.0.1:{port}.{grpc}", "-volume.max=100"),
            *("-volume.minFreeSpace=0", "-filer", "-filer.localSocket=filer.sock"),
            *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock"),
            *(f"-{name}={n}" for name, n in self._ports.items() if not name.startswith("master")),
        )
        self.server.wait_ready(self._ready, 3 * TIMEOUT)
        return self

    def kill(self):
        self.server.kill()

    def close(self):
        for process in filter(None, (self.server, self.master)):
            process.kill()
        remove_sockets(self.sockets)
        for sock in self._held.values():
            sock.close()

    def _spawn(self, command, *options):
        argv = ["weed", "-logtostderr", command, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", *options]
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.dir)}
        return Process(argv, self.dir / f"{command}.log", cwd=self.dir, env=environment)

    def _ready(self):
        """The first write may slip in before the master's 15 seconds."""
        try:
            request(self.port, "PUT", "/archive")
            return all(request(self.port, "PUT", "/archive/ready", b"x").is_success for _ in "12")
        except httpx.TransportError:
            return False


def remove_sockets(paths):
    for path in paths:
        Path(path).unlink(missing_ok=True)


_started = []


def shared_port(directory):
    """The port of the one server of a test run, which the first caller starts."""
    with (directory / "server.json").open("a+") as note:
        fcntl.flock(note, fcntl.LOCK_EX)
        note.seek(0)
        if known := note.read():
            return json.loads(known)["port"]

        server = SeaweedFS(directory)
        _started.append(server)
        try:
            server.start()
        except BaseException:
            server.close()
            raise
        pids = [server.server.pid, server.master.pid]
        json.dump({"port": server.port, "pids": pids, "sockets": server.sockets}, note)
        return server.port


def stop_shared(directory):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError, ValueError):
        note = json.loads((directory / "server.json").read_text())
        remove_sockets(note["sockets"])
        for pid in note["pids"]:
            os.kill(pid, signal.SIGKILL)
    for server in _started:
        server.close()


def authorization(method, path, query, headers):
    """SigV4 over all these headers, whose names are in lower case."""
    names = sorted(headers)
    lines = "".join(f"{name}:{headers[name]}\n" for name in names)
    canonical = [method, path, query, lines, ";".join(names), headers["x-amz-content-sha256"]]
    scope = f"{headers['x-amz-date'][:8]}/us-east-1/s3/aws4_request"
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()

    key = f"AWS4{SECRET}".encode()
    for text in [
        *scope.split("/"),
        f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}",
    ]:
        key = hmac.digest(key, text.encode(), "sha256")
    return (
        f"AWS4-HMAC-SHA256 Credential={KEY_ID}/{scope}, "
        f"SignedHeaders={';'.join(names)}, Signature={key.hex()}"
    )


def request(port, method, path, body=b"", query=""):
    headers = {
        "host": f"127.0.0.1:{port}",
        "x-amz-content-sha256": hashlib.sha256(body).hexdigest(),
        "x-amz-date": time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()),
    }
    headers["authorization"] = authorization(method, path, query, headers)
    url = f"http://127.0.0.1:{port}{path}?{query}".rstrip("?")
    return httpx.request(
        method, url, content=body, headers=headers, timeout=TIMEOUT, verify=False, trust_env=False
    )


class Bucket:
    """A prefix of its own in the server's bucket, since each bucket costs it several volumes."""

    def __init__(self, port):
        self.port = port
        self.prefix = uuid.uuid4().hex
        self.path = f"/archive/{self.prefix}"

    def config(self, idle="1h", port=None, more="", http=""):
        """The keywords for an nginx that archives here, perhaps through a gateway's port."""
        return {
            "http": f"""
                atp_credentials store {{ type aws; key_file aws.keys; }}
                atp_archive {{
                    url http://127.0.0.1:{port or self.port}{self.path};
                    credentials store; idle {idle}; {more}
                }}
                {http}""",
            "files": {"aws.keys": KEY_FILE},
        }

    def names(self):
        names, after = [], ""
        while True:
            query = f"list-type=2&prefix={self.prefix}%2F{after}"
            listing = request(self.port, "GET", "/archive", query=query).raise_for_status().text
            names += re.findall(rf"<Key>{self.prefix}/([^<]+)</Key>", listing)
            if "<IsTruncated>true" not in listing:
                return names
            after = f"&start-after={self.prefix}%2F{names[-1]}"


class Gateway(ThreadingHTTPServer):
    """Stands before the store. `fault` is one of those below, and `requests` lists what came.

    "down" hangs up, "silent" never answers, "garbling" changes a byte of what is read,
    "forgetful" confirms a write that it drops, and "mute" stores a write but never answers.
    """

    daemon_threads = True

    def __init__(self, lab, store_port):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.port = self.server_address[1]
        self.store_port = store_port
        self.fault = None
        self.requests = []
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        lab.cleanup(self.server_close)
        lab.cleanup(self.shutdown)
        lab.cleanup(self.released.set)

    def count(self, method):
        return sum(seen.command == method for seen in self.requests)

    def handle_error(self, *_):
        """nginx hangs up on a slow answer, and so does a killed worker."""


class _Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        fault = self.server.fault
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, content = 200, b""

        if fault not in ("down", "silent") and (fault, self.command) != ("forgetful", "PUT"):
            store = http.client.HTTPConnection("127.0.0.1", self.server.store_port)
            with contextlib.closing(store):
                store.request(self.command, self.path, body, dict(self.headers))
                response = store.getresponse()
                status, content = response.status, response.read()

        self.server.requests.append(self)

        if fault == "silent" or (fault, self.command) == ("mute", "PUT"):
            self.server.released.wait()
        if fault == "down":
            return
        if fault == "garbling" and content:
            content = content[:-1] + bytes([content[-1] ^ 1])

        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_DELETE = forward  # noqa: N815

    def log_message(self, *_):
        pass


def is_archived(redis, chat):
    """Whether Redis has only the chat's hash, and the keys that never move."""
    keys = [k for k in redis.keys(f"*{chat.id}*") if not k.endswith(STAYING)]
    return len(keys) == 1 and redis.call("HEXISTS", keys[0], "archived")


def wait_archived(redis, *chats):
    wait_until(lambda: all(is_archived(redis, chat) for chat in chats), "the move to the archive")


def age(redis, chat):
    """Makes a chat long idle."""
    (key,) = redis.keys(f"*{chat.id}")
    redis.call("ZADD", key.replace(chat.id, "last_used"), "XX", "1", chat.id)


def archive(redis, *chats):
    """Has chats move, once their turns are packed and their outboxes delivered."""
    for chat in chats:
        wait_until(lambda c=chat: is_at_rest(redis, c), "the chat to be at rest")
        age(redis, chat)
    wait_archived(redis, *chats)


def is_at_rest(redis, chat):
    busy = (":log", ":outbox", ":journal", ":drafts")
    return not any(key.endswith(busy) for key in redis.keys(f"*{chat.id}*"))


def hurry_trash(redis):
    """Has the hour pass that an object gets to be written in."""
    for key in redis.keys("*:trash"):
        for member in redis.call("ZRANGE", key, 0, -1):
            redis.call("ZADD", key, "XX", "1", member)
