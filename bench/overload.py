"""More work than a worker has room for, while a visitor and a light user go about theirs."""

import asyncio
import contextlib
import json
import signal
import struct
import sys
import time

from .client import Client, connect, request
from .fleet import GREEDY, LIGHT, Fleet
from .report import Table
from .servers import Failure
from .systems import EVENTS, JSON, Chat, upload_request
from .upstream import Answer, prose
from .work import Load

# Without it a stream is taken for an EventSource, whose refusal is a 200 with "retry".
VERSION = "X-Envai-Contract-Version: 3\r\n"

KB, MB = 2**10, 2**20
Figures = dict[str, float]


def many_users(turns: int) -> list[int]:
    return [n % LIGHT for n in range(turns)]


def image(size: int) -> bytes:
    head = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">IIBBBBB", 800, 600, 8, 2, 0, 0, 0)
    return head.ljust(size, b"\x55")


async def attach(chat: Chat, key: int, size: int) -> str:
    reply = await chat.client.upload(upload_request(chat, key, "a.png", "image/png", image(size)))
    return str(reply["data"]["attachment_id"])


async def until_streaming(atp: Fleet, turns: int) -> None:
    deadline = time.monotonic() + 60
    while atp.upstream.streaming < turns:
        if time.monotonic() > deadline:
            raise Failure(f"only {atp.upstream.streaming} of {turns} turns run at once")
        await asyncio.sleep(0.05)


async def open_streams(atp: Fleet, chat: Chat, count: int, read: bool) -> None:
    """One after another, as connections that are not yet requests are nginx's own business."""
    for _ in range(count):
        client = await atp.connect()
        client.stalls = not read
        client.send(request("GET", f"{chat.path}/events", headers=chat.headers + EVENTS + VERSION))
        await client.until_text(b"\r\n\r\n")
        atp.statuses[client.status()] += 1


async def restart() -> Figures:
    """4 workers with 1,600 turns stop for 11 s"""
    async with Fleet(workers=4) as atp:
        await atp.send_all(many_users(1600), Answer(deltas=15, rate=1))
        atp.kill(atp.server, signal.SIGTERM)
        await asyncio.sleep(11)
        atp.server = atp.start_nginx()
        async with atp.watched() as figures:
            pass
        cpu = [worker.cpu() for worker in atp.server.workers()]
        return figures | {"Busiest worker's share, %": 100 * max(cpu) / sum(cpu)}


async def lost_node() -> Figures:
    """A node with 2,200 turns dies; 2 workers are left"""
    async with Fleet(workers=6) as atp:
        await atp.send_all(many_users(2200), Answer(deltas=15, rate=1))
        dying = atp.server
        atp.limits.workers = 2
        atp.server = atp.start_nginx()
        async with atp.watched() as figures:
            atp.kill(dying, signal.SIGKILL)
        return figures


async def messages() -> Figures:
    """One user sends 2,000 messages"""
    async with Fleet() as atp, atp.watched() as figures:
        await atp.send_all([GREEDY] * 2000, Answer(deltas=5, rate=1))
    return figures


async def teams() -> Figures:
    """30 turns delegate to 30 children each"""
    member = "atp_agent member { model main; prompt Help.; description Helps; }"
    async with Fleet(http=member, agent="delegate member;") as atp:
        prompt = atp.upstream.expect_often(child := Answer(deltas=5, rate=1))
        task = "delegate_task", {"agent": "member", "description": "A task", "prompt": prompt}
        async with atp.watched() as figures:
            await atp.send_all([GREEDY] * 30, Answer(calls=[task] * 30))
        if child.requests < 900:
            raise Failure(f"only {child.requests} of 900 children were answered")
        return figures


async def streams() -> Figures:
    """One user opens 763 streams"""
    async with Fleet() as atp, atp.watched() as figures:
        await open_streams(atp, await atp.chat(user=GREEDY), 763, read=True)
        await asyncio.sleep(5)
    return figures


def http2_frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3) + struct.pack(">BBI", kind, flags, stream) + payload


