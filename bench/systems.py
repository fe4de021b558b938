"""The things compared. Each takes a message, and streams the model's answer to the sender."""

import asyncio
import itertools
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from .client import Client, connect, request
from .servers import ROOT, Failure, Limits, Nginx, Redis, Server, Site, wait_for
from .upstream import WORD, Answer, Upstream

JSON = "Content-Type: application/json\r\n"
EVENTS = "Accept: text/event-stream\r\n"
USERS = 100
STREAMING_PROXY = 'proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off;'


@dataclass
class Chat:
    client: Client
    path: str
    headers: str = ""
    resource: str = ""
    publisher: Client | None = None


def upload_request(chat: Chat, key: int, name: str, media_type: str, content: bytes) -> memoryview:
    headers = f"{chat.headers}Idempotency-Key: {key}\r\n"
    headers += "Content-Type: multipart/form-data; boundary=edge\r\n"
    head = f'--edge\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n'
    head += f"Content-Type: {media_type}\r\n\r\n"
    form = b"%s%s\r\n--edge--\r\n" % (head.encode(), content)
    return memoryview(request("POST", f"{chat.resource}/attachments", form, headers))


class System:
    """The model with nothing before it: the baseline of times, and the base of the others."""

    name = "direct"
    server: Server
    redis: Redis

    def __init__(self, tls: bool = False) -> None:
        self.site = Site()
        self.upstream = Upstream()
        self.tls = tls
        self.model_port = 0
        self.processes: dict[str, Server] = {}

    async def __aenter__(self) -> Self:
        try:
            self.site.callback((await self.upstream.listen()).close)
            self.model_port = self._start_provider() if self.tls else self.upstream.port
            self.start()
            await self.ask(await self.chat(), Answer())
        except BaseException:
            self.site.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self.site.close()
        await asyncio.sleep(0.05)  # for the closed connections to give up their descriptors

    def start(self) -> None:
        self.server = Server(os.getpid(), self.upstream.port)

    def cpu(self) -> dict[str, float]:
        return {name: process.cpu() for name, process in self.processes.items()}

    async def finish(self) -> None:
        """Waits for work that the turns have left behind, so that its CPU is counted."""

    async def connect(self, server: Server | None = None) -> Client:
        client = await connect((server or self.server).port)
        self.site.callback(client.transport.abort)
        return client

    async def chat(self) -> Chat:
        return Chat(await self.connect(), "/v1/chat/completions")

    async def ask(self, chat: Chat, answer: Answer) -> None:
        message = {"role": "user", "content": self.upstream.expect(answer)}
        body = json.dumps({"stream": True, "messages": [message]}, separators=(",", ":"))
        await chat.client.stream(request("POST", chat.path, body.encode(), JSON))

    def delta(self, event: dict[str, Any]) -> str:
        return str(event["choices"][0]["delta"].get("content", ""))

    def arrivals(self, client: Client, answer: Answer) -> list[float]:
        """When each delta came. Fails unless each came once, and in order."""
        deltas = [(at, self.delta(event)) for at, event in client.events()]
        if "".join(text for _, text in deltas) != answer.text():
            raise Failure(f"{self.name} changed an answer: {client.raw()[-1000:]!r}")
        return [at for at, text in deltas for _ in range(len(text) // WORD)]

    def _start_provider(self) -> int:
        """An nginx before the model, as hosted providers have it. Its CPU is not counted."""
        self._certify()
        port = self.site.port()
        self.site.nginx(
            f"""upstream model {{ server 127.0.0.1:{self.upstream.port}; keepalive 1024; }}
            server {{
                listen 127.0.0.1:{port} ssl http2 backlog=4096;
                http2_max_concurrent_streams 100;
                ssl_certificate model.pem; ssl_certificate_key model.key; ssl_protocols TLSv1.3;
                client_max_body_size 0; client_body_buffer_size 1m;
                location / {{ proxy_pass http://model; {STREAMING_PROXY} }}
            }}""",
            "",
        )
        return port

    def _certify(self) -> None:
        """The model's certificate is trusted along with the system's, whose loading has a cost."""
        certificate, key = self.site.dir / "model.pem", self.site.dir / "model.key"
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        command += " -subj /CN=localhost -addext subjectAltName=DNS:localhost"
        argv = [*command.split(), "-out", str(certificate), "-keyout", str(key)]
        subprocess.run(argv, check=True, capture_output=True)

        bundle = Path("/etc/ssl/certs/ca-certificates.crt").read_text()
        (self.site.dir / "trusted.pem").write_text(bundle + certificate.read_text())


class ProxyPass(System):
    name = "proxy_pass"

    def start(self) -> None:
        self.server = self.site.nginx(
            f"upstream model {{ server 127.0.0.1:{self.model_port}; keepalive 256; }}",
            f"""location /v1/ {{
                proxy_pass {"https" if self.tls else "http"}://model; {STREAMING_PROXY}
            }}"""
            + """
            proxy_ssl_verify on; proxy_ssl_trusted_certificate trusted.pem;
            proxy_ssl_name localhost; proxy_ssl_protocols TLSv1.3;"""
            * self.tls,
        )
        self.processes = {"server": self.server}


class Nchan(System):
    """It calls no model, so each chunk is published to it in a request."""

    name = "nchan"
    channels = itertools.count()

    def start(self) -> None:
        self.redis = self.site.redis()
        self.server = self.site.nginx(
            f"upstream store {{ nchan_redis_server redis://127.0.0.1:{self.redis.port}; }}",
            r"""location ~ ^/channels/(\d+)$ {
                nchan_pubsub; nchan_channel_id $1; nchan_redis_pass store;
                nchan_subscriber_first_message newest;
            }""",
            Path(os.environ["ATP_NCHAN"]),
        )
        self.processes = {"server": self.server, "Redis": self.redis}
        wait_for(lambda: self.redis.info("connected_clients") > 2, "nchan to reach Redis")

    async def chat(self) -> Chat:
        await asyncio.sleep(0.5 * (not self.upstream.connections))
        self.upstream.connections = 1
        chat = Chat(await self.connect(), f"/channels/{next(self.channels)}")
        chat.publisher = await self.connect()
        chat.client.send(request("GET", chat.path, headers=EVENTS))
        await chat.client.until_text(b": hi")
        await asyncio.sleep(0.005)  # it greets before it has subscribed
        return chat

    async def ask(self, chat: Chat, answer: Answer) -> None:
        def publish(chunks: list[bytes], last: bool) -> None:
            assert chat.publisher
            for chunk in chunks + [b"[DONE]"] * last:
                chat.publisher.send(request("POST", chat.path, chunk, JSON))

        answer.play(publish)
        chat.client.asked = answer.sent[0]
        await chat.client.until_text(b"[DONE]")


class AiSdk(System):
    name = "AI SDK"

    def start(self) -> None:
        self.redis = self.site.redis()
        port = self.site.port()
        argv = [os.environ["ATP_NODE_22"], str(ROOT / "bench/ai-sdk/server.js")]
        argv += map(str, [port, self.upstream.port, self.redis.port])
        self.server = Server(self.site.spawn(argv, port), port)
        self.processes = {"server": self.server, "Redis": self.redis}

    def delta(self, event: dict[str, Any]) -> str:
        return str(event["delta"]) if event["type"] == "text-delta" else ""


class Module(System):
    """With default settings, but for the directives given."""

    def __init__(
        self,
        name: str = "module",
        *,
        http: str = "",
        agent: str = "",
        model: str = "",
        replicas: int | None = None,
        tls: bool = False,
    ) -> None:
        super().__init__(tls)
        self.name = name
        self.http, self.agent, self.model, self.replicas = http, agent, model, replicas
        self.limits = Limits()
        self.users = itertools.cycle(range(USERS))

    def start(self) -> None:
        self.processes["Redis"] = self.redis = self.site.redis()
        if self.replicas is not None:
            self.processes["replica"] = replica = self.site.redis(self.redis)
            wait_for(lambda: replica.info("slave_repl_offset") > 1, "the replica")

        keys = "".join(f"key-{user:032} user{user}\n" for user in range(USERS))
        (self.site.dir / "atp.keys").write_text(keys)

        self.server = self.start_nginx()
        self.processes = {"server": self.server, **self.processes}

    async def finish(self) -> None:
        unpacked = [f"atp:{{c{partition}}}:unpacked" for partition in range(64)]
        for _ in range(100):
            if int(self.redis.call("EXISTS", *unpacked)) == 0:
                return
            await asyncio.sleep(0.1)
        raise Failure("finished turns are still not packed")

    def start_nginx(self) -> Nginx:
        address = f"127.0.0.1:{self.upstream.port}"
        endpoint = f"url http://{address}/main/v1;"
        if self.tls:
            endpoint = f"url https://127.0.0.1:{self.model_port}/v1; host localhost;"
            endpoint += "ssl_trusted_certificate trusted.pem;"

        return self.site.nginx(
            f"""
            atp_redis {{ server 127.0.0.1:{self.redis.port}; replicas {self.replicas or 0}; }}
            atp_model main {{ {endpoint} model scripted-model; {self.model} }}
            atp_agent assistant {{ model main; prompt "Be brief."; {self.agent} }}
            {self.http.replace("@UPSTREAM@", address)}""",
            "location /api/v1/ { atp assistant; atp_key_file atp.keys; client_max_body_size 21m; }",
            Path(os.environ.get("ATP_MODULE", ROOT / "build/ngx_http_atp_module.so")).resolve(),
            self.limits,
        )

    async def chat(
        self, client: Client | None = None, user: int | None = None, **fields: str
    ) -> Chat:
        client = client or await self.connect()
        headers = f"Authorization: Bearer key-{next(self.users) if user is None else user:032}\r\n"
        chats = "/api/v1/workspaces/default/chats"
        created = await client.call(
            request("POST", chats, json.dumps(fields).encode(), headers + JSON)
        )
        chat_id = created["data"]["id"]
        return Chat(client, f"/api/v1/atp/v3/chats/{chat_id}", headers, f"{chats}/{chat_id}")

    async def ask(self, chat: Chat, answer: Answer, more: str = "") -> None:
        body = json.dumps({"message": self.upstream.expect(answer) + more}).encode()
        headers = chat.headers + JSON + EVENTS
        await chat.client.stream(request("POST", f"{chat.path}/messages", body, headers))
        if b'"turn.completed"' not in chat.client.raw():
            raise Failure(f"a turn did not complete: {chat.client.raw()[-1000:]!r}")

    async def follow(self, chat: Chat, server: Server | None = None) -> Client:
        """Opens the chat's stream, and returns once the backlog has come."""
        client = await self.connect(server)
        client.send(request("GET", f"{chat.path}/events", headers=chat.headers + EVENTS))
        await client.until_text(b'"ping"')
        return client

    def delta(self, event: dict[str, Any]) -> str:
        shown = event["type"] == "agent.text.delta" and not event["agent"]["parent_id"]
        return str(event["data"]["delta"]) if shown else ""


class TwoWorkers(Module):
    """One nginx takes the message and runs the turn, and another has the reader."""

    def __init__(self) -> None:
        super().__init__("module, the reader on another worker")

    def start(self) -> None:
        super().start()
        self.processes["reader's server"] = self.other = self.start_nginx()

    async def chat(
        self, client: Client | None = None, user: int | None = None, **fields: str
    ) -> Chat:
        chat = await super().chat(client, user, **fields)
        chat.publisher, chat.client = chat.client, await self.follow(chat, self.other)
        return chat

    async def ask(self, chat: Chat, answer: Answer, more: str = "") -> None:
        assert chat.publisher
        body = json.dumps({"message": self.upstream.expect(answer) + more}).encode()
        await chat.publisher.call(
            request("POST", f"{chat.path}/messages", body, chat.headers + JSON)
        )
        await chat.client.until_text(b'"turn.completed"')
