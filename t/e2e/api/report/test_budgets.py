"""Monthly budgets, the reports on usage, and what an administrator can do."""

import datetime
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from harness.files import PDF, attach, send_with
from scripted_model import Call, Gate, Pause, Reset, Silence, Status, Usage

ADMIN = "location /admin/ { atp_admin admins; atp_key_file atp.keys; }"
PARTNERS = "location /partners/ { atp assistant; atp_realm partners; atp_key_file other; }"
TOO_LONG = Status(400, {"error": {"code": "context_length_exceeded", "message": "Too long."}})
PRICE = "price input=2 output=10 cached=0.5; max_output_tokens 100;"


def budgeted(nginx, budgets, http="", **config):
    return nginx(http=budgets + http, server=ADMIN, model=PRICE, **config)


def admin(node, user="carol"):
    return node.api(user, prefix="/admin")


def used(api, expected):
    """A charge reaches its counters a moment after its event."""
    wait_until(
        lambda: [budget["tokens"] for budget in api.get("/budgets").data] == expected,
        f"counters of {expected}",
    )


def total(turn):
    usage = turn.end.data["usage"]
    return usage["input_tokens"] + usage["output_tokens"]


def next_month():
    today = datetime.datetime.now(datetime.UTC).date()
    return (today.replace(day=1) + datetime.timedelta(days=32)).replace(day=1).isoformat()


def test_tokens_and_money_are_counted_exactly_at_every_level(nginx, model):
    node = budgeted(
        nginx,
        "atp_budget company key=all cost=1.5; atp_budget person key=$atp_user tokens=5000;",
        location="atp_budget staff key=$atp_user tokens=9000 groups=staff;",
    )
    model.respond(lambda _: ["Hi", Usage(1001, 7, cached=1)])

    node.chat("alice").ask()
    node.chat("bob").ask()

    used(node.api("alice"), [2016, 1008, 1008])
    company, person = node.api("bob").get("/budgets").data
    assert (company["cost_usd"], company["cost_limit_usd"]) == (0.004141, 1.5)
    assert (person["key"], person["tokens_limit"], person["cost_limit_usd"]) == ("bob", 5000, None)
    assert person["resets_at"].startswith(next_month())


@pytest.mark.parametrize("limit", ["tokens=100", "cost=0.0002"])
def test_a_spent_budget_refuses_the_message_and_stores_nothing(nginx, model, limit):
    node = budgeted(nginx, f"atp_budget person key=$atp_user {limit};")
    chat = node.chat()
    model.reply("Hi", Usage(100, 5))
    first = chat.ask()
    used(chat.api, [105])

    reply = chat.post("messages", {"message": "More"}, status=402)

    assert reply.code == "budget_spent" and "person" in reply.error["message"]
    assert 0 < int(reply.headers["Retry-After"]) <= 31 * 86400
    assert chat.events() == first
    assert node.chat("bob").ask().outcome == "completed"


def test_a_turn_that_runs_out_in_a_child_fails_and_says_when_the_limit_resets(nginx, model):
    scout = "atp_agent scout { model main; tools plan; }"
    chat = budgeted(nginx, "atp_budget b key=k tokens=300;", scout, agent="delegate scout;").chat()
    model.reply(Call("delegate_task", {"agent": "scout", "prompt": "Go"}), Usage(100, 0))
    model.reply(Call("plan", {"plan": "Go"}), Usage(200, 0))

    end = chat.ask().end

    assert (end.data["code"], end.ext["retryable"]) == ("budget_spent", False)
    assert next_month() in end.data["message"] and len(model.requests) == 2


def test_retries_titles_and_cancelled_calls_are_charged_but_refusals_are_not(nginx, model):
    chat = budgeted(nginx, "atp_budget b key=k tokens=99999;", agent="title_model main;").chat()
    model.reply("A title", when="You write titles")
    for steps in (["Hal", Reset()], [Status(503)], ["Cut", Silence()]):
        model.reply(*steps, when="Be brief")
    stream = chat.stream()
    chat.send()
    stream.wait_text("Cut")
    stream.wait("chat.title.updated", count=2)

    chat.cancel()

    turn = stream.turn()
    assert len(turn.of("agent.usage")) == 3
    used(chat.api, [total(turn)])


