"""limit_req and limit_conn count by user, however the user is identified."""

import time

import pytest

from harness import wait_until

SIGN_ON = """
    satisfy any; auth_request /auth; auth_request_set $name $cookie_name; atp_user $name;
    limit_req_status 429; limit_conn_status 429;
    location = /auth { try_files /atp.keys =500; root @DIR@; }"""
MAP = 'map $atp_user $unless_root { root ""; default $atp_user; }'


def zone(name, key, rate="1r/m"):
    return f"limit_req_zone {key} zone={name}:64k rate={rate};"


def signed_in(node, name):
    return node.api(None, headers={"Cookie": f"name={name}"})


def admitted(api, tries):
    """How many of that many requests get through."""
    statuses = [api.get("/scenarios", status=(200, 429)).status for _ in range(tries)]
    return statuses.count(200)


@pytest.mark.parametrize("key", ["$atp_user", "$atp_project_id", "$host:$atp_user", "$unless_root"])
def test_each_user_has_a_rate_of_their_own(nginx, key):
    node = nginx(http=MAP + zone("z", key), server=SIGN_ON + "limit_req zone=z burst=2 nodelay;")
    users = [signed_in(node, "ann"), signed_in(node, "ben"), node.api("alice")]

    assert [admitted(api, 5) for api in users] == [3, 3, 3]
    assert users[0].get("/scenarios", status=429).error["type"] == "too_many_requests"


def test_a_limit_by_address_beside_it_counts_once_and_covers_strangers(nginx):
    node = nginx(
        http=zone("user", "$atp_user") + zone("address", "$binary_remote_addr"),
        server=SIGN_ON,
        location="limit_req zone=address burst=5 nodelay; limit_req zone=user burst=1 nodelay;",
    )

    assert admitted(signed_in(node, "ann"), 3) == 2
    assert admitted(signed_in(node, "ben"), 2) == 2
    node.api(None).get("/scenarios", status=401)
    node.api(None).get("/scenarios", status=429)


def test_a_delayed_request_is_served(nginx):
    node = nginx(http=zone("z", "$atp_user", "2r/s"), server=SIGN_ON + "limit_req zone=z burst=1;")
    ann, start = signed_in(node, "ann"), time.monotonic()

    names = [ann.post("/workspaces", {"name": name}).data["name"] for name in "abc"]

    assert names == ["a", "b", "c"] and time.monotonic() - start > 0.9


def test_each_user_has_connections_of_their_own(nginx):
    node = nginx(http="limit_conn_zone $atp_user zone=z:64k;", server=SIGN_ON + "limit_conn z 1;")
    ann = signed_in(node, "ann")
    stream = ann.chat().stream()

    ann.get("/scenarios", status=429)
    signed_in(node, "ben").get("/scenarios")

    stream.close()
    wait_until(lambda: admitted(ann, 1))


def test_the_limits_of_other_locations_are_as_before(nginx):
    site = "location /site/ { alias @DIR@/; limit_req zone=z burst=1 nodelay; }"
    node = nginx(http=zone("z", "$binary_remote_addr"), server=site, files={"page": "Hello"})

    assert [node.get("/site/page").status_code for _ in range(3)] == [200, 200, 503]
