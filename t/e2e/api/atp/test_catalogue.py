"""Capabilities list exactly the events and features that a chat can be made to show."""

import base64
import json
from datetime import UTC, datetime, timedelta

from harness.contract import SDK_EVENT_TYPES
from harness.files import NO_IMAGES, PNG, ask_with, attach, download, sent
from harness.mcp import McpServer, answer, mcp_config
from harness.stream import Events
from scripted_model import Call, Gate, Reset, Status, Think, Usage

ASK = {"name": "ask", "parameters": {"type": "object"}}
FEATURE_EVENTS = {
    "steer": "turn.steered",
    "approval": "approval.response",
    "client_tools": "agent.tool.result",
    "chat_title": "chat.title.updated",
}


def draw(request):
    request.progress("Drawing")
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(PNG).decode()}
    return {"content": [image]}


def test_every_type_in_the_catalogue_is_emitted_and_no_other(lab, nginx, model):
    mcp, pool = McpServer(lab), McpServer(lab, stateless=True)
    mcp.tool("draw", draw)
    pool.definitions.clear()
    pool.tool("run", lambda _: "Ran")
    http = f"""
        atp_client_tool ask ask.json;
        atp_package_pool pool {{ url {pool.url}; user_setting token; }}
        atp_model spare {{ url @MODEL@; model spare; }}
        atp_agent scout {{ model main; prompt Scout; tools escalate; }}"""
    config = mcp_config(
        mcp.url, "approve echo;", http, model="context_window 100000; fallback spare;"
    )
    config["agent"] += "package_pool pool; delegate scout; tools plan ask list;"
    config["files"] = config["files"] | {"ask.json": json.dumps(ASK)}
    chat = nginx(**config).chat()
    stream = chat.stream()

    model.reply("Hal", Reset())
    calls = [Call("plan", {"plan": "All"}), *map(Call, ["draw", "echo", "ask", "run", "list"])]
    model.reply(Think("Hm."), *calls)
    model.reply(Call("delegate_task", {"agent": "scout", "prompt": "Go"}))
    model.reply(Call("escalate", {"reason": "May I?"}))
    model.reply(Call("decide", {"decision": "deny", "reason": "No."}))
    model.reply(Status(400))
    model.reply(gate := Gate(), "Done.")
    chat.send()
    approval_id = stream.wait("approval.request").data["approval_id"]
    chat.post("approval", {"approval_id": approval_id, "approve": True})
    call_id = stream.wait("agent.tool.request").data["call_id"]
    chat.post("tool-output", {"call_id": call_id, "output": "Yes"})
    answer(chat, stream.wait("input.request"), action="decline")
    gate.wait()
    scout = stream.wait("agent.done", agent="scout").agent["instance_id"]
    chat.post("steer", {"text": "And more", "target_agent_id": scout})
    soon = datetime.now(UTC) + timedelta(seconds=3)
    cron = {
        "origin_chat_id": chat.id,
        "prompt": "Wake up",
        "interval_minutes": 1,
        "repeat_count": 1,
    }
    chat.api.post("/workspaces/default/crons", cron | {"start_at": soon.isoformat()})
    stream.wait("chat.cron.wakeup")
    model.reply("More.", Usage(90_000, 1))
    gate.release()
    stream.turn()

    model.reply("The gist.")
    model.reply(Call("echo"))
    turn_id = chat.send()
    stream.wait("approval.request", turn_id=turn_id)
    chat.api.delete(f"{chat.atp_path}/queue/{chat.send(if_busy='queue')}")
    stream.wait("chat.queue.withdrawn")
    chat.cancel()
    stream.turn(turn_id)

    other = chat.api.chat()
    model.reply(Status(400), when=lambda request: request.prompt == "Fail")
    events = [*stream.events, *other.ask("Fail")]
    ask_with(other, attach(other, PNG, "a.png"))
    model.reply(NO_IMAGES)
    events += other.ask()

    capabilities = chat.api.get("/atp/v3/capabilities").json
    assert {"ping", *(event.type for event in events)} == set(capabilities["event_types"])
    assert set(capabilities["event_types"]) >= SDK_EVENT_TYPES
    calls = Events(events).of("agent.tool.start", "agent.tool.request")
    assert {call.data["kind"] for call in calls} == set(capabilities["tool_kinds"])

    shown = {event.type for event in events}
    features = {feature: kind in shown for feature, kind in FEATURE_EVENTS.items()}
    features |= try_the_other_features(chat, stream, model)
    assert features == dict.fromkeys(capabilities["features"], True)


def try_the_other_features(chat, stream, model):
    works = {"ping": bool(stream.pings), "replay": chat.events() == stream.events}

    fork = chat.api.chat()
    chat.post("fork", {"destination_chat_id": fork.id})
    fork.ask()
    works["fork"] = "The gist." in sent(model)

    fork.post("restore", {"orchestrator_context": [{"kind": "compacted", "content": "Of old"}]})
    attachment = attach(fork, "In a file")
    ask_with(fork, attachment)
    works["restore"] = "Of old" in sent(model) and "The gist." not in sent(model)
    works["chat_attachments"] = "In a file" in sent(model)
    works["chat_attachment_originals"] = download(fork, attachment).text == "In a file"

    model.reply(Call("delegate_task", {"agent": "scout", "prompt": "Go", "background": True}))
    works["background_delegation"] = bool(fork.ask().of("agent.delegated", mode="background"))

    outcomes = []
    for strict in (False, True):
        model.reply(Status(503), when=lambda request: request.body["model"] == "scripted", times=3)
        outcomes.append(fork.ask(model="main", strict_model=strict).outcome)
    works["strict_model"] = outcomes == ["completed", "failed"]
    return works