@pytest.mark.parametrize(
    "budget", ["key=$http_x_team tokens=10", "key=k tokens=$http_x_limit", "key=k cost=$uri"]
)
def test_an_empty_key_or_limit_is_refused_not_unlimited(nginx, model, budget):
    node = budgeted(nginx, f"atp_budget b {budget};")

    node.chat().post("messages", {"message": "Hi"}, status=403)

    assert model.requests == [] and 'budget "b"' in node.log


def test_a_hundred_parallel_sends_overshoot_by_one_call_at_most(nginx, model):
    nodes = [budgeted(nginx, "atp_budget company key=all tokens=1000;") for _ in range(2)]
    admin(nodes[0]).put("/budgets", {"name": "company", "key": "all", "tokens": 700})
    model.respond(lambda _: [Pause(0.05), "Hi", Usage(10, 60)])
    chats = [nodes[number % 2].chat() for number in range(100)]

    def send(chat):
        reply = chat.post("messages", {"message": "Hi"}, status=(202, 402))
        return total(chat.wait(reply.json["turn_id"])) if reply.status == 202 else 0

    with ThreadPoolExecutor(100) as pool:
        spent = sum(pool.map(send, chats))

    assert 300 <= spent < 300 + 70 and spent == 70 * len(model.requests)
    used(nodes[1].api(), [700 + spent])


def test_a_crash_strands_no_hold_and_charges_nothing_twice(nginx, redis, model):
    node = budgeted(nginx, "atp_budget b key=k tokens=100;", "atp_lease_time 1s;")
    chat = node.chat()
    model.reply("Hal", Silence())
    turn_id = chat.send()
    chat.stream().wait_text("Hal")

    node.kill(node.workers[0])
    wait_until(lambda: len(model.requests) == 2)

    turn = chat.wait(turn_id)
    assert turn.outcome == "completed" and len(turn.of("agent.usage")) == 2
    used(chat.api, [total(turn)])
    assert not redis.call("EXISTS", *(f"atp:{{budgets}}{n}" for n in ("", ":held", ":expiries")))


def test_an_administrator_reads_and_corrects_counters(nginx):
    node = budgeted(nginx, "atp_budget person key=$atp_user tokens=15;")
    chat = node.chat()
    chat.ask()
    used(chat.api, [15])
    chat.post("messages", {"message": "More"}, status=402)

    listed = admin(node).get("/budgets").json
    assert listed["data"] == [{"name": "person", "key": "alice", "tokens": 15, "cost_usd": 7e-05}]
    assert listed["next"] is None
    assert admin(node).get("/budgets?month=2001-01").data == []

    correction = {"name": "person", "key": "alice", "tokens": 0, "cost_usd": 1.25}
    admin(node, "alice").put("/budgets", correction, status=403)
    admin(node, None).get("/budgets", status=401)
    admin(node).put("/budgets?month=soon", correction, status=422)
    admin(node).put("/budgets", {**correction, "cost_usd": -1}, status=422)
    assert admin(node).put("/budgets", correction).data == [correction]
    assert chat.ask().outcome == "completed"


def test_many_counters_come_in_pages(nginx, redis):
    node = budgeted(nginx, "")
    fields = [word for n in range(1500) for word in (f"tokens person user {n}", 1)]
    redis.call("HSET", "atp:{budgets}:2030-01", *fields)
    keys, cursor = [], "0"

    while cursor:
        page = admin(node).get(f"/budgets?month=2030-01&cursor={cursor}").json
        keys, cursor = keys + [counter["key"] for counter in page["data"]], page["next"]

    assert sorted(keys) == sorted(f"user {n}" for n in range(1500))


def test_a_suspended_user_is_kept_out_until_reinstated(nginx):
    node = budgeted(nginx, "")
    chat = node.chat()
    acting = node.api("backend", headers={"X-ATP-User": "alice"})

    assert admin(node).put("/users/alice", {"suspended": True}).data["suspended"]
    chat.post("messages", {"message": "Hi"}, status=403)
    chat.get("events", status=403)
    acting.get("/workspaces")
    admin(node).put("/users/alice?backend=backend&force=true", {"suspended": True})
    acting.get("/workspaces", status=403)
    admin(node).put("/users/carol", {"suspended": True}, status=409)

    project = admin(node).get("/users/alice").data["project_id"]
    admin(node).put(f"/users/{project}", {"suspended": False})
    assert chat.ask().outcome == "completed"


