"""A scripted MCP server, for what a real one cannot be made to do."""

import contextlib
import json
import queue
import select
import socket
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from scripted_model import Call

from .process import NODE_MODULES, TIMEOUT, wait_until

SECRET_FILE = {"secrets": "0123456789abcdef0123456789abcdef\n"}


def text(value):
    return {"content": [{"type": "text", "text": value}]}


def will_call(model, *calls):
    """Has the model make these calls in one step, and then answer."""
    model.reply(*(Call(call, {}) if isinstance(call, str) else call for call in calls))
    model.reply("Done.")


def results(model):
    """What the model was last told of its calls."""
    return [result.text for result in model.requests[-1].results]


def use(chat, model, *calls, **fields):
    """Runs a turn with these calls, and returns what the model was told."""
    will_call(model, *calls)
    assert chat.ask(**fields).outcome == "completed"
    return results(model)


def answer(chat, request, values=None, action="accept", **options):
    body = {"request_id": request.data["request_id"], "action": action}
    return chat.post("input", body | ({"values": values} if values else {}), **options)


def start_everything(lab, port):
    argv = [
        NODE_MODULES / "@modelcontextprotocol/server-everything/dist/index.js",
        "streamableHttp",
    ]
    return lab.spawn_node(argv, port, {"PORT": str(port)})


def mcp_config(url, directives="", http="", block="mcp", **config):
    """The keywords for an nginx whose agent has one source, named "crm"."""
    return {
        "http": f"atp_secret_file secrets; atp_{block} crm {{ url {url}; {directives} }} {http}",
        "agent": f"{block} crm;",
        "files": SECRET_FILE,
        **config,
    }


class Request:
    """One HTTP request, and the means to answer it."""

    def __init__(self, handler):
        self._handler = handler
        self.verb = handler.command
        self.path = handler.path
        self.headers = handler.headers
        self.port = handler.client_address[1]
        self.session = self.headers["Mcp-Session-Id"]
        self.body = json.loads(handler.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        self.id = self.body.get("id")
        self.method = self.body.get("method")
        self.params = self.body.get("params", {})
        self.args = self.params.get("arguments")
        self.answered = False
        self.streaming = False

    def reply(self, status, body=b"", headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.head(status, {"Content-Length": len(data), **(headers or {})})
        self.write(data)

    def head(self, status, headers):
        self.answered = True
        self._handler.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self._handler.send_header(name, value)
        self._handler.end_headers()

    def write(self, data):
        self._handler.wfile.write(data)

    def stream(self):
        if not self.streaming:
            self.streaming = True
            self.head(200, {"Content-Type": "text/event-stream", "Connection": "close"})

    def event(self, **message):
        self.stream()
        self.write(b"data: %s\n\n" % json.dumps({"jsonrpc": "2.0", **message}).encode())

    def progress(self, message):
        token = self.params["_meta"]["progressToken"]
        params = {"progressToken": token, "progress": 1, "message": message}
        self.event(method="notifications/progress", params=params)

    def respond(self, headers=None, **message):
        if self.streaming:
            self.event(id=self.id, **message)
        else:
            self.reply(200, {"jsonrpc": "2.0", "id": self.id, **message}, headers)

    def drop(self):
        self.answered = True
        self._handler.close_connection = True

    def wait_hang_up(self):
        self.drop()
        return bool(select.select([self._handler.connection], [], [], TIMEOUT)[0])


class McpServer:
    """Speaks 2025-11-25, or 2026-07-28 if `stateless`.

    A tool is a function of the request. It returns text or a result, or
    answers by itself. So does `intercept`, which sees every request first.
    """

    def __init__(self, lab, stateless=False, start=True):
        self.stateless = stateless
        self.address = f"127.0.0.1:{lab.port()}"
        self.url = f"http://{self.address}/mcp"
        self.requests = []
        self.sessions = set()
        self.responses = queue.Queue()  # to the server's own requests
        self.definitions = {}
        self.intercept = lambda request: None
        self._tools = {}
        self._sockets = []
        self._server = None
        self.tool("echo", lambda request: json.dumps(request.args))
        lab.cleanup(self.stop)
        if start:
            self.start()

    def tool(self, name, function, **schema):
        self.definitions[name] = {"name": name, "inputSchema": {"type": "object", **schema}}
        self._tools[name] = function

    def held(self, name):
        """Adds a tool that answers only once the returned event is set."""
        release = threading.Event()
        self.tool(name, lambda _: release.wait(TIMEOUT) and "finished")
        return release

    def seen(self, method):
        return [request for request in self.requests if request.method == method]

    @property
    def calls(self):
        return self.seen("tools/call")

    def wait(self, method="tools/call", count=1):
        return wait_until(lambda: self.seen(method)[count - 1 :], f"{count} of {method}")[0]

    def start(self):
        owner = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self):
                owner._sockets.append(self.connection)
                with contextlib.suppress(OSError):
                    super().handle()

            def do_POST(self):
                owner._serve(Request(self))

            do_GET = do_DELETE = do_POST

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        host, port = self.address.split(":")
        self._server = Server((host, int(port)), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None
        while self._sockets:
            with contextlib.suppress(OSError):
                self._sockets.pop().shutdown(socket.SHUT_RDWR)

    def _serve(self, request):
        self.requests.append(request)
        result = self.intercept(request)
        if result is None and not request.answered:
            result = self._handle(request)
        if result is not None:
            request.respond(result=text(result) if isinstance(result, str) else result)

    def _handle(self, request):
        if request.verb == "GET":
            return request.reply(405)

        if self.stateless:
            if request.headers["MCP-Protocol-Version"] != "2026-07-28":
                error = {"code": -32022, "data": {"supported": ["2026-07-28"]}}
                return request.reply(400, {"id": request.id, "error": error})
        elif request.method == "initialize":
            self.sessions.add(session := uuid.uuid4().hex)
            result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
            return request.respond({"Mcp-Session-Id": session}, result=result)
        elif request.session not in self.sessions:
            return request.reply(404 if request.session else 400)
        elif request.verb == "DELETE":
            self.sessions.discard(request.session)
            return request.reply(200)

        match request.method:
            case "server/discover":
                return {"supportedVersions": ["2026-07-28"]}
            case "tools/list":
                return {"tools": list(self.definitions.values())}
            case "tools/call":
                return self._tools[request.params["name"]](request)
            case None:
                self.responses.put(request.body)
        return request.reply(202)
