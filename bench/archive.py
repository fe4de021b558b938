"""What an archived chat leaves in Redis, and what it costs to bring one back."""

import asyncio
import json
import statistics
import time
from pathlib import Path

from .client import Client, request
from .report import Table
from .servers import Failure, Site
from .systems import USERS, Chat, Module
from .upstream import Answer
from .work import Load

CHATS = 100_000
TITLE = "Questions about the quarterly sales report"
KEY_ID, SECRET = "bench", "bench-secret"


def seaweedfs(site: Site) -> int:
    ports = {
        f"{service}.{kind}": site.port()
        for service in ("master", "volume", "filer", "s3")
        for kind in ("port", "port.grpc")
    }
    for name, port in ports.items():
        left_behind = Path(f"/tmp/seaweedfs-{name.partition('.')[0]}-grpc-{port}.sock")
        site.callback(left_behind.unlink, missing_ok=True)

    keys = [{"accessKey": KEY_ID, "secretKey": SECRET}]
    identities = [{"name": "bench", "credentials": keys, "actions": ["Admin"]}]
    (site.dir / "s3.json").write_text(json.dumps({"identities": identities}))

    command = "exec weed -logtostderr server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1"
    command += " -master.telemetry=false -master.volumeSizeLimitMB=1024 -volume.max=100"
    command += " -filer -filer.localSocket=filer.sock -s3 -s3.localSocket=s3.sock"
    command += " -s3.config=s3.json -s3.port.iceberg=0"
    command += "".join(f" -{name}={port}" for name, port in ports.items())
    site.spawn(["sh", "-c", f"{command} 2> weed.log"], ports["s3.port"])
    return ports["s3.port"]


def webdav(site: Site) -> int:
    """It takes the same requests at a small part of the cost, and checks no signature."""
    (site.dir / "chats").mkdir()
    (site.dir / "chats").chmod(0o777)
    return site.nginx("", "location /chats/ { root .; dav_methods PUT DELETE; }").port


def archiving(site: Site, port: int, idle: str) -> Module:
    keys = site.dir / "aws.keys"
    keys.write_text(f"aws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\n")
    return Module(
        http=f"""
        atp_credentials store {{ type aws; key_file {keys}; }}
        atp_archive {{
            url http://127.0.0.1:{port}/chats; credentials store; idle {idle}; read_timeout 1m;
        }}"""
    )


async def all_archived(atp: Module) -> None:
    script = "local n = 0; for p = 0, 63 do"
    script += " n = n + redis.call('ZCARD', 'atp:{c' .. p .. '}:last_used') end; return n"
    left, progressed = -1, time.monotonic()

    while left:
        await asyncio.sleep(0.2)
        argv = ["-p", str(atp.redis.port), "EVAL", script, "0"]
        cli = await asyncio.create_subprocess_exec(
            "redis-cli", *argv, stdout=asyncio.subprocess.PIPE
        )
        before, left = left, int((await cli.communicate())[0])
        if left != before:
            progressed = time.monotonic()
        if time.monotonic() - progressed > 90:
            raise Failure(f"{left} chats do not move to the archive")


async def revival(table: Table, load: Load) -> None:
    """A snapshot of a chat with 100 turns of 300 deltas, from SeaweedFS and from Redis."""

    async def snapshot(chat: Chat) -> tuple[float, object]:
        started = time.monotonic()
        reply = await chat.client.call(request("GET", f"{chat.path}/snapshot", b"", chat.headers))
        return 1000 * (time.monotonic() - started), reply

    with Site() as store:
        async with archiving(store, seaweedfs(store), "1s") as atp:
            chat = await atp.chat()
            for _ in range(100):
                await atp.ask(chat, Answer(300, 0))

            cold, warm = [], []
            for _ in range(5):
                await all_archived(atp)
                chat.client = await atp.connect()
                (revived, first), (present, second) = await snapshot(chat), await snapshot(chat)
                if first != second:
                    raise Failure("a revived chat has another snapshot")
                cold.append(revived)
                warm.append(present)

    archived, in_redis = statistics.median(cold), statistics.median(warm)
    figures = {"In Redis, ms": in_redis, "Archived, ms": archived, "Added, ms": archived - in_redis}
    table.add("module", figures)


async def archive(table: Table, load: Load) -> None:
    """Redis's growth by 100,000 chats with a title and a turn, once all are in the archive."""

    async def converse(client: Client) -> None:
        for _ in range(CHATS // USERS):
            await atp.ask(await atp.chat(client, title=TITLE), Answer(1, 0))

    with Site() as store:
        async with archiving(store, webdav(store), "1s") as atp:
            await all_archived(atp)
            before = atp.redis.info("used_memory")

            await asyncio.gather(*[converse(await atp.connect()) for _ in range(USERS)])
            await all_archived(atp)
            await asyncio.sleep(3)  # until Redis has shrunk the connections' buffers
            grown = atp.redis.info("used_memory") - before

        if sum(1 for _ in (store.dir / "chats").iterdir()) < CHATS:
            raise Failure("the store lacks some chats")

    table.add("module", {"Redis, MB": grown / 1e6, "Bytes per chat": grown / CHATS})
