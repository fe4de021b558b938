"""Ways to reach Redis: a unix socket, passwords, ACL users and TLS."""

import re

import pytest

from harness import ROOT
from harness.redis_setups import Cluster, Sentinel
from harness.tls import Authority


def assert_served(node):
    assert node.chat().ask("Hello").text == "You said: Hello"


def assert_refused(node, cause):
    node.api().post("/workspaces/default/chats", {}, status=503)
    node.wait_log(cause)


def test_a_socket_that_appears_later(lab, model):
    """nginx itself logs a connect() to a missing socket as critical."""
    redis = lab.redis(start=False)
    node = lab.nginx(f"unix:{redis.socket}", model.url)
    assert_refused(node, r"\[error\].*No such file or directory")
    assert "[crit]" not in node.log

    redis.start()
    node.wait_log("is available again")
    assert_served(node)


def test_a_worker_keeps_three_connections(node, redis):
    assert_served(node)
    assert redis.call("CLIENT", "LIST").count(f"laddr={redis.address}") == 3


def test_password(nginx, redis):
    redis.call("CONFIG", "SET", "requirepass", "open sesame")

    assert_served(nginx(redis="password_file pw;", files={"pw": "open sesame\r\n"}))
    assert_refused(nginx(), 'wants a password, see "password_file"')

    wrong = nginx(redis="password_file pw;", files={"pw": "open barley"})
    assert_refused(wrong, "WRONGPASS")
    assert "barley" not in wrong.log


def admit_only(server, rules):
    """Closes the default user to new clients; replicas and Sentinels keep their links."""
    server.call("ACL", "SETUSER", "atp", *rules.split())
    server.call("ACL", "SETUSER", "default", ">admin")
    server.auth = ("default", "admin")


@pytest.mark.parametrize("kind", [Sentinel, Cluster])
def test_the_documented_acl_rules_suffice(lab, model, kind):
    manual = (ROOT / "docs/redis.md").read_text()
    setup = kind(lab, replicas=1)
    rules = re.search(r"^user atp (.*)$", manual, re.MULTILINE)[1]
    rules += " " + re.search(r"so add `(.*?)` there", manual)[1]
    for server in setup.servers:
        admit_only(server, rules)
    for server in getattr(setup, "sentinels", []):
        admit_only(server, "on >PASSWORD " + re.search(r"`(\+sentinel.*?)`", manual)[1])

    directives = f"{setup.directives} user atp; password_file pw;"
    chat = lab.nginx("", model.url, redis=directives, files={"pw": "PASSWORD"}).chat()
    assert chat.ask("Hello").outcome == "completed"
    assert len(chat.snapshot()["turns"]) == 1
    chat.api.delete(chat.path)

    assert [server.call("ACL", "LOG") for server in setup.servers] == [[]] * len(setup.servers)


def tls_redis(lab, *names, clients="no"):
    """A Redis whose `address` speaks only TLS."""
    issued = lab.authority.issue(*names)
    return lab.redis(
        f"""port 0
        tls-port @PORT@
        tls-cert-file {issued.cert}
        tls-key-file {issued.key}
        tls-ca-cert-file {lab.authority.cert}
        tls-auth-clients {clients}"""
    )


@pytest.fixture
def over_tls(lab, model):
    def start(redis, directives="", trusted=lab.authority.cert, **config):
        trust = f"ssl_trusted_certificate {trusted};" if trusted else ""
        return lab.nginx(redis.address, model.url, redis=f"ssl on; {trust} {directives}", **config)

    return start


def test_tls_checks_the_address_or_name_of_the_server(lab, over_tls):
    """nginx's ngx_ssl_check_host() matches no IP address."""
    both, other = tls_redis(lab), tls_redis(lab, "redis.test")

    assert_served(over_tls(both))
    assert_served(over_tls(both, f"server localhost:{both.port};"))
    assert_served(over_tls(other, "ssl_name redis.test;"))

    assert_refused(over_tls(other), "IP address mismatch")
    assert_refused(over_tls(other, f"server localhost:{other.port};"), "hostname mismatch")
    assert_refused(over_tls(both, "ssl_name redis.test;"), "hostname mismatch")


def test_tls_trusts_the_system_or_the_named_authority_alone(lab, over_tls):
    redis = tls_redis(lab)
    stranger = Authority(lab.directory("ca"))
    system = {"env": {"SSL_CERT_FILE": str(lab.authority.cert)}}

    assert_served(over_tls(redis, trusted=None, **system))
    assert_served(over_tls(redis, "ssl_verify off;", trusted=None))

    assert_refused(over_tls(redis, trusted=None), "certificate is not accepted")
    assert_refused(over_tls(redis, trusted=stranger.cert, **system), "certificate is not accepted")


def test_tls_client_certificate(lab, over_tls):
    redis = tls_redis(lab, clients="yes")
    mine = lab.authority.issue("nginx.test")

    assert_served(over_tls(redis, f"ssl_certificate {mine.cert}; ssl_certificate_key {mine.key};"))
    assert_refused(over_tls(redis), "is unavailable: SSL_")


def test_a_large_message_over_tls(lab, over_tls):
    text = "0123456789" * 50_000
    turn = over_tls(tls_redis(lab)).chat().ask(text)
    assert turn.text == f"You said: {text}"


def test_the_log_names_a_wrong_kind_of_server(lab, nginx):
    assert_refused(nginx(redis="cluster;"), "cluster support disabled")
    assert_refused(nginx(redis="sentinel chats;"), "as a Sentinel would")

    member = lab.redis(f"cluster-enabled yes\ncluster-port {lab.port()}")
    assert_refused(nginx(redis=f"server {member.address};"), 'which needs "cluster"')
