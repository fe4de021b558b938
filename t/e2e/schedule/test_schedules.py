"""Schedules, their occurrences and their tool."""

import json
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from harness import wait_until
from harness.mcp import mcp_config, results, use, will_call
from harness.relay import Relay
from harness.schedules import CRONS, HOURLY, chats, create, from_now, key, make_due, settled, stored
from scripted_model import Call, Gate, Status, Usage

CONFIG = {"http": "atp_lease_time 1s;", "agent": "tools cron;"}
ULID = "01arz3ndektsv4rrffq69g5fav"


@pytest.fixture
def node(nginx):
    return nginx(**CONFIG)


def test_an_occurrence_starts_one_turn_in_the_fleet(nginx, node, api, chat, model, redis):
    nginx(**CONFIG, workers=3)
    cron = create(chat, start_at=from_now(seconds=0.5), repeat_count=1)
    api.delete(chat.path, status=409)
    api.delete("/workspaces/default", status=409)

    turn = chat.stream().turn()

    wakeup = turn.one("chat.cron.wakeup").data
    assert (wakeup["cron_id"], wakeup["scheduled_at"]) == (cron["id"], cron["next_due_at"])
    assert (wakeup["target_mode"], wakeup["dispatch_mode"]) == ("same_chat", "turn_started")
    assert turn.one("turn.started").data["input"] == wakeup["prompt"] == HOURLY["prompt"]
    assert model.wait().prompt.endswith(HOURLY["prompt"])

    done = settled(redis, cron)
    assert (done["status"], done["delivery_count"], done["next_due_at"]) == ("completed", 1, None)
    assert api.patch(f"{CRONS}/{cron['id']}", {"prompt": "x"}, status=409).code == "cron_not_active"
    assert len(model.requests) == 1

    wait_until(lambda: api.delete(chat.path, status=(200, 409)).status == 200)
    wait_until(
        lambda: not [k for k in redis.keys() if chat.id in k or "crons" in k or "grant" in k]
    )


def test_an_occurrence_joins_the_running_turn_once(chat, model, redis):
    model.reply("Working", gate := Gate())
    cron = create(chat)
    turn_id = chat.send()
    gate.wait()

    make_due(redis, cron)
    wakeup = chat.stream().wait("chat.cron.wakeup").data
    wait_until(lambda: stored(redis, cron)["delivery_count"])
    pending = {"id": wakeup["occurrence_id"], "chat": chat.id, "due": from_now(), "prompt": "x"}
    make_due(redis, cron, pending=pending, delivery_count=0)
    wait_until(lambda: stored(redis, cron)["delivery_count"])
    gate.release()

    assert chat.wait(turn_id).one("chat.cron.wakeup").data["dispatch_mode"] == "turn_injected"
    assert model.wait(2).prompt.endswith(HOURLY["prompt"])
    assert (settled(redis, cron)["delivery_count"], len(model.requests)) == (1, 2)


@pytest.mark.parametrize("ending", ["failed", "cancelled"])
def test_an_occurrence_that_joins_a_turn_and_gets_no_answer_is_not_lost(
    nginx, model, redis, ending
):
    chat = nginx().chat()
    model.reply("Working", gate := Gate())
    if ending == "failed":
        model.reply(Status(400))
    cron = create(chat, repeat_count=1)
    stream = chat.stream()
    turn_id = chat.send()
    gate.wait()
    make_due(redis, cron)
    joined = stream.wait("chat.cron.wakeup").data

    gate.release() if ending == "failed" else chat.cancel()

    assert stream.turn(turn_id).outcome == ending
    again = stream.wait("chat.cron.wakeup", dispatch_mode="turn_started")
    assert again.data["occurrence_id"] == joined["occurrence_id"]
    assert stream.turn(again.turn_id).text.endswith(HOURLY["prompt"])
    assert settled(redis, cron)["delivery_count"] == 1


def test_an_occurrence_that_was_answered_is_not_repeated_when_its_turn_fails(chat, model, redis):
    model.reply("Working", gate := Gate())
    model.reply(Call("cron", {"action": "list"}))
    model.reply(Status(400))
    cron = create(chat)
    turn_id = chat.send()
    gate.wait()
    make_due(redis, cron)
    chat.stream().wait("chat.cron.wakeup")

    gate.release()

    assert chat.wait(turn_id).outcome == "failed"
    assert settled(redis, cron)["delivery_count"] == 1
    assert len(chat.events().of("turn.accepted")) == 1


