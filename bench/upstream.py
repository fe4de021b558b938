"""A scripted model and MCP server, cheap enough to leave a core to what is measured."""

import asyncio
import itertools
import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from .client import Connection, content_length
from .servers import ROOT

WORD = 5  # bytes of text in a delta, about one token

STREAM_HEAD = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
)

CHUNK = (
    '{"id":"chatcmpl-9pL2xQ7vRk3mN8sT1uW4yZ6aB","object":"chat.completion.chunk",'
    '"created":1760000000,"model":"scripted-model","system_fingerprint":"fp_0123456789",'
    '"choices":[{"index":0,"delta":%s,"logprobs":null,"finish_reason":%s}]%s}'
)
TEXT = (CHUNK % ('{"content":"%s"}', "null", "")).encode()
THOUGHT = (CHUNK % ('{"reasoning_content":"Hm."}', "null", "")).encode()
USAGE = ',"usage":{"prompt_tokens":10,"completion_tokens":200,"total_tokens":210}'
STOP = (CHUNK % ("{}", '"stop"', USAGE)).encode()

MANUAL = b" ".join(re.findall(rb"[A-Za-z]+[.,]?", (ROOT / "docs/guarantees.md").read_bytes()))

numbers = itertools.count()


@dataclass
class Answer:
    """What the model says to a message that starts with the answer's name."""

    deltas: int = 1
    rate: float = 50  # deltas a second; 0 is all at once
    thinks: bool = False  # before each word, so that no two deltas can be merged
    calls: list[tuple[str, dict[str, Any]]] = field(default_factory=list)  # made first
    steps: int = 1  # that make those calls; "@STEP@" in them is the step's number
    calls_last: bool = False  # the step with the calls has the text before them
    requests: int = 0
    number: int = field(default_factory=numbers.__next__)
    sent: list[float] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"answer-{self.number}."

    def word(self, position: int) -> bytes:
        return b" %04d" % ((self.number * 37 + position) % 10000)

    def text(self) -> str:
        return b"".join(map(self.word, range(self.deltas))).decode()

    def play(self, write: Callable[[list[bytes], bool], None], end: bytes = STOP) -> None:
        """Gives write() the JSON of the chunks as they come due, and whether they are the last."""
        loop = asyncio.get_running_loop()
        started = loop.time()

        def step() -> None:
            chunks = []
            for _ in range(1 if self.rate else self.deltas):
                chunks += [THOUGHT] * self.thinks + [TEXT % self.word(len(self.sent))]
                self.sent.append(time.monotonic())

            if len(self.sent) < self.deltas:
                write(chunks, False)
                loop.call_at(started + len(self.sent) / self.rate, step)
            else:
                write([*chunks, end], True)

        step()

    def make_calls(self, step: int) -> bytes:
        calls = [
            {
                "index": index,
                "id": f"call_{step}_{index}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for index, (name, arguments) in enumerate(self.calls)
        ]
        delta = json.dumps({"tool_calls": calls}).replace("@STEP@", str(step))
        return (CHUNK % (delta, '"tool_calls"', USAGE)).encode()


class English(Answer):
    """Prose from the manual, at 4.3 bytes a token, for where it matters how text compresses."""

    def word(self, position: int) -> bytes:
        token = self.number * self.deltas % (len(MANUAL) // 5 - self.deltas) + position
        return MANUAL[token * 13 // 3 : (token + 1) * 13 // 3]


class Upstream:
    def __init__(self) -> None:
        self.port = 0
        self.answers: dict[int, Answer] = {}
        self.standing: dict[int, Answer] = {}  # those that any number of requests may get
        self.connections = 0
        self.streaming = 0
        self.down = False  # for the model that is named "main"
        self.largest_request = 0
        self.request_size = 0  # of the latest to the model
        self.tools = [{"name": "fetch", "inputSchema": {"type": "object"}}]
        self.tool_calls = 0
        self.spans = 0

    async def listen(self) -> asyncio.Server:
        server = await asyncio.get_running_loop().create_server(
            lambda: Exchange(self), "127.0.0.1", 0, backlog=4096
        )
        self.port = server.sockets[0].getsockname()[1]
        return server

    def expect(self, answer: Answer) -> str:
        self.answers[answer.number] = answer
        return answer.name

    def expect_often(self, answer: Answer) -> str:
        self.standing[answer.number] = answer
        return answer.name


class Exchange(Connection):
    def __init__(self, upstream: Upstream) -> None:
        self.upstream = upstream
        self.received = bytearray()
        upstream.connections += 1

    def receive(self, data: bytes) -> None:
        self.received += data
        start = self.received.find(b"\r\n\r\n") + 4
        head = bytes(self.received[:start])
        if start < 4 or len(self.received) < start + content_length(head):
            return

        body, self.received = bytes(self.received[start:]), bytearray()
        if b" /mcp " in head:
            self.serve_mcp(json.loads(body or "{}"))
        elif b" /collector/" in head:
            self.upstream.spans += body.count(b'"spanId"')
            self.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")
        elif b" /main/" in head and self.upstream.down:
            self.transport.write(b"HTTP/1.1 503 Unavailable\r\nContent-Length: 0\r\n\r\n")
        else:
            self.serve_model(body)

    def serve_model(self, body: bytes) -> None:
        upstream = self.upstream
        upstream.request_size = len(body)
        upstream.largest_request = max(upstream.largest_request, len(body))

        # A name opens a message, or follows the date. In a call's arguments its quote is escaped.
        start = max(body.rfind(before + b"answer-") for before in (b':"', b"\\n"))
        start += len(b':"answer-')
        number = int(body[start : body.index(b".", start)])
        answer = upstream.standing.get(number) or upstream.answers[number]
        answer.requests += 1
        step = body.count(b'"role":"assistant"', start)

        self.transport.write(STREAM_HEAD)
        upstream.streaming += 1

        if not answer.calls or step >= answer.steps:
            (upstream.answers.pop(number, None) or replace(answer, sent=[])).play(self.write_events)
        elif answer.calls_last:
            replace(answer, sent=[]).play(self.write_events, answer.make_calls(step))
        else:
            self.write_events([answer.make_calls(step)], True)

    def write_events(self, chunks: list[bytes], last: bool) -> None:
        self.upstream.streaming -= last
        if self.transport.is_closing():
            return
        data = b"".join(b"data: %s\n\n" % chunk for chunk in chunks + [b"[DONE]"] * last)
        self.transport.write(b"%x\r\n%s\r\n%s" % (len(data), data, b"0\r\n\r\n" * last))

    def serve_mcp(self, message: dict[str, Any]) -> None:
        """Each tool returns as many bytes as it is asked for."""
        reply: dict[str, Any] = {"jsonrpc": "2.0", "id": message.get("id")}

        match message.get("method"):
            case "initialize":
                reply["result"] = {
                    "protocolVersion": "2025-06-18",
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "bench", "version": "1"},
                }
            case "tools/list":
                reply["result"] = {"tools": self.upstream.tools}
            case "tools/call":
                self.upstream.tool_calls += 1
                text = prose(message["params"]["arguments"]["bytes"])
                reply["result"] = {"content": [{"type": "text", "text": text}]}
            case _:
                reply["error"] = {"code": -32601, "message": "Method not found"}

        body = json.dumps(reply).encode() if "id" in message else b""
        self.transport.write(
            b"HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
            % (b"200 OK" if body else b"202 Accepted", len(body), body)
        )


def prose(size: int) -> str:
    line = 'Some plain words, a "quotation" and the end of a line.\n'
    return (line * (size // len(line) + 1))[:size]
