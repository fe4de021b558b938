"""Each occurrence is judged by today's configuration of the location that made its schedule."""

import json

import pytest

from harness import KEYS, wait_until
from harness.mcp import SECRET_FILE, mcp_config, results, will_call
from harness.schedules import (
    CRONS,
    HOURLY,
    chats,
    create,
    from_now,
    key,
    make_due,
    settled,
    stored,
)
from scripted_model import Call, Usage

DAY = 86_400_000
OTHER = "location /other/ { atp assistant; atp_key_file atp.keys; }"
SIGN_ON = "atp_key_file off; atp_user $http_x_user; atp_groups $http_x_groups;"
RULES = {"http": "atp_rules staff.txt groups=staff;", "files": {"staff.txt": "For staff."}}


def ann(node, groups, **options):
    return node.api(None, headers={"X-User": "ann", "X-Groups": groups}, **options)


def reload(node, **changes):
    node.wait_gone(node.reload(**changes))


def fire(redis, cron):
    """Makes an occurrence due, and returns whether it was delivered."""
    before = stored(redis, cron)
    make_due(redis, cron)
    after = settled(redis, cron, before["scheduled_count"] + 1)
    return after["delivery_count"] > before["delivery_count"]


def why_skipped(chat, count=1):
    failure = chat.stream().wait("turn.failed", count=count).data
    assert failure["code"] == "schedule_skipped"
    return failure["message"]


def stay_away(redis, days):
    grants = key(redis, ":grants")
    for field in redis.call("HKEYS", grants):
        grant = json.loads(redis.call("HGET", grants, field))
        grant["granted"] -= days * DAY
        redis.call("HSET", grants, field, json.dumps(grant))


def as_released(redis, cron):
    """Version 0.1.0 stored no location, and kept a grant for each team."""
    schedule = stored(redis, cron)
    grants = key(redis, ":grants")
    grant = json.loads(redis.call("HGET", grants, schedule.pop("location")))
    del schedule["key"], schedule["skipping"], grant["location"], grant["lapsed"]
    redis.call("DEL", grants)
    redis.call("HSET", grants, cron["team_id"], json.dumps(grant | {"leads": ["assistant"]}))
    text = json.dumps(schedule, separators=(",", ":"))
    redis.call("HSET", key(redis, ":crons"), cron["id"], text)


@pytest.fixture(params=["new", "released"])
def make(request, redis):
    def schedule(chat, **fields):
        cron = create(chat, **fields)
        if request.param == "released":
            as_released(redis, cron)
        return cron

    return schedule


def test_it_is_skipped_once_its_key_is_gone_until_its_owner_changes_it(
    node, chat, model, redis, make
):
    cron = make(chat)

    reload(node, files={"atp.keys": f"{KEYS['bob']} bob\n"})
    assert not fire(redis, cron)

    reload(node, files={"atp.keys": "a-new-key alice\n"})
    chat = chat.via(node.api("a-new-key"))
    assert "has been withdrawn" in why_skipped(chat)
    assert model.requests == []

    chat.api.patch(f"{CRONS}/{cron['id']}", {})
    assert fire(redis, cron)
    assert chat.stream().wait("turn.completed")
    assert len(model.wait().messages) == 1, "a skipped occurrence is not in the history"


@pytest.mark.parametrize("owner", ["key", "back end"])
def test_no_other_key_of_its_owner_keeps_it_going(nginx, model, redis, make, owner):
    kept = "kept ann groups=staff acts_for\n"
    headers = {"X-ATP-User": "dora"} if owner == "back end" else {}
    node = nginx(files={"atp.keys": f"{kept}stolen ann acts_for\n"})
    chat = node.api("stolen", headers=headers).chat()
    cron = make(chat)

    reload(node, files={"atp.keys": kept})
    chat = chat.via(node.api("kept", headers=headers))
    chat.api.get("/workspaces")

    assert not fire(redis, cron)
    assert "Save the schedule again" in why_skipped(chat)
    assert model.requests == []


def test_the_groups_of_a_request_that_is_refused_count_as_seen(nginx, model, redis):
    node = nginx(location=SIGN_ON + "atp_allow send staff;")
    chat = ann(node, "staff").chat()
    cron = create(chat)

    chat.via(ann(node, "alumni")).post("messages", {"message": "Hi"}, status=403)

    wait_until(lambda: "alumni" in str(redis.call("HVALS", key(redis, ":grants"))))
    assert not fire(redis, cron)