def short_http2_upload(chat: Chat) -> bytes:
    """Its stream ends five bytes before its content-length."""
    head, _, body = bytes(upload_request(chat, 0, "a.txt", "text/plain", b"Notes")).partition(
        b"\r\n\r\n"
    )
    first, *lines = head.split(b"\r\n")
    fields = [(b":method", b"POST"), (b":scheme", b"http"), (b":path", first.split()[1])]
    fields += [(name.lower(), value) for name, value in (line.split(b": ") for line in lines)]
    block = b"".join(b"\0%c%s%c%s" % (len(n), n, len(v), v) for n, v in fields)

    data, headers, settings, end_stream, end_headers = 0, 1, 4, 1, 4
    return (
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
        + http2_frame(settings, 0, 0, b"")
        + http2_frame(headers, end_headers, 1, block)
        + http2_frame(data, end_stream, 1, body[:-5])
    )


async def short_uploads() -> Figures:
    """1,000 HTTP/2 uploads end too early"""
    async with Fleet() as atp, atp.watched() as figures:
        upload = short_http2_upload(await atp.chat(user=GREEDY))
        for _ in range(1000):
            client = await connect(atp.server.http2_port)
            client.send(upload)
            await asyncio.sleep(0.003)
            client.transport.close()
    return figures


async def forks() -> Figures:
    """A 19 MiB image, forked 60 times, and a message to each"""
    async with Fleet(http="atp_user_storage 4g;") as atp:
        source = await atp.chat(user=GREEDY)
        text = atp.upstream.expect_often(Answer(deltas=2, rate=1))
        await atp.send(source, text, attachment_ids=[await attach(source, 0, 19 * MB)])
        await atp.outcomes()

        async def fork(chat: Chat) -> None:
            body = json.dumps({"destination_chat_id": chat.path.rpartition("/")[2]}).encode()
            await chat.client.call(
                request("POST", f"{source.path}/fork", body, chat.headers + JSON)
            )
            await atp.send(chat, text)

        async with atp.watched() as figures:
            await atp.for_each([GREEDY] * 60, fork)
        if atp.upstream.largest_request < 19 * MB:
            raise Failure("the model was not sent the image")
        await asyncio.sleep(10)
        return figures | {"10 s later, MB": atp.server.memory() / MB}


async def replays() -> Figures:
    """600 streams replay four 700 KB messages, and read nothing"""
    async with Fleet(model="context_window 10000000;") as atp:
        chat = await atp.chat(user=GREEDY)
        for _ in range(4):
            await atp.ask(chat, Answer(), prose(700 * KB))

        async with atp.watched() as figures:
            await atp.send_all(range(1, 21), bystanders := Answer(deltas=15, rate=1))
            await asyncio.gather(*(open_streams(atp, chat, 30, read=False) for _ in range(20)))
        return figures | {"Answers asked for again": bystanders.requests - 20}


async def large_messages() -> Figures:
    """200 messages of 700 KB at once, with 16 MiB of storage"""
    async with Fleet(http="atp_user_storage 16m;") as atp:
        text = atp.upstream.expect_often(Answer(deltas=2, rate=1)) + prose(700 * KB)
        chats = [await atp.chat(user=GREEDY) for _ in range(200)]
        before = atp.redis.info("used_memory")
        async with atp.watched() as figures:
            await asyncio.gather(*(atp.send(chat, text) for chat in chats))
        await asyncio.sleep(3)  # until Redis has shrunk the connections' buffers
        return figures | {"Kept in Redis, MB": (atp.redis.info("used_memory") - before) / MB}


async def full_redis() -> Figures:
    """Redis is full for 15 s, under 100 turns"""
    async with Fleet() as atp:
        async with atp.watched(light_user=False) as figures:
            await atp.send_all(many_users(100), answer := Answer(deltas=20, rate=1))
            await until_streaming(atp, 100)
            atp.redis.call("CONFIG", "SET", "maxmemory", "1")
            await asyncio.sleep(15)
            atp.redis.call("CONFIG", "SET", "maxmemory", "0")
        return figures | {"Answers asked for again": answer.requests - 100}


