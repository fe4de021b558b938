"""What libcurl would do without our fixes. More such tests are in test_upstreams.py."""

import re
import socket
import struct
import subprocess
import time

import pytest

from harness import PEERS
from harness.mcp import mcp_config, use
from scripted_model import Gate


def test_libcurl_would_reuse_a_connection_a_second_past_its_age(nginx, model):
    node = nginx(model=f"url http://api.test/v1; proxy http://{model.address};")
    model.reply(gate := Gate(), "Late")
    node.chat().send("Keeps the cache of connections alive")
    gate.wait()

    node.chat().ask()
    time.sleep(4.1)  # the age is what is tested
    node.chat().ask()
    gate.release()

    assert model.requests[2].port != model.requests[1].port


def test_libcurl_would_leave_the_lines_end_in_a_blank_header(nginx, model, mcp):
    def blank_session(request):
        if request.method == "initialize":
            mcp.sessions.add(None)
            request.respond({"Mcp-Session-Id": ""}, result={"protocolVersion": "2025-11-25"})
        elif request.method == "server/discover":
            request.reply(400)

    mcp.intercept = blank_session

    assert use(nginx(**mcp_config(mcp.url)).chat(), model, "echo") == ["{}"]


def test_libcurl_would_start_a_lookup_for_each_call_to_one_name(nginx, model, names):
    names.point("127.0.0.1", delay_ms=1000)
    node = nginx(model=f"url http://api.test:{model.port}/v1;", env=names.env)
    chats = [node.chat(user) for user in ("alice", "bob", "carol") for _ in range(3)]

    turns = [chat.send() for chat in chats]

    assert all(c.wait(t).outcome == "completed" for c, t in zip(chats, turns, strict=True))
    assert 1 <= len(names.lookups) <= 4


def test_libcurl_would_close_a_connecting_socket_before_it_says_so(lab, nginx):
    port = lab.port()
    full = socket.create_server(("127.0.0.1", port), backlog=0)
    lab.cleanup(full.close)
    lab.cleanup(socket.create_connection(("127.0.0.1", port)).close)
    node = nginx(model=f"url http://127.0.0.1:{port}/v1; connect_timeout 100ms;")

    assert node.chat().ask().end.data["code"] == "model_unreachable"
    assert "epoll_ctl" not in node.log


def test_libcurl_would_leave_a_tls_error_for_the_next_site_to_find(lab, nginx, authority):
    untrusted = lab.model(tls=authority.server_context())
    node = nginx(model=f"url {untrusted.url};", tls=True)

    assert [node.chat().ask().end.data["code"] for _ in range(2)] == ["model_unreachable"] * 2
    assert "stale global SSL error" not in node.log


def test_libcurl_would_be_unloaded_under_the_thread_of_a_lookup(lab, nginx):
    trace = lab.directory("loader") / "trace"
    node = nginx(env={"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(trace)})
    assert node.chat().ask().outcome == "completed"
    (worker,) = node.workers

    node.stop(graceful=True)

    said = "".join(path.read_text() for path in trace.parent.iterdir())
    unloaders = re.findall(r"(\d+):\s+file=\S+/libcurl\S+ .*destroying link map", said)
    assert str(node.process.pid) in unloaders and str(worker) not in unloaders


@pytest.fixture
def spied(lab, nginx, model):
    """An nginx, and a function that gives its libcurl's send buffers and multi handles."""
    directory = lab.directory("spy")
    library, counts = directory / "spy.so", directory / "counts"
    source = PEERS / "libcurl_spy.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-lcurl"], check=True)
    counts.write_bytes(struct.pack("2l", 0, 0))

    # Only through such a proxy does libcurl carry a model's answer.
    proxied = f"url http://api.test/v1; proxy http://{model.address};"
    node = nginx(model=proxied, env={"LD_PRELOAD": str(library), "ATP_SPY": str(counts)})
    return node, lambda: struct.unpack("2l", counts.read_bytes())


def test_libcurl_would_keep_the_send_buffer_while_the_answer_streams(spied, model):
    node, counts = spied
    model.reply("Once", gate := Gate())
    chat = node.chat()
    stream = chat.stream()

    chat.send("word " * 5000)
    stream.wait_text("Once")

    assert counts()[0] == 0
    gate.release()


def test_libcurl_would_walk_all_connections_of_one_handle_for_each_job(spied, model):
    node, counts = spied
    gate = Gate()
    model.respond(lambda _: [gate, "Late"])
    chats = [node.chat(user) for user in ("alice", "bob", "carol") for _ in range(43)]

    turns = [chat.send() for chat in chats]
    model.wait(len(chats))

    assert counts()[1] == 2
    gate.release()
    assert chats[-1].wait(turns[-1]).text == "Late"
