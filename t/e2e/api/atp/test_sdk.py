"""Envai's official Python SDK, as it is published."""

import envai
import pytest
from envai import errors

from harness import KEYS
from harness.client import Chat
from scripted_model import Gate, Pause, Reset, Status, Think, Usage


@pytest.fixture
def sdk(node):
    with envai.EnvaiClient(KEYS["alice"], base_url=node.origin) as client:
        yield client


@pytest.fixture
def chat(sdk):
    workspace = sdk.workspaces.create(body={"name": "Support"})
    return sdk.chats.create(workspace.id, body={"team_id": sdk.teams.list()[0].id})


def test_it_runs_several_turns(sdk, chat, model):
    model.reply(Think("Hm."), "Hello, ", "Alice.", Usage(12, 3))

    results = [sdk.chats.send_and_wait(chat.id, text) for text in ("One", "Two", "Three 😀")]

    assert [r.text for r in results] == ["Hello, Alice.", "You said: Two", "You said: Three 😀"]
    assert {r.terminal_event.type for r in results} == {"turn.completed"}
    assert (results[0].usage.input_tokens, results[0].usage.output_tokens) == (12, 3)
    assert len(model.wait(3).history) == 5

    completions = sdk.completions.iterate(chat.workspace_id, chat.id, per_page=2)
    assert [c.id for c in completions] == [r.turn_id for r in reversed(results)]


def test_it_reads_the_resources(sdk, chat):
    assert sdk.health_check().data.status == "up"
    assert sdk.get_capabilities().contract_version == 3
    assert [w.name for w in sdk.workspaces.list()] == ["Support"]
    assert sdk.chats.get(chat.workspace_id, chat.id).team_id == chat.team_id
    assert [c.id for c in sdk.chats.list(chat.workspace_id)] == [chat.id]
    assert [agent.name for agent in sdk.agents.list()] == ["assistant"]
    assert sdk.models.list().defaults.orchestrator == "main"


def test_it_ends_up_with_the_right_text_though_it_knows_no_retry(sdk, chat, model):
    model.reply("Half an ans", Pause(0.1), Reset())
    model.reply("A whole answer")

    assert sdk.chats.send_and_wait(chat.id, "Hi").text == "A whole answer"


def test_it_finds_the_turn_of_a_repeated_message(sdk, chat, model):
    first, again = (sdk.chats.send_and_wait(chat.id, "Hi", idempotency_key="k") for _ in range(2))

    assert (again.turn_id, again.text) == (first.turn_id, first.text)
    assert len(model.requests) == 1


def test_it_cancels_a_turn_and_understands_a_failed_one(sdk, chat, model):
    model.reply("Once upon", Gate())
    model.reply(Status(400))

    for event in sdk.chats.send_and_stream(chat.id, "A story"):
        if event.type == "agent.text.delta":
            sdk.chats.cancel(chat.id)

    assert event.type == "turn.cancelled"
    assert sdk.chats.send_and_wait(chat.id, "Hi").terminal_event.type == "turn.failed"


def test_it_follows_its_turn_while_another_client_queues_and_edits(api, sdk, chat, model):
    first = sdk.chats.send_and_wait(chat.id, "One").turn_id
    model.reply("Once upon", gate := Gate())
    edit = {"message": "Un", "replaces": first, "if_busy": "queue"}

    for event in sdk.chats.send_and_stream(chat.id, "Two"):
        if event.type == "agent.text.delta":
            queued = api.post(f"/atp/v3/chats/{chat.id}/messages", edit).json["turn_id"]
            gate.release()

    assert event.type == "turn.completed"
    Chat(api, {"id": chat.id, "workspace_id": chat.workspace_id}).wait(queued)
    assert sdk.chats.send_and_wait(chat.id, "Deux").text == "You said: Deux"
    assert [text for _, text in model.requests[-1].history] == ["Un", "You said: Un", "Deux"]


def test_it_raises_its_own_errors(node, sdk, chat):
    with pytest.raises(errors.ConflictError):
        sdk.chats.cancel(chat.id)

    for key, error in [(KEYS["bob"], errors.NotFoundError), ("wrong", errors.AuthenticationError)]:
        with envai.EnvaiClient(key, base_url=node.origin) as other, pytest.raises(error):
            other.chats.send_message(chat.id, body={"message": "Hi"})
