"""Capabilities list exactly the events that one chat can be made to show."""

import base64
import json

from harness.contract import SDK_EVENT_TYPES
from harness.files import PNG
from harness.mcp import McpServer, answer, mcp_config
from scripted_model import Call, Gate, Reset, Status, Think, Usage

ASK = {"name": "ask", "parameters": {"type": "object"}}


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
        atp_agent scout {{ model main; prompt Scout; tools escalate; }}"""
    config = mcp_config(mcp.url, "approve echo;", http, model="context_window 100000;")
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
    chat.post("approval", {**stream.wait("approval.request").data, "approve": True})
    chat.post("tool-output", {**stream.wait("agent.tool.request").data, "output": "Yes"})
    answer(chat, stream.wait("input.request"), action="decline")
    gate.wait()
    chat.post("steer", {"text": "And more"})
    cron = {"chat_id": chat.id, "prompt": "Wake up", "interval_minutes": 1, "repeat_count": 1}
    chat.api.post("/workspaces/default/crons", cron | {"start_at": stream.events[-1]["ts"]})
    stream.wait("chat.cron.wakeup")
    model.reply("More.", Usage(90_000, 1))
    gate.release()
    stream.turn()

    model.reply("The gist.")
    model.reply(Call("echo"))
    turn_id = chat.send()
    stream.wait("approval.request", turn_id=turn_id)
    chat.cancel()
    stream.turn(turn_id)

    other = chat.api.chat()
    model.reply(Status(400), when=lambda request: request.prompt == "Fail")
    events = [*stream.events, *other.ask("Fail")]

    capabilities = chat.api.get("/atp/v3/capabilities").json
    assert {"ping", *(event.type for event in events)} == set(capabilities["event_types"])
    assert {name for name in SDK_EVENT_TYPES if name.split(".")[0] not in ("billing", "task")} <= set(
        capabilities["event_types"]
    )
    kinds = {event.data["kind"] for event in events if event.type.startswith("agent.tool.") and "kind" in event.data}
    assert kinds == set(capabilities["tool_kinds"])