def test_a_budget_that_was_added_is_charged(node, chat, model, redis, make):
    cron = make(chat)
    reload(node, location="atp_budget each key=user:${atp_project_id} tokens=5000;")
    model.reply("Costly", Usage(6000, 1))

    assert fire(redis, cron)

    wait_until(lambda: chat.api.get("/budgets").data[0]["tokens"] == 6001)
    assert not fire(redis, cron)
    assert "a budget is spent" in why_skipped(chat)


def test_a_request_elsewhere_neither_lifts_a_budget_nor_drops_an_occurrence(
    nginx, model, redis, make
):
    closed = "location /closed/ { atp assistant; atp_key_file atp.keys; atp_allow send nobody; }"
    node = nginx(server=OTHER + closed, location="atp_budget each key=$atp_user tokens=5000;")
    chat = node.chat()
    cron = make(chat)
    model.reply("Costly", Usage(6000, 1))

    node.api(prefix="/closed").get("/workspaces")
    assert fire(redis, cron)

    wait_until(lambda: chat.api.get("/budgets").data[0]["tokens"] == 6001)
    node.api(prefix="/other").get("/workspaces")
    assert not fire(redis, cron)


def test_one_whose_team_is_withdrawn_is_skipped_and_can_be_deleted(
    node, api, chat, model, redis, make
):
    cron = make(chat)
    reload(node, http="atp_agent other { model main; }", location="atp other;")

    assert not fire(redis, cron)

    node.wait_log("its team is no longer offered")
    assert [found["id"] for found in api.get(CRONS).data] == [cron["id"]]
    api.patch(f"{CRONS}/{cron['id']}", {"prompt": "New"}, status=403)
    api.delete(f"{CRONS}/{cron['id']}", status=204)
    assert api.get(CRONS).data == [] and model.requests == []


def test_a_keys_groups_and_the_rules_are_todays_even_after_45_days(nginx, model, redis, make):
    node = nginx()
    cron = make(node.chat("bob"))
    stay_away(redis, 45)
    keys = {"atp.keys": f"{KEYS['bob']} bob groups=staff\n"}

    reload(node, http=RULES["http"], files=RULES["files"] | keys)

    assert fire(redis, cron)
    assert "For staff." in model.wait().system


def test_it_has_the_groups_of_its_own_key(nginx, model, redis):
    keys = {"atp.keys": "strong ann groups=staff\nweak ann\n"}
    node = nginx(http=RULES["http"], files=RULES["files"] | keys)
    cron = create(node.chat("weak"), target_mode="new_chat")

    node.api("strong").get("/workspaces")
    assert fire(redis, cron) and "For staff." not in model.wait().system

    node.api("strong").patch(f"{CRONS}/{cron['id']}", {"prompt": "New"})
    assert fire(redis, cron) and "For staff." in model.wait(2).system


def test_a_user_from_variables_has_the_groups_last_seen_at_its_location(nginx, model, redis, make):
    node = nginx(
        http=RULES["http"] + "atp_agent other { model main; }",
        files=RULES["files"],
        location=SIGN_ON + "atp_allow send staff guests;",
        server=f"location /other/ {{ atp assistant other; {SIGN_ON} }}",
    )
    chat = ann(node, "guests").chat()
    cron = make(chat, target_mode="new_chat")

    ann(node, "staff").get("/workspaces")
    ann(node, "none", prefix="/other").get("/workspaces")
    assert fire(redis, cron) and "For staff." in model.wait().system

    ann(node, "none").get("/workspaces")
    ann(node, "staff", prefix="/other").get("/workspaces")
    assert not fire(redis, cron)
    assert "may not send" in why_skipped(chat)
    assert len(chats(chat.api)) == 2


@pytest.mark.parametrize("identity", ["variables", "back end"])
def test_after_a_week_away_it_runs_without_groups_or_settings(nginx, model, mcp, redis, identity):
    budget = "atp_budget staff key=all tokens=1000000 groups=staff;"
    config = mcp_config(mcp.url, "user_setting token header=X-Token;", RULES["http"] + budget)
    config["files"] = SECRET_FILE | RULES["files"]
    if identity == "variables":
        api = ann(nginx(**config, location=SIGN_ON), "staff")
    else:
        claim = {"X-ATP-User": "ann", "X-ATP-Groups": "staff"}
        api = nginx(**config).api("backend", headers=claim)
    api.put("/settings/crm", {"values": {"token": "a-personal-token"}})
    cron = create(api.chat(), target_mode="new_chat")

    stay_away(redis, 6)
    will_call(model, "echo")
    assert fire(redis, cron) and "For staff." in model.wait(2).system
    assert mcp.wait().headers["X-Token"] == "a-personal-token"

    stay_away(redis, 39)
    seen = len(mcp.requests)
    will_call(model, "echo")
    assert fire(redis, cron) and "For staff." not in model.wait(4).system
    assert "did not run" in results(model)[0]
    assert [r for r in mcp.requests[seen:] if r.headers["X-Token"]] == []
    wait_until(lambda: api.get("/budgets").data[0]["tokens"] == 4 * 15)


