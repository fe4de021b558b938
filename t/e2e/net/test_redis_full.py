"""A full Redis takes nothing new, but all that makes room or stops work goes on."""

import time

import pytest

from harness import TIMEOUT, RedisError, wait_until
from harness.files import attach, save
from harness.mcp import mcp_config
from harness.outage import HeldTurn, refused, send_when_served
from scripted_model import Call, Gate

PAGES = """location = /metrics { atp_metrics; } location = /status { atp_status; }
    location /admin/ { atp_admin admins; atp_key_file atp.keys; }"""
LIMITS = {"http": "atp_lease_time 1s; atp_slots 10;", "server": PAGES}


def fill(redis):
    redis.call("CONFIG", "SET", "maxmemory", 1)


def make_room(redis):
    redis.call("CONFIG", "SET", "maxmemory", "1gb")


def test_redis_checks_memory_only_at_the_first_write_of_a_script(redis):
    """What lua/lib/overdraw.lua rests on."""
    fill(redis)
    write = "return redis.call('SET', KEYS[1], 1)"

    with pytest.raises(RedisError, match="OOM"):
        redis.call("EVAL", write, 1, "key")
    assert redis.call("EVAL", f"redis.call('DEL', 'absent') {write}", 1, "key") == "OK"


def test_status_and_metrics_show_it_before_anyone_is_refused(nginx, redis):
    node = nginx(server=PAGES)
    chat = node.chat()
    fill(redis)

    wait_until(lambda: node.get("/status").json()["redis"]["full"], "the status to show it")
    assert node.get("/status").json()["status"] == "degraded"
    assert "\natp_redis_full 1\n" in node.get("/metrics").text
    assert "storage is full" in refused(chat)

    make_room(redis)
    wait_until(lambda: node.get("/status").json()["status"] == "ok", "the status to recover")
    assert "\natp_redis_memory_ratio 0.00" in node.get("/metrics").text


def test_a_queued_message_can_be_withdrawn_and_no_other_added(chat, redis, model):
    model.reply(gate := Gate(), "Done")
    chat.send()
    gate.wait()
    queued = chat.send(if_busy="queue")
    fill(redis)

    chat.post("messages", {"message": "More", "if_busy": "queue"}, status=503)
    chat.api.delete(f"{chat.atp_path}/queue/{queued}")

    assert chat.snapshot()["queue"] == []


def test_everything_can_be_read_and_deleted(nginx, redis):
    secret = {"http": "atp_secret_file secret;", "files": {"secret": "s" * 32}}
    api = nginx(agent="tools write cron;", **secret).api()
    workspace = api.post("/workspaces", {"name": "Old"}).data
    place, skills = workspace["id"], f"/projects/{workspace['project_id']}/skills"
    chat, other = api.chat(place), api.chat(place)
    chat.ask()
    other.ask()
    save(api, "/a.md", workspace=place)
    api.post("/tools", {"name": "mine", "description": "A", "parameters": {"type": "object"}})
    agent = api.post("/agents", {"name": "a", "system_prompt": "A", "mode": "primary"}).data["id"]
    team = api.post("/teams", {"name": "t", "orchestrator_id": agent}).data["id"]
    cron = {"prompt": "A", "interval_minutes": 600, "repeat_count": 1, "origin_chat_id": chat.id}
    paths = [
        f"/workspaces/{place}/crons/" + api.post(f"/workspaces/{place}/crons", cron).data["id"],
        f"{chat.path}/attachments/{attach(chat, b'text')}",
        f"/workspaces/{place}/files?path=/a.md",
        f"{skills}/" + api.post(skills, {"name": "s", "content": "A"}).data["id"],
        f"/teams/{team}",
        f"/agents/{agent}",
        "/tools/mine",
        chat.path,
        f"/workspaces/{place}",
    ]
    fill(redis)

    assert chat.events().text == "You said: Hello"
    assert len(chat.snapshot()["turns"]) == 1
    for path in paths:
        api.delete(path)

    wait_until(lambda: not redis.keys("*cht_*") and not redis.keys(f"*{place}*"), "the keys to go")


def test_a_user_can_be_suspended_and_erased_in_mid_turn(nginx, redis, model):
    node = nginx(**LIMITS)
    admin, chat = node.api("carol", prefix="/admin"), node.chat()
    HeldTurn(chat, model)
    fill(redis)

    admin.put("/users/alice", {"suspended": True})
    chat.api.get(chat.path, status=403)
    assert model.wait().hung_up.wait(TIMEOUT)
    admin.delete("/users/alice")

    wait_until(lambda: not redis.keys("*cht_*") and not redis.keys("*wsp_*"), "the keys to go")


def test_an_idle_chat_expires(nginx, redis):
    chat = nginx(http="atp_chat_ttl 1s;").chat()
    chat.ask()
    fill(redis)

    wait_until(lambda: not redis.keys("*cht_*"), "the chat to expire")


def test_leases_and_slots_hold_and_no_turn_asks_again(nginx, redis, model):
    node = nginx(**LIMITS, workers=2)
    turns = [HeldTurn(node.chat(), model) for _ in range(4)]
    fill(redis)
    for held in turns[:2]:
        held.gate.release()

    time.sleep(4.5)  # a slot lasts for a lease and three seconds
    assert "\natp_slots_used 4\n" in node.get("/metrics").text

    make_room(redis)
    for held in turns:
        held.finish()
    assert len(model.requests) == 4
    assert "lease" not in node.log


def test_a_turn_that_waits_for_room_can_be_cancelled(node, chat, redis, model):
    held = HeldTurn(chat, model)
    fill(redis)
    chat.cancel()
    assert held.stream.turn().outcome == "cancelled"

    chat.api.delete(chat.path)


def test_a_turn_that_waits_for_a_person_can_be_cancelled(nginx, redis, model, mcp):
    chat = nginx(**mcp_config(mcp.url, "approve echo;")).chat()
    model.reply(Call("echo"))
    stream = chat.stream()
    chat.send()
    stream.wait("approval.request")
    (key,) = redis.keys(f"*{chat.id}")
    wait_until(lambda: not redis.call("HEXISTS", key, "lease"), "the turn to be parked")

    fill(redis)
    chat.cancel()
    assert stream.turn().outcome == "cancelled"


def test_a_reload_loses_no_answer(node, chat, redis, model):
    held = HeldTurn(chat, model)
    fill(redis)
    old = node.reload()
    held.finish()
    held.stream.close()
    node.wait_gone(old)

    make_room(redis)
    assert chat.wait(send_when_served(chat, "Again")).outcome == "completed"
    assert len(model.requests) == 2
