"""Who spent what: the list of users, with their names and their use by month and model."""

import csv
import io
import json
from datetime import UTC, date, datetime, timedelta
from itertools import chain
from pathlib import Path

import pytest

from harness import KEYS, wait_until
from harness.redis_setups import Cluster
from scripted_model import Call, Silence, Usage

LOCATIONS = """
    location /admin/ { atp_admin admins; atp_key_file atp.keys; }
    location /sso/ { atp assistant; atp_user $http_x_name; atp_realm sso; }"""
CONFIG = {
    "server": LOCATIONS,
    "model": "price input=2 output=10; fallback small;",
    "agent": "tools plan;",
    "http": """atp_lease_time 1s;
        atp_model small { url @MODEL@; model scripted; }
        atp_budget by_id key=$atp_project_id tokens=9000000;
        atp_budget by_name key=$atp_user tokens=9000000;""",
}
MONTH = datetime.now(UTC).strftime("%Y-%m")
FORMAT_1 = Path(__file__).parents[2] / "store/formats/1.json"


@pytest.fixture
def node(nginx):
    return nginx(**CONFIG)


def admin_of(node):
    return node.api("carol", prefix="/admin")


def signed_in(node, name):
    return node.api(None, prefix="/sso", headers={"X-Name": name.encode()})


def users(node, **params):
    """All pages."""
    found = []
    while True:
        page = admin_of(node).get("/users", params=params).json
        found += page["data"]
        if page["next"] is None:
            return found
        params["cursor"] = page["next"]


def names(node, **params):
    return [user["name"] for user in users(node, **params)]


def sheet(node, query=""):
    key = {"Authorization": f"Bearer {KEYS['carol']}"}
    reply = node.get(f"/admin/users?format=csv{query}", headers=key)
    assert reply.headers["content-type"] == "text/csv; charset=utf-8"
    assert reply.content.startswith(b"\xef\xbb\xbf")
    return reply, list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"), newline="")))


def as_format_1(*servers):
    """Takes away what version 0.1.0 did not store."""
    for server in servers:
        for key in server.keys("*{users}*") + server.keys("*:owners"):
            server.call("DEL", key)
        for key in server.keys("*{prj_*}"):
            server.call("HDEL", key, "seen")
        for key in server.keys("*:usage"):
            for field in server.call("HKEYS", key):
                if field.startswith(MONTH):
                    server.call("HDEL", key, field)


def test_users_are_listed_by_name_with_their_use_of_each_model(node, redis, model):
    model.reply(Call("plan", {"plan": "Look."}), Usage(1000, 100))
    model.reply("Done.", Usage(2000, 200))
    model.reply("Cheap.", Usage(30, 3))
    chat = node.chat("alice")
    chat.ask()
    chat.ask(model="small")
    signed_in(node, "Bea").chat()
    node.api("backend", headers={"X-ATP-User": "cy"}).chat()
    redis.wait_settled()

    alice, bea, cy = users(node)

    seen = datetime.fromisoformat(alice.pop("last_seen_at"))
    assert datetime.now(UTC) - seen < timedelta(minutes=1)
    main = {"requests": 2, "unpriced_requests": 0, "cost_usd": 0.009}
    small = {"requests": 1, "unpriced_requests": 1, "cost_usd": 0}
    assert alice == {
        "name": "alice",
        "realm": "default",
        "backend": None,
        "project_id": chat.data["project_id"],
        "suspended": False,
        "stored_bytes": admin_of(node).get("/users/alice").data["stored_bytes"],
        "use": {
            "month": MONTH,
            "turns": 2,
            "requests": 3,
            "unpriced_requests": 1,
            "cost_usd": 0.009,
            "input_tokens": 3030,
            "output_tokens": 303,
            "models": [
                {"model": "main", "input_tokens": 3000, "output_tokens": 300, **main},
                {"model": "small", "input_tokens": 30, "output_tokens": 3, **small},
            ],
        },
    }
    assert (bea["name"], bea["realm"], bea["use"]["models"]) == ("Bea", "sso", [])
    assert (cy["name"], cy["realm"], cy["backend"]) == ("cy", "default", "backend")

    earlier = users(node, month="2020-02")[0]["use"]
    assert (earlier["month"], earlier["turns"], earlier["models"]) == ("2020-02", 0, [])

    reply, rows = sheet(node)
    assert f'filename="users-{MONTH}.csv"' in reply.headers["content-disposition"]
    columns = ("name", "turns", "model", "input_tokens", "cost_usd")
    assert [[row[column] for column in columns] for row in rows] == [
        ["alice", "2", "main", "3000", "0.009"],
        ["alice", "", "small", "30", "0"],
        ["Bea", "0", "", "0", "0"],
        ["cy", "0", "", "0", "0"],
    ]


