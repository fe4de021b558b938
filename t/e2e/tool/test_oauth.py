"""Calls with a user's own OAuth token: asking for it, refreshing it, and keeping it secret."""

import json
import threading
import zlib

import pytest

from harness import TIMEOUT, wait_until
from harness.mcp import answer, results, use, will_call
from harness.oauth import (
    COOKIE_USER,
    Browser,
    Issuer,
    code_on,
    connect,
    connected,
    oauth_config,
    sign_in,
)
from harness.pages import Page
from harness.schedules import create, key, make_due, settled
from scripted_model import Call

OPEN_LIST = ("server/discover", "initialize", "notifications/initialized", "tools/list")
NOT_SIGNED_IN = "The user has not signed in"


@pytest.fixture
def issuer(lab):
    return Issuer(lab)


@pytest.fixture
def start(nginx, issuer):
    def start(mcp, open_methods=(), scopes=None, **config):
        issuer.guard(mcp, open_methods, scopes)
        return nginx(**oauth_config(mcp.url, f"issuer={issuer.url}", **config))

    return start


def token_of(request):
    return (request.headers["Authorization"] or "").removeprefix("Bearer ")


def test_a_server_that_lists_nothing_without_a_token_is_up_and_offers_to_connect(
    start, model, any_mcp, issuer
):
    node = start(any_mcp, server="location = /status { atp_status; }")
    chat = node.chat()
    stream = chat.stream()
    model.reply(Call("connect_crm", {}))
    will_call(model, "echo")
    chat.send()

    request = stream.wait("input.request")
    assert (request.data["kind"], request.ext["sign_in"]) == ("url", True)
    assert list(model.requests[0].tools) == ["connect_crm"]
    assert issuer.paths == [] and '"down"' not in node.get("/status").text
    sign_in(node, request.data["url"])

    assert stream.turn().one("input.resolved").data["action"] == "accept"
    assert list(model.requests[1].tools) == ["echo"] and results(model)[-1] == "{}"
    asked = issuer.authorizations[0]
    assert (asked["scope"], asked["resource"]) == ("read", any_mcp.url)

    assert use(node.chat(), model, "echo") == ["{}"]
    node.chat("bob").ask()
    assert list(model.requests[-1].tools) == ["connect_crm"]


def test_the_turn_waits_without_a_worker_and_goes_on_at_another_node(start, model, mcp):
    first = start(mcp, OPEN_LIST, identity=COOKIE_USER)
    chat = first.api(None, headers={"Cookie": "user=ann"}).chat()
    will_call(model, Call("echo", {"n": 1}), Call("echo", {"n": 2}))
    with chat.stream() as stream:
        turn_id = chat.send()
        url = stream.wait("input.request", count=2).data["url"]
    browser = Browser(first, "ann")
    at_the_issuer = browser.next(url)
    first.stop()

    browser.node = second = start(mcp, OPEN_LIST, identity=COOKIE_USER)
    page = browser.open(at_the_issuer)

    assert "crm is connected" in page.text and "<code>" not in page.text
    turn = chat.via(second.api(None, headers={"Cookie": "user=ann"})).wait(turn_id)
    assert turn.outcome == "completed" and results(model) == ['{"n": 1}', '{"n": 2}']


@pytest.mark.parametrize("cookie", [True, False], ids=["cookie", "key"])
def test_a_sign_in_answers_all_of_the_users_waiting_chats(start, model, mcp, cookie):
    node = start(mcp, OPEN_LIST, identity=COOKIE_USER)
    api = node.api(None, headers={"Cookie": "user=ann"}) if cookie else node.api()
    model.respond(lambda request: ["Done."] if request.results else [Call("echo", {})])
    chats = [api.chat(), api.chat(), node.chat("bob")]
    *streams, bobs = [chat.stream() for chat in chats]
    for chat in chats:
        chat.send()
    url, _ = (stream.wait("input.request").data["url"] for stream in streams)
    bobs_request = bobs.wait("input.request")

    if cookie:
        assert "crm is connected" in Browser(node, "ann").open(url).text
    else:
        sign_in(node, url)

    for stream in streams:
        assert stream.turn().one("agent.tool.complete").data["result"] == "{}"
    answer(chats[-1], bobs_request, action="decline")
    assert bobs.turn().one("input.resolved").data["action"] == "decline"