def test_after_a_week_away_a_team_for_a_group_is_skipped(nginx, model, redis):
    chat = ann(nginx(agent="groups staff;", location=SIGN_ON), "staff").chat()
    cron = create(chat)
    stay_away(redis, 8)

    assert not fire(redis, cron)

    assert "not signed in for a week" in why_skipped(chat)
    assert fire(redis, cron)


def test_a_budget_from_a_requests_variables_is_the_one_last_seen(nginx, model, redis):
    node = nginx()
    api = node.api(headers={"X-Team": "red", "X-Limit": "5000"})
    chat = api.chat()
    cron = create(chat)
    reload(node, location="atp_budget team key=$http_x_team tokens=$http_x_limit;")

    assert not fire(redis, cron)
    assert "cannot be worked out" in why_skipped(chat)

    assert fire(redis, cron)
    wait_until(lambda: api.get("/budgets").data[0]["tokens"] == 15)


def test_it_outlives_a_new_server_name_but_not_its_location(nginx, model, redis):
    node = nginx(server=OTHER)
    chat = node.api(prefix="/other").chat()
    cron = create(chat, target_mode="new_chat")

    reload(node, server="server_name renamed.example;" + OTHER)
    assert fire(redis, cron)

    reload(node, server="", http="atp_lease_time 1s;")
    make_due(redis, cron)
    wait_until(lambda: "pending" in stored(redis, cron))
    make_due(redis, cron, updated_at=from_now(minutes=-2))
    assert "no longer served" in why_skipped(chat.via(node))

    settled(redis, cron, 2)
    node.api().patch(f"{CRONS}/{cron['id']}", {"prompt": "Here now"})
    assert fire(redis, cron)


def test_two_servers_of_one_name_are_told_apart(nginx, lab, model, redis):
    twin = f"server {{ listen 127.0.0.1:{lab.port()}; {OTHER.replace('other', 'api/v1')} }}"
    node = nginx(http=twin)
    cron = create(node.chat())

    reload(node, location="atp_allow send nobody;")

    assert not fire(redis, cron)


def test_one_that_the_tool_made_is_judged_where_its_turn_was_admitted(nginx, model, redis):
    nested = "location ~ /messages$ { client_max_body_size 2m; }"
    node = nginx(agent="tools cron;", server=OTHER, location=nested)
    will_call(model, Call("cron", {"action": "create", **HOURLY}))
    node.chat().ask()
    (cron,) = node.api().get(CRONS).data

    reload(node, location="atp_allow send nobody;")

    assert not fire(redis, cron)
    node.wait_log("its owner may not send")


def test_a_skip_waits_for_the_running_turn_and_can_be_retried(nginx, model, mcp, redis):
    release = mcp.held("pay")
    config = mcp_config(mcp.url, http="atp_lease_time 1s; atp_allow send staff;")
    node = nginx(**config, location=SIGN_ON)
    chat = ann(node, "staff").chat()
    cron = create(chat)
    will_call(model, "pay")
    turn_id = chat.send()
    mcp.wait()
    ann(node, "none").get("/workspaces")

    make_due(redis, cron)
    node.wait_log("its owner may not send")
    release.set()

    assert chat.wait(turn_id).of("chat.cron.wakeup") == []
    skipped = chat.stream().wait("turn.failed")
    assert "may not send" in json.dumps(chat.snapshot())
    assert len(chat.completions()) == 2
    again = chat.post("retry", {"turn_id": skipped.turn_id}).json["turn_id"]
    assert chat.wait(again).text.endswith(HOURLY["prompt"])


def test_past_the_users_storage_a_run_of_skips_is_told_once(node, chat, redis):
    cron = create(chat)
    reload(node, location="atp_user_storage 1;")

    assert not fire(redis, cron)
    assert "storage is full" in why_skipped(chat)
    assert not fire(redis, cron)

    assert len(chat.events().of("turn.accepted")) == 1


def test_a_message_that_is_refused_still_tells_of_lost_groups(nginx, redis):
    node = nginx(location=SIGN_ON, agent="groups staff;")
    chat = ann(node, "staff").chat()
    cron = create(chat)

    chat.via(ann(node, "alumni")).post("messages", {"message": ""}, status=422)

    assert not fire(redis, cron)
