"""useChat's protocol, with the chat of the unmodified ai package, versions 6 and 7."""

import base64

import pytest

from harness.mcp import McpServer, mcp_config
from harness.pages import Page, heard
from harness.redis_setups import replica_of
from harness.relay import Relay
from harness.teams import lead, member, task, team_config
from scripted_model import Call, Gate, Reset, Status, Think

NAME = "chat é 1"


@pytest.fixture(params=["ai-6", "ai"])
def open_page(lab, request):
    def opened(node, user="alice"):
        url = f"{node.url}/ai-sdk/assistant"
        return Page(lab, "ai_sdk_page.mjs", url, NAME, request.param, user=user)

    return opened


def parts(seen, kind):
    return [part for part in seen["messages"][-1]["parts"] if part["type"] == kind]


def said(seen, kind="text"):
    assert (seen["status"], seen.get("error")) == ("ready", None)
    return [part["text"] for part in parts(seen, kind)]


def once_ready(page, text):
    """For the requests that the client makes by itself."""
    page.wait_text(text)
    return page.wait(lambda seen: seen["status"] == "ready")


def test_a_chat_can_be_edited_and_regenerated(node, model, open_page):
    page = open_page(node)
    url = "data:text/plain;base64," + base64.b64encode(b"Plum").decode()
    note = {"type": "file", "mediaType": "text/plain", "filename": "a.txt", "url": url}
    model.reply(Think("Hm."), 'A "first"\n', "answer")

    seen = page.do("send", "One", {"files": [note]})
    assert said(seen) == ['A "first"\nanswer'] and said(seen, "reasoning") == ["Hm."]
    assert b"Plum" in model.requests[0].raw

    page.do("send", "Two")
    seen = page.do("send", "Three")
    page.do("send", "Edited", {"messageId": seen["messages"][2]["id"]})
    seen = page.do("regenerate")

    assert len(seen["messages"]) == 4 and len(model.requests) == 5
    for request in model.requests[-2:]:
        assert heard(request)[1:] == ['A "first"\nanswer', "Edited"]

    # A page that sends only its new message loses nothing.
    page.do("set", [])
    page.do("send", "Alone")
    assert heard(model.requests[-1])[-3:] == ["Edited", "You said: Edited", "Alone"]


def test_an_edit_of_a_seeded_historys_first_message_rewinds(node, model, open_page):
    page = open_page(node)

    def message(role, text):
        return {"id": text, "role": role, "parts": [{"type": "text", "text": text}]}

    page.do("set", [message("user", "Before"), message("assistant", "Earlier")])
    page.do("send", "Now")

    # From a page that sends only its last message, this may be one that was refused.
    page.do("set", [message("user", "Refused")])
    page.do("regenerate")
    assert heard(model.requests[-1]) == ["Before", "Earlier", "Now", "You said: Now", "Refused"]

    page.do("set", [message("user", "Before")])
    page.do("send", "Edited", {"messageId": "Before"})
    assert heard(model.requests[-1]) == ["Edited"]


def test_a_broken_answer_goes_on_and_outlasts_a_reload(node, model, open_page):
    page = open_page(node)
    model.reply("Once upon a time there", first := Gate(), Reset())
    model.reply("Once upon a time there was a fox", second := Gate(), ".")
    page.start("send", "Go")
    page.wait_text("time there")

    first.release()
    page.wait_text("a fox")
    node.reload()
    second.release()

    assert said(page.wait()) == ["Once upon a time there was a fox."]


def test_version_7_can_take_text_back(lab, nginx, model):
    url = nginx(agent="tools plan;").url + "/ai-sdk/assistant?retract=1"
    page = Page(lab, "ai_sdk_page.mjs", url, NAME, "ai")
    model.reply("First.", Call("plan", {"plan": "1. Look."}))
    model.reply("Broken ha", gate := Gate(), Reset())
    model.reply("Whole.")

    page.start("send", "Go")
    page.wait_text("Broken ha")
    gate.release()
    seen = page.wait()

    assert said(seen) == ["First.", "Whole."]
    assert parts(seen, "tool-plan")[0]["state"] == "output-available" and parts(seen, "data-plan")


def test_a_stream_resumes_after_a_killed_worker_and_a_refresh(nginx, model, open_page):
    node = nginx(http="atp_lease_time 1s;")
    page = open_page(node)
    assert page.do("resume")["status"] == "ready"
    model.reply("Once upon a time", Gate())
    model.reply(" there was", gate := Gate(), " a fox.")
    page.start("send", "Go")
    page.wait_text("a time")

    node.kill(node.workers[0])
    assert page.wait()["status"] == "error"
    assert "resume" in page.do("resend")["error"]
    refreshed = open_page(node)
    for each in (page, refreshed):
        each.start("resume")
        each.wait_text("there was")
    gate.release()

    assert said(page.wait()) == said(refreshed.wait()) == ["Once upon a time there was a fox."]
    assert len(page.look()["messages"]) == 2 and len(model.requests) == 2