def test_a_turn_that_is_taken_over_counts_each_request_once(nginx, redis, model):
    first = nginx(**CONFIG)
    model.reply(Call("plan", {"plan": "Look."}), Usage(1000, 100))
    model.reply(Silence())
    chat = first.chat()
    turn_id = chat.send()
    model.wait(2)
    second = nginx(**CONFIG)
    first.kill()
    chat.via(second).wait(turn_id)
    redis.wait_settled()

    (use,) = users(second)[0]["use"]["models"]
    assert (use["model"], use["requests"], use["output_tokens"]) == ("main", 3, 105)


def test_one_request_of_another_protocol_lists_its_user(node):
    body = {"model": "assistant", "messages": [{"role": "user", "content": "Hi"}]}
    node.api("bob").post("/openai/v1/chat/completions", body)

    wait_until(lambda: [user["use"]["turns"] for user in users(node)] == [1], "bob's turn")
    assert names(node) == ["bob"]


def test_a_user_is_noted_once_an_hour_and_not_with_each_request(node, redis):
    chat = node.chat()
    key = f"atp:{{{chat.data['project_id']}}}"
    seen = wait_until(lambda: redis.call("HGET", key, "seen"), "her visit")

    chat.ask()
    assert redis.call("HGET", key, "seen") == seen

    redis.call("HINCRBY", key, "seen", -3_700_000)
    chat.snapshot()
    wait_until(lambda: redis.call("HGET", key, "seen") > seen, "her next visit")


def test_pages_follow_each_other_also_when_the_last_user_is_erased(node):
    everyone = ["ann", "Anna", "anton", "bo", "x" * 300 + "a", "Ärger"]
    for name in everyone:
        signed_in(node, name).chat()
    admin = admin_of(node)

    assert names(node, limit=1) == names(node, limit=6) == everyone
    assert names(node, q="AN", limit=2) == everyone[:3]
    assert names(node, q="Är") == ["Ärger"]
    assert names(node, q="nobody") == sheet(node, "&q=nobody")[1] == []

    cursor = admin.get("/users?limit=2").json["next"]
    admin.delete("/users/Anna?realm=sso")
    assert names(node, cursor=cursor) == everyone[2:]


def test_a_bad_query_is_refused_and_so_is_whoever_is_no_administrator(node):
    for query in ["limit=0", "limit=101", "cursor=zz", "cursor=a", "month=May", "format=xlsx"]:
        admin_of(node).get(f"/users?{query}", status=422)

    for path in ["/users", "/users?format=csv", "/status"]:
        node.api("alice", prefix="/admin").get(path, status=403)
        node.api(None, prefix="/admin").get(path, status=401)
        node.api("carol").get(path, status=404)


def test_cells_stay_text_in_a_spreadsheet(node):
    marked = ["=1+1", "+1", "-1", "@SUM(A1)", "007", "1E5", "SEPT2", "TRUE", "\uff1d1+1", "'a"]
    plain = ["Zoë", "李明", 'Ann "A", Jr.', "ann2@example.com"]
    cells = {name: f"'{name}" for name in marked} | {name: name for name in plain}
    cells["a;=NOW()"] = "a;'=NOW()"
    ids = {signed_in(node, name).chat().data["project_id"]: cell for name, cell in cells.items()}

    assert {row["project_id"]: row["name"] for row in sheet(node, "&limit=4")[1]} == ids


def test_budgets_that_are_keyed_by_id_give_names(node, redis):
    chat = signed_in(node, "Bea").chat()
    chat.ask()
    redis.wait_settled()

    counters = {counter["name"]: counter for counter in admin_of(node).get("/budgets").data}

    bea = {"name": "Bea", "realm": "sso", "backend": None, "project_id": chat.data["project_id"]}
    assert counters["by_id"]["user"] == bea
    assert counters["by_name"]["key"] == "Bea"


