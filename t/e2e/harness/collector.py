"""A collector of traces that can be made to fail, with the real Collector's parser."""

import contextlib
import functools
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .mcp import Request
from .process import PEERS, ROOT, wait_until


@functools.cache
def parser():
    binary = ROOT / "build/otlp_parser"
    argv = ["go", "build", "-buildvcs=false", "-o", binary]
    subprocess.run(argv, cwd=PEERS / "otlp_parser", check=True)
    return binary


def plain(value):
    [(kind, inner)] = value.items()
    if kind == "arrayValue":
        return [plain(item) for item in inner["values"]]
    return int(inner) if kind == "intValue" else inner


class Span(dict):
    """The attributes of a span and of its resource. Times are in seconds."""

    def __init__(self, span, resource):
        attributes = resource["attributes"] + span.get("attributes", [])
        super().__init__({item["key"]: plain(item["value"]) for item in attributes})
        self.name, self.kind = span["name"], span["kind"]
        self.trace, self.id, self.parent = span["traceId"], span["spanId"], span.get("parentSpanId")
        self.state = span.get("traceState")
        self.start = int(span["startTimeUnixNano"]) / 1e9
        self.end = int(span["endTimeUnixNano"]) / 1e9
        self.seconds = self.end - self.start
        self.traceparent = f"00-{self.trace}-{self.id}-01"
        assert (span["status"] == {"code": 2}) == ("error.type" in self)


class Trace(list):
    def of(self, name):
        return sorted((span for span in self if span.name == name), key=lambda span: span.end)

    def one(self, name):
        [span] = self.of(name)
        return span

    def path(self, span):
        parents = [other for other in self if other.id == span.parent]
        return [*(self.path(*parents) if parents else []), span.name]

    def outline(self):
        """Without the waits that a busy machine may add anywhere."""
        chance = ("wait queue", "wait room", "wait tools")
        return sorted(" > ".join(self.path(span)) for span in self if span.name not in chance)


def without_empty(value):
    if isinstance(value, dict):
        return {key: without_empty(item) for key, item in value.items() if item not in ({}, [])}
    return [without_empty(item) for item in value] if isinstance(value, list) else value


def parse(body):
    """The parser skips what it does not know, so all that was sent must come back."""
    output = subprocess.check_output([parser()], input=json.dumps(body).encode())
    understood = json.loads(output)
    assert without_empty(understood) == without_empty(body)
    return [
        Span(span, batch["resource"])
        for batch in understood["resourceSpans"]
        for scope in batch["scopeSpans"]
        for span in scope["spans"]
    ]


class Collector:
    """Takes every request that `intercept` has not answered."""

    def __init__(self, lab, start=True):
        parser()
        self.port = lab.port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.requests = []
        self.intercept = lambda request: None
        self._lab = lab
        self._unparsed = []
        self._spans = []
        if start:
            self.start()

    def config(self, directives=""):
        return f"atp_otel {{ url {self.url}; {directives} }}"

    @property
    def spans(self):
        while self._unparsed:
            self._spans += parse(self._unparsed.pop(0))
        return self._spans

    def trace(self, turn_id):
        """Waits for the turn's own span, which is the last."""
        [root] = wait_until(
            lambda: [span for span in self.spans if span.get("atp.turn.id") == turn_id],
            "the turn's span",
        )
        trace = Trace(span for span in self.spans if span.trace == root.trace)
        assert len({span.id for span in trace}) == len(trace)
        return trace

    def start(self):
        owner = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def handle(self):
                with contextlib.suppress(OSError, json.JSONDecodeError):
                    super().handle()

            def do_POST(self):
                owner._serve(Request(self))

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        self._lab.cleanup(server.server_close)
        self._lab.cleanup(server.shutdown)

    def _serve(self, request):
        self.requests.append(request)
        if (request.path, request.headers["Content-Type"]) != ("/v1/traces", "application/json"):
            request.reply(404)
            return
        self.intercept(request)
        if not request.answered:
            self._unparsed.append(request.body)
            request.reply(200, {"partialSuccess": {}})