def test_only_the_stop_route_or_a_new_message_ends_a_turn(node, model, open_page):
    page = open_page(node)
    model.reply("Long", Gate())
    model.reply("Longer", Gate())
    page.start("send", "Go")
    page.wait_text("Long")

    page.do("stop")
    node.api("bob").post(f"/ai-sdk/assistant/{NAME}/stop", status=204)
    node.api("bob").get(f"/ai-sdk/assistant/{NAME}/stream", status=204)
    assert not model.requests[0].hung_up.wait(0.2)

    page.start("send", "Instead")
    page.wait_text("Longer")
    node.api("alice").post(f"/ai-sdk/assistant/{NAME}/stop", status=204)

    assert said(page.wait()) == ["Longer"] and model.requests[1].hung_up.wait(10)
    assert heard(model.requests[1]) == ["Go", "Long", "Instead"]


def test_failures_are_errors_that_a_person_can_read(node, model, open_page):
    page = open_page(node)
    model.reply(Status(401))
    assert page.do("send", "Go")["status"] == "error"
    assert said(page.do("regenerate")) == ["You said: Go"]

    page.do("body", {"temperature": 2})
    assert page.do("send", "Hot")["error"].startswith('"temperature" cannot be set.')


def test_approvals_and_client_tools_go_on_in_one_message(lab, nginx, model, open_page):
    page = open_page(nginx(**mcp_config(McpServer(lab).url, "approve echo;")))
    page.do("body", {"tools": {"locate": {"parameters": {"type": "object"}}}})
    model.reply("Asking.", Call("echo", {"text": "a"}), Call("echo", {"text": "b"}), Call("locate"))
    model.reply("Done.")

    [first] = parts(page.do("send", "Go"), "tool-echo")
    page.do("approve", {"id": first["approval"]["id"], "approved": True})
    _, second = parts(once_ready(page, "approval-requested"), "tool-echo")
    page.do("approve", {"id": second["approval"]["id"], "approved": False, "reason": "Too risky"})
    [call] = once_ready(page, "tool-locate")["calls"]
    page.do("output", {"toolCallId": call["toolCallId"], "output": {"city": "Lisbon"}})
    seen = once_ready(page, "Done.")

    assert said(seen) == ["Asking.", "Done."] and len(seen["messages"]) == 2
    states = [part["state"] for part in parts(seen, "tool-echo")]
    assert states == ["output-available", "output-denied"]
    _, refused, located = (result.text for result in model.requests[-1].results)
    assert "Too risky" in refused and located == '{"city":"Lisbon"}'


def test_a_member_is_a_data_part_and_may_ask_after_a_refresh(lab, nginx, model, open_page):
    source = f"atp_mcp crm {{ url {McpServer(lab).url}; approve echo; }}"
    scout = member("scout", "mcp crm; tools write;")
    node = nginx(**team_config(source, scout, delegate="scout"))
    lead(model, task("scout"))
    model.reply(Call("echo", {"text": "a"}), when="You are scout")
    model.reply(Call("write", {"path": "/made.md", "content": "Made"}), when="You are scout")
    model.reply("Found it.", when="You are scout")
    lead(model, "All done.")
    open_page(node).do("send", "Go")

    page = open_page(node)
    [asked] = parts(page.do("resume"), "tool-echo")
    page.do("approve", {"id": asked["approval"]["id"], "approved": True})
    seen = once_ready(page, "All done.")

    [work] = (part["data"] for part in parts(seen, "data-member"))
    assert (work["name"], work["status"], work["summary"]) == ("scout", "completed", "Found it.")
    assert said(seen) == ["All done."]
    [made] = parts(seen, "file")
    assert node.api("alice").get(made["url"].removeprefix("/api/v1")).text == "Made"


def test_a_repeat_is_not_accepted_while_a_failover_could_take_its_turn_back(lab, nginx, redis):
    replica = replica_of(lab, redis)
    relay = Relay(lab, redis.port)
    api = nginx(redis=f"server {relay.address}; replicas 1; timeout 2s;").api()
    message = {"id": "m1", "role": "user", "parts": [{"type": "text", "text": "Hi"}]}
    body = {"id": NAME, "trigger": "submit-message", "messages": [message]}

    relay.before(b"turn.accepted", replica.freeze)
    api.post("/ai-sdk/assistant", body, status=503)
    assert redis.keys("*:terms")
    api.post("/ai-sdk/assistant", body, status=503)

    replica.thaw()
    assert "Hi" in api.post("/ai-sdk/assistant", body, status=200).text
