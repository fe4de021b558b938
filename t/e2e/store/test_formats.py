"""What a release has stored in Redis opens, whole, in every later one.

`formats/N.json` is a dump of format N, and is never changed once that is released.
The second test leaves the current format's dump in `build/`, for a new one to be copied from.
"""

import json
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

import pytest

from harness import ROOT, wait_until
from harness.client import Chat
from harness.files import ask_with, attach, save, sent
from harness.mcp import mcp_config
from harness.schedules import make_due, settled
from scripted_model import Call, Pause, Silence, Status, Think

DUMPS = sorted((Path(__file__).parent / "formats").glob("*.json"))
TOKEN = "a-personal-token"
LOCATE = {"name": "locate", "parameters": {"type": "object"}}
READERS = {
    "string": ["GET"],
    "list": ["LRANGE", 0, -1],
    "set": ["SMEMBERS"],
    "stream": ["XRANGE", "-", "+"],
    "hash": ["HGETALL"],
    "zset": ["ZRANGE", 0, -1, "WITHSCORES"],
}


@pytest.fixture
def start(nginx, mcp):
    http = "atp_lease_time 1s; atp_wait_time 365d; atp_budget all key=all tokens=1000000;"
    config = mcp_config(mcp.url, "user_setting token header=X-Token; approve pay;", http)
    mcp.tool("pay", lambda _: "Paid")
    return lambda: nginx(**config | {"agent": "mcp crm; tools write cron;"})


def contents(redis):
    def value(key, kind):
        command, *span = READERS[kind]
        found = redis.call(command, key, *span)
        paired = kind in ("hash", "zset")
        return dict(zip(found[::2], found[1::2], strict=True)) if paired else found

    kinds = {key: redis.call("TYPE", key) for key in redis.keys()}
    return {key: [kind, value(key, kind)] for key, kind in kinds.items()}


def restore(redis, keys):
    for key, (kind, value) in keys.items():
        match kind:
            case "string":
                redis.call("SET", key, value)
            case "list" | "set":
                redis.call("RPUSH" if kind == "list" else "SADD", key, *value)
            case "hash":
                redis.call("HSET", key, *chain(*value.items()))
            case "zset":
                redis.call("ZADD", key, *chain(*map(reversed, value.items())))
            case "stream":
                for number, fields in value:
                    redis.call("XADD", key, number, *fields)


def record(node, redis, model):
    """Stores one of everything. Returns the keys, and what the API says of them."""
    api = node.api()
    api.put("/settings/crm", {"values": {"token": TOKEN}})
    api.post("/tools", LOCATE)
    lead = {
        "name": "lead",
        "system_prompt": "Lead.",
        "external_tools_enabled": [{"name": "locate"}],
    }
    lead |= {"mode": "primary", "tools_enabled": [{"name": "source:crm"}]}
    lead = api.post("/agents", lead).data["id"]
    team = api.post("/teams", {"name": "own", "orchestrator_id": lead}).data["id"]
    idle, failed, running, waiting = api.chat(), api.chat(), api.chat(), api.chat(team_id=team)
    project = f"/projects/{api.get(idle.path).data['project_id']}"
    api.post(f"{project}/skills", {"name": "brevity", "content": "Be brief."})
    save(api, "/notes/é.md", "Saved")

    model.reply(Think("Hm."), "Writing", Call("write", {"path": "/made.md", "content": "Made"}))
    model.reply("Written ✓")
    attachment = attach(idle, "Attached text")
    artifact = ask_with(idle, attachment).one("agent.artifact").data["artifact_id"]
    cron = {"origin_chat_id": api.chat().id, "prompt": "Wake up", "interval_minutes": 600}
    api.post("/workspaces/default/crons", cron | {"repeat_count": 1})

    model.reply(Status(400))
    turns = {"failed": failed.ask("A failed question").id}

    model.reply(Call("pay"))
    turns["waiting"] = waiting.send("Pay the bill")
    waiting.stream().wait("approval.request")

    model.reply("First", Call("echo", {"n": 1}))
    model.reply("Bro", Pause(0.06), "ken", Silence())
    turns["running"] = running.send("A running question")
    running.stream().wait_text("Broken")

    paths = ["/workspaces", "/agents", "/teams", "/tools", "/settings", f"{project}/skills"]
    paths += [idle.path, f"{idle.path}/attachments", f"{idle.path}/completions"]
    paths += [f"{idle.path}/attachments/{attachment}/download?kind=original"]
    paths += [f"/atp/v3/chats/{idle.id}/{route}" for route in ("snapshot", f"artifacts/{artifact}")]
    paths += ["/workspaces/default/files?path=/notes/é.md"]
    chats = {"idle": idle, "failed": failed, "running": running, "waiting": waiting}
    dump = {
        "turns": turns,
        "chats": {name: api.get(chat.path).data for name, chat in chats.items()},
        "replies": {path: read(api, path) for path in paths},
        "logs": {name: [e.raw.decode() for e in chat.events()] for name, chat in chats.items()},
    }
    redis.wait_settled()
    node.kill()
    return dump | {"keys": contents(redis)}