def test_erasing_a_user_leaves_no_key_even_in_mid_turn(nginx, redis, model):
    node = budgeted(nginx, "", "atp_lease_time 1s;")
    other = node.chat("bob")
    kept = other.ask()
    wait_until(lambda: any(":usage" in key for key in redis.keys()))
    before = set(redis.keys())
    api = node.api()
    api.chat().ask()
    busy = api.chat(api.post("/workspaces", {"name": "Two"}).data["id"])
    model.reply("Hal", Gate())
    stream = busy.stream()
    busy.send()
    stream.wait_text("Hal")
    assert admin(node).get("/users/alice").data["stored_bytes"] > 0

    admin(node).delete("/users/alice")

    assert stream.wait_end() == "clean" and model.requests[-1].hung_up.wait(5)
    wait_until(lambda: set(redis.keys()) <= before, "the keys to go")
    assert api.get("/workspaces").data == [] and other.events() == kept


def test_daily_usage_adds_up_the_users_own_turns(nginx, model):
    node = budgeted(nginx, "")
    api = node.api()
    model.reply(Status(503))
    for chat in (api.chat(), api.chat(), node.chat("bob")):
        chat.ask()
    path = f"/projects/{api.get('/workspaces/default').data['project_id']}/usage"

    wait_until(lambda: sum(day["completion_count"] for day in api.get(path).data) == 2)

    (day,) = api.get(path).data
    assert day["totals"] == day["by_api_key"][0]["totals"]
    assert day["totals"] == [{"currency": "USD", "amount": "0.00014"}]
    assert (day["invocation_count"], day["unknown_invocations"]) == (3, 0)
    assert api.get(f"{path}?from={day['date']}&to={day['date']}").data == [day]
    assert api.get(f"{path}?to=2001-01-01").json["meta"]["last_page"] == 1
    assert api.get(f"{path}?api_key_id=key_other").data == []
    for query in ("from=2001-01-01", "from=2001-02-01&to=2001-01-01", "to=today", "per_page=0"):
        api.get(f"{path}?{query}", status=422)
    node.api("bob").get(path, status=404)


def test_the_event_log_lists_every_chat_latest_first_without_content(node, api):
    workspace = api.post("/workspaces", {"name": "Two"}).data
    chats = [api.chat(), api.chat(workspace["id"]), api.chat()]
    events = [event for chat in chats * 2 for event in chat.ask("A secret")]
    foreign = node.chat("bob")
    foreign.ask()
    path = f"/projects/{workspace['project_id']}/logs"

    listed, link = [], f"{path}?per_page=7"
    while link:
        page = api.get(link.removeprefix("/api/v1")).json
        listed, link = listed + page["data"], page["links"]["next"]

    assert [entry["id"] for entry in listed] == [event["id"] for event in reversed(events)]
    assert page["meta"]["total"] == len(events) and "secret" not in str(listed)

    def count(query):
        return len(api.get(f"{path}?per_page=100&{query}").data)

    assert count("type=agent.text.delta") == len([e for e in events if e.type.endswith("delta")])
    assert count(f"types[]=turn.started&types%5B%5D=turn.completed&chat_id={chats[0].id}") == 4
    assert count(f"type=turn.started&workspace_ids[]={workspace['id']}") == 2
    assert count(f"type=turn.started&api_key_ids[]={listed[0]['api_key_id']}") == 6
    assert count("to=2001-01-01") == 0
    assert set(api.get(f"{path}?view=filters").data["types"]) == {event.type for event in events}
    api.get(f"{path}?type=a&types[]=b", status=422)
    api.get(f"{path}?view=analytics", status=422)
    api.get(f"{path}?chat_id={foreign.id}", status=404)
    api.get(f"{path}?workspace_ids[]={foreign.workspace}", status=404)


def two_realms(nginx, budget):
    return nginx(
        http=f"atp_budget person {budget};",
        server=ADMIN + PARTNERS,
        files={"other": "partner-key alice"},
    )


