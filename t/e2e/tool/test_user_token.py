"""The user's own token from single sign-on: where it goes, and how long it is kept."""

import re

import pytest

from harness import schedules, wait_until
from harness.mcp import McpServer, mcp_config, results, use, will_call
from scripted_model import Call, Gate, Status

HEADER = 'header Authorization "Bearer $atp_user_token";'
LOCATION = "atp_user_token $http_x_sso_token;"


def sso(name):
    return {"X-SSO-Token": f"sso-{name}-0123456789abcdef"}


def bearer(name):
    return f"Bearer {sso(name)['X-SSO-Token']}"


def sent(mcp):
    return [call.headers["Authorization"] for call in mcp.calls]


def sealed(redis):
    """The tokens in the terms of running, failed and queued turns."""
    values = [redis.call("GET", key) for key in redis.keys("*:terms")]
    values += [value for key in redis.keys("*:queue") for value in redis.call("HVALS", key)]
    return re.findall(r'"token":"([^"]*)"', " ".join(map(str, values)))


@pytest.fixture
def node(nginx, mcp):
    return nginx(**mcp_config(mcp.url, HEADER, location=LOCATION))


def test_it_goes_only_to_the_source_that_names_it(nginx, lab, mcp, model):
    other = McpServer(lab)
    other.definitions.clear()
    other.tool("look", lambda _: "Seen.")
    config = mcp_config(mcp.url, HEADER, f"atp_mcp other {{ url {other.url}; }}", location=LOCATION)
    chat = nginx(**config | {"agent": "mcp crm other;"}).chat()

    use(chat, model, "echo", "look", headers=sso("one"))
    use(chat, model, "echo", headers={"X-SSO-Token": bearer("two").lower()})

    assert sent(mcp) == [bearer("one"), bearer("two")] and other.calls
    assert "Authorization" not in mcp.requests[0].headers
    assert not any("sso-" in str(r.headers) for r in other.requests + model.requests)


def test_it_is_in_no_event_log_prompt_or_plain_redis_value(nginx, mcp, model, redis):
    def tell(request):
        request.progress(request.headers["Authorization"])
        return f"{request.headers['Authorization']}, sealed {len(sealed(redis))}"

    mcp.tool("tell", tell)
    config = mcp_config(mcp.url, HEADER, "atp_turn_log turns.log;", location=LOCATION)
    node = nginx(**config)
    chat = node.chat()

    assert use(chat, model, "tell", headers=sso("one")) == ["Bearer [redacted], sealed 1"]

    assert not sealed(redis)
    stored = [path.read_bytes() for path in redis.dir.rglob("*.aof")]
    assert any(b'"token":"' in content for content in stored)
    everything = [
        *stored,
        *(request.raw for request in model.requests),
        repr([event.raw for event in chat.events()]).encode(),
        node.log.encode(),
        (node.dir / "turns.log").read_bytes(),
    ]
    assert not any(b"sso-one" in each for each in everything)


def test_it_outlives_a_killed_worker(nginx, mcp, model):
    node = nginx(**mcp_config(mcp.url, HEADER, "atp_lease_time 1s;", location=LOCATION))
    model.reply(Gate())
    will_call(model, "echo")
    chat = node.chat()
    turn = chat.send(headers=sso("one"))

    node.kill(node.owner(model.wait()))

    assert chat.wait(turn).outcome == "completed" and sent(mcp) == [bearer("one")]


def test_one_that_expires_in_a_turn_fails_its_calls_until_the_next_message(node, mcp, model):
    expired = []

    def refuse(request):
        if request.headers["Authorization"] in expired:
            request.reply(401, headers={"WWW-Authenticate": 'Bearer error="invalid_token"'})

    mcp.intercept = refuse
    model.reply(gate := Gate(), Call("echo", {}))
    model.reply("I could not.")
    chat = node.chat()
    turn = chat.send(headers=sso("one"))
    gate.wait()

    expired.append(bearer("one"))
    gate.release()

    assert chat.wait(turn).outcome == "completed"
    (result,) = results(model)
    assert "refused the credentials. The tool did not run" in result
    assert use(chat, model, "echo", headers=sso("two"))[-1] == "{}"
    assert sent(mcp) == [bearer("one"), bearer("two")]


