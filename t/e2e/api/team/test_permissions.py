"""The `permissions` of an agent that a user has defined."""

import pytest

from harness.mcp import mcp_config, results, use, will_call
from scripted_model import Call

WRITE = Call("write", {"path": "/made.md", "content": "Made"})
LEAD = {
    "name": "lead",
    "system_prompt": "Lead.",
    "mode": "primary",
    "tools_enabled": [{"name": name} for name in ("plan", "write", "source:crm")],
    "external_tools_enabled": [{"name": "locate"}],
}


@pytest.fixture
def api(nginx, mcp):
    mcp.tool("pay", lambda _: "Paid")
    api = nginx(**mcp_config(mcp.url, "approve pay;", agent="mcp crm; tools plan write;")).api()
    api.post("/tools", {"name": "locate", "parameters": {"type": "object"}})
    return api


def chat_with(api, permissions):
    lead = api.post("/agents", LEAD | {"permissions": permissions}).data
    assert lead["permissions"] == permissions
    team = api.post("/teams", {"name": "own", "orchestrator_id": lead["id"]}).data
    return api.chat(team_id=team["id"])


@pytest.mark.parametrize(
    ("permissions", "left"),
    [
        ({"write": "deny"}, ["echo", "locate", "pay", "plan"]),
        ({"Write": "deny", "locate": "deny", "bash": "deny"}, ["echo", "pay", "plan"]),
        ({"*": "deny", "source:crm": "allow", "pay": "deny", "read": "allow"}, ["echo"]),
    ],
)
def test_a_denied_tool_is_neither_offered_nor_run(api, model, permissions, left):
    assert "no tool" in use(chat_with(api, permissions), model, WRITE)[0]

    assert sorted(model.requests[0].tools) == left
    api.get("/workspaces/default/files?path=/made.md", status=404)


@pytest.mark.parametrize(
    ("permissions", "offered"),
    [
        ({"sendInvoice": "deny"}, False),
        ({"sendInvoice": "allow", "*": "deny"}, False),
        ({"sendInvoice": "deny", "send_invoice": "allow"}, True),
        ({"send": "deny", "send_invoices": "deny"}, True),
    ],
)
def test_another_spelling_guards_a_tool_but_does_not_open_it(
    nginx, model, mcp, permissions, offered
):
    mcp.tool("send_invoice", lambda _: "Sent")
    api = nginx(**mcp_config(mcp.url, agent="mcp crm; tools plan write;")).api()
    api.post("/tools", {"name": "locate", "parameters": {"type": "object"}})

    chat_with(api, permissions).ask()

    assert ("send_invoice" in model.requests[0].tools) == offered


@pytest.mark.parametrize(
    ("call", "result"), [(WRITE, "Wrote"), ("echo", "{}"), ("pay", "Paid"), ("locate", "Here")]
)
def test_ask_needs_an_approval_and_allow_lifts_none(api, model, mcp, call, result):
    chat = chat_with(api, {"*": "ask", "pay": "allow"})
    stream = chat.stream()
    will_call(model, call)
    chat.send()

    request = stream.wait("approval.request").data
    assert mcp.calls == [] and chat.events().of("agent.tool.request") == []
    chat.post("approval", {"approval_id": request["approval_id"], "approve": True})

    if call == "locate":
        call_id = stream.wait("agent.tool.request").data["call_id"]
        chat.post("tool-output", {"call_id": call_id, "output": "Here"})
    assert stream.turn().outcome == "completed"
    assert results(model)[0].startswith(result)


@pytest.mark.parametrize(
    "permissions",
    [{"write": "never"}, {"write": False}, {"write": {"*": "deny"}}]
    + [{str(n): "deny" for n in range(257)}],
)
def test_what_cannot_be_honoured_is_refused(api, permissions):
    reply = api.post("/agents", LEAD | {"permissions": permissions}, status=422)

    assert list(reply.error["details"]) == ["permissions"]