async def model_down() -> Figures:
    """The model is known to be down, and has a fallback"""
    spare = "atp_model spare { url http://@UPSTREAM@/v1; model scripted-model; }"
    async with Fleet(http=spare, model="fallback spare;") as atp:
        atp.upstream.down = True
        await atp.send_all(range(5), Answer())
        await atp.outcomes()
        async with atp.watched() as figures:
            await atp.send_all([GREEDY] * 200, Answer(deltas=5, rate=1))
        return figures


async def many_workers() -> Figures:
    """128 workers are idle, then reload with 300 turns"""
    async with Fleet(workers=128) as atp:
        await asyncio.sleep(5)
        before = atp.redis.scripts()
        await asyncio.sleep(5)
        idle = (atp.redis.scripts() - before) / 5

        # At the reload, each of these has one more step to take, so each is handed over.
        answer = Answer(deltas=3, rate=0.25, calls=[("plan", {"plan": "Go."})], calls_last=True)

        async def scripts_of_turns(reload: bool) -> int:
            await atp.send_all(many_users(300), answer)
            before = atp.redis.scripts()
            if reload:
                atp.server.reload()
            await atp.outcomes()
            return atp.redis.scripts() - before

        async with atp.watched() as figures:
            undisturbed = await scripts_of_turns(reload=False)
            reloaded = await scripts_of_turns(reload=True)
        return figures | {
            "Scripts a second, idle": idle,
            "Scripts until the turns end": reloaded,
            "The same with no reload": undisturbed,
        }


async def images() -> Figures:
    """Ten 5 MB images, then a turn of 30 steps"""
    async with Fleet(agent="tools plan; max_steps 40;") as atp:
        chat = await atp.chat(user=GREEDY)
        text = atp.upstream.expect_often(Answer())
        for key in range(10):
            await atp.send(chat, text, attachment_ids=[await attach(chat, key, 5_000_000)])
            await atp.outcomes()

        steps = Answer(calls=[("plan", {"plan": "Step @STEP@."})], steps=29)
        before = atp.redis.info("total_net_output_bytes")
        async with atp.watched() as figures:
            await atp.send(chat, atp.upstream.expect_often(steps))
        if steps.requests != 30:
            raise Failure(f"the turn took {steps.requests} steps")
        read = atp.redis.info("total_net_output_bytes") - before
        return figures | {"Read from Redis, MB": read / MB}


async def search_and_erase() -> Figures:
    """/logs matches nothing in 200 chats of 1,000 deltas; they are deleted"""
    async with Fleet() as atp:
        await atp.send_all([GREEDY] * 200, Answer(deltas=500, rate=0, thinks=True))
        await atp.outcomes()
        await atp.finish()  # the packer reads from Redis too
        chat = await atp.chat(user=GREEDY)

        async def call(method: str, path: str) -> dict[str, dict[str, str]]:
            client: Client = await atp.connect()
            with contextlib.closing(client.transport):
                return await client.call(request(method, path, headers=chat.headers))

        project = (await call("GET", chat.resource))["data"]["project_id"]
        before = atp.redis.info("total_net_output_bytes")
        async with atp.watched() as figures:
            await call("GET", f"/api/v1/projects/{project}/logs?type=turn.failed")
            read = atp.redis.info("total_net_output_bytes") - before
            await call("DELETE", "/api/v1/workspaces/default")
        return figures | {"Read from Redis, MB": read / MB}


CASES = [restart, lost_node, messages, teams, streams, short_uploads, forks, replays]
CASES += [large_messages, full_redis, model_down, many_workers, images, search_and_erase]


async def overload(table: Table, load: Load) -> None:
    """Debian's limits and one worker, unless stated, with a visitor and a light user."""
    for case in CASES:
        if not load.cases or case.__name__ in load.cases:
            print(f"{case.__name__}...", file=sys.stderr, flush=True)
            table.add(str(case.__doc__), await case())
