"""Deletion, expiry and the limit on a user's storage."""

import base64
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from harness.files import PDF, ask_with, attach, attachments, save, stored, upload
from harness.mcp import use
from harness.redis_setups import Cluster
from harness.slow_relay import SlowRelay
from scripted_model import Call, Gate

ADMIN = "location /admin/ { atp_admin admins; atp_key_file atp.keys; }"
WRITER = "tools write;"
LARGE = PDF + bytes(300_000)


def fill(chat, model):
    ask_with(chat, attach(chat, LARGE, "a.pdf"))
    use(chat, model, Call("write", {"path": "/a.md", "content": "private"}))


def lasting_keys(redis):
    """A user's daily usage outlives the chats that caused it."""
    return {key for key in redis.keys() if not key.endswith(":usage")}


def wait_erased(redis, keys, size):
    wait_until(lambda: lasting_keys(redis) == keys and stored(redis) == size)
    assert "private" not in str(redis.dump())


@pytest.mark.parametrize("how", ["delete", "expire"])
def test_a_chat_goes_with_all_its_keys_and_streams(nginx, redis, model, how):
    api = nginx(agent=WRITER, http="atp_chat_ttl 2s;" * (how == "expire")).api()
    api.get("/workspaces/default")
    redis.wait_roster()
    before = lasting_keys(redis), stored(redis)

    chat = api.chat()
    fill(chat, model)
    api.delete("/workspaces/default/files", params={"path": "/a.md"})
    stream = chat.stream()
    wait_until(lambda: stored(redis) > len(LARGE))

    if how == "delete":
        api.delete(chat.path)

    assert stream.wait_end() == "clean"
    api.get(chat.path, status=404)
    wait_erased(redis, *before)


def test_a_workspace_goes_with_its_chats_and_files(nginx, redis, model):
    api = nginx(agent=WRITER).api()
    save(api, "/kept.md")
    redis.wait_roster()
    before = lasting_keys(redis), stored(redis)

    workspace = api.post("/workspaces", {"name": "Gone"}).data["id"]
    chats = [api.chat(workspace) for _ in range(2)]
    for chat in chats:
        fill(chat, model)
    streams = [chat.stream() for chat in chats]

    api.delete(f"/workspaces/{workspace}")

    assert [stream.wait_end() for stream in streams] == ["clean"] * 2
    wait_erased(redis, *before)


def test_files_are_kept_and_erased_in_a_cluster(lab, model):
    cluster = Cluster(lab, replicas=0)
    chat = lab.nginx("", model.url, redis=cluster.directives, agent=WRITER).chat()

    fill(chat, model)
    assert len(cluster.keys("*:pieces")) == 2

    chat.api.delete("/workspaces/default")
    wait_until(lambda: not cluster.keys("*cht_*") and not cluster.keys("*wsp_*"))


def test_a_running_turn_keeps_its_chat(nginx, model):
    model.reply(gate := Gate(), "Late")
    api = nginx(http="atp_chat_ttl 1s;").api()
    busy, idle = api.chat(), api.chat()
    turn_id = busy.send()

    idle.stream().wait_end()
    time.sleep(1)
    gate.release()

    assert busy.wait(turn_id).text == "Late"


def test_no_chat_expires_once_the_directive_is_off(nginx, redis):
    node = nginx(http="atp_chat_ttl 1h;")
    chat = node.chat()
    node.restart(http="atp_chat_ttl off;")

    # The hour passes.
    (due,) = redis.keys("*:due")
    assert redis.call("ZADD", due, "XX", "CH", 1, f"x:{chat.id}") == 1

    wait_until(lambda: float(redis.call("ZSCORE", due, f"x:{chat.id}")) > time.time() * 1000)
    assert chat.via(node).ask().outcome == "completed"
    assert redis.call("ZSCORE", due, f"x:{chat.id}") is None


def test_logs_and_history_count_against_the_storage(nginx, redis, model):
    chat = nginx(http="atp_user_storage 100k;").chat()

    # The answer is in the log and in the history: neither alone would fill it.
    model.reply(base64.b64encode(os.urandom(48_000)).decode())
    chat.ask()
    redis.wait_settled()
    assert stored(redis) > 110_000

    for reply in [
        chat.post("messages", {"message": "More"}, status=413),
        chat.api.post("/workspaces/default/chats", {}, status=413),
        upload(chat, b"text", status=413),
        save(chat.api, "/a.md", status=413),
    ]:
        assert reply.code == "storage_full"

    assert chat.events().one("turn.completed")

    chat.api.delete(chat.path)
    wait_until(lambda: stored(redis) < 1000)
    assert chat.api.chat().ask().outcome == "completed"


