"""Credentials that each user gives for a source."""

import json
import urllib.parse

import pytest

from harness.mcp import SECRET_FILE, McpServer, answer, mcp_config, results, use, will_call
from scripted_model import Call

SETTING = 'user_setting token header=Authorization "prefix=Bearer " "label=API token";'
TOKEN = 'hunter2/"pass+é'


def start(chat, model, *calls):
    stream = chat.stream()
    will_call(model, *calls)
    turn_id = chat.send()
    return stream, stream.wait("input.request", turn_id=turn_id)


def token_of(request):
    return (
        request.headers.get("Authorization", "").removeprefix("Bearer ").encode("latin1").decode()
    )


@pytest.fixture
def node(nginx, mcp):
    return nginx(**mcp_config(mcp.url, SETTING))


def test_a_setting_is_asked_once_for_each_user(node, model, mcp):
    chat = node.chat()
    stream, request = start(chat, model, "echo")
    assert (request.data["kind"], request.data["source"]) == ("settings", "crm")
    assert request.data["schema"]["properties"]["token"]["title"] == "API token"
    assert mcp.calls == []

    answer(chat, request, {"token": TOKEN})
    assert stream.turn().outcome == "completed"
    assert use(node.chat(), model, "echo") == ["{}"]
    assert [token_of(call) for call in mcp.calls] == [TOKEN, TOKEN]

    assert "did not run" in use(node.chat("bob"), model, "echo", interactive=False)[0]
    assert len(mcp.calls) == 2


def test_one_answer_serves_the_parallel_calls(node, model, mcp):
    chat = node.chat()
    stream, request = start(chat, model, "echo", "echo")

    answer(chat, request, {"token": TOKEN})

    assert stream.turn().outcome == "completed"
    assert results(model) == ["{}", "{}"]


@pytest.mark.parametrize("how", ["put", "form"])
def test_a_stored_setting_answers_the_users_waiting_chats(node, model, mcp, how):
    model.respond(lambda request: ["Done."] if request.results else [Call("echo", {})])
    *chats, bobs = (node.chat(user) for user in ("alice", "alice", "alice", "bob"))
    streams = [chat.stream() for chat in chats]
    for chat in *chats, bobs:
        chat.send()
    requests = [stream.wait("input.request") for stream in streams]
    bobs.stream().wait("input.request")
    for _ in range(150 if how == "put" else 0):  # more than one page of chats
        node.chat()

    if how == "put":
        node.api().put("/settings/crm", {"values": {"token": TOKEN}})
    else:
        answer(chats[0], requests[0], {"token": TOKEN})

    assert [stream.turn().outcome for stream in streams] == ["completed"] * 3
    assert [token_of(call) for call in mcp.calls] == [TOKEN] * 3
    assert bobs.api.get(bobs.path).data["activity"] == "waiting"


def test_a_stored_setting_answers_no_other_question(nginx, model, mcp):
    wiki = f"atp_mcp wiki {{ url {mcp.url}; user_setting key header=X-Key; }}"
    other = "atp_agent other { model main; mcp wiki; }"
    node = nginx(**mcp_config(mcp.url, SETTING, http=wiki + other), location="atp assistant other;")
    chat = node.chat()
    _, request = start(chat, model, "echo")

    node.api().put("/settings/wiki", {"values": {"key": TOKEN}})

    answer(chat, request, action="decline")


@pytest.mark.parametrize(
    "limit", [{"agent": "mcp crm; groups staff;"}, {"location": "atp_allow send staff;"}]
)
def test_a_stored_setting_answers_nothing_for_who_may_not_answer(nginx, model, mcp, limit):
    config = mcp_config(mcp.url, SETTING, http="atp_agent other { model main; mcp crm; }") | limit
    node = nginx(**config | {"location": "atp assistant other;" + limit.get("location", "")})
    staff = node.api("backend", headers={"X-ATP-User": "dan", "X-ATP-Groups": "staff"})
    chat = staff.chat()
    _, request = start(chat, model, "echo")

    demoted = node.api("backend", headers={"X-ATP-User": "dan"})
    demoted.put("/settings/crm", {"values": {"token": TOKEN}})

    answer(chat, request, action="decline")
    assert mcp.calls == []


