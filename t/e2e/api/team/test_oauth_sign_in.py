"""The OAuth callback: whose browser may connect an account, and which addresses it contacts."""

import base64
from urllib.parse import urlencode

import pytest

from harness import wait_until
from harness.mcp import SECRET_FILE, McpServer
from harness.oauth import (
    CALLBACK,
    COOKIE_USER,
    SITE,
    Browser,
    Issuer,
    code_on,
    connect,
    connected,
    oauth_config,
    query,
)
from scripted_model import Call

REDIRECT_URI = f"{CALLBACK}/crm"


@pytest.fixture
def issuer(lab, mcp):
    issuer = Issuer(lab)
    issuer.guard(mcp)
    return issuer


@pytest.fixture
def start(nginx, mcp, issuer):
    def start(parameters="", **config):
        node = nginx(**oauth_config(mcp.url, f"issuer={issuer.url} {parameters}", **config))
        node.chat().ask()  # which waits for the source's first check
        return node

    return start


def as_user(node, name):
    return node.api(None, headers={"Cookie": f"user={name}"})


def link(api):
    return api.post("/connections/crm").json["url"]


def test_connections_are_listed_and_deleted_for_each_user(start):
    node = start()
    alice, bob = node.api(), node.api("bob")
    unconnected = {"source": "crm", "connected": False, "connected_at": None, "scope": None}
    assert alice.get("/connections").json == {"data": [unconnected]}

    connect(node)
    bob.delete("/connections/crm", status=204)

    (entry,) = alice.get("/connections").json["data"]
    assert entry["connected"] and entry["connected_at"] and entry["scope"] == "read"
    assert connected(bob) == []
    alice.delete("/connections/crm", status=204)
    assert connected(alice) == []


def test_a_source_for_another_group_cannot_be_connected(start):
    bob = start(directives="groups staff;").api("bob")

    assert bob.get("/connections").json == {"data": []}
    bob.post("/connections/crm", status=404)
    bob.put("/connections/crm", {"code": "any"}, status=404)


@pytest.mark.parametrize("other", ["bert", None])
def test_the_link_of_a_user_with_a_cookie_is_no_use_to_another(start, issuer, other):
    node = start(identity=COOKIE_USER)
    ann = as_user(node, "ann")

    assert Browser(node, other).open(link(ann)).status_code == 403

    assert issuer.paths == [] and connected(ann) == []


def test_another_person_in_the_same_browser_connects_nothing(start, issuer):
    node = start(identity=COOKIE_USER)
    browser = Browser(node, "ann")
    at_the_issuer = browser.next(link(as_user(node, "ann")))

    browser.cookies["user"] = "bert"

    assert browser.open(at_the_issuer).status_code == 403 and issuer.token_requests == []


@pytest.mark.parametrize("user", ["ann", None], ids=["cookie", "key"])
def test_only_the_browser_that_began_can_come_back(start, issuer, user):
    node = start(identity=COOKIE_USER)
    api = as_user(node, user) if user else node.api()
    own, other = Browser(node, user), Browser(node, user)
    way_back = other.next(own.next(link(api)))

    page = other.open(way_back)

    assert page.status_code == 403 and "another browser" in page.text
    assert issuer.token_requests == [] and connected(api) == []
    assert own.open(way_back).status_code == 200


def test_the_link_of_a_user_with_a_key_is_no_use_to_another(start):
    node = start()
    alice, bob = node.api(), node.api("bob")

    page = Browser(node).open(link(alice))

    assert "<b>alice</b>" in page.text
    bob.put("/connections/crm", {"code": code_on(page)}, status=422)
    for guess in ("", "x" * len(code_on(page))):
        alice.put("/connections/crm", {"code": guess}, status=422)
    assert connected(alice) == connected(bob) == []


PASSWORD = "auth_basic chat; auth_basic_user_file passwords;"


def basic(name, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()}


@pytest.mark.parametrize(
    ("api", "server", "password", "connects"),
    [
        ("", PASSWORD, "right", True),
        (PASSWORD, "", "guess", False),
        (PASSWORD, "atp_realm staff;", "guess", False),
        ("", f"{PASSWORD} satisfy any; allow 127.0.0.1;", "guess", False),
        (PASSWORD, "auth_basic other; auth_basic_user_file others;", "guess", False),
    ],
    ids=["same check", "no check", "no check, in a realm", "satisfy any", "another check"],
)
def test_a_name_counts_only_if_it_is_checked_as_at_the_api(
    nginx, mcp, issuer, api, server, password, connects
):
    files = SECRET_FILE | {"passwords": "ann:{PLAIN}right\n", "others": "ann:{PLAIN}guess\n"}
    identity = f"atp_user $remote_user; {server}"
    parameters = f"issuer={issuer.url}"
    node = nginx(**oauth_config(mcp.url, parameters, identity=identity, location=api, files=files))
    ann = node.api(None, headers=basic("ann", "right"))

    Browser(node, headers=basic("ann", password)).open(link(ann))

    assert connected(ann) == ["crm"] * connects


