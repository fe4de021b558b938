"""The manual's commands back up and restore Redis and the bucket."""

import os
import re
import subprocess

from harness import ROOT, wait_until
from harness.files import PNG, ask_with, attach, download
from harness.s3 import KEY_ID, SECRET, archive, request
from scripted_model import Gate

PAGE = (ROOT / "docs/archive.md").read_text()
BACK_UP, RESTORE, PRUNE = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)


def test_a_backup_of_a_busy_fleet_restores_every_chat(lab, nginx, bucket, redis, model):
    backup = lab.directory("backup")
    remote = {
        "TYPE": "s3",
        "PROVIDER": "SeaweedFS",
        "ENDPOINT": f"http://127.0.0.1:{bucket.port}",
        "ACCESS_KEY_ID": KEY_ID,
        "SECRET_ACCESS_KEY": SECRET,
    }
    environment = {f"RCLONE_CONFIG_STORE_{name}": value for name, value in remote.items()} | {
        "PATH": os.environ["PATH"],
        "HOME": str(backup),
        "TMPDIR": str(backup),
        "BACKUP": str(backup),
        "BUCKET": f"store:{bucket.path[1:]}",
        "REDIS_URL": f"redis://{redis.address}",
        "REDIS_DIR": str(redis.dir),
    }

    def run(commands):
        subprocess.run(["sh", "-ec", commands], env=environment, check=True)

    node = nginx(**bucket.config(http="atp_lease_time 1s;"))
    cold, warm, running = chats = [node.chat() for _ in range(3)]
    files = [attach(chat, PNG, "cat.png") for chat in chats]
    for chat, file in zip(chats, files, strict=True):
        ask_with(chat, file)
    logs = [[event.raw for event in chat.events()] for chat in (cold, warm)]
    archive(redis, cold)

    model.reply(gate := Gate())
    turn = running.send("Go on")
    gate.wait()

    redis.call("CONFIG", "SET", "repl-diskless-sync-delay", 0)
    copy_redis, copy_bucket = BACK_UP.splitlines()
    run(copy_redis)
    cold.snapshot()
    archive(redis, warm)
    late = node.chat()
    attach(late, PNG, "late.png")
    attach(running, PNG, "late.png")
    run(copy_bucket)

    # Both are lost.
    node.kill()
    redis.call("FLUSHALL")
    redis.stop()
    for name in bucket.names():
        request(bucket.port, "DELETE", f"{bucket.path}/{name}")

    run(RESTORE)
    redis.start()
    assert any(late.id in name for name in bucket.names())
    run(PRUNE)
    assert not any(late.id in name for name in bucket.names())
    node.start()
    cold, warm, running = chats = [chat.via(node) for chat in chats]

    assert running.wait(turn).outcome == "completed"
    assert [[event.raw for event in chat.events()] for chat in (cold, warm)] == logs
    for chat, file in zip(chats, files, strict=True):
        assert download(chat, file).content == PNG
        assert chat.ask().outcome == "completed"

    archive(redis, *chats)
    node.api().delete("/workspaces/default")
    wait_until(lambda: not bucket.names(), "the objects to go")
