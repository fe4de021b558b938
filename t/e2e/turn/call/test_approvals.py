"""Tools that run only after a yes."""

import pytest

from harness.mcp import mcp_config, results, use, will_call
from scripted_model import Call


def ask(node, model, *others):
    chat = node.chat()
    stream = chat.stream()
    will_call(model, Call("echo", {"sum": 5}), *others)
    chat.send()
    return chat, stream, stream.wait("approval.request")


def decide(chat, request, approve, status=204, **fields):
    body = {"approval_id": request.data["approval_id"], "approve": approve, **fields}
    chat.post("approval", body, status=status)


@pytest.fixture
def config(mcp):
    return mcp_config(mcp.url, "approve echo;")


def test_the_tool_runs_only_after_a_yes_while_others_go_on(nginx, model, mcp, config):
    mcp.tool("free", lambda _: "ran")
    chat, stream, request = ask(nginx(**config), model, "free")
    assert (request.data["tool_name"], request.data["args"]) == ("echo", {"sum": 5})
    stream.wait("agent.tool.complete", result="ran")
    assert len(mcp.calls) == 1

    decide(chat, request, True)

    assert stream.turn().one("approval.response").data["approve"]
    assert results(model) == ['{"sum": 5}', "ran"]


def test_a_no_goes_back_to_the_model_with_its_reason(nginx, model, mcp, config):
    chat, stream, request = ask(nginx(**config), model)

    decide(chat, request, False, reason="Too much.")

    assert stream.turn().outcome == "completed"
    assert "refused" in results(model)[0] and "Too much." in results(model)[0]
    assert mcp.calls == []


def test_no_answer_in_time_is_a_refusal(nginx, model, mcp, config):
    chat, stream, request = ask(nginx(**config, server="atp_wait_time 300ms;"), model)

    assert stream.turn().one("approval.expire").data["approval_id"] == request.data["approval_id"]
    decide(chat, request, True, status=(404, 409))
    assert "refused" in results(model)[0] and mcp.calls == []


def test_a_turn_that_is_not_interactive_declines_at_once(nginx, model, mcp, config):
    assert "refused" in use(nginx(**config).chat(), model, "echo", interactive=False)[0]
    assert mcp.calls == []


def test_the_wait_outlives_every_nginx_and_takes_one_answer(nginx, model, mcp, config):
    release = mcp.held("echo")
    first = nginx(**config)
    chat, _, request = ask(first, model)

    first.kill()
    second = nginx(**config)
    chat = chat.via(second)

    decide(chat.via(second.api("bob")), request, True, status=404)
    decide(chat, request, True)
    decide(chat.via(nginx(**config)), request, False, status=409)
    release.set()

    assert chat.wait(request.turn_id).outcome == "completed"
    assert (results(model), len(mcp.calls)) == (["finished"], 1)


def test_cancel_ends_the_wait(nginx, model, mcp, config):
    chat, stream, request = ask(nginx(**config), model)

    chat.cancel()

    assert stream.turn().outcome == "cancelled"
    decide(chat, request, True, status=(404, 409))
    assert chat.ask().outcome == "completed" and mcp.calls == []


def test_each_call_needs_a_yes_of_its_own(nginx, model, mcp):
    chat = nginx(**mcp_config(mcp.url, "approve echo;")).chat()
    stream = chat.stream()
    will_call(model, Call("echo", {"n": 1}), Call("echo", {"n": 2}))
    chat.send()
    stream.wait("approval.request", count=2)

    for request in stream.events.of("approval.request"):
        approve = request.data["args"] == {"n": 2}
        chat.post("approval", {"approval_id": request.data["approval_id"], "approve": approve})

    assert stream.turn().outcome == "completed"
    assert [call.args for call in mcp.calls] == [{"n": 2}]


def test_a_renamed_tool_of_a_defined_agent_still_needs_its_approval(nginx, model, mcp):
    mcp.tool("mail.send", lambda _: "sent")
    api = nginx(**mcp_config(mcp.url, "approve mail.send;")).api()
    body = {"name": "lead", "system_prompt": "p", "mode": "primary"}
    agent = api.post("/agents", body | {"tools_enabled": [{"name": "source:crm"}]}).data
    api.post("/teams", {"name": "crew", "orchestrator_id": agent["id"]})
    model.respond(lambda r: ["Done."] if r.results else [Call(r.tools[-1], {})])

    turn = api.chat(team_id="crew").ask(interactive=False)

    assert turn.one("approval.request").data["tool_name"] == "mail.send"
    assert mcp.calls == []


def test_a_name_that_the_server_lacks_puts_all_its_tools_behind_an_approval(nginx, model, mcp):
    mcp.tool("send_invoice", lambda _: "sent")
    node = nginx(**mcp_config(mcp.url, "approve sendInvoice; check_interval 100ms;"))

    refusals = use(node.chat(), model, "send_invoice", "echo", interactive=False)

    assert ["refused" in text for text in refusals] == [True, True] and mcp.calls == []
    node.wait_log(r'\[error\].*"approve" names "sendInvoice"')

    mcp.tool("sendInvoice", lambda _: "sent")
    mcp.wait("tools/list", len(mcp.seen("tools/list")) + 2)
    assert use(node.chat(), model, "echo", interactive=False) == ["{}"]