def count_without_owner(redis, key, tokens):
    """As format 1 did."""
    month = datetime.datetime.now(datetime.UTC).strftime("%Y-%m")
    redis.call("HSET", f"atp:{{budgets}}:{month}", f"tokens person {key}", tokens)


def test_what_was_counted_by_name_alone_carries_over_to_each_namesake(nginx, redis):
    node = two_realms(nginx, "key=$atp_user tokens=100")
    count_without_owner(redis, "alice", 90)
    alice, partner = node.api(), node.api("partner-key", prefix="/partners")

    alice.chat().ask()

    used(alice, [105])
    used(partner, [90])
    project = partner.get("/workspaces/default").data["project_id"]
    listed = {counter["key"] for counter in admin(node).get("/budgets").data}
    assert listed == {"alice", f"alice {project}"}


@pytest.mark.parametrize("key", ["$atp_user", "${atp_user}@$server_port"])
def test_erasure_leaves_no_name_in_the_budgets_and_gives_nothing_back(nginx, redis, model, key):
    node = two_realms(nginx, f"key={key} tokens=99999")
    chat = node.chat()
    chat.ask()
    used(chat.api, [15])
    model.reply(Silence())
    chat.send()
    model.wait(2)

    admin(node).delete(f"/users/{admin(node).get('/users/alice').data['project_id']}")

    wait_until(lambda: "alice" not in str(redis.dump()), "the name to go")
    used(node.api(), [15])
    node.chat().ask()
    used(node.api(), [30])


def test_erasure_takes_the_name_out_of_a_counter_that_has_no_owner(nginx, redis):
    node = two_realms(nginx, "key=$atp_user tokens=100")
    node.chat()
    count_without_owner(redis, "alice", 100)

    admin(node).delete("/users/alice")

    wait_until(lambda: "alice" not in str(redis.dump()), "the name to go")
    node.chat().post("messages", {"message": "Hi"}, status=402)


def test_erasure_by_id_finds_the_name_among_counters_that_have_no_owner(nginx, redis):
    node = two_realms(nginx, "key=<$atp_user> tokens=100")
    earlier = datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=70)
    month = earlier.strftime("atp:{budgets}:%Y-%m")
    others = [f"user{n}" for n in range(600)]
    names = ["alice", "backend/dora", *others]
    redis.call("HSET", month, *(word for name in names for word in (f"tokens person <{name}>", 7)))

    for api in (node.api(), node.api("backend", headers={"X-ATP-User": "dora"})):
        admin(node).delete(f"/users/{api.get(api.chat().path).data['project_id']}")

    named = {field for field in redis.call("HKEYS", month) if "erased" not in field}
    assert named == {f"tokens person <{name}>" for name in others}
    assert redis.call("HVALS", month) == ["7"] * len(names)


@pytest.mark.parametrize("by_id", [False, True], ids=["by name", "by id"])
@pytest.mark.parametrize(
    "key, form",
    [
        ("$host:$atp_user:$atp_groups", "a:1:{}:x,y"),
        ("$atp_user@$host", "{}@site"),
        ("$atp_groups$atp_user", "staff{}"),
    ],
)
def test_erasure_finds_the_name_in_old_keys_of_several_variables(nginx, redis, key, form, by_id):
    node = two_realms(nginx, f"key={key} tokens=100")
    for name in ("alice", "alice2", "bob"):
        count_without_owner(redis, form.format(name), 7)
    api = node.api()
    project = api.get(api.chat().path).data["project_id"]

    admin(node).delete(f"/users/{project if by_id else 'alice'}")

    keys = [counter["key"] for counter in admin(node).get("/budgets").data]
    assert {key for key in keys if "erased" not in key} == set(map(form.format, ["alice2", "bob"]))
    assert len(keys) == 3


@pytest.mark.parametrize("key", ["$atp_project_id", "$atp_user"])
def test_namesakes_in_two_realms_do_not_share_a_budget(nginx, key):
    node = two_realms(nginx, f"key={key} tokens=15")
    partner = node.api("partner-key", prefix="/partners")
    partner.chat().ask()
    used(partner, [15])

    assert node.chat("alice").ask().outcome == "completed"


