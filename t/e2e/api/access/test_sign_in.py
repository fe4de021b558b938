"""A name is one person, whom something has verified."""

import base64

import pytest

from harness.tls import Authority

FILES = {"a.passwords": "alice:{PLAIN}of-a\n", "b.passwords": "alice:{PLAIN}of-b\n"}
BASIC = "auth_basic Team; auth_basic_user_file {}.passwords; atp_user $remote_user;"
SESSION = "auth_request {}; auth_request_set $name $cookie_name; atp_user $name;"
API = "location /api/v1/ { atp assistant; }"
ADVICE = 'state their "atp_realm" (users stored without one are in the realm "default")'


def servers(*snippets):
    """Servers beside the harness's own, for the hosts s0, s1 and so on."""
    return "".join(
        f"server {{ listen 127.0.0.1:@PORT@; server_name s{n}; {snippet} {API} }}\n"
        for n, snippet in enumerate(snippets)
    )


def password(name, secret):
    return {"Authorization": "Basic " + base64.b64encode(f"{name}:{secret}".encode()).decode()}


def verdict(nginx, http, **config):
    """What nginx -t says, with the harness's location out of the way in another realm."""
    return nginx(start=False, http=http, location="atp_realm keys;", files=FILES, **config).test()


@pytest.mark.parametrize(
    ("one", "two", "reason"),
    [
        (BASIC.format("a"), BASIC.format("b"), 'differ in "auth_basic_user_file"'),
        (SESSION.format("/a"), SESSION.format("/b"), 'differ in "auth_request"'),
        (SESSION.format("/a"), SESSION.format("/a"), 'have an "auth_request" each'),
        ("atp_user $http_x_name;", "atp_user $http_x_name;", "from variables in different servers"),
    ],
    ids=["password files", "auth_request", "auth_request of one name", "unknown"],
)
def test_servers_that_may_know_different_people_must_state_their_realms(nginx, one, two, reason):
    status, said = verdict(nginx, servers(one, two))
    assert status == 1 and reason in said and ADVICE in said

    assert verdict(nginx, servers(one + "atp_realm default;", two))[0] == 1
    assert verdict(nginx, servers(one, two + "atp_realm other;"))[0] == 0
    assert verdict(nginx, servers(one + "atp_realm default;", two + "atp_realm default;"))[0] == 0


def test_so_must_servers_that_trust_different_authorities(lab, nginx, authority):
    own, other = authority.issue(), Authority(lab.directory("authority"))

    def trusting(*authorities):
        return servers(
            *(
                f"ssl_certificate {own.cert}; ssl_certificate_key {own.key}; ssl_verify_client on;"
                f"ssl_client_certificate {each.cert}; atp_user $ssl_client_s_dn;"
                for each in authorities
            )
        )

    status, said = verdict(nginx, trusting(authority, other), tls=True)
    assert status == 1 and "trust different authorities" in said and ADVICE in said
    assert verdict(nginx, trusting(authority, authority), tls=True)[0] == 0


def test_so_must_a_location_whose_password_file_varies(nginx):
    status, said = verdict(nginx, servers(BASIC.format("$host")))

    assert status == 1 and 'may use several "auth_basic_user_file"' in said


def test_one_source_of_names_needs_no_realm(nginx):
    admin = "location /admin/ { atp_admin admins; }"

    assert verdict(nginx, servers(BASIC.format("a"), BASIC.format("a")))[0] == 0
    assert verdict(nginx, servers(SESSION.format("/a") + admin))[0] == 0


def test_stating_the_default_realm_keeps_the_chats_and_shuts_the_namesake_out(nginx):
    node = nginx(http=servers(BASIC.format("a")), location="atp_realm keys;", files=FILES)
    of_a, of_b = ({"Host": f"s{n}"} | password("alice", f"of-{x}") for n, x in enumerate("ab"))
    chat = node.api(None, headers=of_a).chat()

    node.reload(
        http=servers(BASIC.format("a") + "atp_realm default;", BASIC.format("b") + "atp_realm b;")
    )

    node.api(None, headers=of_b).get(chat.path, status=404)
    node.api(None, headers=of_b).delete(chat.path, status=404)
    assert node.api(None, headers=of_a).get(chat.path).data["id"] == chat.id


@pytest.mark.parametrize("user", ["$remote_user", "$mapped"])
@pytest.mark.parametrize("other_way", ["allow 127.0.0.1; deny all;", "auth_request /yes;"])
def test_nothing_makes_up_for_a_wrong_password(nginx, other_way, user):
    node = nginx(
        http="map $remote_user $mapped { default $remote_user; }",
        server="location = /yes { return 204; }",
        location="satisfy any; auth_basic Team; auth_basic_user_file a.passwords;"
        f"atp_user {user}; {other_way}",
        files=FILES,
    )
    chat = node.api(None, headers=password("alice", "of-a")).chat()

    for name, secret in [("alice", "wrong"), ("alice", ""), ("nobody", "of-a")]:
        refusal = node.api(None, headers=password(name, secret)).get(chat.path, status=401)
        assert refusal.headers["WWW-Authenticate"].startswith('Basic realm="Team"')

    node.api(None).get(chat.path, status=401)
    node.api("alice").get(chat.path)


@pytest.mark.parametrize(
    ("lines", "advice"),
    [
        ("", 'turn "auth_basic" on'),
        ("auth_basic off; auth_basic_user_file a.passwords;", 'turn "auth_basic" on'),
        ("auth_basic $arg_prompt; auth_basic_user_file a.passwords;", 'turn "auth_basic" on'),
        ("auth_request /ldap; satisfy any; allow 10.0.0.0/8;", 'use "satisfy all"'),
        ("auth_request /ldap; satisfy any; allow ::1;", 'use "satisfy all"'),
    ],
)
def test_remote_user_is_refused_where_a_password_may_go_unchecked(nginx, lines, advice):
    status, said = verdict(nginx, servers(f"atp_user $remote_user; {lines}"))

    assert status == 1 and "with any password" in said and advice in said


@pytest.mark.parametrize(
    "lines",
    [
        "atp_user $remote_user; auth_request /ldap; allow 10.0.0.0/8; deny all;",
        "atp_user $remote_user; auth_request /ldap; satisfy any; atp_key_file atp.keys;",
        "set $checked $remote_user; atp_user $checked;",
    ],
)
def test_something_else_may_check_the_password(nginx, lines):
    assert verdict(nginx, servers(lines))[0] == 0
