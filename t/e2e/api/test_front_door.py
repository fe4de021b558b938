"""What a single Test::Nginx block cannot show: HTTP/2, reloads, and clients that leave."""

import json
import os
import socket
import subprocess

import pytest

from harness import KEYS, wait_until
from harness.nginx import BINARY, NO_LEAK_CHECK

both_protocols = pytest.mark.parametrize("http2", [False, True], ids=["http1", "http2"])


def owner(api):
    return api.post("/workspaces", {"name": "Notes"}).data["user_id"]


@both_protocols
def test_a_body_of_unknown_length_is_read(nginx, http2):
    api = nginx(http2=http2).api()
    pieces = [b'{"name": "caf\xc3', b'\xa9"', b" " * 100_000, b"}"]

    assert api.post("/workspaces", content=iter(pieces)).data["name"] == "café"


@both_protocols
def test_a_body_of_unknown_length_is_capped(nginx, http2):
    api = nginx(http2=http2, location="client_max_body_size 0;").api()
    pieces = [b" " * 65536] * 64 + [b"{}"]

    assert api.post("/workspaces", content=iter(pieces), status=413).code == "request_too_large"
    assert api.get("/up").data["status"] == "up"


@both_protocols
def test_refusals_leave_the_connection_fit_for_use(nginx, http2):
    node = nginx(http2=http2, gzip=True, location="add_header X-Connection $connection always;")
    api = node.api()

    replies = [
        api.post(
            "/workspaces", {"name": "x" * 50_000}, headers={"Authorization": None}, status=401
        ),
        api.post("/nothing", {"name": "Notes"}, status=404),
        api.post("/workspaces", content=b"{", status=400),
        api.post("/workspaces", {"name": "Notes"}),
    ]

    assert len({reply.headers["X-Connection"] for reply in replies}) == 1


def test_clients_that_leave_are_let_go(nginx):
    # At any location, nginx keeps alive a connection that is reset while it discards a body.
    node = nginx(server="keepalive_timeout 2s; location = /open { stub_status; }")
    body = json.dumps({"name": "Notes"})
    request = "{} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {}\r\nContent-Length: {}\r\n\r\n{}"

    for line in ("POST /api/v1/workspaces", "GET /api/v1/workspaces", "POST /api/v1/nothing"):
        for sent in ("", body[:5], body) * 30:
            with socket.create_connection(("127.0.0.1", node.port)) as client:
                client.sendall(request.format(line, KEYS["alice"], len(body), sent).encode())

    wait_until(lambda: "Active connections: 1 " in node.get("/open").text)
    node.stop(graceful=True)


def test_a_user_is_a_realm_and_a_name(nginx):
    sso = "atp assistant; atp_user $http_x_name; atp_realm"
    node = nginx(
        location="atp_realm default;",
        server=f"location /same/ {{ {sso} default; }} location /other/ {{ {sso} other; }}",
    )

    def signed_in(prefix, name):
        return owner(node.api(None, prefix=prefix, headers={"X-Name": name}))

    strangers = [
        owner(node.api("alice")),
        owner(node.api("backend")),
        owner(node.api("backend", headers={"X-ATP-User": "alice"})),
        signed_in("/same", "backend/alice"),
        signed_in("/same", "Alice"),
        signed_in("/other", "alice"),
    ]

    assert len(set(strangers)) == len(strangers)
    assert signed_in("/same", "alice") == strangers[0]


def test_a_key_is_revoked_by_a_reload(node):
    node.api("bob").get("/scenarios")

    node.reload(files={"atp.keys": f"{KEYS['alice']} alice\n"})

    node.api("bob").get("/scenarios", status=401)
    node.api("alice").get("/scenarios")


def test_key_env_outlives_a_reload_from_a_shell_without_it(nginx, model):
    node = nginx(model="key_env MODEL_KEY;", env={"MODEL_KEY": "sk-from-the-master\n"})
    old = node.workers

    reload = [BINARY, "-p", f"{node.dir}/", "-c", "nginx.conf", "-e", "stderr", "-s", "reload"]
    subprocess.run(reload, check=True, env=os.environ | NO_LEAK_CHECK)
    node.wait_gone(old)
    node.chat().ask()

    assert model.wait().headers["authorization"] == "Bearer sk-from-the-master"


def test_files_from_windows_reach_the_model_clean(nginx, model):
    files = {"key": "\ufeffsk-windows\r\n\r\n", "prompt": "\ufeff\r\nOne.\r\n\r\nTwo.\r\n"}

    nginx(model="key_file key;", agent="prompt_file prompt;", files=files).chat().ask()

    assert model.wait().headers["authorization"] == "Bearer sk-windows"
    assert model.wait().system.startswith("One.\n\nTwo.")


def test_the_module_loaded_but_unused_changes_nothing(nginx):
    node = nginx(bare=True, server="location / { return 403; }")

    reply = node.get("/api/v1/up", headers={"Origin": "https://app.test"})

    assert reply.status_code == 403
    assert set(reply.headers) == {"server", "date", "content-type", "content-length", "connection"}
    assert "403 Forbidden" in reply.text