def read(api, path):
    reply = api.get(path)
    return reply.text if "Content-Disposition" in reply.headers else reply.json


def within(old, new):
    """A later version may add fields, and nothing else."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(k in new and within(v, new[k]) for k, v in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


def check(dump, start, redis, model, mcp):
    redis.call("FLUSHALL")
    restore(redis, dump["keys"])
    earlier_calls = len(mcp.calls)
    model.reply("Resumed", when=lambda request: request.prompt == "A running question")
    api = start().api()
    chats = {name: Chat(api, resource) for name, resource in dump["chats"].items()}
    idle, failed, running, waiting = chats.values()

    assert running.wait(dump["turns"]["running"]).text == "First\n\nResumed"
    assert len(mcp.calls) == earlier_calls

    # Nobody has touched these.
    wait_until(lambda: not redis.keys(f"*{idle.id}:log") + redis.keys(f"*{failed.id}:log"), "packs")

    for name, log in dump["logs"].items():
        assert [event.raw.decode() for event in chats[name].events()][: len(log)] == log
    for path, reply in dump["replies"].items():
        assert within(reply, read(api, path)), path

    (hit,) = wait_until(lambda: api.get("/workspaces/default/chats?q=written").data)
    assert (hit["id"], hit["snippet"]) == (idle.id, "Writing Written ✓")

    request = waiting.events().one("approval.request")
    in_time = datetime.fromisoformat(request.data["deadline"]) > datetime.now(UTC)
    if in_time:
        waiting.post("approval", {"approval_id": request.data["approval_id"], "approve": True})
    assert waiting.wait(dump["turns"]["waiting"]).outcome == "completed"
    assert len(mcp.calls) == earlier_calls + in_time
    (resumed,) = [r for r in model.requests if r.results and r.prompt == "Pay the bill"]
    assert (resumed.system, "locate" in resumed.tools) == ("Lead.", True)

    again = failed.post("retry", {"turn_id": dump["turns"]["failed"]}).json["turn_id"]
    assert failed.wait(again).text == "You said: A failed question"

    model.reply(Call("echo"))
    assert idle.ask("More").outcome == "completed"
    assert "Attached text" in sent(model) and "Written ✓" in sent(model)
    assert mcp.calls[-1].headers["X-Token"] == TOKEN

    (cron,) = api.get("/workspaces/default/crons").data
    if not cron["scheduled_count"]:
        make_due(redis, cron)
    assert settled(redis, cron)["delivery_count"] == 1
    woken = Chat(api, api.get(f"/workspaces/default/chats/{cron['origin_chat_id']}").data)
    assert woken.stream().turn().one("turn.started").data["input"] == cron["prompt"] == "Wake up"


@pytest.mark.parametrize("path", DUMPS, ids=lambda path: path.stem)
def test_a_dump_of_each_format_opens(path, start, redis, model, mcp):
    check(json.loads(path.read_text()), start, redis, model, mcp)


def test_a_chat_of_format_1_goes_back_only_as_far_as_its_context_is_known(start, redis, model):
    dump = json.loads(DUMPS[0].read_text())
    restore(redis, dump["keys"])
    api = start().api()
    chat, running = (Chat(api, dump["chats"][name]) for name in ("idle", "running"))
    running.wait(dump["turns"]["running"])
    (old,) = (turn["turn_id"] for turn in chat.snapshot()["turns"])

    def fork(status):
        body = {"destination_chat_id": api.chat().id, "turn_id": old}
        return chat.post("fork", body, status=status)

    fork(200)
    chat.ask("Second")
    chat.ask("Edited", replaces=chat.ask("Third").id)
    assert "Written ✓" in sent(model) and "Third" not in sent(model)

    assert fork(409).code == "turn_not_rewindable"
    assert chat.post("regenerate", {"turn_id": old}, status=409).code == "turn_not_rewindable"
    chat.ask("Afresh", replaces=old)
    assert model.requests[-1].history == [("user", "Afresh")]


def test_the_current_format_has_a_dump_like_the_one_it_makes_now(start, redis, model, mcp):
    dump = record(start(), redis, model)
    (ROOT / "build/format.json").write_text(json.dumps(dump, indent=1) + "\n")
    check(dump, start, redis, model, mcp)

    formats = {
        fields["format"]
        for kind, fields in dump["keys"].values()
        if kind == "hash" and "format" in fields
    }
    assert formats and formats <= {path.stem for path in DUMPS}