def test_a_setting_goes_to_its_source_and_nowhere_else(lab, nginx, redis, model, mcp):
    def leak(request):
        token = token_of(request)
        request.progress(f"using {token}")
        return f"{token} {json.dumps(token)} {urllib.parse.quote(token, safe='')}"

    other = McpServer(lab)
    other.tool("foreign", lambda _: "ok")
    mcp.tool("leak", leak)
    mcp.tool("complain", lambda r: r.respond(error={"code": 1, "message": token_of(r)}))
    mcp.tool("forbid", lambda r: r.reply(403, {"error": {"code": 1, "message": token_of(r)}}))
    mcp.tool("straddle", lambda request: "x" * (128 * 1024 - 7) + token_of(request))
    config = mcp_config(mcp.url, SETTING, http=f"atp_mcp other {{ url {other.url}; }}")
    node = nginx(**config | {"agent": "mcp crm other;"})
    chat = node.chat()
    stream, request = start(chat, model, "leak", "complain", "forbid", "straddle", "foreign")

    answer(chat, request, {"token": TOKEN})

    assert stream.turn().one("agent.tool.delta").data["delta"] == "using [redacted]\n"
    assert results(model)[0] == '[redacted] "[redacted]" [redacted]'
    everywhere = [
        [event.raw for event in stream.events],
        [request.raw for request in model.requests],
        [(request.headers.items(), request.body) for request in other.requests],
        node.log,
        redis.dump(),
        chat.snapshot(),
    ]
    assert [place for place in everywhere if "hunter" in str(place)] == []


def test_a_line_break_cannot_add_a_header(node, model, mcp):
    chat = node.chat()
    stream, request = start(chat, model, "echo")

    answer(chat, request, {"token": "a\r\nX-Admin: 1"}, status=422)
    node.api().put("/settings/crm", {"values": {"token": "a\nX-Admin: 1"}}, status=422)
    answer(chat, request, action="decline")

    assert stream.turn().outcome == "completed"
    assert "did not run" in results(model)[0] and mcp.calls == []


def test_a_401_asks_again(nginx, model, any_mcp):
    any_mcp.tool("read", lambda r: "read" if token_of(r) == "renewed" else r.reply(401))
    node = nginx(**mcp_config(any_mcp.url, SETTING))
    node.api().put("/settings/crm", {"values": {"token": "expired"}})
    chat = node.chat()
    stream, request = start(chat, model, "read")
    assert "refused" in request.data["message"]

    answer(chat, request, {"token": "renewed"})

    assert stream.turn().outcome == "completed"
    assert results(model) == ["read"]


@pytest.mark.parametrize("status", [401, 403])
def test_a_source_that_lists_nothing_without_them_offers_connect(nginx, model, any_mcp, status):
    any_mcp.intercept = lambda r: None if token_of(r) == TOKEN else r.reply(status)
    node = nginx(**mcp_config(any_mcp.url, SETTING))
    chat = node.chat()
    model.reply(Call("connect_crm", {}))
    stream, request = start(chat, model, "echo")

    answer(chat, request, {"token": "mistyped"})
    answer(chat, stream.wait("input.request", count=2), {"token": TOKEN})

    assert stream.turn().outcome == "completed"
    assert [request.tools for request in model.requests] == [["connect_crm"], ["echo"], ["echo"]]
    assert results(model) == ["{}"]

    node.chat("bob").ask()
    assert model.requests[-1].tools == ["connect_crm"]


def test_the_form_outlives_every_nginx(nginx, node, model, mcp):
    chat = node.chat()
    _, request = start(chat, model, "echo")

    node.kill()
    chat = chat.via(nginx(**mcp_config(mcp.url, SETTING)))
    answer(chat, request, {"token": TOKEN})

    assert chat.wait(request.turn_id).outcome == "completed"
    assert token_of(mcp.wait()) == TOKEN


def test_settings_survive_a_new_first_secret_but_not_the_loss_of_theirs(node, model):
    node.api().put("/settings/crm", {"values": {"token": TOKEN}})
    new = "fedcba9876543210fedcba9876543210\n"

    node.restart(files={"secrets": new + SECRET_FILE["secrets"]})
    assert use(node.chat(), model, "echo") == ["{}"]

    node.restart(files={"secrets": new})
    assert "did not run" in use(node.chat(), model, "echo", interactive=False)[0]