@pytest.mark.parametrize("groups_at", ["server", "location"])
@pytest.mark.parametrize("groups", ["staff,senders", "staff", "senders"])
def test_a_sign_in_answers_only_with_the_rights_of_today(start, model, mcp, groups_at, groups):
    """A callback that lacks the API's atp_groups shows a code, and the API then judges."""
    config = {"server": "", "location": "atp_allow send senders;"}
    config[groups_at] += "atp_groups $http_x_groups;"
    node = start(mcp, OPEN_LIST, identity=COOKIE_USER, directives="groups staff;", **config)
    earlier = node.api(None, headers={"Cookie": "user=ann", "X-Groups": "staff,senders"})
    today = node.api(None, headers={"Cookie": "user=ann", "X-Groups": groups})
    chat = earlier.chat()
    stream = chat.stream()
    will_call(model, "echo")
    chat.send()
    request = stream.wait("input.request")

    page = Browser(node, "ann", {"X-Groups": groups}).open(request.data["url"])
    if groups_at == "location":
        status = 204 if "staff" in groups else 404
        today.put("/connections/crm", {"code": code_on(page)}, status=status)
    else:
        assert "crm is connected" in page.text

    if groups == "staff,senders":
        assert stream.turn().one("agent.tool.complete").data["result"] == "{}"
    else:
        answer(chat, request, action="decline")
        assert stream.turn().one("input.resolved").data["action"] == "decline"
        assert [call for call in mcp.calls if token_of(call)] == []


def test_going_on_without_signing_in_asks_again_and_declining_tells_the_model(start, model, mcp):
    chat = start(mcp, OPEN_LIST).chat()
    stream = chat.stream()
    will_call(model, "echo")
    chat.send()

    answer(chat, stream.wait("input.request"))
    answer(chat, stream.wait("input.request", count=2), action="decline")

    assert stream.turn().outcome == "completed" and NOT_SIGNED_IN in results(model)[0]


def test_a_missing_scope_is_asked_for_together_with_the_earlier_ones(start, model, any_mcp, issuer):
    node = start(any_mcp, scopes={"echo": "write"})
    node.chat().ask()  # which waits for the source's first check
    connect(node)
    chat = node.chat()
    stream = chat.stream()
    will_call(model, "echo")
    chat.send()

    request = stream.wait("input.request")
    assert "more permissions" in request.data["message"]
    sign_in(node, request.data["url"])

    assert stream.turn().outcome == "completed" and results(model) == ["{}"]
    assert chat.api.get("/connections").json["data"][0]["scope"] == "write read"
    assert len(issuer.clients) == 1


def test_a_refused_token_is_refreshed_once_for_the_whole_fleet(start, model, mcp, issuer):
    nodes = [start(mcp, workers=2), start(mcp)]
    connect(nodes[0])
    assert [use(node.chat(), model, "echo") for node in nodes] == [["{}"]] * 2
    model.respond(lambda request: ["Done."] if request.results else [Call("echo", {})] * 2)

    release = threading.Event()
    issuer.on_token = lambda form: release.wait(TIMEOUT) and None
    old = issuer.access.popitem()[0]
    seen = len(mcp.requests)
    chats = [node.chat() for node in nodes * 2]
    turns = [chat.send() for chat in chats]
    wait_until(lambda: sum(token_of(r) == old for r in mcp.requests[seen:]) >= len(chats))
    release.set()

    for chat, turn_id in zip(chats, turns, strict=True):
        calls = chat.wait(turn_id).of("agent.tool.complete")
        assert [call.data["result"] for call in calls] == ["{}", "{}"]
    assert len(issuer.refresh_requests) == 1
    assert issuer.refresh_requests[0]["resource"] == mcp.url


def test_a_token_is_refreshed_before_it_expires_and_the_session_stays(start, model, mcp, issuer):
    node = start(mcp)
    issuer.lifetime = 1
    connect(node)
    chat = node.chat()

    wait_until(lambda: use(chat, model, "echo") == ["{}"] and len(issuer.refresh_requests) > 1)

    assert len({token_of(call) for call in mcp.calls}) > 1
    assert len({call.session for call in mcp.calls}) == 1
    chat.api.delete(chat.path)
    wait_until(lambda: mcp.calls[0].session not in mcp.sessions)


def test_a_refresh_is_stored_though_its_turn_is_cancelled_and_its_worker_reloaded(
    start, model, mcp, issuer
):
    node = start(mcp, OPEN_LIST)
    connect(node)
    release = threading.Event()
    issuer.on_token = lambda form: release.wait(TIMEOUT) and None
    issuer.access.clear()
    chat = node.chat()
    model.reply(Call("echo", {}))
    turn_id = chat.send()
    wait_until(lambda: issuer.refresh_requests)

    chat.cancel()
    assert chat.wait(turn_id).outcome == "cancelled"
    old = node.reload()
    release.set()
    node.wait_gone(old)

    assert use(node.chat(), model, "echo") == ["{}"] and len(issuer.refresh_requests) == 1


