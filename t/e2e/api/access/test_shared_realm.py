"""With `acts_for=REALM`, a person is one user, whether she signs in or comes by a back end."""

import pytest

from harness import KEYS
from harness.schedules import create, make_due, settled
from scripted_model import Gate, Silence, Usage

SIGN_ON = "atp_realm company; atp_key_file atp.keys; atp_user $http_x_name;"


def keys(acts_for):
    return {
        "atp.keys": f"{KEYS['backend']} backend {acts_for}\n{KEYS['carol']} carol groups=admins\n"
    }


@pytest.fixture
def start(nginx):
    return lambda acts_for="acts_for=company", **more: nginx(
        location=f"{SIGN_ON} atp_budget person key=$atp_user tokens=5000;",
        server=f"location /admin/ {{ atp_admin admins; {SIGN_ON} }}",
        agent="tools cron;",
        files=keys(acts_for),
        **more,
    )


def ways_in(node, name="ann"):
    signed_in = node.api(None, headers={"X-Name": name})
    return signed_in, node.api("backend", headers={"X-ATP-User": name})


def admin_of(node):
    return node.api("carol", prefix="/admin")


def test_she_has_one_budget_and_the_same_chats(start, redis, model):
    node = start()
    signed_in, acted_for = ways_in(node)
    model.reply("Dear.", Usage(5000, 1))
    chat = acted_for.chat()

    chat.ask()
    redis.wait_settled()

    assert chat.via(signed_in).events().text == "Dear."
    signed_in.chat().post("messages", {"message": "Hi"}, status=402)
    (ann,) = admin_of(node).get("/users").data
    assert (ann["name"], ann["realm"], ann["backend"]) == ("ann", "company", None)


def test_her_suspension_closes_both_ways_and_stops_her_turn(start, redis, model):
    node = start()
    ways = ways_in(node)
    model.reply(Silence())
    chat = ways[1].chat()
    turn_id = chat.send()
    request = model.wait()

    admin_of(node).put("/users/ann", {"suspended": True})

    for api in ways:
        api.get("/workspaces", status=403)
    assert request.hung_up.wait(10)
    admin_of(node).put("/users/ann", {"suspended": False})
    assert chat.wait(turn_id).end.data["code"] == "access_revoked"


def test_suspending_the_back_end_closes_only_its_way(start):
    node = start()
    signed_in, acted_for = ways_in(node)

    admin_of(node).put("/users/backend", {"suspended": True})

    acted_for.get("/workspaces", status=403)
    signed_in.get("/workspaces")


def test_nobody_is_an_administrator_or_defines_that_way(start):
    node = start()
    claim = {"X-ATP-User": "carol", "X-ATP-Groups": "admins"}

    node.api("backend", prefix="/admin", headers=claim).get("/users", status=403)
    node.api("backend", headers=claim).post("/tools", {"name": "locate"}, status=403)


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        ("acts_for=company", "acts_for=company", "completed"),
        ("acts_for=company", "acts_for", "failed"),
        ("acts_for", "acts_for=company", "failed"),
    ],
)
def test_a_turn_goes_on_only_while_its_key_acts_for_that_user(start, model, before, after, outcome):
    node = start(before, http="atp_drain_time 1ms;")
    model.reply(Gate(), "Never")
    chat = ways_in(node)[1].chat()
    turn_id = chat.send()
    request = model.wait()

    node.wait_gone(node.reload(files=keys(after)))
    assert request.hung_up.wait(10)
    reader = node.api("backend", headers={"X-ATP-User": "ann"})
    if before != after:
        node.wait_log("fails with access_revoked")
        node.reload(files=keys(before))

    assert chat.via(reader).wait(turn_id).outcome == outcome


def test_what_she_had_under_the_back_end_stays_apart_until_it_is_erased(start, redis, model):
    node = start("acts_for")
    old = ways_in(node)[1].chat()
    schedule = create(old)

    node.wait_gone(node.reload(files=keys("acts_for=company")))
    ways_in(node)[1].get(old.path, status=404)
    make_due(redis, schedule)
    settled(redis, schedule)
    assert model.requests == []

    ways_in(node)[1].chat()
    admin = admin_of(node)
    assert {user["backend"] for user in admin.get("/users?q=ann").data} == {None, "backend"}
    admin.delete("/users/ann?backend=backend")
    assert [user["backend"] for user in admin.get("/users?q=ann").data] == [None]


@pytest.mark.parametrize(
    ("acts_for", "complaint"),
    [("acts_for=other", 'acts for another realm than "company"'), ("acts_for=", "has no realm")],
)
def test_a_key_acts_only_for_the_realm_of_its_location(start, acts_for, complaint):
    status, output = start(acts_for, start=False).test()

    assert status != 0
    assert complaint in output
