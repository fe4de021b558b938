"""Fork and restore."""

import envai
import pytest

from harness import KEYS, PROTOCOLS, wait_until
from harness.mcp import use
from harness.relay import Relay
from scripted_model import Call, Gate, Status

CONTEXT = [
    {"kind": "compacted", "content": 'We spoke of "tea".\n'},
    {"kind": "assistant", "content": "Green,\nthen.", "turn_id": None},
]


def fork(source, destination_id, status=200):
    return source.post("fork", {"destination_chat_id": destination_id}, status=status)


def restore(chat, context=CONTEXT, status=200):
    return chat.post("restore", {"orchestrator_context": context}, status=status)


def test_a_fork_has_the_history_and_outlives_its_source_and_a_crash(nginx, model, redis):
    node = nginx(agent="tools plan;")
    source, copy = node.chat(), node.chat()
    use(source, model, Call("plan", {"plan": "1.\n2."}))

    with envai.EnvaiClient(KEYS["alice"], base_url=node.origin) as sdk:
        sdk.chats.fork(source.id, body={"destination_chat_id": copy.id})
    node.kill()
    redis.kill()
    redis.start()
    node.start()

    source.via(node).ask("Next")
    node.api().delete(source.path)
    copy.via(node).ask("Next")
    assert len(model.requests[-1].messages) == 5
    assert model.requests[-1].body == model.requests[-2].body


def test_a_fork_needs_an_idle_source_and_an_empty_destination_beside_it(node, api, chat, model):
    used, restored, empty = api.chat(), api.chat(), api.chat()
    used.ask()
    restore(restored)
    elsewhere = api.chat(api.post("/workspaces", {"name": "w"}).data["id"])
    foreign = node.chat("bob")

    for other in (chat.id, used.id, restored.id, elsewhere.id, foreign.id, "x", None):
        assert fork(chat, other, 422).code == "invalid_fork_destination"
    fork(chat.via(node.api("bob")), foreign.id, 404)
    restore(chat.via(node.api("bob")), status=404)

    model.reply(Gate())
    chat.send()
    assert fork(chat, empty.id, 409).code == restore(chat, status=409).code == "turn_in_progress"


def test_a_fork_whose_reply_is_lost_succeeds_once(nginx, lab, redis, model):
    relay = Relay(lab, redis.port)
    node = nginx(redis=f"server {relay.address};")
    source, first, copy = node.chat(), node.chat(), node.chat()
    source.ask("Mark my words")
    fork(source, first.id)

    lost = relay.lose_reply(b"Mark my words")
    fork(source, copy.id)
    assert lost.is_set()

    copy.ask()
    assert len(model.requests[-1].messages) == 3


def test_restore_replaces_the_history_and_opens_no_turn(node, chat, model):
    chat.ask("Forget this")
    model.reply(Status(400))
    failed = chat.send()
    chat.wait(failed)
    events = len(chat.events())

    with envai.EnvaiClient(KEYS["alice"], base_url=node.origin) as sdk:
        assert sdk.chats.restore(chat.id, body={"orchestrator_context": CONTEXT}).turn_id is None

    assert len(chat.events()) == events
    chat.post("retry", {"turn_id": failed}, status=409)
    chat.ask("Next")
    summary, *rest = model.requests[-1].history
    assert CONTEXT[0]["content"] in summary[1]
    assert rest == [("assistant", "Green,\nthen."), ("user", "Next")]


def test_a_malformed_context_is_refused(chat):
    first, second = CONTEXT
    for context in ([], None, [second], [first, first], [1], [first | {"content": 1}]):
        assert restore(chat, context, 422).code == "invalid_orchestrator_context"


@pytest.mark.parametrize("command", ["fork", "restore"])
def test_a_history_counts_as_storage(nginx, redis, command):
    api = nginx(http="atp_user_storage 10k;").api()
    source, other = api.chat(), api.chat()
    large = [{"kind": "compacted", "content": "x" * 6000}]
    restore(source, large)
    (user,) = [key for key in redis.keys() if key.endswith("}") and "prj_" in key]
    wait_until(lambda: int(redis.call("HGET", user, "stored")) > 6000)

    refused = range(400, 600)
    reply = fork(source, other.id, refused) if command == "fork" else restore(other, large, refused)

    assert "storage" in reply.code


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_empty_items_of_a_restored_context_do_not_break_the_chat(nginx, protocol):
    chat = nginx(model=f"protocol {protocol};").chat()
    items = [("compacted", ""), ("assistant", ""), ("assistant", " "), ("assistant", "Hi")]
    context = [{"kind": kind, "content": content} for kind, content in items]

    chat.post("restore", {"orchestrator_context": context})

    assert chat.ask().outcome == "completed"