def test_files_count_against_the_storage(nginx, redis, model):
    chat = nginx(agent=WRITER, http="atp_user_storage 500k;").chat()
    id = attach(chat, LARGE, key="k")
    wait_until(lambda: stored(redis) > len(LARGE))
    save(chat.api, "/a.md", "a" * 150_000)

    upload(chat, LARGE, status=413)
    save(chat.api, "/b.md", "b" * 100_000, status=413)
    save(chat.api, "/a.md", "c" * 160_000, method="PUT")
    assert attach(chat, LARGE, key="k") == id
    assert "full" in use(chat, model, Call("write", {"path": "/c", "content": "c" * 60_000}))[0]

    chat.api.delete(f"{chat.path}/attachments/{id}")
    wait_until(lambda: stored(redis) < 400_000)
    save(chat.api, "/b.md", "b" * 100_000)
    attach(chat.api.node.chat("bob"), LARGE)


def test_parallel_uploads_do_not_all_slip_through(nginx, redis):
    chat = nginx(http="atp_user_storage 2m;").chat()
    content = PDF + bytes(1_000_000)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: upload(chat, content, status=[202, 413]), range(8)))

    kept = len(attachments(chat))
    assert kept <= 3
    wait_until(lambda: stored(redis) // len(content) == kept and not redis.keys("*:drafts"))


def test_chats_without_a_turn_count_against_the_storage(nginx, redis):
    api = nginx(http="atp_user_storage 4k;").api()

    for _ in range(100):
        reply = api.post("/workspaces/default/chats", {}, status=(201, 413))

    assert reply.status == 413, f"100 chats count as {stored(redis)} bytes"


def test_a_deleted_chat_is_named_only_where_it_prevents_a_second_charge(nginx, redis):
    chat = nginx(http="atp_budget b key=k tokens=999;").chat()
    chat.ask()
    wait_until(lambda: chat.api.get("/budgets").data[0]["tokens"] == 15)

    chat.api.delete(chat.path)

    wait_until(lambda: not redis.keys(f"*{chat.id}*"))
    hashes = [key for key in redis.keys() if redis.call("TYPE", key) == "hash"]
    (kept,) = [key for key in hashes if redis.call("HEXISTS", key, chat.id)]
    assert kept.endswith(":applied") and 0 < redis.call("TTL", kept) <= 100 * 86400


def test_a_longer_ttl_spares_the_chats_that_are_idle_already(nginx, redis):
    node = nginx(http="atp_chat_ttl 1h;")
    chat = node.chat()
    node.restart(http="atp_chat_ttl 30d;")

    # The hour passes.
    (due,) = redis.keys("*:due")
    redis.call("ZADD", due, "XX", int(time.time() * 1000) - 5000, f"x:{chat.id}")
    wait_until(lambda: not redis.call("ZRANGE", due, "-inf", int(time.time() * 1000), "BYSCORE"))

    chat.api.get(chat.path)

    # The month passes.
    redis.call("HINCRBY", due.replace(":due", f":{chat.id}"), "idle", -30 * 86_400_000)
    redis.call("ZADD", due, "XX", 1, f"x:{chat.id}")
    wait_until(lambda: not redis.keys(f"*{chat.id}*"))


def test_erasing_a_user_of_whom_nothing_is_stored_is_404(nginx, redis):
    node = nginx(server=ADMIN)
    admin = node.api("carol", prefix="/admin")
    chat = node.chat("alice")

    admin.delete("/users/Alice", status=404)
    admin.delete("/users/alice?realm=other", status=404)

    assert len(redis.keys("*{prj_*}")) == 1
    chat.api.get(chat.path)
    admin.delete("/users/alice")
    admin.delete("/users/alice", status=404)


def test_large_workspaces_are_listed_in_pages_and_erased_unread(nginx, redis):
    node = nginx(server=ADMIN)
    api, body = node.api(), {"name": "Large", "metadata": {"text": "x" * 30_000}}
    made = [api.post("/workspaces", body).data for _ in range(40)]

    assert api.get("/workspaces").data == sorted(made, key=lambda workspace: workspace["id"])

    redis.call("CONFIG", "RESETSTAT")
    node.api("carol", prefix="/admin").delete("/users/alice")

    sent = re.search(r"total_net_output_bytes:(\d+)", redis.call("INFO", "stats"))
    assert int(sent[1]) < 40 * 30_000 and not redis.keys("*prj_*")


def test_erasure_does_not_take_a_round_trip_for_each_chat(lab, nginx, redis):
    relay = SlowRelay(lab, redis.port)
    node = nginx(server=ADMIN, redis=f"server {relay.address};")
    api = node.api()
    project = [api.chat() for _ in range(170)][0].data["project_id"]
    for _ in range(30):
        api.chat(api.post("/workspaces", {"name": "More"}).data["id"])

    relay.delay = 0.05
    started = time.monotonic()
    node.api("carol", prefix="/admin").delete(f"/users/{project}")

    # One chat after another, this takes over 700 round trips.
    assert time.monotonic() - started < 120 * relay.delay
    wait_until(lambda: not redis.keys("*cht_*") and not redis.keys(f"*{project}*"))
