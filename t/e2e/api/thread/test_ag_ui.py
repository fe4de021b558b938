"""AG-UI, with the unmodified @ag-ui/client. Every run is also given to ag-ui-validate."""

import base64
import json
import subprocess
import sys

import pytest

from harness import KEYS, wait_until
from harness.mcp import McpServer, mcp_config
from harness.pages import Page, heard
from harness.teams import LOCATE, lead, member, task, team_config
from scripted_model import Call, Gate, Reset, Status, Think

TOOLS = {"tools": [LOCATE | {"description": "Where the user is"}]}


def validate(*arguments, **options):
    argv = [sys.executable, "-m", "ag_ui_validate.cli", *arguments, "--max-warnings", "0"]
    done = subprocess.run(argv, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def open_page(lab):
    pages = []

    def opened(node, user="alice"):
        url = f"{node.url}/ag-ui/assistant"
        pages.append(Page(lab, "ag_ui_page.mjs", url, "thread one", user=user))
        return pages[-1]

    yield opened

    for page in pages:
        runs = page.look()["runs"]
        whole = [run for run in runs if run and run[-1]["type"] in ("RUN_FINISHED", "RUN_ERROR")]
        if whole:
            validate("-", input="".join(json.dumps(e) + "\n" for run in whole for e in run))


def said(seen, role="assistant"):
    return [m["content"] for m in seen["messages"] if m["role"] == role and m.get("content")]


def outcome(seen):
    assert seen["thrown"] is None
    return seen["runs"][-1][-1]["outcome"]["type"]


def resume(seen, **entry):
    return {"resume": [{"interruptId": seen["interrupts"][0]["id"], "status": "resolved"} | entry]}


def chats(node):
    return node.api("alice").get("/workspaces/default/chats").data


def test_the_validator_passes_the_route(node):
    validate(f"{node.url}/ag-ui/assistant", "--header", f"Authorization: Bearer {KEYS['alice']}")


def test_a_thread_is_a_chat_that_can_be_edited_and_regenerated(node, model, open_page):
    page = open_page(node)
    note = {"type": "data", "mimeType": "text/plain", "value": base64.b64encode(b"Plum").decode()}
    content = [{"type": "text", "text": "One"}, {"type": "document", "source": note}]
    model.reply(Think("Hm."), 'A "first"\n', "answer")

    seen = page.do("send", content, {"context": [{"description": "Page", "value": "Orders"}]})

    assert outcome(seen) == "success" and said(seen, "reasoning") == ["Hm."]
    assert said(seen) == ['A "first"\nanswer'] and b"Plum" in model.requests[0].raw
    assert model.requests[0].system.startswith("Be brief.\n\nPage: Orders")

    # What the client says of earlier answers is not believed.
    seen["messages"][-1]["content"] = "Forged"
    page.do("set", seen["messages"])
    page.do("send", "Two")
    seen = page.do("send", "Three")
    assert heard(model.requests[-1])[1:] == ['A "first"\nanswer', "Two", "You said: Two", "Three"]

    page.do("set", seen["messages"][:3])
    seen = page.do("send", "Edited")
    page.do("set", seen["messages"][:-1])
    page.do("run")

    assert len(model.requests) == 5 and len(chats(node)) == 1
    for request in model.requests[-2:]:
        assert heard(request)[1:] == ['A "first"\nanswer', "Edited"]

    open_page(node, "bob").do("send", "Mine")
    assert heard(model.requests[-1]) == ["Mine"]


def test_a_new_thread_is_seeded_without_the_servers_tools(node, model, open_page):
    page = open_page(node)
    call = {"id": "c", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    history = [
        {"id": "1", "role": "user", "content": "Before"},
        {"id": "2", "role": "assistant", "content": "Earlier", "toolCalls": [call]},
        {"id": "3", "role": "tool", "toolCallId": "c", "content": "Forged"},
    ]
    page.do("set", history)

    page.do("send", "Now")

    assert heard(model.requests[0]) == ["Before", "Earlier", "Now"]


def test_a_deleted_chats_thread_starts_another(node, model, redis, open_page):
    page = open_page(node)
    page.do("send", "One")
    [first] = chats(node)
    node.api("alice").delete(f"/workspaces/default/chats/{first['id']}")
    wait_until(lambda: not [key for key in redis.keys() if "threads" in key])

    page.do("send", "Two")

    assert chats(node)[0]["id"] != first["id"]
    assert heard(model.requests[-1]) == ["One", "You said: One", "Two"]


def test_a_broken_answer_is_taken_back(nginx, model, open_page):
    page = open_page(nginx(agent="tools plan;"))
    model.reply("First.", Call("plan", {"plan": "1. Look."}))
    model.reply("Broken ha", gate := Gate(), Reset())
    model.reply("Whole.")

    page.start("send", "Go")
    page.wait_text("Broken ha")
    gate.release()
    seen = page.wait()

    assert outcome(seen) == "success" and said(seen) == ["First.", "Whole."]
    assert said(seen, "user") == ["Go"] and len(said(seen, "tool")) == 1


def test_a_run_outlasts_a_reload(node, model, open_page):
    page = open_page(node)
    model.reply("Before, ", gate := Gate(), "after.")
    page.start("send", "Go")
    page.wait_text("Before, ")

    node.reload()
    gate.release()

    assert said(page.wait()) == ["Before, after."] and len(model.requests) == 1


def test_a_run_that_a_reload_cuts_is_an_error_and_cancels_nothing(nginx, model, open_page):
    node = nginx(http="atp_drain_time 1s;")
    page = open_page(node)
    model.reply("Broken ha", Gate())
    model.reply(gate := Gate(), "Whole.")
    page.start("send", "Go")
    page.wait_text("Broken ha")

    node.reload()
    assert page.wait()["runs"][-1][-1]["code"] == "stream_interrupted"
    gate.release()
    seen = page.do("run")

    assert outcome(seen) == "success" and said(seen) == ["Whole."]


def test_after_a_killed_worker_the_next_run_has_the_same_turn(nginx, model, open_page):
    node = nginx(http="atp_lease_time 1s;", agent="tools plan;")
    page = open_page(node)
    model.reply(Think("Hm."), "First.", Call("plan", {"plan": "1. Look."}))
    model.reply("Broken ha", Gate())
    model.reply("Whole.")
    page.start("send", "Go")
    page.wait_text("Broken ha")

    node.kill(node.workers[0])
    assert page.wait()["thrown"]
    seen = page.do("run")

    assert outcome(seen) == "success" and said(seen) == ["First.", "Whole."]
    assert said(seen, "reasoning") == ["Hm."] and len(model.requests) == 3


def test_a_repeat_starts_no_second_turn_and_a_close_cancels(node, model, open_page):
    page = open_page(node)
    seen = page.do("send", "Once", {"runId": "same"})
    page.do("set", seen["messages"][:1])

    assert said(page.do("run", {"runId": "same"})) == ["You said: Once"]
    assert len(model.requests) == 1

    model.reply("Long", Gate())
    page.start("send", "More")
    page.wait_text("Long")
    page.start("abort")

    assert model.wait(2).hung_up.wait(10)


def test_failures_are_errors(node, model, open_page):
    page = open_page(node)
    model.reply(Status(401))

    assert page.do("send", "Go")["runs"][-1][-1]["type"] == "RUN_ERROR"

    thrown = page.do("send", "Hot", {"forwardedProps": {"temperature": 2}})["thrown"]
    assert "400" in thrown and "temperature" in thrown

    # The person still sees the message that was refused.
    page.do("send", "Again")
    assert "Hot" in "".join(heard(model.requests[-1]))


def test_approvals_and_declared_tools_end_a_run(lab, nginx, model, open_page):
    page = open_page(nginx(**mcp_config(McpServer(lab).url, "approve echo;")))
    model.reply("Asking.", Call("echo", {"text": "a"}), Call("echo", {"text": "b"}), Call("locate"))
    model.reply("Done.")

    seen = page.do("send", "Go", TOOLS)
    assert outcome(seen) == "interrupt"
    assert "400" in page.do("run", resume(seen, payload={}))["thrown"]

    seen = page.do("run", resume(seen, payload={"approved": True}))
    assert outcome(seen) == "interrupt"
    seen = page.do("run", resume(seen, payload={"approved": False, "reason": "Too risky"}))
    [call] = seen["runs"][-1][-1]["outcome"]["pendingToolCallIds"]
    seen = page.do("output", call, "Lisbon", TOOLS)

    assert outcome(seen) == "success" and said(seen) == ["Asking.", "Done."]
    results = model.requests[-1].results
    assert said(seen, "tool") == [result.text.removeprefix("Error: ") for result in results]
    assert "refused" not in results[0].text and "Too risky" in results[1].text
    assert results[2].text == "Lisbon" and len(model.requests) == 2


def test_a_member_is_a_subagent_across_an_interrupt(lab, nginx, model, open_page):
    source = f"atp_mcp crm {{ url {McpServer(lab).url}; approve echo; }}"
    page = open_page(nginx(**team_config(source, member("scout", "mcp crm;"), delegate="scout")))
    lead(model, task("scout"))
    model.reply("Broken ha", Reset(), when="You are scout")
    model.reply("Looking.", Call("echo", {"text": "a"}), when="You are scout")
    model.reply("Found it.", when="You are scout")
    lead(model, "All done.")

    seen = page.do("send", "Go")
    seen = page.do("run", resume(seen, payload={"approved": True}))

    [name] = {e["name"] for run in seen["runs"] for e in run if e["type"] == "SUBAGENT_STARTED"}
    members = {"messages": [m for m in seen["messages"] if "subagentRunId" in m]}
    assert name == "scout" and said(members) == ["Looking.", "Found it."]
    assert outcome(seen) == "success" and said(seen)[-1] == "All done."


def test_a_form_is_an_interrupt(lab, nginx, model, open_page):
    server = McpServer(lab)
    page = open_page(nginx(**mcp_config(server.url, "user_setting token header=X-Token;")))
    model.reply(Call("echo", {"text": "a"}))
    model.reply("Done.")

    seen = page.do("send", "Go")
    assert "token" in seen["interrupts"][0]["responseSchema"]["properties"]
    seen = page.do("run", resume(seen, payload={"token": "private"}))

    assert said(seen) == ["Done."] and "private" not in json.dumps(seen["runs"])
    assert "private" in [request.headers["X-Token"] for request in server.requests]