def test_a_failed_turn_keeps_none_and_its_retry_brings_its_own(node, mcp, model, redis):
    model.reply(Status(401, {}))
    chat = node.chat()
    failed = chat.send('Say "token":"kept",', headers=sso("one"))
    assert chat.wait(failed).outcome == "failed"
    assert redis.keys("*:terms") and not sealed(redis)

    will_call(model, "echo")
    retry = chat.post("retry", {"turn_id": failed}, headers=sso("two")).json["turn_id"]

    assert chat.wait(retry).outcome == "completed" and sent(mcp) == [bearer("two")]
    assert model.requests[-1].prompt == 'Say "token":"kept",'


def test_each_queued_message_has_its_own(node, mcp, model, redis):
    gate = Gate()
    model.reply(gate, Call("echo", {}))
    model.reply("Done.")
    will_call(model, "echo")
    chat = node.chat()
    chat.send(headers=sso("one"))
    gate.wait()
    withdrawn = chat.send(if_busy="queue", headers=sso("two"))
    queued = chat.send(if_busy="queue", headers=sso("three"))
    assert len(sealed(redis)) == 3

    chat.api.delete(f"{chat.atp_path}/queue/{withdrawn}")
    assert len(sealed(redis)) == 2
    gate.release()

    assert chat.wait(queued).outcome == "completed"
    assert sent(mcp) == [bearer("one"), bearer("three")] and not sealed(redis)


def test_a_fork_and_a_cancelled_turn_have_none(node, mcp, model, redis):
    chat = node.chat()
    first = chat.send(headers=sso("one"))
    chat.wait(first)
    model.reply(gate := Gate())
    running = chat.send(headers=sso("two"))
    gate.wait()

    chat.post("fork", {"turn_id": first, "destination_chat_id": node.chat().id})
    assert len(sealed(redis)) == 1

    chat.cancel()
    assert chat.wait(running).outcome == "cancelled" and not sealed(redis)


def test_a_schedule_has_none(node, mcp, model, redis):
    chat = node.api(headers=sso("one")).chat()
    chat.ask()
    cron = schedules.create(chat)
    will_call(model, "echo")

    schedules.make_due(redis, cron)

    wait_until(lambda: results(model))
    assert sent(mcp) == [None]


def test_a_list_of_tools_is_not_shared_between_tokens(node, mcp, model):
    chat = node.chat()

    for name in ("one", "one", "two"):
        chat.ask(headers=sso(name))

    listers = [request.headers["Authorization"] for request in mcp.seen("tools/list")]
    assert [lister for lister in listers if lister] == [bearer("one"), bearer("two")]


@pytest.mark.parametrize("value", [None, "two words", "Bearer"])
def test_without_a_token_the_header_is_left_out(node, mcp, model, value):
    use(node.chat(), model, "echo", headers={"X-SSO-Token": value})

    assert sent(mcp) == [None]


def test_it_is_not_kept_for_a_team_that_has_no_such_source(nginx, mcp, model, redis):
    model.reply(gate := Gate())
    nginx(**mcp_config(mcp.url, location=LOCATION)).chat().send(headers=sso("one"))
    gate.wait()

    assert redis.keys("*:terms") and not sealed(redis)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model": HEADER}, "only a source of tools"),
        ({"http": f"atp_mcp crm {{ url @MODEL@; {HEADER} }}"}, 'requires "atp_secret_file"'),
    ],
)
def test_a_mistake_is_named(nginx, config, message):
    status, output = nginx(start=False, **config).test()

    assert status != 0 and message in output
