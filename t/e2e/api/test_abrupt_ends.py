"""However a client breaks off, on whatever route, the worker keeps nothing of it."""

import contextlib
import itertools
import re
import socket
from pathlib import Path

import pytest

from harness import wait_until
from harness.files import LARGE_BODIES, PDF, attach
from harness.routes import served_routes
from harness.wire import METRICS, Http1, Http2, account

# On any site, nginx keeps a connection that is reset while a body is discarded as an idle one.
BRIEFLY_IDLE = "keepalive_timeout 3s;"
ADMIN = f"location /admin/ {{ atp_admin admins; atp_key_file atp.keys; {BRIEFLY_IDLE} }}"
FORM = (
    b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\n'
    b"some text\r\n--b--\r\n"
)
KEY = itertools.count()


def form_headers(length):
    return {
        "content-type": "multipart/form-data; boundary=b",
        "idempotency-key": next(KEY),
        "content-length": length,
    }


def kept(node, redis):
    """The worker's descriptors, but for connections to Redis, which are made when first needed."""
    targets = []
    for descriptor in Path(f"/proc/{node.workers[0]}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.append(str(descriptor.readlink()))

    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    to_redis = {f"socket:[{row[9]}]" for row in rows if row[2].endswith(f":{redis.port:04X}")}
    return sum(target not in to_redis for target in targets)


def start(nginx, redis, **config):
    """Also returns a check that the worker is back where it was."""
    server = ADMIN + METRICS + LARGE_BODIES
    node = nginx(server=server, location=BRIEFLY_IDLE, listen="sndbuf=16k", **config)
    chat = node.chat()
    chat.ask()
    chat.api.disconnect()
    account(node, "inbound_connections")
    before = kept(node, redis)

    def check():
        chat.api.disconnect()
        # The one connection in use is that of the metrics.
        wait_until(lambda: account(node, "inbound_connections") == 1, "no requests", timeout=10)
        wait_until(lambda: kept(node, redis) <= before, "the descriptors to close", timeout=10)
        assert account(node, "client_bytes") == account(node, "redis_read_bytes") == 0

    return node, chat, check


def requests(chat):
    """Deletions name what is not there, so that the chat lasts."""
    ids = {"workspaces": chat.workspace, "chats": chat.id, "projects": chat.data["project_id"]}
    for route in served_routes():
        if not route.pattern:
            continue
        known = {} if route.method == "DELETE" else ids
        path = re.sub(
            r"([\w-]+)/\{\w+\}", lambda m, k=known: f"{m[1]}/{k.get(m[1], 'x')}", route.pattern
        )
        if "admin" in route.table:
            yield route.method, "/admin" + path, "carol"
        else:
            yield route.method, "/api/v1" + path, "alice"


def test_a_small_upload_that_ends_short_of_its_length_is_refused(nginx, redis):
    node, chat, check = start(nginx, redis, http2=True)
    path = f"/api/v1{chat.path}/attachments"
    client = Http2(node)

    assert client.send("POST", path, headers=form_headers(len(FORM)), body=FORM).status() == 202
    assert client.send("POST", path, headers=form_headers(len(FORM) + 5), body=FORM).status() == 400

    client.close()
    check()


def test_every_route_outlasts_abrupt_ends_over_http1(nginx, redis):
    node, chat, check = start(nginx, redis)
    chunked = {"transfer-encoding": "chunked", **form_headers(0)}
    del chunked["content-length"]

    for request in requests(chat):
        Http1(node).send(*request).close()
        Http1(node).send(*request).reset()
        Http1(node).send(*request, form_headers(len(FORM) + 5), FORM).close()
        Http1(node).send(*request, form_headers(100_000), FORM + bytes(20_000)).reset()

        # These two stay until the server has answered or hung up.
        short = Http1(node).send(*request, form_headers(len(FORM) + 5), FORM)
        short.sock.shutdown(socket.SHUT_WR)
        for client in (short, Http1(node).send(*request, chunked, b"2\r\n--\r\nnonsense\r\n")):
            client.sock.recv(1)
            client.close()

    check()


def test_every_route_outlasts_abrupt_ends_over_http2(nginx, redis):
    node, chat, check = start(nginx, redis, http2=True)

    for request in requests(chat):
        client = Http2(node)
        client.send(*request).cancel()
        client.send(*request, form_headers(len(FORM) + 5), FORM, end=False).cancel()
        for length in (len(FORM) + 5, len(FORM) - 5, 0):
            assert client.send(*request, form_headers(length), FORM).status() < 500, request
        client.send(*request, form_headers(len(FORM) + 5), FORM, end=False).close()

        stalled = Http2(node, window=0).send(*request)
        stalled.status()
        stalled.reset()

    check()


@pytest.mark.parametrize("protocol", [Http1, Http2])
def test_a_download_that_is_given_up_ends_at_once(nginx, redis, protocol):
    node, chat, check = start(nginx, redis, http2=protocol is Http2)
    attachment = attach(chat, PDF + bytes(1_000_000), "a.pdf")
    path = f"/api/v1{chat.path}/attachments/{attachment}/download?kind=original"

    client = (Http2(node, window=0) if protocol is Http2 else Http1(node)).send("GET", path)
    assert client.status() == 200
    client.close()

    check()


def test_a_stream_whose_request_had_a_late_body_notices_that_its_client_left(nginx, redis):
    node, chat, check = start(nginx, redis)
    path = f"/api/v1{chat.atp_path}/events"
    client = Http1(node).send("GET", path, headers={"content-length": 2})
    assert client.status() == 200
    received = b""
    while b'"ping"' not in received:
        received += client.sock.recv(65536)

    client.sock.sendall(b"{}")
    chat.snapshot()
    client.sock.shutdown(socket.SHUT_WR)

    check()