def test_a_callback_without_the_apis_sign_on_shows_a_code(start):
    node = start(
        identity="atp_user $sso_user;",
        location="auth_request /auth; auth_request_set $sso_user $cookie_user;",
        server="location = /auth { return 204; }",
    )
    ann = as_user(node, "ann")

    page = Browser(node, "ann").open(link(ann))

    ann.put("/connections/crm", {"code": code_on(page)}, status=204)


@pytest.mark.parametrize("path", ["/.well-known/oauth-authorization-server", "/register", "/token"])
@pytest.mark.parametrize("status", [303, 307])
def test_a_redirect_to_another_origin_is_not_followed(lab, start, issuer, path, status):
    elsewhere = Issuer(lab)
    issuer.moved[path] = (status, elsewhere.url + path)
    node = start()

    assert Browser(node).open(link(node.api())).status_code == 502

    assert path in issuer.paths and elsewhere.paths == []


def test_a_sign_in_has_no_code_before_the_browser_is_back(start):
    node = start()
    Browser(node).next(link(node.api()))

    node.api().put("/connections/crm", {"code": ""}, status=422)


def test_a_back_ends_user_is_named_as_text(start):
    node = start(identity=COOKIE_USER)
    api = node.api("backend", headers={"X-ATP-User": "<i>dora"})

    page = Browser(node, "dora").open(link(api))

    assert "backend/&lt;i&gt;dora" in page.text
    api.put("/connections/crm", {"code": code_on(page)})
    assert connected(api) == ["crm"] and connected(node.api("backend")) == []


def test_a_code_is_sent_to_the_issuer_once(start, issuer):
    node = start(identity=COOKIE_USER)
    browser = Browser(node, "ann")
    departure = browser.get(link(as_user(node, "ann")))
    way_back = browser.next(departure.headers["Location"])
    cookies = dict(browser.cookies)
    issuer.on_token = lambda form: (503, {})

    assert browser.get(way_back).status_code == 502
    browser.cookies = cookies
    assert browser.get(way_back).status_code == 400

    assert len(issuer.token_requests) == 1
    assert departure.headers["Set-Cookie"].startswith("__Host-")
    assert departure.headers["Set-Cookie"].endswith("HttpOnly; SameSite=Lax; Secure")


def test_the_code_of_one_source_does_not_go_to_the_issuer_of_another(lab, start, issuer):
    mail, mails_issuer = McpServer(lab), Issuer(lab)
    mails_issuer.guard(mail)
    node = start(
        http=f"atp_mcp mail {{ url {mail.url}; oauth issuer={mails_issuer.url}; }}",
        agent="mcp crm mail;",
    )
    connect(node, source="mail")
    (for_mail,) = mails_issuer.authorizations
    browser = Browser(node)
    for_crm = query(browser.next(link(node.api())))

    # The issuer of crm sends the browser on to that of mail, which sends no "iss".
    mixed = for_crm | {name: for_mail[name] for name in ("client_id", "redirect_uri")}
    page = browser.open(f"{mails_issuer.url}/authorize?{urlencode(mixed)}")

    assert page.status_code == 502 and issuer.token_requests == []
    assert (for_crm["redirect_uri"], for_mail["redirect_uri"]) == (REDIRECT_URI, f"{CALLBACK}/mail")
    node.wait_log('cannot sign in to "crm": .* the address of another source')


def test_a_suspended_user_connects_nothing(start):
    node = start(server="location /admin/ { atp_admin admins; atp_key_file atp.keys; }")
    url = link(node.api())

    node.api("carol", prefix="/admin").put("/users/alice", {"suspended": True})

    assert Browser(node).open(url).status_code == 400


def test_a_link_lapses_with_its_request(start, model):
    node = start(location="atp_wait_time 200ms;")
    model.reply(Call("connect_crm", {}))

    url = node.chat().ask().one("input.request").data["url"]

    assert Browser(node).open(url).status_code == 400


@pytest.mark.parametrize("arguments", ["connect=", "connect=AAAA", "state=%00&code=x", "code=x"])
def test_what_we_did_not_seal_is_refused(start, arguments):
    page = Browser(start()).get(f"{REDIRECT_URI}?{arguments}")

    assert page.status_code == 400 and "Nothing was connected" in page.text


def test_a_refusal_at_the_issuer_is_shown_without_its_words(start):
    node = start()
    browser = Browser(node)
    state = query(browser.next(link(node.api())))["state"]

    declined = browser.get(f"{REDIRECT_URI}?state={state}&error=access_denied")
    failed = browser.get(f"{REDIRECT_URI}?state={state}&error=bad%0Aline&error_description=Call+us")

    assert "not granted" in declined.text and "Call us" not in failed.text
    node.wait_log(r'the error "bad\\nline" \(Call us\)')


