"""A turn stops when its user's rights are taken away, and takes no orders from her either."""

import pytest

from harness import KEYS
from harness.mcp import SECRET_FILE, mcp_config, will_call
from scripted_model import Call, Gate, Silence

ADMIN = "location /admin/ { atp_admin admins; atp_key_file atp.keys; }"


def suspend(node, name, suspended=True):
    node.api("carol", prefix="/admin").put(f"/users/{name}", {"suspended": suspended})


def ann(node, groups="staff"):
    return node.api("backend", headers={"X-ATP-User": "ann", "X-ATP-Groups": groups})


def keys(text):
    return {"files": SECRET_FILE | {"atp.keys": text}}


def wait_stopped(node):
    node.wait_log("fails with access_revoked")


def assert_revoked(turn):
    assert (turn.outcome, turn.end.data["code"]) == ("failed", "access_revoked")


@pytest.mark.parametrize("name", ["alice", "backend"])
def test_a_suspension_stops_a_turn_that_is_reading_the_model(nginx, model, name):
    node = nginx(server=ADMIN, http="atp_lease_time 60s;")
    chat = node.chat() if name == "alice" else ann(node).chat()
    model.reply("Once", Silence())
    model.reply(Silence())
    turn_id = chat.send()
    request = model.wait()
    bystander = node.chat("bob")
    bystander.send()
    model.wait(2)

    suspend(nginx(server=ADMIN), name)

    assert request.hung_up.wait(10)
    assert not model.requests[1].hung_up.is_set()
    suspend(node, name, False)
    assert_revoked(chat.wait(turn_id))


def test_no_call_goes_out_once_a_back_end_is_suspended(nginx, model, mcp):
    node = nginx(**mcp_config(mcp.url, server=ADMIN))
    chat = ann(node).chat()
    model.reply(gate := Gate(), Call("echo"))
    turn_id = chat.send()
    gate.wait()

    suspend(node, "backend")
    gate.release()

    wait_stopped(node)
    suspend(node, "backend", False)
    assert_revoked(chat.wait(turn_id))
    assert mcp.calls == []


def test_a_suspension_stops_turns_that_wait_for_a_person_or_a_slot(nginx, model, mcp):
    node = nginx(**mcp_config(mcp.url, "approve echo;", "atp_slots 1;", server=ADMIN))
    asking, queued, holder = node.chat(), node.chat(), node.chat("bob")
    for _ in range(150):
        asking.api.chat()
    model.reply(Call("echo"))
    model.reply(Silence())
    turns = [asking.send()]
    asking.stream().wait("approval.request")
    holder.send()
    model.wait(2)
    turns.append(queued.send())

    suspend(node, "alice")

    node.wait_log("(?s)fails with access_revoked.*fails with access_revoked")
    suspend(node, "alice", False)
    for chat, turn_id in zip((asking, queued), turns, strict=True):
        assert_revoked(chat.wait(turn_id))


CHANGES = {
    "key": keys("another-key alice groups=staff\n"),
    "the key's group": keys(f"{KEYS['alice']} alice\n"),
    "the team's group": {"agent": "mcp crm; groups admins;"},
    "sending": {"location": "atp_allow send admins;"},
}


@pytest.mark.parametrize("change", [*CHANGES, "the source's group", "nothing"])
def test_a_reload_that_takes_a_right_stops_the_turn_before_its_next_call(nginx, model, mcp, change):
    node = nginx(**mcp_config(mcp.url))
    chat = node.chat()
    model.reply(gate := Gate(), Call("echo"))
    turn_id = chat.send()
    gate.wait()
    harmless = keys(f"{KEYS['alice']} alice groups=new,staff\n") | {"server": "server_name new;"}
    others = {"the source's group": mcp_config(mcp.url, "groups admins;"), "nothing": harmless}

    node.reload(**(CHANGES | others)[change])
    gate.release()

    turn = chat.via(node.api("another-key" if change == "key" else "alice")).wait(turn_id)
    if change == "nothing":
        assert (turn.outcome, len(mcp.calls)) == ("completed", 1)
    else:
        assert_revoked(turn)
        assert mcp.calls == []


def test_a_turn_stops_when_its_back_end_may_no_longer_act_for_users(nginx, model, mcp):
    node = nginx(**mcp_config(mcp.url))
    model.reply(gate := Gate(), Call("echo"))
    ann(node).chat().send()
    gate.wait()

    node.reload(**keys(f"{KEYS['backend']} backend\n"))
    gate.release()

    wait_stopped(node)
    assert mcp.calls == []


def test_a_node_that_has_yet_to_learn_of_a_key_leaves_its_turn_to_others(nginx, model):
    config = {"http": "atp_lease_time 1s;"}
    behind = nginx(**config)
    ahead = nginx(**config, **keys("new-key dora\n"))
    chat = ahead.chat("new-key")
    model.reply(Silence())
    behind.freeze(*behind.workers)
    turn_id = chat.send()
    model.wait()
    behind.thaw(*behind.workers)

    ahead.kill()
    behind.wait_log("it is left to others")
    behind.reload(**keys("new-key dora\n"))

    assert chat.via(behind.api("new-key")).wait(turn_id).outcome == "completed"


