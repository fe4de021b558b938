"""What the thread protocols refuse, before it leaves a chat or reaches a model."""

import pytest

from harness import wait_until

SAID = {"id": "1", "role": "user", "content": "Hi", "parts": [{"type": "text", "text": "Hi"}]}
BODIES = {
    "ag-ui": {"threadId": "t", "runId": "r", "messages": [SAID]},
    "ai-sdk": {"id": "t", "messages": [SAID]},
}
REMOTE = {
    "content": [{"type": "image", "source": {"type": "url", "value": "https://files.test/a"}}],
    "parts": [{"type": "file", "url": "https://files.test/a"}],
}


@pytest.mark.parametrize("protocol", BODIES)
def test_a_bad_field_is_a_400_that_names_it(api, model, protocol):
    for field, value in [
        ("temperature", 0),
        ("messages", []),
        ("messages", [7]),
        ("messages", [SAID | {"id": None}]),
        ("messages", [SAID | {"role": "system"}]),
        ("messages", [SAID | {"content": " ", "parts": []}]),
        ("messages", [SAID | REMOTE]),
        ("tools", [{"name": "a b"}] if protocol == "ag-ui" else {"a b": {}}),
    ]:
        reply = api.post(f"/{protocol}/assistant", BODIES[protocol] | {field: value}, status=400)
        assert field in reply.text

    api.post(f"/{protocol}/nobody", BODIES[protocol], status=404)

    assert api.get("/workspaces/default/chats").data == [] and model.requests == []


@pytest.mark.parametrize("protocol", BODIES)
def test_a_repeat_gets_the_first_turn(api, model, protocol):
    first, second = (api.post(f"/{protocol}/assistant", BODIES[protocol]).text for _ in range(2))

    assert "You said: " in first and first == second and len(model.requests) == 1


@pytest.mark.parametrize("protocol", BODIES)
def test_a_first_request_that_a_budget_refuses_leaves_no_chat(nginx, redis, protocol):
    node = nginx(http="atp_budget all key=all tokens=15;")
    api, kept = node.api(), node.chat()
    kept.ask()
    redis.wait_settled()

    api.post(f"/{protocol}/assistant", BODIES[protocol], status=402)

    wait_until(lambda: len(api.get("/workspaces/default/chats").data) == 1, "the chat to go")
    node.restart(http="")
    assert "You said: " in node.api().post(f"/{protocol}/assistant", BODIES[protocol]).text
