"""A fleet moves from release 0.1.0, built from the history, one node at a time."""

import fcntl
import os
import subprocess

import pytest

from harness import ROOT, wait_until
from harness.files import ask_with, attach, sent
from harness.mcp import mcp_config
from harness.nginx import NO_LEAK_CHECK
from harness.schedules import create, make_due, settled
from scripted_model import Call, Gate, Pause, Silence

RELEASE = "e7854b0"

# The first test to run builds the release, and the others wait for it.
pytestmark = pytest.mark.timeout(400)


@pytest.fixture(scope="session")
def release():
    """The release's module. It is kept, for each nginx that it has been built for."""
    source = os.environ.get("ATP_NGINX_SRC")
    directory = ROOT / "build/releases" / RELEASE / os.path.basename(source or "stock")
    directory.mkdir(parents=True, exist_ok=True)
    module = directory / "build/ngx_http_atp_module.so"

    with open(directory / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not module.exists():
            parts = ["Makefile", "config", "config.make", "ngx_atp_module", "scripts"]
            tar = subprocess.check_output(["git", "archive", RELEASE, *parts], cwd=ROOT)
            subprocess.run(["tar", "-x", "-C", directory], input=tar, check=True)
            make = ["make", "-s", "-j2", "-C", directory, "CFLAGS=-O0"]
            make += [f"UNPACKED={ROOT}/build/debian/usr/share/nginx/src"]
            subprocess.run(make + [f"NGINX_SRC={source}"] * bool(source), check=True)
    return module


@pytest.fixture
def start(nginx, redis, mcp, release):
    config = mcp_config(mcp.url, "approve echo;", "atp_lease_time 1s;")
    config["location"] = "atp_rules rules.md;"
    config["files"] = config["files"] | {"rules.md": "Be kind."}

    def start(old=False):
        before = listeners(redis)
        node = nginx(**config, **({"module": release, "env": NO_LEAK_CHECK} if old else {}))
        wait_until(lambda: listeners(redis) > before, "the node to subscribe")
        return node

    return start


def listeners(redis):
    return redis.call("PUBSUB", "SHARDNUMSUB", "atp:{c63}:due")[1]


def formats(redis):
    hashes = [key for key in redis.keys("*}:cht_*") if key.count(":") == 2]
    return {redis.call("HGET", key, "format") for key in hashes}


def let_a_minute_pass(redis):
    for key in redis.keys("*:upgrade"):
        redis.call("HINCRBY", key, "older", -60_000)


def raw(events):
    return [event.raw for event in events]


def test_a_chat_neither_queues_nor_goes_back_until_the_old_nodes_are_gone(start, redis, model):
    old, new = start(old=True), start()
    chat = old.chat()
    first, second = chat.ask("One").id, chat.ask("Two").id
    chat = chat.via(new)

    def refusal(**fields):
        return chat.post("messages", {"message": "x", **fields}, status=409).code

    model.reply(gate := Gate(), "Done")
    third = chat.send("Three")
    assert refusal(if_busy="queue") == "turn_in_progress"
    gate.release()
    chat.wait(third)
    assert refusal(replaces=first) == "turn_not_rewindable"

    old.kill()
    wait_until(lambda: listeners(redis) == 1, "Redis to notice")
    let_a_minute_pass(redis)
    wait_until(lambda: formats(redis) == {"2"}, "the upgrade")

    assert refusal(replaces=second) == refusal(replaces=third) == "turn_not_rewindable"
    chat.ask("Cinq", replaces=chat.ask("Five").id)
    asked = [text for role, text in model.requests[-1].history if role == "user"]
    assert asked == ["One", "Two", "Three", "Cinq"]


def test_a_fleet_upgrades_one_node_at_a_time(start, redis, model):
    first, second = start(old=True), start(old=True)
    idle, talking, running, waiting = (first.chat() for _ in range(4))
    untouched = raw(idle.ask("Long ago"))

    model.reply(Call("echo"))
    waiting_id = waiting.send()
    approval = waiting.stream().wait("approval.request").data["approval_id"]

    model.reply("Old", Silence())
    model.reply("New", gate := Gate(), " text")
    running_id = running.send()
    reader = running.via(second).stream()
    reader.wait_text("Old")

    def talk(*nodes):
        """A chat goes on at every node, wherever it was made, and reads alike at each."""
        for chat in (talking.via(nodes[0]), nodes[0].chat(), nodes[1].chat()):
            for node in nodes:
                model.reply("One", Pause(0.05), " two", Pause(0.05), " three")
                assert chat.via(node).ask().text == "One two three"
            assert raw(chat.via(nodes[0]).events()) == raw(chat.via(nodes[1]).events())

    # Whichever node takes the running turn over, the other one follows it.
    first.kill()
    wait_until(lambda: listeners(redis) == 1, "Redis to notice")
    first = start()
    gate.wait()
    talk(first, second)
    gate.release()
    assert reader.turn(running_id).text == "New text"
    assert formats(redis) == {"1"} and not redis.keys("*:packs")

    second.stop(graceful=True)
    wait_until(lambda: listeners(redis) == 1, "Redis to notice")
    second = start()
    talk(first, second)
    assert formats(redis) == {"1"}

    let_a_minute_pass(redis)
    wait_until(lambda: formats(redis) == {"2"}, "the search for old chats")
    wait_until(lambda: [waiting.id in key for key in redis.keys("*:log")] == [True], "the packs")
    assert raw(idle.via(first).events()) == untouched

    model.reply("Echoed")
    waiting.via(second).post("approval", {"approval_id": approval, "approve": True})
    assert waiting.via(first).wait(waiting_id).outcome == "completed"
    talk(first, second)


@pytest.mark.parametrize("made_by_old", [False, True], ids=["new turn", "old turn"])
def test_an_old_node_leaves_a_turn_that_a_new_one_has_run(start, redis, model, made_by_old):
    old, new = start(old=True), start()
    chat = (old if made_by_old else new).chat()
    model.reply(Call("echo"), times=2)
    model.reply("Done")
    stream = chat.via(old).stream()
    turn_id = chat.send()

    for count, node in enumerate((new, old), 1):
        request = stream.wait("approval.request", count=count).data
        wait_until(lambda: not redis.call("HGET", *redis.keys(f"*{chat.id}"), "lease"), "a pause")
        chat.via(node).post("approval", {"approval_id": request["approval_id"], "approve": True})

    assert stream.turn(turn_id).outcome == "completed"
    old.wait_log('does not know "its format"')
    assert "cannot be read" not in old.log


@pytest.mark.parametrize("made_by_old", [False, True], ids=["new schedule", "old schedule"])
def test_a_schedule_of_either_version_fires_on_the_other(start, redis, model, made_by_old):
    keeper, maker = start(old=not made_by_old), start(old=made_by_old)
    chat = maker.chat()
    cron = create(chat)
    maker.stop()

    make_due(redis, cron)

    after = settled(redis, cron)
    assert (after["delivery_count"], after["status"]) == (1, "active")
    assert chat.via(keeper).stream().turn().outcome == "completed"
    assert "Be kind." in model.wait().system


def test_a_fork_that_would_share_files_waits_for_the_last_old_node(start, redis):
    old, new = start(old=True), start()
    plain, source = new.chat(), new.chat()
    plain.ask()
    ask_with(source, attach(source, "Attached text"))
    body = {"destination_chat_id": new.chat().id}

    plain.post("fork", {"destination_chat_id": new.chat().id})
    source.post("fork", body, status=503)

    old.stop()
    wait_until(lambda: listeners(redis) == 1, "Redis to notice")
    let_a_minute_pass(redis)
    source.post("fork", body)


def finish_upgrade(old, redis):
    old.stop()
    wait_until(lambda: listeners(redis) == 1, "Redis to notice")
    let_a_minute_pass(redis)
    wait_until(lambda: formats(redis) == {"2"}, "the upgrade")
    redis.wait_settled()


def test_an_old_fork_keeps_the_files_of_its_source_and_so_do_its_forks(start, redis, model):
    old, new = start(old=True), start()
    source, fork = old.chat(), old.chat()
    ask_with(source, attach(source, "Attached text"))
    source.post("fork", {"destination_chat_id": fork.id})
    fork.ask()
    ask_with(source, attach(source, "Later text"))
    finish_upgrade(old, redis)
    api, fork, second = new.api(), fork.via(new), new.chat()

    api.delete(source.path)
    fork.ask()
    assert "Attached text" in sent(model)
    (pieces,) = redis.keys(f"*{source.id}:pieces")
    wait_until(lambda: redis.call("HVALS", pieces) == ["Attached text"], "the other file to go")

    fork.post("fork", {"destination_chat_id": second.id})
    api.delete(fork.path)
    redis.wait_settled()
    second.ask()
    assert "Attached text" in sent(model)

    api.delete(second.path)
    wait_until(lambda: not redis.keys("*cht_*"), "the lent file to go")


@pytest.mark.parametrize("how", ["beside an old node", "after it", "expiry", "moved source"])
def test_an_old_fork_keeps_the_files_of_a_source_that_goes_before_it_moves(
    nginx, redis, model, release, how
):
    old = nginx(module=release, env=NO_LEAK_CHECK)
    new = nginx(location="atp_chat_ttl 1s;" * (how == "expiry"))
    wait_until(lambda: listeners(redis) == 2, "the nodes to subscribe")
    source, fork = old.chat(), old.chat()
    ask_with(source, attach(source, "Attached text"))
    source.post("fork", {"destination_chat_id": fork.id})
    fork.ask()
    ask_with(source, attach(source, "Later text"))
    source, fork = source.via(new), fork.via(new)
    (fork_key,), (pieces,) = redis.keys(f"*{fork.id}"), redis.keys(f"*{source.id}:pieces")
    redis.wait_settled()

    if how != "beside an old node":
        old.stop()
        wait_until(lambda: listeners(redis) == 1, "Redis to notice")

    # A chat does not move while it has a lease.
    redis.call("HSET", fork_key, "lease", "frozen")
    if how == "moved source":
        let_a_minute_pass(redis)
        wait_until(lambda: redis.call("HGET", pieces[:-7], "format") == "2", "the source to move")

    if how == "expiry":
        source.ask()
        wait_until(lambda: redis.call("HEXISTS", pieces[:-7], "deleted"), "the source to expire")
    else:
        new.api().delete(source.path)
    source.get("snapshot", status=404)

    if how == "beside an old node":
        old.stop()
        wait_until(lambda: listeners(redis) == 1, "Redis to notice")
    let_a_minute_pass(redis)
    spared = pieces.replace(f"{source.id}:pieces", "spared")
    if fork_key.split("}")[0] != spared.split("}")[0]:
        due = redis.call("ZSCORE", spared, source.id)
        wait_until(lambda: redis.call("ZSCORE", spared, source.id) != due, "a look for old forks")
    assert redis.call("HLEN", pieces) == 2

    redis.call("HDEL", fork_key, "lease")
    wait_until(lambda: redis.call("HVALS", pieces) == ["Attached text"], "the other file to go")
    fork.ask()
    assert "Attached text" in sent(model)

    if how != "expiry":
        new.api().delete(fork.path)
    wait_until(lambda: not redis.keys("*cht_*") + redis.keys("*:spared"), "the lent file to go")


@pytest.mark.parametrize(
    "staff",
    ["atp boss;", "atp assistant boss; allow 127.0.0.1; deny all;"],
    ids=["other teams", "other callers"],
)
def test_an_old_chat_of_a_defined_team_stays_where_it_is_first_opened(nginx, redis, release, staff):
    config = {
        "http": "atp_agent boss { model main; prompt Boss; }",
        "server": f"location /staff/ {{ {staff} atp_key_file atp.keys; }}",
    }
    old = nginx(**config, module=release, env=NO_LEAK_CHECK)
    new = nginx(**config)
    wait_until(lambda: listeners(redis) == 2, "the nodes to subscribe")
    api = old.api()
    lead = api.post("/agents", {"name": "a", "mode": "primary", "system_prompt": "p"}).data["id"]
    team = api.post("/teams", {"name": "own", "orchestrator_id": lead}).data["id"]
    read, written, public = (api.chat(team_id=team) for _ in range(3))
    cron = create(read)
    finish_upgrade(old, redis)
    api, inner = new.api(), new.api(prefix="/staff")

    def listed(api):
        return {chat["id"] for chat in api.get("/workspaces/default/chats").data}

    assert listed(api) == listed(inner) == {read.id, written.id, public.id}
    read.via(inner).get("snapshot")
    written.via(inner).send()
    assert public.via(api).ask().outcome == "completed"

    wait_until(lambda: listed(api) == {public.id}, "the chats to have homes")
    assert listed(inner) >= {read.id, written.id}
    for chat in (read, written):
        chat.via(api).get("snapshot", status=404)
        chat.via(api).post("messages", {"message": "Hi"}, status=404)

    make_due(redis, cron)
    assert settled(redis, cron)["delivery_count"] == 1


def test_an_old_chat_of_a_defined_team_is_served_only_where_all_teams_are(nginx, redis, release):
    config = {
        "http": "atp_agent boss { model main; prompt Boss; }",
        "server": "location /staff/ { atp assistant boss; atp_key_file atp.keys; }",
    }
    old = nginx(**config, module=release, env=NO_LEAK_CHECK)
    new = nginx(**config)
    wait_until(lambda: listeners(redis) == 2, "the nodes to subscribe")
    api = old.api(prefix="/staff")
    lead = api.post("/agents", {"name": "a", "mode": "primary", "system_prompt": "p"}).data["id"]
    team = api.post("/teams", {"name": "own", "orchestrator_id": lead}).data["id"]
    chat, meanwhile = api.chat(team_id=team), new.api().chat(team_id=team)
    chat.ask("For staff")
    cron = create(old.api().chat(team_id=team))
    finish_upgrade(old, redis)

    elsewhere = chat.via(new.api())
    elsewhere.get("snapshot", status=404)
    elsewhere.post("messages", {"message": "Hi"}, status=404)
    assert [c["id"] for c in new.api().get("/workspaces/default/chats").data] == [meanwhile.id]
    assert chat.via(new.api(prefix="/staff")).ask().outcome == "completed"
    assert meanwhile.ask().outcome == "completed"

    make_due(redis, cron)
    assert settled(redis, cron)["delivery_count"] == 1


def test_old_chats_are_found_among_many_keys(start, redis):
    old = start(old=True)
    chats = [old.chat() for _ in range(10)]
    logs = [raw(chat.ask()) for chat in chats]
    old.stop()
    wait_until(lambda: listeners(redis) == 0, "Redis to notice")
    redis.call("MSET", *(word for n in range(1500) for word in (f"other:{n}", "")))

    new = start()

    def searches():
        return [redis.call("HGET", key, "cursor") for key in redis.keys("*:upgrade")]

    wait_until(lambda: searches() == ["done"] * 64, "the search to end")
    redis.wait_settled()
    assert not redis.keys("*:log")
    assert [raw(chat.via(new).events()) for chat in chats] == logs


def test_the_list_of_users_has_those_who_come_only_to_an_old_node(nginx, redis, release):
    config = {"server": "location /admin/ { atp_admin admins; atp_key_file atp.keys; }"}
    old = nginx(**config, module=release, env=NO_LEAK_CHECK)
    admin = nginx(**config).api("carol", prefix="/admin")
    wait_until(lambda: listeners(redis) == 2, "both nodes to subscribe")

    def turns():
        return {user["name"]: user["use"]["turns"] for user in admin.get("/users").data}

    old.chat("alice").ask()
    wait_until(lambda: turns() == {"alice": 1}, "her turn to count")
    old.chat("bob")
    assert turns() == {"alice": 1, "bob": 0}

    old.api("carol", prefix="/admin").delete("/users/alice")
    assert turns() == {"bob": 0}
    assert "alice" not in str(redis.dump())