def test_occurrences_keep_joining_a_long_turn(chat, model, redis):
    model.reply("Working", gate := Gate())
    cron = create(chat)
    turn_id = chat.send()
    gate.wait()

    for count in (1, 2):
        make_due(redis, cron)
        wait_until(lambda count=count: stored(redis, cron)["delivery_count"] == count)
    gate.release()

    assert len(chat.wait(turn_id).of("chat.cron.wakeup")) == 2
    assert settled(redis, cron, 2)["delivery_count"] == 2


def test_a_new_chat_is_made_once_wherever_a_crash_falls(api, chat, model, redis):
    cron = create(chat, target_mode="new_chat")
    make_due(redis, cron)
    settled(redis, cron)
    made, _ = chats(api)
    wakeup = made.stream().turn().one("chat.cron.wakeup").data
    assert (wakeup["target_mode"], chat.events()) == ("new_chat", [])

    delivered = {"id": wakeup["occurrence_id"], "chat": made.id, "due": from_now(), "prompt": "x"}
    make_due(redis, cron, pending=delivered, delivery_count=0)
    assert settled(redis, cron)["delivery_count"] == 1
    assert (len(chats(api)), len(model.requests)) == (2, 1)

    unused = api.chat()
    make_due(redis, cron, pending=delivered | {"id": f"occ_{ULID}", "chat": unused.id})
    assert unused.stream().turn().outcome == "completed"
    assert (settled(redis, cron)["delivery_count"], len(chats(api))) == (2, 3)


def test_an_occurrence_whose_acceptance_is_not_heard_of_fires_once(nginx, lab, redis, model):
    relay = Relay(lab, redis.port)
    chat = nginx(**CONFIG, redis=f"server {relay.address};").chat()
    chat.ask()
    cron = create(chat)

    lost = relay.lose_reply(b"turn_started")
    make_due(redis, cron)
    wait_until(lost.is_set)

    assert settled(redis, cron)["delivery_count"] == 1
    chat.stream().wait("turn.completed", count=2)
    assert len(chat.events().of("chat.cron.wakeup")) == 1


def test_after_downtime_one_late_occurrence_fires(node, chat, model, redis):
    cron = create(chat, interval_minutes=1, repeat_count=1000)
    node.stop()
    make_due(redis, cron, start_at=from_now(hours=-5), next_due_at=from_now(hours=-5))
    node.start()

    assert chat.via(node).stream().turn().outcome == "completed"
    due = datetime.fromisoformat(settled(redis, cron)["next_due_at"])
    assert 30 < due.timestamp() - time.time() <= 60
    assert len(model.requests) == 1


def test_it_does_not_fire_past_a_budget_or_for_a_suspended_user(nginx, model, redis):
    node = nginx(
        location="atp_budget each key=$atp_user tokens=5000;",
        server="location /admin/ { atp_admin admins; atp_key_file atp.keys; }",
    )
    chat, admin = node.chat(), node.api("carol", prefix="/admin")
    cron = create(chat, target_mode="new_chat")

    admin.put("/users/alice", {"suspended": True})
    make_due(redis, cron)
    assert settled(redis, cron)["delivery_count"] == 0
    admin.put("/users/alice", {"suspended": False})

    model.reply("Costly", Usage(6000, 1))
    chat.ask()
    wait_until(lambda: chat.api.get("/budgets").text.count("6001"))
    make_due(redis, cron)
    assert settled(redis, cron, 2)["delivery_count"] == 0
    node.wait_log("a budget is spent")
    told = chat.stream()
    assert "suspended" in told.wait("turn.failed").data["message"]
    assert "a budget is spent" in told.wait("turn.failed", count=2).data["message"]
    assert (len(chats(chat.api)), len(model.requests)) == (1, 1)

    admin.delete("/users/alice")
    wait_until(lambda: not [k for k in redis.keys() if "prj_" in k or "{c" in k])


def test_the_routes(node, api, chat):
    daily = {"interval_minutes": None, "daily_at": "09:30", "timezone": "Australia/Sydney"}
    first, second = create(chat), create(other := api.chat(), **daily)
    path = f"{CRONS}/{first['id']}"

    due = datetime.fromisoformat(second["next_due_at"]).astimezone(ZoneInfo(daily["timezone"]))
    assert due.strftime("%H:%M") == "09:30"
    assert len(first) == 19
    assert api.get(CRONS).data == api.get(f"{CRONS}?status=active").data == [first, second]
    assert api.get(f"{CRONS}?origin_chat_id={other.id}").data == [second]
    assert api.get(f"{CRONS}?status=completed").data == []

    for field, value in [
        ("prompt", " "),
        ("interval_minutes", 0),
        ("daily_at", "24:00"),
        ("until", "soon"),
        ("target_mode", "any"),
        ("status", "active"),
    ]:
        assert list(create(chat, 422, **{field: value})["details"]) == [field]
        assert list(api.patch(path, {field: value}, status=422).error["details"]) == [field]

    for change in [
        {"repeat_count": None},
        {"daily_at": "09:30"},
        daily | {"timezone": "Mars/Base"},
        {"until": from_now(hours=-1)},
    ]:
        create(chat, 422, **change)
        assert api.patch(path, change, status=409).code == "cron_schedule_invalid"

    assert api.patch(path, {"prompt": "New"}).data["next_due_at"] == first["next_due_at"]
    assert api.patch(path, daily).data["next_due_at"] == second["next_due_at"]

    bob = node.api("bob")
    create(chat.via(bob), 404)
    for method in ("GET", "PATCH", "DELETE"):
        bob.request(method, path, {} if method == "PATCH" else None, status=404)

    api.delete(path, status=204)
    assert api.get(CRONS).data == [second]
    api.delete(chat.path)


