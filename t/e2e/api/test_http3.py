"""A client that speaks HTTP/3, which nginx has from 1.25 on."""

import json
import re
import subprocess
import threading

import pytest

from harness import KEYS, PEERS, ROOT, wait_until
from scripted_model import Gate

pytestmark = pytest.mark.http3

STREAM = {"accept": "text/event-stream"}


class Http3:
    """One connection, in peers/http3_client.py."""

    def __init__(self, lab, node):
        python = ROOT / "build/http3/venv/bin/python"
        argv = [
            python,
            PEERS / "http3_client.py",
            str(node.port),
            lab.authority.cert,
            KEYS["alice"],
        ]
        self.peer = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        lab.cleanup(self.peer.wait)
        lab.cleanup(self.peer.kill)
        self.parts, self.count = [], 0
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.peer.stdout:
            self.parts.append(json.loads(line))

    def tell(self, **line):
        print(json.dumps(line), file=self.peer.stdin, flush=True)

    def start(self, method, path, body=None, headers=None):
        headers = {"content-type": "application/json", **(headers or {})}
        self.tell(
            method=method,
            path=f"/api/v1{path}",
            headers=headers,
            body=json.dumps(body) if body else "",
        )
        self.count += 1
        return self.count - 1

    def of(self, request):
        return [part for part in self.parts if part["request"] == request]

    def text(self, request):
        return "".join(part.get("data", "") for part in self.of(request))

    def finish(self, request):
        wait_until(lambda: any(part["end"] for part in self.of(request)), "the reply's end")
        return self.of(request)[0]["status"], self.text(request)


@pytest.fixture
def node(nginx):
    return nginx(
        tls=True,
        location="atp_ping_interval 1s;",
        server="listen 127.0.0.1:@PORT@ quic; location = /metrics { atp_metrics; }",
    )


@pytest.fixture
def http3(lab, node):
    return Http3(lab, node)


def test_a_turn_streams_as_it_is_written_and_is_cancelled_on_the_same_connection(
    http3, chat, model
):
    model.reply("Once upon", Gate(), " a time")
    message = "Tell me a story. " * 5000
    stream = http3.start("POST", f"/atp/v3/chats/{chat.id}/messages", {"message": message}, STREAM)
    wait_until(lambda: "Once upon" in http3.text(stream), "the first delta")

    status, _ = http3.finish(http3.start("POST", f"/atp/v3/chats/{chat.id}/cancel"))

    assert status == 202
    status, text = http3.finish(stream)
    events = [json.loads(data) for data in re.findall(r"^data: (.*)", text, re.MULTILINE)]
    assert (status, events[-1]["type"]) == (200, "turn.cancelled")
    assert [event["seq"] for event in events] == [event.seq for event in chat.events()]
    assert message.strip() in model.requests[0].prompt


def test_a_stream_that_its_client_abandons_is_closed(http3, node, chat):
    stream = http3.start("GET", f"/atp/v3/chats/{chat.id}/events", headers=STREAM)
    wait_until(lambda: "atp_streams_open 1\n" in node.get("/metrics").text, "the stream")

    http3.tell(stop=stream)

    wait_until(lambda: "atp_streams_open 0\n" in node.get("/metrics").text, "its end")
    assert http3.finish(http3.start("GET", "/workspaces"))[0] == 200
