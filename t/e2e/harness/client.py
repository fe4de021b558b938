"""A terse client of the API. It checks every reply against the contract."""

import httpx

from .contract import VERSION, check_reply
from .process import TIMEOUT
from .stream import Stream

# As `status`: the test looks at the status itself.
ANY = range(100, 600)


class Reply:
    def __init__(self, response):
        self.status = response.status_code
        self.headers = response.headers
        self.content = response.content
        self.text = response.text
        self._response = response

    json = property(lambda self: self._response.json())
    data = property(lambda self: self.json["data"])
    error = property(lambda self: self.json["error"])
    code = property(lambda self: self.error.get("code"))


class Api:
    def __init__(self, node, key, prefix="/api/v1", headers=None, certificate=None):
        self.node = node
        self.key = key
        self.url = node.origin + prefix
        self._headers = {VERSION: "3", "Authorization": key and f"Bearer {key}", **(headers or {})}
        self._certificate = certificate
        self.http = self._connect()
        node.lab.apis.append(self)

    def request(self, method, path, json=None, *, status=range(200, 300), headers=None, **options):
        """Fails unless the status is as given. A header set to None is left out.

        The other options are httpx's: params, content, files.
        """
        response = self.http.request(
            method, self.url + path, json=json, headers=self._merge(headers), **options
        )
        # An older release lacks the fields that today's schemas require.
        if not self.node.config.module:
            check_reply(method, path.partition("?")[0], response)
        expected = [status] if isinstance(status, int) else status
        assert response.status_code in expected, f"{method} {path}: {response.text[:500]}"
        return Reply(response)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, json=None, **options):
        return self.request("POST", path, json, **options)

    def put(self, path, json=None, **options):
        return self.request("PUT", path, json, **options)

    def patch(self, path, json=None, **options):
        return self.request("PATCH", path, json, **options)

    def delete(self, path, **options):
        return self.request("DELETE", path, **options)

    def chat(self, workspace="default", **fields):
        return Chat(self, self.post(f"/workspaces/{workspace}/chats", fields).data)

    def open_stream(self, method, path, chat_id, after, headers=None, **options):
        """Returns a stream that is not being read yet, on its own connection."""
        client = self._connect()
        headers = self._merge({"Accept": "text/event-stream", **(headers or {})})
        request = client.build_request(
            method, self.url + path, headers=headers, timeout=httpx.Timeout(TIMEOUT), **options
        )
        response = client.send(request, stream=True)
        assert response.status_code == 200, f"{method} {path}: {response.read()[:500]}"
        request.extensions["timeout"]["read"] = None
        return Stream(self.node.lab, client, response, chat_id, after)

    def disconnect(self):
        """Leaves the kept-alive connection, which may be to a worker that is gone."""
        for connection in self.http._transport._pool.connections:
            if connection.is_idle():
                connection.close()
        self.node.lab.cleanup(self.http.close)
        self.http = self._connect()

    def _connect(self):
        config = self.node.config
        verify = self.node.lab.authority.client_context(self._certificate) if config.tls else False
        return httpx.Client(
            verify=verify,
            http1=not config.http2,
            http2=config.http2,
            timeout=TIMEOUT,
            trust_env=False,
        )

    def _merge(self, headers):
        merged = {**self._headers, **(headers or {})}
        return {name: value for name, value in merged.items() if value is not None}


class Chat:
    def __init__(self, api, data):
        self.api = api
        self.data = data
        self.id = data["id"]
        self.workspace = data["workspace_id"]
        self.path = f"/workspaces/{self.workspace}/chats/{self.id}"
        self.atp_path = f"/atp/v3/chats/{self.id}"

    def via(self, other):
        """The same chat through another client, or with this key on another node."""
        return Chat(other if isinstance(other, Api) else other.api(self.api.key), self.data)

    def get(self, route, **options):
        return self.api.get(f"{self.atp_path}/{route}", **options)

    def post(self, route, json=None, **options):
        return self.api.post(f"{self.atp_path}/{route}", json, **options)

    def send(self, message="Hello", headers=None, **fields):
        """Returns the turn's id."""
        return self.post("messages", {"message": message, **fields}, headers=headers).json[
            "turn_id"
        ]

    def wait(self, turn_id, **options):
        with self.stream() as stream:
            return stream.turn(turn_id, **options)

    def ask(self, message="Hello", **fields):
        """Sends, and returns the finished turn."""
        return self.wait(self.send(message, **fields))

    def cancel(self):
        return self.post("cancel").json["turn_id"]

    def stream(self, after=None, last_event_id=None, headers=None, stalled=False):
        """Returns a live stream once it has its backlog, or else a stalled one."""
        params = {} if after is None else {"after": after}
        cursor = after or 0
        if last_event_id is not None:
            headers = {"Last-Event-ID": str(last_event_id), **(headers or {})}
            cursor = last_event_id
        path = f"{self.atp_path}/events"
        stream = self.api.open_stream("GET", path, self.id, cursor, headers, params=params)
        return stream if stalled else stream.resume().wait_ping()

    def post_stream(self, route, json, headers=None):
        """A command whose answer is the turn's events."""
        path = f"{self.atp_path}/{route}"
        return self.api.open_stream("POST", path, self.id, None, headers, json=json).resume()

    def events(self, **options):
        """The log as it is now."""
        with self.stream(**options) as stream:
            return stream.backlog

    def snapshot(self, **params):
        return self.get("snapshot", params=params).json

    def completions(self, **params):
        return self.api.get(f"{self.path}/completions", params=params).data