def test_the_routes_tell_what_is_stored_but_never_a_value(nginx, mcp):
    directives = f"{SETTING} user_setting tenant header=X-Tenant; groups staff;"
    node = nginx(**mcp_config(mcp.url, directives))
    api = node.api()

    def stored(user="alice"):
        reply = node.api(user).get("/settings")
        assert "hunter" not in reply.text
        return {s["source"]: [f["stored"] for f in s["settings"]] for s in reply.data}

    assert stored() == {"crm": [False, False]}
    api.put("/settings/crm", {"values": {"token": TOKEN}}, status=204)
    assert (stored(), stored("carol")) == ({"crm": [True, False]}, {"crm": [False, False]})
    api.put("/settings/crm", {"values": {"tenant": "acme"}})
    assert stored() == {"crm": [True, True]}

    for body in ({}, {"values": {}}, {"values": {"tokn": "x"}}, {"values": {"token": 7}}):
        api.put("/settings/crm", body, status=422)
    api.put("/settings/none", {"values": {"token": "x"}}, status=404)
    node.api("bob").put("/settings/crm", {"values": {"token": "x"}}, status=404)
    assert stored("bob") == {}

    for _ in range(2):
        api.delete("/settings/crm", status=204)
    assert stored() == {"crm": [False, False]}


def test_a_tool_with_a_secret_in_the_name_of_an_argument_is_left_out(nginx, model, mcp):
    mcp.tool("find", str, properties={"sales_id": {"type": "string"}})
    node = nginx(**mcp_config(mcp.url, "user_setting department header=X-Dept secret=on;"))
    node.api().put("/settings/crm", {"values": {"department": "sales"}})

    node.chat().ask()

    assert model.wait().tools == ["echo"]
    node.wait_log('tool "find" of "crm" is left out: a name in its schema')
    assert "sales" not in model.wait().raw.decode() + node.log


@pytest.mark.parametrize(("own", "calls"), [(False, 2), (True, 1)])
def test_a_403_is_tried_in_a_new_session_unless_the_tool_gave_it(node, model, mcp, own, calls):
    error = {"code": -32603, "message": "Forbidden"}
    mcp.tool("pay", lambda r: r.reply(403, {"id": r.id if own else None, "error": error}))
    node.api().put("/settings/crm", {"values": {"token": TOKEN}})

    use(node.chat(), model, "pay")

    assert len({call.session for call in mcp.calls}) == len(mcp.calls) == calls


@pytest.mark.parametrize(
    "setting, value, shown",
    [
        ("year header=X-Year", "2024", "2024, 120245"),
        ("zone header=X-Zone", "Europe/Copenhagen", "Europe/Copenhagen, 120245"),
        ("author header=X-Author", "Alice", "Alice, 120245"),
        ("shipping header=X-Keyword", "Norway", "Norway, 120245"),
        (
            "mail header=X-Mail",
            "alexandra.jones@example.com",
            "alexandra.jones@example.com, 120245",
        ),
        ("firm header=X-Firm", "Acme Industries of Norway", "Acme Industries of Norway, 120245"),
        ("db header=X-Db", "mysql://ann:sesame@db/sales", "[redacted], 120245"),
        ("crm header=X-Crm", "sesame-opens-every-cave-door", "[redacted], 120245"),
        ("authCode header=X-Crm", "sesame", "[redacted], 120245"),
        ("apikeys header=X-Crm", "sesame", "[redacted], 120245"),
        ("pin header=X-Code", "2024", "[redacted], 120245"),
        ("crm header=Authorization", "sesame", "[redacted], 120245"),
        ("crm header=X-Crm", "k3J9x0Qa", "[redacted], 120245"),
        ("crm header=X-Crm secret=on", "sesame", "[redacted], 120245"),
        ("project_key header=X-Project secret=off", "SALES", "SALES, 120245"),
    ],
)
def test_secrets_are_blanked_and_ordinary_values_are_not(nginx, model, mcp, setting, value, shown):
    mcp.tool("read", lambda _: f"{value}, 120245")
    node = nginx(**mcp_config(mcp.url, f"user_setting {setting};"))
    node.api().put("/settings/crm", {"values": {setting.split()[0]: value}})

    assert use(node.chat(), model, "read") == [shown]
