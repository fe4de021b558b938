"""Fork and restore."""

import json

import envai
import pytest

from harness import KEYS, PROTOCOLS, wait_until
from harness.files import PNG, ask_with, attach, attachments, download, encoded, sent, stored
from harness.mcp import use
from harness.redis_setups import replica_of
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


def inputs(chat):
    """Those of all the pages of its snapshot."""
    page = chat.snapshot()
    turns = page["turns"]
    while page["next"]:
        page = chat.snapshot(cursor=page["next"])
        turns = page["turns"] + turns
    return [(turn["input"], turn.get("inherited", False)) for turn in turns]


def test_the_snapshot_of_a_fork_shows_its_history(api):
    source, child, grandchild = api.chat(), api.chat(), api.chat()
    for number in range(23):
        source.ask(str(number))
    fork(source, child.id)
    shown = [turn | {"inherited": True} for turn in source.snapshot()["turns"]]
    source.ask("Later")
    api.delete(source.path)

    assert child.snapshot() == {"seq": 0, "queue": [], "turns": shown, "next": "f3"}
    child.ask("Child")
    fork(child, grandchild.id)
    grandchild.ask("Grandchild")

    history = [(str(number), True) for number in range(23)]
    assert inputs(child) == [*history, ("Child", False)]
    assert inputs(grandchild) == [*history, ("Child", True), ("Grandchild", False)]
    assert len(grandchild.completions()) == 1


def test_attachments_last_until_the_last_fork_is_deleted(api, redis, model):
    source, child, grandchild = api.chat(), api.chat(), api.chat()
    image = PNG + bytes(300_000)
    attachment = attach(source, image, "cat.png")
    ask_with(source, attachment)
    fork(source, child.id)
    fork(child, grandchild.id)
    ask_with(source, attach(source, PNG + bytes(500_000), "later.png"))

    api.delete(source.path)
    api.delete(child.path)

    api.get(source.path, status=404)
    wait_until(lambda: 300_000 < stored(redis) < 330_000, "one image to be charged")
    grandchild.ask()
    assert encoded(image) in sent(model)
    assert [item["attachment_id"] for item in attachments(grandchild)] == [attachment]
    assert download(grandchild, attachment).content == image
    ask_with(grandchild, attachment)
    assert encoded(image) in json.dumps(model.requests[-1].body["messages"][-1])

    api.delete(grandchild.path)

    wait_until(lambda: not redis.keys("*cht_*") and stored(redis) < 1000, "all to be gone")


@pytest.mark.parametrize("what", ["workspace", "user"])
def test_lent_files_go_with_their_workspace_or_user(nginx, redis, what):
    node = nginx(server="location /admin/ { atp_admin admins; atp_key_file atp.keys; }")
    api = node.api()
    workspace = api.post("/workspaces", {"name": "w"}).data["id"]
    source, copy = api.chat(workspace), api.chat(workspace)
    ask_with(source, attach(source, PNG, "cat.png"))
    fork(source, copy.id)
    api.delete(source.path)

    if what == "user":
        node.api("carol", prefix="/admin").delete("/users/alice")
    else:
        api.delete(f"/workspaces/{workspace}")

    wait_until(lambda: not redis.keys("*cht_*") + redis.keys("*:accounts"), "all to be gone")


@pytest.mark.parametrize("replicas", [0, 1])
def test_a_fork_that_does_not_fit_leaves_its_destination_empty(lab, nginx, redis, replicas):
    if replicas:
        replica_of(lab, redis)
    api = nginx(http="atp_user_storage 1000k;", redis=f"replicas {replicas};").api()
    source, copy = api.chat(), api.chat()
    source.ask("x" * 150_000)
    redis.wait_settled()
    before = stored(redis)

    fork(source, copy.id, 413)

    assert copy.snapshot()["turns"] == []
    wait_until(lambda: stored(redis) == before, "the storage to come back")
