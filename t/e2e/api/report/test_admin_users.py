"""An administrator's request reaches the user that it names, and nobody else."""

from urllib.parse import quote

import pytest

from harness import KEYS

LOCATIONS = """
    location /admin/ { atp_admin admins; atp_key_file atp.keys; }
    location /old/ { rewrite ^/old/(.*) /admin/$1; }
    location /sso/ { atp assistant; atp_user $http_x_name; atp_realm sso; }
    location /partners/ { atp assistant; atp_key_file partners.keys; atp_realm partners; }"""


@pytest.fixture
def node(nginx):
    return nginx(server=LOCATIONS, files={"partners.keys": "key-of-dave dave\n"})


@pytest.fixture
def admin(node):
    return node.api("carol", prefix="/admin")


def signed_in(node, name):
    return node.api(None, prefix="/sso", headers={"X-Name": name})


def project_at(node, path):
    """For a path that docs/openapi.yaml cannot describe."""
    reply = node.get(path, headers={"Authorization": f"Bearer {KEYS['carol']}"})
    return reply.json()["data"]["project_id"]


def acted_for(node, name):
    return node.api("backend", headers={"X-ATP-User": name})


@pytest.mark.parametrize(
    ("user", "query"), [(acted_for, "backend=backend"), (signed_in, "realm=sso")]
)
def test_a_name_that_looks_like_an_id_is_a_name(node, admin, user, query):
    alices = node.chat("alice")
    name = alices.data["project_id"]
    namesakes = user(node, name).chat()

    admin.delete(f"/users/{name}?{query}")

    namesakes.api.get(namesakes.path, status=404)
    admin.delete(f"/users/{name}?{query}", status=404)
    alices.api.get(alices.path)


def test_an_id_that_is_also_a_name_in_the_realm_is_not_guessed_at(node):
    alices = node.chat("alice")
    name = alices.data["project_id"]
    keys = f"{KEYS['alice']} alice\n{KEYS['bob']} {name}\n{KEYS['carol']} carol groups=admins\n"
    node.reload(files={"atp.keys": keys})
    admin, namesakes = node.api("carol", prefix="/admin"), node.chat("bob")

    admin.delete(f"/users/{name}", status=409)
    admin.delete(f"/users/{name}?realm=default")

    namesakes.api.get(namesakes.path, status=404)
    alices.api.get(alices.path)


@pytest.mark.parametrize(
    "name", ["/CN=Ann/O=Acme", "https://idp.test/ann", "x/../bob", "bob/", "a+b c%2F?#"]
)
def test_any_name_can_be_suspended_and_erased(node, admin, name):
    own, bobs = signed_in(node, name).chat(), signed_in(node, "bob").chat()
    path = f"/users/{quote(name, safe='')}?realm=sso"

    assert admin.put(path, {"suspended": True}).data["project_id"] == own.data["project_id"]
    own.api.get(own.path, status=403)

    admin.put(path, {"suspended": False})
    admin.delete(path)

    own.api.get(own.path, status=404)
    bobs.api.get(bobs.path)


def test_slashes_need_no_escaping(node):
    project = acted_for(node, "sales/ann").chat().data["project_id"]

    assert project_at(node, "/admin/users/sales/ann?backend=backend") == project


def test_a_request_that_could_mean_somebody_else_is_refused(node, admin):
    bobs, rewritten = node.chat("bob"), node.api("carol", prefix="/old")

    admin.delete("/users/bob?bakend=backend", status=400)
    admin.delete("/users/bob?realm=default&realm=sso", status=400)
    rewritten.delete("/users/x%2F..%2Fbob", status=400)

    bobs.api.get(bobs.path)
    assert project_at(node, "/old/users/bob") == bobs.data["project_id"]


def test_a_user_who_never_existed_is_not_suspended(node, admin, redis):
    node.chat("alice")
    redis.wait_roster()
    stored = redis.keys()

    for path in ("alcie", "alice?realm=sso", "alice?backend=backend", "prj_" + "0" * 26):
        for suspended in (True, False):
            admin.put(f"/users/{path}", {"suspended": suspended}, status=404)

    assert redis.keys() == stored


def test_a_user_can_be_suspended_before_storing_anything(node, admin):
    admin.put("/users/dave?realm=partners", {"suspended": True})
    admin.put("/users/eve?realm=sso&force=true", {"suspended": True})

    node.api("key-of-dave", prefix="/partners").get("/workspaces", status=403)
    signed_in(node, "eve").get("/workspaces", status=403)

    assert not admin.put("/users/eve?realm=sso", {"suspended": False}).data["suspended"]
    signed_in(node, "eve").get("/workspaces")