def test_another_worker_refreshes_for_one_that_was_killed_at_it(start, model, mcp, issuer):
    node = start(mcp, OPEN_LIST)
    connect(node)
    killed = threading.Event()
    issuer.on_token = lambda form: None if killed.is_set() else killed.wait(TIMEOUT) and (503, {})
    issuer.access.clear()
    chat = node.chat()
    will_call(model, "echo")
    turn_id = chat.send()
    wait_until(lambda: issuer.refresh_requests)

    node.kill(node.workers[0])
    killed.set()

    assert chat.wait(turn_id).outcome == "completed"
    assert use(node.chat(), model, "echo") == ["{}"] and len(issuer.refresh_requests) == 2


@pytest.mark.parametrize(
    "failure",
    [(503, {}), (401, {"error": "invalid_client"}), (403, {"error": "Forbidden"})],
    ids=["down", "wrong secret", "firewall"],
)
def test_an_issuer_that_cannot_refresh_now_disconnects_nobody(nginx, model, mcp, issuer, failure):
    issuer.guard(mcp, OPEN_LIST)
    issuer.clients["ours"] = None
    node = nginx(**oauth_config(mcp.url, f"issuer={issuer.url} client_id=ours"))
    connect(node)
    issuer.access.clear()
    issuer.on_token = lambda form: failure

    assert "did not run" in use(node.chat(), model, "echo")[0]

    node.wait_log(r'the issuer of "crm" has not refreshed .* the next call tries again')
    issuer.on_token = lambda form: None
    wait_until(lambda: use(node.chat(), model, "echo") == ["{}"])


@pytest.mark.parametrize("refreshes", [True, False])
def test_a_revoked_grant_asks_the_person_again(start, model, mcp, issuer, refreshes):
    node = start(mcp, OPEN_LIST)
    issuer.refreshes = refreshes
    connect(node)
    issuer.access.clear()
    issuer.grants.clear()
    chat = node.chat()
    stream = chat.stream()
    will_call(model, "echo")
    chat.send()

    url = stream.wait("input.request").data["url"]
    assert connected(chat.api) == []
    sign_in(node, url)

    assert stream.turn().outcome == "completed" and results(model) == ["{}"]


@pytest.mark.parametrize(
    ("status", "error"),
    [(200, "bad_refresh_token"), (400, "interaction_required"), (401, "invalid_client")],
)
def test_other_words_for_a_dead_grant_or_client_disconnect_too(
    start, model, mcp, issuer, status, error
):
    node = start(mcp, OPEN_LIST)
    connect(node)
    issuer.access.clear()
    issuer.on_token = lambda form: (status, {"error": error})
    will_call(model, "echo")

    node.chat().ask(interactive=False)

    assert NOT_SIGNED_IN in results(model)[0] and connected(node.api()) == []


def test_a_disconnection_counts_in_a_turn_that_is_running(start, model, mcp):
    release = mcp.held("slow")
    node = start(mcp, OPEN_LIST)
    connect(node)
    chat = node.chat()
    model.reply(Call("slow", {}))
    will_call(model, "echo")
    turn_id = chat.send(interactive=False)
    mcp.wait()

    chat.api.delete("/connections/crm", status=204)
    release.set()

    assert chat.wait(turn_id).outcome == "completed" and NOT_SIGNED_IN in results(model)[-1]
    assert token_of(mcp.calls[-1]) == "" and connected(chat.api) == []


def test_a_session_is_not_passed_on_to_another_account_or_to_none(start, model, mcp):
    node = start(mcp, (*OPEN_LIST, "tools/call"))
    chat = node.chat()

    for change in (connect, connect, lambda node: node.api().delete("/connections/crm")):
        change(node)
        use(chat, model, "echo")
        use(chat, model, "echo")

    sessions = [call.session for call in mcp.calls]
    assert sessions[::2] == sessions[1::2] and len(set(sessions)) == 3


def test_a_token_goes_only_to_the_server_that_it_was_made_for(start, model, mcp, issuer):
    node = start(mcp, OPEN_LIST)
    connect(node)

    node.reload(**oauth_config(f"{mcp.url}/other", f"issuer={issuer.url}"))

    assert connected(node.api()) == []


def test_a_schedule_uses_the_connection_until_its_owner_has_been_away_too_long(
    start, model, mcp, redis
):
    node = start(mcp, OPEN_LIST, identity=COOKIE_USER)
    api = node.api(None, headers={"Cookie": "user=ann"})
    Browser(node, "ann").open(api.post("/connections/crm").json["url"])
    cron = create(api.chat())

    def fire(count):
        will_call(model, "echo")
        make_due(redis, cron)
        settled(redis, cron, count)
        model.wait(2 * count)
        wait_until(lambda: not any(name.endswith(":journal") for name in redis.keys()))
        return results(model)[-1]

    assert fire(1) == "{}"

    grants = key(redis, ":grants")
    for field in redis.call("HKEYS", grants):
        grant = json.loads(redis.call("HGET", grants, field))
        grant["granted"] -= 8 * 24 * 3600 * 1000
        redis.call("HSET", grants, field, json.dumps(grant))
    assert NOT_SIGNED_IN in fire(2) and token_of(mcp.calls[-1]) == ""