def test_parallel_turns_with_a_long_pdf_overshoot_by_one_call_at_most(nginx, model):
    node = nginx(http="atp_budget company key=all tokens=20000;", model="max_output_tokens 100;")
    model.respond(lambda _: [Pause(0.5), "Read", Usage(50_000, 10)])
    chats = [node.chat() for _ in range(5)]
    files = [attach(chat, PDF + bytes(500_000), "report.pdf") for chat in chats]

    replies = [
        send_with(chat, file, status=(202, 402)) for chat, file in zip(chats, files, strict=True)
    ]
    for chat, reply in zip(chats, replies, strict=True):
        if reply.status == 202:
            chat.wait(reply.json["turn_id"])

    assert len(model.requests) == 1


def test_the_hold_for_a_pdf_ends_at_the_context_window(nginx, redis, model):
    node = nginx(
        http="atp_budget company key=all tokens=999999;",
        model="context_window 8000; max_output_tokens 100;",
    )
    model.reply(Silence())
    chat = node.chat()

    send_with(chat, attach(chat, PDF + bytes(500_000), "report.pdf"))
    model.wait()

    assert int(redis.call("HGET", "atp:{budgets}:held", "tokens company all")) == 8100


def test_a_summary_is_charged(nginx, model):
    chat = nginx(http="atp_budget b key=k tokens=99999;").chat()
    spent = sum(total(chat.ask("m" * 400)) for _ in range(3))
    model.reply(TOO_LONG)
    model.reply("They talked.", Usage(700, 30), when="You summarise")

    turn = chat.ask()

    assert turn.of("agent.context.compacted") and total(turn) > 730
    used(chat.api, [spent + total(turn)])


@pytest.mark.parametrize("setback", [TOO_LONG, Status(503)], ids=["summary", "retry"])
def test_a_budget_that_was_spent_meanwhile_stops_the_next_request(nginx, model, setback):
    node = nginx(http="atp_budget b key=k tokens=99999;", server=ADMIN)
    chat = node.chat()
    for _ in range(3):
        chat.ask("m" * 400)
    used(chat.api, [45])
    model.reply(gate := Gate(), setback)
    turn_id = chat.send()
    gate.wait()

    admin(node).put("/budgets", {"name": "b", "key": "k", "tokens": 99999})
    gate.release()

    assert chat.wait(turn_id).end.data["code"] == "budget_spent"
    assert len(model.requests) == 4


def test_a_budget_that_was_spent_in_the_queue_stops_the_title_too(nginx, model):
    node = nginx(
        http="atp_budget person key=$atp_user tokens=99999; atp_slots 1;",
        agent="title_model main;",
        server=ADMIN,
    )
    model.reply(gate := Gate(), "Done", when="Be brief")
    node.chat("bob").send("First")
    gate.wait()
    chat = node.chat("alice")
    turn_id = chat.send("Second")

    admin(node).put("/budgets", {"name": "person", "key": "alice", "tokens": 99999})
    gate.release()

    assert chat.wait(turn_id).end.data["code"] == "budget_spent"
    assert not any("Second" in request.prompt for request in model.requests)


def test_the_event_log_reads_large_events_a_few_at_a_time(api, chat, model, redis):
    model.respond(lambda _: ["x" * 400_000])
    events = [event for _ in range(4) for event in chat.ask()]
    path = f"/projects/{api.get('/workspaces/default').data['project_id']}/logs"
    redis.wait_settled()
    redis.call("CONFIG", "SET", "slowlog-log-slower-than", 0, "slowlog-max-len", 100_000)

    listed = api.get(f"{path}?per_page=100").data

    assert [entry["id"] for entry in listed] == [event["id"] for event in reversed(events)]
    # A script is logged after the commands that it ran.
    commands = [entry[3] for entry in reversed(redis.call("SLOWLOG", "GET", -1))]
    packs = [set()]
    for command in commands:
        if command[0] == "LINDEX" and command[1].endswith(":packs"):
            packs[-1].add(command[2])
        elif command[0].upper().startswith("EVAL"):
            packs.append(set())
    assert 0 < max(map(len, packs)) <= len(set().union(*packs)) / 2