@pytest.mark.parametrize(
    ("where", "remedy"),
    [
        ("authorization_servers", "issuer="),
        ("token_endpoint", "token_url="),
        ("registration_endpoint", "client_id="),
        ("authorization_endpoint", "no https address"),
        ("resource", "does not fit"),
    ],
)
def test_no_address_is_contacted_that_the_operator_has_not_named(lab, start, issuer, where, remedy):
    elsewhere = Issuer(lab)
    document = issuer.resource if where in issuer.resource else issuer.metadata
    document[where] = [elsewhere.url] if where == "authorization_servers" else elsewhere.url
    issuer.challenge += f', resource_metadata="{elsewhere.url}/metadata"'
    node = start()

    assert Browser(node).open(link(node.api())).status_code == 502

    node.wait_log(f'cannot sign in to "crm": .*{remedy}')
    assert elsewhere.paths == []


@pytest.mark.parametrize("ending", ["0/token", "@127.0.0.1/token", "/token#x", "/a b"])
def test_an_address_that_only_begins_like_the_issuers_is_refused(start, issuer, ending):
    issuer.metadata["token_endpoint"] = issuer.url + ending
    node = start()

    assert Browser(node).get(link(node.api())).status_code == 502


def test_the_operator_can_name_a_token_endpoint_at_another_origin(lab, start, issuer):
    elsewhere = Issuer(lab)
    elsewhere.clients, elsewhere.grants = issuer.clients, issuer.grants
    issuer.metadata["token_endpoint"] = f"{elsewhere.url}/token"

    connect(start(f"token_url={elsewhere.url}/token"))

    assert elsewhere.paths == ["/token"]


def test_without_an_issuer_only_the_servers_own_origin_is_used(lab, nginx, issuer):
    server = McpServer(lab)
    origin = f"http://{server.address}"
    documents = {
        "/.well-known/oauth-protected-resource": {
            "resource": origin,
            "authorization_servers": [issuer.url, origin],
            "scopes_supported": ["a", "b"],
        },
        "/.well-known/openid-configuration": issuer.metadata
        | {"issuer": origin}
        | {f"{name}_endpoint": f"{origin}/{name}?v=1" for name in ("authorization", "token")},
    }
    server.intercept = lambda request: request.reply(
        200 if request.path in documents else 401, documents.get(request.path, {})
    )
    node = nginx(
        **oauth_config(server.url, "client_id=ours", "key_header X-Key; key_file secrets;")
    )

    url = Browser(node).next(link(node.api()))

    assert url.startswith(f"{origin}/authorization?v=1&") and issuer.paths == []
    assert (query(url)["resource"], query(url)["scope"]) == (origin, "a b")
    assert not any(request.headers["X-Key"] for request in server.requests if request.verb == "GET")


def test_an_issuer_without_pkce_is_refused(start, issuer):
    del issuer.metadata["code_challenge_methods_supported"]
    node = start()

    assert Browser(node).get(link(node.api())).status_code == 502

    node.wait_log("does not offer PKCE")


def test_entra_id_lists_no_pkce_and_refuses_a_resource(start, issuer):
    del issuer.metadata["code_challenge_methods_supported"]
    issuer.metadata["cloud_instance_name"] = "microsoftonline.com"
    issuer.metadata["scopes_supported"] = ["offline_access"]
    issuer.metadata["token_endpoint_auth_methods_supported"] = ["client_secret_post"]
    issuer.clients["ours"] = "a-secret"
    parameters = "client_id=ours client_secret_file=client scope=api://crm/use"

    connect(start(parameters, files=SECRET_FILE | {"client": "a-secret\r\n"}))

    asked, form = issuer.authorizations[0], issuer.token_requests[0]
    assert asked["scope"] == "api://crm/use offline_access" and form["client_secret"] == "a-secret"
    assert {"resource", "prompt"}.isdisjoint(asked | form)


def test_the_fleet_registers_once_and_again_when_the_issuer_has_forgotten(start, issuer, redis):
    nodes = [start(), start()]
    Browser(nodes[0]).next(link(nodes[0].api()))
    (registration,) = [name for name in redis.keys() if "{oauth:" in name]
    assert redis.call("TTL", registration) > 0

    connect(nodes[1], "bob")
    assert len(issuer.clients) == 1
    wait_until(lambda: redis.call("TTL", registration) == -1)

    issuer.clients.clear()
    assert Browser(nodes[0]).open(link(nodes[0].api())).status_code == 502
    connect(nodes[0])


def test_where_clients_cannot_register_the_callback_is_the_clients_document(start, issuer):
    del issuer.metadata["registration_endpoint"]
    issuer.metadata["client_id_metadata_document_supported"] = True
    issuer.clients[REDIRECT_URI] = None
    node = start(server=f"location /clients {{ atp_oauth_callback {CALLBACK}/; }}")

    connect(node)

    for url in (REDIRECT_URI, f"{SITE}/clients/crm"):
        document = Browser(node).get(url).json()
        assert (document["client_id"], document["redirect_uris"]) == (url, [REDIRECT_URI])
        assert document["client_name"] == "chat.example.test"
    assert Browser(node).get(f"{CALLBACK}/absent").status_code == 404