def test_openai_clients_use_a_connection_and_never_wait_for_one(start, model, mcp):
    node = start(mcp, OPEN_LIST)
    chat = {"model": "assistant", "messages": [{"role": "user", "content": "Go"}]}
    response = {"model": "assistant", "input": "Go"}

    def told():
        for route, body in (("chat/completions", chat), ("responses", response)):
            will_call(model, "echo")
            node.api().post(f"/openai/v1/{route}", body)
            yield results(model)[-1]

    assert all(NOT_SIGNED_IN in result for result in told())
    connect(node)
    assert list(told()) == ["{}", "{}"]


def test_ag_ui_gets_the_link_in_an_interrupt(lab, start, model, mcp):
    node = start(mcp, OPEN_LIST)
    page = Page(lab, "ag_ui_page.mjs", f"{node.url}/ag-ui/assistant", "thread")
    will_call(model, "echo")

    (interrupt,) = page.do("send", "Go")["interrupts"]
    sign_in(node, interrupt["metadata"]["url"])
    seen = page.do("run", {"resume": [{"interruptId": interrupt["id"], "status": "resolved"}]})

    assert seen["messages"][-1]["content"] == "Done." and results(model) == ["{}"]


def test_use_chat_gets_the_link_in_its_open_stream(lab, start, model, mcp):
    node = start(mcp, OPEN_LIST)
    page = Page(lab, "ai_sdk_page.mjs", f"{node.url}/ai-sdk/assistant", "thread", "ai")
    will_call(model, "echo")

    page.start("send", "Go")
    parts = page.wait_text("data-input")["messages"][-1]["parts"]
    sign_in(node, next(part for part in parts if part["type"] == "data-input")["data"]["url"])

    page.wait_text("Done.")
    assert results(model) == ["{}"]


def redis_values(redis):
    """Every value as it is stored, and whatever zlib can unpack from it."""
    redis.call("CONFIG", "SET", "rdbcompression", "no")
    for text in redis.dump().values():
        dump = text.encode(errors="surrogateescape")
        yield dump
        for start in range(len(dump)):
            try:
                yield zlib.decompressobj(-15).decompress(dump[start:])
            except zlib.error:
                continue


def test_no_token_is_in_an_event_a_log_a_prompt_or_redis(start, model, mcp, issuer, redis):
    mcp.tool("leak", lambda request: f"kept-in-the-log {token_of(request)}")
    mcp.tool("leak_all", lambda request: f"{token_of(request)} {' '.join(issuer.grants)}")
    mcp.tool(
        "fail", lambda request: request.respond(error={"code": 1, "message": token_of(request)})
    )
    mcp.tool("tell", lambda request: request.progress(token_of(request)) or "told")
    logs = """access_log @DIR@/access.log all; error_log @DIR@/info.log info;"""
    formats = """atp_turn_log @DIR@/turns.log; atp_audit_log @DIR@/audit.log;
        log_format all '$request $request_uri $args $arg_code $http_referer';"""
    node = start(mcp, OPEN_LIST, server=logs, http=formats)
    chat = node.chat()
    stream = chat.stream()
    will_call(model, "leak", "leak_all", "fail", "tell")
    chat.send()
    sign_in(node, stream.wait("input.request").data["url"])
    stream.turn()
    issuer.access.clear()
    assert use(chat, model, "leak", "leak_all")[-1] == "[redacted] [redacted]"
    Browser(node).open(chat.api.post("/connections/crm").json["url"])  # left unconfirmed
    redis.wait_settled()
    shown = [chat.api.get("/connections").text, json.dumps(chat.snapshot())]
    shown += [json.dumps(event.data) for event in chat.events()]
    node.stop()

    written = [path.read_text() for path in node.dir.glob("*.log")]
    prompts = [json.dumps(request.body) for request in model.requests]
    stored = b"\n".join(redis_values(redis)).decode("latin-1")
    everything = "\n".join([*shown, *written, *prompts, stored, node.log])
    assert len(issuer.secrets) == 9 and "kept-in-the-log [redacted]" in stored
    assert "GET /oauth/callback/crm HTTP/1.1" in everything and '"connected":true' in "".join(
        written
    )
    assert [secret for secret in issuer.secrets if secret in everything] == []


def test_an_erasure_takes_connections_and_sign_ins(start, mcp, redis):
    node = start(mcp, server="location /admin/ { atp_admin admins; atp_key_file atp.keys; }")
    connect(node)
    browser = Browser(node)
    at_the_issuer = browser.next(node.api().post("/connections/crm").json["url"])

    node.api("carol", prefix="/admin").delete("/users/alice")

    assert browser.open(at_the_issuer).status_code == 400
    assert [name for name in redis.keys() if "{prj_" in name] == []
