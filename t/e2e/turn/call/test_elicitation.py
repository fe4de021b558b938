"""Forms and links that an MCP server puts to the person in the chat."""

import json
import time

import pytest

from harness import TIMEOUT
from harness.mcp import McpServer, answer, mcp_config, results, use, will_call

SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "nights": {"type": "integer", "default": 1}},
    "required": ["city"],
}
FORM = {"method": "elicitation/create", "params": {"message": "Where?", "requestedSchema": SCHEMA}}


def add_form(mcp, form=FORM):
    def book(request):
        if not mcp.stateless:
            request.event(id=0, **form)
            return json.dumps(mcp.responses.get(timeout=TIMEOUT)["result"])
        if request.params.get("requestState") != "kept":
            requests = {"trip": form}
            return {
                "resultType": "input_required",
                "inputRequests": requests,
                "requestState": "kept",
            }
        return json.dumps(request.params["inputResponses"]["trip"])

    mcp.tool("book", book)


def ask(node, model):
    chat = node.chat()
    stream = chat.stream()
    will_call(model, "book")
    chat.send()
    return chat, stream, stream.wait("input.request")


def test_a_form_is_checked_and_gets_its_defaults(nginx, model, any_mcp):
    add_form(any_mcp)
    chat, stream, request = ask(nginx(**mcp_config(any_mcp.url)), model)
    assert [request.data[key] for key in ("kind", "source", "schema")] == ["form", "crm", SCHEMA]

    answer(chat, request, {"nights": "many"}, status=422)
    answer(chat, request, {"city": "Köln"}, status=204)

    assert stream.turn().one("input.resolved").data["action"] == "accept"
    assert json.loads(results(model)[0])["content"] == {"city": "Köln", "nights": 1}


def test_the_server_hears_of_a_no_and_of_silence(nginx, model, any_mcp):
    add_form(any_mcp)
    node = nginx(**mcp_config(any_mcp.url), server="atp_wait_time 300ms;")

    assert use(node.chat(), model, "book", interactive=False) == ['{"action": "decline"}']
    assert use(node.chat(), model, "book") == ['{"action": "cancel"}']


def test_the_time_of_the_person_is_not_that_of_the_tool(nginx, model, mcp):
    add_form(mcp)
    config = mcp_config(mcp.url, "timeout 1s; read_timeout 1s;", http="atp_lease_time 1s;")
    chat, stream, request = ask(nginx(**config), model)

    time.sleep(1.5)
    answer(chat.via(nginx(**config)), request, {"city": "Oslo"})

    assert stream.turn().outcome == "completed"
    assert "Oslo" in results(model)[0] and len(mcp.calls) == 1


def test_a_form_outlives_a_reload(nginx, model, any_mcp):
    add_form(any_mcp)
    node = nginx(**mcp_config(any_mcp.url))
    chat, stream, request = ask(node, model)
    stream.close()

    old = node.reload()
    if any_mcp.stateless:
        node.wait_gone(old)
    answer(chat, request, {"city": "Oslo"})

    assert chat.wait(request.turn_id).outcome == "completed"
    assert "Oslo" in results(model)[0]
    node.wait_gone(old)


def test_a_stateless_form_outlives_every_nginx(lab, nginx, model):
    mcp = McpServer(lab, stateless=True)
    add_form(mcp)
    node = nginx(**mcp_config(mcp.url))
    chat, _, request = ask(node, model)

    node.kill()
    chat = chat.via(nginx(**mcp_config(mcp.url)))
    answer(chat, request, {"city": "Oslo"})

    assert chat.wait(request.turn_id).outcome == "completed"
    assert "Oslo" in results(model)[0]
    assert mcp.calls[0].id != mcp.calls[1].id


def test_an_open_call_that_dies_with_its_worker_closes_its_form(nginx, model, mcp):
    add_form(mcp)
    node = nginx(**mcp_config(mcp.url, http="atp_lease_time 1s;"))
    chat, _, request = ask(node, model)

    node.kill(node.workers[0])

    assert chat.wait(request.turn_id).one("input.resolved").data["action"] == "expire"
    assert "unknown" in results(model)[0] and len(mcp.calls) == 1


def test_a_form_that_the_server_gives_up_is_closed(nginx, model, mcp):
    mcp.tool("book", lambda request: request.event(id=0, **FORM) or "too late")

    assert use(nginx(**mcp_config(mcp.url)).chat(), model, "book") == ["too late"]


def test_cancel_closes_a_form(nginx, model, any_mcp):
    add_form(any_mcp)
    chat, stream, _ = ask(nginx(**mcp_config(any_mcp.url)), model)

    chat.cancel()

    assert stream.turn().outcome == "cancelled"
    assert len(any_mcp.calls) == 1


@pytest.mark.parametrize("scheme", ["javascript:", "file://"])
def test_a_link_that_is_not_a_web_address_is_never_shown(nginx, model, any_mcp, scheme):
    add_form(any_mcp, FORM | {"params": {"mode": "url", "message": "Go", "url": f"{scheme}/run()"}})
    will_call(model, "book")

    turn = nginx(**mcp_config(any_mcp.url)).chat().ask()

    assert turn.outcome == "completed" and not turn.of("input.request")


def test_endless_rounds_are_given_up(lab, nginx, model):
    mcp = McpServer(lab, stateless=True)
    mcp.tool("book", lambda _: {"resultType": "input_required", "requestState": "again"})

    assert "given up" in use(nginx(**mcp_config(mcp.url)).chat(), model, "book")[0]
    assert len(mcp.calls) == 11