@pytest.mark.parametrize("suspended", [False, True])
@pytest.mark.parametrize("by_id", [False, True])
def test_an_erased_user_leaves_no_name(node, redis, suspended, by_id):
    chat, admin = signed_in(node, "Wilhelmina").chat(), admin_of(node)
    chat.ask()
    redis.wait_settled()
    path = f"/users/{chat.data['project_id']}" if by_id else "/users/Wilhelmina?realm=sso"

    admin.put(path, {"suspended": suspended})
    assert [(user["name"], user["suspended"]) for user in users(node)] == [
        ("Wilhelmina", suspended)
    ]
    admin.delete(path)

    assert "wilhelmina" not in str(redis.dump()).lower()
    assert names(node) == [None] * suspended

    admin.put(f"/users/{chat.data['project_id']}?force=true", {"suspended": False})
    assert redis.keys("*{users}*") == []


def test_someone_who_is_suspended_before_she_comes_is_listed(node):
    admin_of(node).put("/users/dora?backend=backend&force=true", {"suspended": True})

    (dora,) = users(node)
    assert (dora["name"], dora["backend"], dora["last_seen_at"]) == ("dora", "backend", None)


def test_the_user_of_a_real_format_1_dump_is_named_by_her_schedule(nginx, redis):
    for key, (kind, value) in json.loads(FORMAT_1.read_text())["keys"].items():
        if "{prj_" in key and kind == "hash":
            redis.call("HSET", key, *chain(*value.items()))
    node = nginx(server=LOCATIONS, files={"atp.keys": f"{KEYS['carol']} carol groups=admins\n"})

    (alice,) = users(node, month="2026-12")

    assert (alice["name"], alice["realm"]) == ("alice", "default")
    assert alice["use"]["turns"] > 0


@pytest.mark.parametrize("clustered", [False, True])
def test_users_of_format_1_are_found_and_named(nginx, lab, redis, clustered):
    cluster = clustered and Cluster(lab, replicas=0)
    servers = cluster.servers if cluster else [redis]
    node = nginx(**CONFIG, **({"redis": cluster.directives} if cluster else {}))
    node.chat("bob")
    acted_for = node.api("backend", headers={"X-ATP-User": "cy"})
    for api in (signed_in(node, "Ann"), acted_for):
        api.chat().ask()
    silent = [signed_in(node, f"silent{n}").chat() for n in range(9)]
    for server in servers:
        server.wait_settled()
        assert server.keys("*{prj_*}")
    as_format_1(*servers)

    ann, bob, cy, *unnamed = users(node)

    assert [(user["name"], user["realm"], user["backend"]) for user in (ann, bob, cy)] == [
        ("Ann", "sso", None),
        ("bob", "default", None),
        ("cy", "default", "backend"),
    ]
    assert {user["project_id"] for user in unnamed} == {chat.data["project_id"] for chat in silent}
    assert {(user["name"], user["last_seen_at"]) for user in unnamed} == {(None, None)}

    (use,) = ann["use"]["models"]
    assert (use["model"], use["input_tokens"], use["cost_usd"]) == (None, None, 0.00007)

    silent[0].snapshot()
    wait_until(lambda: "silent0" in names(node), "her next request to name her")


def test_two_thousand_users_take_short_steps_and_are_searched_for_once(node, redis):
    day = (datetime.now(UTC).date() - date(1970, 1, 1)).days
    fill = """for n = 1, 2000 do
        local user = string.format('atp:{prj_00%024d}', n)
        redis.call('HSET', user, 'format', 1, 'stored', n)
        redis.call('HSET', user .. ':usage', ARGV[1] .. ' key_1 turns', 2,
                   (ARGV[1] - 31) .. ' key_1 turns', 5)
    end"""
    redis.call("EVAL", fill, 0, day)

    def calls(command):
        stats = redis.call("INFO", "commandstats").partition(f"cmdstat_{command}:calls=")[2]
        return int(stats.partition(",")[0] or 0)

    rows = sheet(node)[1]
    assert sorted(int(row["stored_bytes"]) for row in rows) == list(range(1, 2001))
    assert {row["turns"] for row in rows} == {"2"}

    redis.call("HSET", f"atp:{{prj_00{'z' * 24}}}", "stored", 1)
    before = calls("hscan")
    assert len(admin_of(node).get("/users").data) == 100
    assert calls("hscan") - before == 200
    assert len(sheet(node)[1]) == 2000


def test_an_administrator_sees_the_health_of_models(node):
    node.chat().ask()

    models = admin_of(node).get("/status").json["models"]

    assert (models["main"]["state"], models["small"]["state"]) == ("up", "unknown")