@pytest.mark.parametrize("guarded", ["team", "source", "sending"])
def test_who_has_left_a_group_can_cancel_but_neither_steer_nor_answer(nginx, model, mcp, guarded):
    config = mcp_config(mcp.url, "approve echo;" + "groups staff;" * (guarded == "source"))
    config["agent"] += "groups staff;" * (guarded == "team")
    node = nginx(**config, location="atp_allow send staff;" * (guarded == "sending"))
    chat = ann(node, "staff,choir").chat()
    will_call(model, "echo")
    turn_id = chat.send()
    approval = chat.stream().wait("approval.request").data["approval_id"]
    unknown = approval.removeprefix("appr_")
    former = chat.via(ann(node, "alumni"))

    former.post("steer", {"text": "Go on"}, status=403)
    former.post("approval", {"approval_id": approval, "approve": True}, status=403)
    former.post("input", {"request_id": f"req_{unknown}", "action": "accept"}, status=403)
    former.post("tool-output", {"call_id": f"tc_{unknown}", "output": ""}, status=403)
    chat.via(ann(node, "staff")).post("steer", {"text": "Without the choir"}, status=202)
    former.cancel()

    assert former.wait(turn_id).outcome == "cancelled" and mcp.calls == []


def test_a_suspended_user_can_cancel_the_call_that_her_turn_waits_for(nginx, model, mcp):
    mcp.tool("pay", lambda request: request.wait_hang_up() and None)
    node = nginx(**mcp_config(mcp.url, server=ADMIN))
    chat = node.chat()
    will_call(model, "pay")
    turn_id = chat.send()
    mcp.wait()
    suspend(node, "alice")

    chat.cancel()
    chat.cancel()

    mcp.wait("notifications/cancelled")
    suspend(node, "alice", False)
    assert chat.wait(turn_id).outcome == "cancelled"


def defined_chat(api):
    """Its one agent has the source "crm", which only a configured agent can lend it."""
    own = {"name": "own", "mode": "primary", "system_prompt": "Help."}
    agent = api.post("/agents", own | {"tools_enabled": [{"name": "source:crm"}]}).data
    api.post("/teams", {"name": "own", "orchestrator_id": agent["id"]})
    return api.chat(team_id="own")


@pytest.mark.parametrize("team", ["configured", "defined"])
def test_a_turn_stops_when_its_location_no_longer_offers_its_source(nginx, model, mcp, team):
    node = nginx(**mcp_config(mcp.url))
    chat = defined_chat(node.api()) if team == "defined" else node.chat()
    model.reply(gate := Gate(), Call("echo"))
    turn_id = chat.send()
    gate.wait()

    node.reload(agent="")
    gate.release()

    assert_revoked(chat.wait(turn_id))
    assert mcp.calls == []


def test_who_has_left_an_agents_group_cannot_approve_the_source_that_it_lent(nginx, model, mcp):
    sales = "atp_agent sales { model main; mcp crm; groups staff; }"
    location = "atp assistant sales; atp_allow define staff;"
    node = nginx(**mcp_config(mcp.url, "approve echo;", sales, agent="", location=location))
    chat = defined_chat(ann(node, "staff"))
    will_call(model, "echo")
    turn_id = chat.send()
    asked = chat.stream().wait("approval.request")
    answer = {"approval_id": asked.data["approval_id"], "approve": True}

    chat.via(ann(node, "alumni")).post("approval", answer, status=403)

    chat.post("approval", answer)
    assert (chat.wait(turn_id).outcome, len(mcp.calls)) == ("completed", 1)


def test_nor_can_she_steer_a_turn_to_the_skill_that_it_lent(nginx, model, mcp):
    sales = "atp_agent sales { model main; skills prices; groups staff; }"
    location = "atp assistant sales; atp_allow define staff;"
    config = mcp_config(mcp.url, http=f"atp_skill prices prices.md; {sales}", location=location)
    node = nginx(**config | {"files": SECRET_FILE | {"prices.md": "Our margins."}})
    chat = defined_chat(ann(node, "staff"))
    model.reply(Silence())
    chat.send()
    model.wait()

    chat.via(ann(node, "alumni")).post("steer", {"text": "Read the prices"}, status=403)

    chat.post("steer", {"text": "Read the prices"}, status=202)


def test_a_waiting_turn_of_a_suspended_back_end_does_nothing_when_it_wakes(nginx, model, mcp):
    node = nginx(**mcp_config(mcp.url, "approve echo;", server=ADMIN, location="atp_wait_time 3s;"))
    chat = ann(node).chat()
    will_call(model, "echo")
    chat.send()
    chat.stream().wait("approval.request")

    suspend(node, "backend")

    wait_stopped(node)
    assert (len(model.requests), mcp.calls) == (1, [])