def test_a_user_has_at_most_100_and_completed_ones_make_room(api, chat, redis):
    crons = [create(chat) for _ in range(100)]
    create(chat, 409)

    make_due(redis, crons[50], status="completed", next_due_at=None)
    create(chat)

    assert crons[50]["id"] not in [cron["id"] for cron in api.get(CRONS).data]


def test_the_tool_creates_lists_and_cancels(api, chat, model, redis):
    def call(action, **args):
        return use(chat, model, Call("cron", {"action": action, **args}))[0]

    assert "repeat_count" in call("create", prompt="x", interval_minutes=5)
    made = json.loads(call("create", **HOURLY))
    assert abs(datetime.fromisoformat(made["now"]).timestamp() - time.time()) < 10
    assert made["crons"] == json.loads(call("list"))["crons"] == api.get(CRONS).data
    (cron,) = made["crons"]

    elsewhere = api.chat(api.post("/workspaces", {"name": "w"}).data["id"])
    cancel = Call("cron", {"action": "cancel", "cron_id": cron["id"]})
    assert "no such schedule" in use(elsewhere, model, cancel)[0]

    assert json.loads(use(chat, model, cancel)[0])["cancelled"] == cron["id"]
    assert api.get(CRONS).data == []


def test_the_tool_makes_one_schedule_across_a_takeover(nginx, lab, redis, model):
    relay = Relay(lab, redis.port)
    first = nginx(**CONFIG, redis=f"server {relay.address};")
    chat = first.chat()
    call = Call("cron", {"action": "create", **HOURLY})
    use(chat, model, call)

    relay.silence_after(b'"status":"active"')
    model.reply(call)
    turn_id = chat.send()
    wait_until(lambda: redis.call("HLEN", key(redis, ":crons")) == 2)
    first.kill()

    chat = chat.via(second := nginx(**CONFIG))
    assert not chat.wait(turn_id).one("agent.tool.complete").data["is_error"]
    assert "takes over" in second.log
    assert redis.call("HLEN", key(redis, ":crons")) == 2

    make_due(redis, chat.api.get(CRONS).data[0])
    chat.stream().wait("chat.cron.wakeup")


def test_an_occurrence_declines_what_needs_an_approval(nginx, model, mcp, redis):
    chat = nginx(**mcp_config(mcp.url, "approve echo;")).chat()
    will_call(model, "echo")

    make_due(redis, create(chat))

    assert chat.stream().turn().outcome == "completed"
    assert "refused" in results(model)[0] and mcp.calls == []


def test_an_occurrence_is_not_spent_on_a_turn_that_is_being_cancelled(nginx, model, mcp, redis):
    release = mcp.held("pay")
    chat = nginx(**mcp_config(mcp.url, http="atp_lease_time 1s;")).chat()
    cron = create(chat)
    model.reply(Call("pay", {}))
    turn_id = chat.send()
    mcp.wait()
    chat.cancel()

    make_due(redis, cron)
    wait_until(lambda: stored(redis, cron)["scheduled_count"])
    release.set()

    assert chat.wait(turn_id).outcome == "cancelled"
    assert model.wait(2).prompt.endswith(HOURLY["prompt"])


def test_it_does_not_fire_while_its_owners_back_end_is_suspended(nginx, model, redis):
    node = nginx(server="location /admin/ { atp_admin admins; atp_key_file atp.keys; }")
    admin = node.api("carol", prefix="/admin")
    cron = create(node.api("backend", headers={"X-ATP-User": "ann"}).chat())

    admin.put("/users/backend", {"suspended": True})
    make_due(redis, cron)
    assert settled(redis, cron)["delivery_count"] == 0 and model.requests == []

    admin.put("/users/backend", {"suspended": False})
    make_due(redis, cron)
    assert settled(redis, cron, 2)["delivery_count"] == 1
