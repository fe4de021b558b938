"""Turns against MCP's own servers and its conformance scenarios."""

import pytest

from harness import NODE_MODULES, PEERS
from harness.conformance import Scenario
from harness.mcp import answer, mcp_config, results, start_everything, use, will_call
from scripted_model import Call


def accept(chat, model, call, values=None):
    """Runs a turn whose call asks one question, and returns that question."""
    with chat.stream() as stream:
        will_call(model, call)
        turn_id = chat.send()
        request = stream.wait("input.request", turn_id=turn_id)
        answer(chat, request, values)
        assert stream.turn(turn_id).outcome == "completed"
    return request.data


def test_server_everything(lab, nginx, model):
    port = lab.port()
    server = start_everything(lab, port)
    node = nginx(**mcp_config(f"http://127.0.0.1:{port}/mcp"))
    chat = node.chat()

    will_call(
        model,
        Call("get-sum", {"a": 2, "b": 3}),
        Call("get-structured-content", {"location": "Chicago"}),
        Call("get-resource-links", {"count": 1}),
        Call("get-resource-reference", {}),
        Call("trigger-long-running-operation", {"duration": 0.2, "steps": 2}),
        Call("get-tiny-image", {}),
        Call("get-sum", {"a": "two"}),
    )
    turn = chat.ask()
    total, weather, link, resource, *_ = results(model)
    assert "is 5" in total and "temperature" in weather
    assert "demo://" in link and "plaintext resource" in resource
    assert [event.data["delta"] for event in turn.of("agent.tool.delta")] == ["1/2\n", "2/2\n"]
    assert len(turn.of("agent.tool.complete", is_error=True)) == 1
    assert "left out" not in node.log
    image = turn.one("agent.artifact", name="image-1.png").data
    assert chat.get(f"artifacts/{image['artifact_id']}").content.startswith(b"\x89PNG")

    form = accept(chat, model, Call("trigger-elicitation-request", {}), {"name": "Zoë"})
    assert form["kind"] == "form" and "Zoë" in results(model)[0]

    url = f"http://127.0.0.1:{lab.port()}/consent"
    visit = accept(chat, model, Call("trigger-url-elicitation", {"url": url}))
    assert (visit["kind"], visit["url"]) == ("url", url)
    assert "accept" in results(model)[0]

    server.kill()
    start_everything(lab, port)
    assert use(chat, model, Call("echo", {"message": "again"})) == ["Echo: again"]


def test_server_everything_demands_a_visit_by_an_error(lab, nginx, model):
    port = lab.port()
    start_everything(lab, port)
    chat = nginx(**mcp_config(f"http://127.0.0.1:{port}/mcp")).chat()
    stream = chat.stream()
    url = f"http://127.0.0.1:{lab.port()}/consent"
    will_call(model, Call("trigger-url-elicitation", {"url": url, "errorPath": True}))
    chat.send()

    # The first question is the error's; the second is of the repeated call.
    for count in (1, 2):
        answer(chat, stream.wait("input.request", count=count, kind="url"))

    assert not stream.turn().one("agent.tool.complete").data["is_error"]


def test_a_stateless_server_on_the_official_sdk(lab, nginx, model):
    port = lab.port()
    lab.spawn_node([PEERS / "stateless_mcp.mjs", NODE_MODULES, port], port)
    chat = nginx(**mcp_config(f"http://127.0.0.1:{port}/mcp")).chat()

    accept(chat, model, Call("greet", {}), {"name": "Zoë"})
    assert results(model) == ["Hello, Zoë"]

    zones = ["eu", " Zürich\r\n", ""]
    calls = [Call(model.requests[0].tools[0], {"zone": zone}) for zone in zones]
    assert use(chat, model, *calls) == [f"in {zone}" for zone in zones]


@pytest.mark.parametrize(
    ("scenario", "version"),
    [
        ("initialize", "2025-11-25"),
        ("tools_call", "2025-11-25"),
        ("sse-retry", "2025-11-25"),
        ("elicitation-sep1034-client-defaults", "2025-11-25"),
        ("tools_call", "2026-07-28"),
        ("request-metadata", "2026-07-28"),
        ("sep-2322-client-request-state", "2026-07-28"),
        ("http-standard-headers", "2026-07-28"),
        ("http-custom-headers", "2026-07-28"),
        ("http-invalid-tool-headers", "2026-07-28"),
        ("json-schema-ref-no-deref", "2026-07-28"),
    ],
)
def test_conformance(lab, nginx, model, scenario, version):
    runner = Scenario(lab, scenario, version)
    given = runner.context.get("toolCalls")

    @model.respond
    def call_every_tool(request):
        if request.results or not request.tools:
            return ["Done."]
        if given:
            return [Call(call["name"], call["arguments"]) for call in given]
        return [Call(name, {"a": 2, "b": 3, "region": "eu"}) for name in request.tools]

    node = nginx(**mcp_config(runner.url.replace("localhost", "127.0.0.1")))
    chat = node.chat()
    stream = chat.stream()
    chat.send()
    count = 1
    while (event := stream.wait("input.request", "turn.completed", count=count)).agent:
        answer(chat, event, {"confirmed": True} if version == "2026-07-28" else None)
        count += 1
    node.stop()

    runner.finish()
