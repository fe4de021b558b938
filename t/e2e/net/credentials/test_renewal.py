"""Tokens that expire: their renewal, a 401, and an issuer that is down."""

import base64
import json
import os
import re
import time

import pytest

from harness import wait_until
from harness.issuer import Issuer, token
from harness.mcp import mcp_config, use
from scripted_model import Status

SECRET = "a secret:/+of-the-client"
FILES = {"client.secret": SECRET + "\n"}
EXPIRED = Status(401, {"error": {"message": "The token has expired."}})


@pytest.fixture
def issuer(lab):
    return Issuer(lab)


@pytest.fixture
def start(nginx, issuer):
    def start(model="", more="", **config):
        http = issuer.block() + more
        return nginx(http=http, model=f"credentials company; {model}", files=FILES, **config)

    return start


def with_source(nginx, issuer, mcp, **more):
    config = mcp_config(mcp.url, "credentials company;", issuer.block(), **more)
    return nginx(**config | {"files": config["files"] | FILES})


def bearers(requests):
    return [request.headers["Authorization"].removeprefix("Bearer ") for request in requests]


def test_a_token_is_asked_for_when_needed_and_then_kept(start, issuer, model):
    chat = start("protocol anthropic;").chat()
    assert not issuer.requests

    assert [chat.ask().outcome for _ in range(2)] == ["completed"] * 2

    (asked,) = issuer.requests
    pair = base64.b64decode(asked.headers["Authorization"].removeprefix("Basic "))
    assert pair == b"chat:a%20secret%3A%2F%2Bof-the-client"
    assert asked.form == {"grant_type": "client_credentials"}
    assert asked.headers["Content-Type"] == "application/x-www-form-urlencoded"
    assert bearers(model.requests) == [token(1)] * 2
    assert "x-api-key" not in model.requests[0].headers


def test_all_who_wait_share_one_renewal_and_one_may_leave(start, issuer, model):
    issuer.open.clear()
    node = start()
    leaving, *chats = [node.chat() for _ in range(8)]
    turns = [chat.send("Hi") for chat in [leaving, *chats]]
    for chat in [leaving, *chats]:
        chat.stream().wait("turn.started")
    wait_until(lambda: issuer.requests)

    leaving.cancel()
    assert leaving.wait(turns.pop(0)).outcome == "cancelled"
    issuer.open.set()

    assert all(c.wait(t).outcome == "completed" for c, t in zip(chats, turns, strict=True))
    assert len(issuer.requests) == 1 and bearers(model.requests) == [token(1)] * 7


def test_a_token_is_renewed_ahead_while_the_old_one_serves(start, issuer, model):
    issuer.lifetime = 20
    chat = start().chat()
    chat.ask()
    issuer.open.clear()
    time.sleep(issuer.lifetime / 2)

    assert chat.ask().outcome == "completed"
    wait_until(lambda: len(issuer.requests) == 2, "the renewal")
    assert chat.ask().outcome == "completed"
    assert set(bearers(model.requests)) == {token(1)}
    issuer.open.set()

    wait_until(lambda: chat.ask() and bearers(model.requests)[-1] == token(2))
    assert len(issuer.requests) == 2


def test_a_token_that_has_expired_is_not_sent(start, issuer, model):
    issuer.lifetime = 1
    chat = start("retry_tries 1;").chat()
    chat.ask()
    issuer.answer = lambda _: (503, "")

    wait_until(lambda: chat.ask().outcome == "failed")
    sent = len(model.requests)

    assert chat.ask().end.data["code"] == "model_unreachable" and len(model.requests) == sent


def test_a_401_gets_one_new_token_and_uses_up_no_try(start, issuer, model):
    model.reply(EXPIRED)

    turn = start("retry_tries 1;").chat().ask("Hi")

    assert turn.text == "You said: Hi" and not turn.of("agent.retry")
    assert bearers(model.requests) == [token(1), token(2)]
    assert model.requests[0].raw == model.requests[1].raw


def test_a_server_that_refuses_every_token_does_not_flood_the_issuer(start, issuer, model):
    model.respond(lambda _: [EXPIRED])
    chat = start().chat()

    assert [chat.ask().end.data["code"] for _ in range(3)] == ["model_access_denied"] * 3
    assert bearers(model.requests) == [token(1), token(2), token(2), token(2)]


@pytest.mark.parametrize(
    "fault",
    [None, (503, "busy"), (429, {}), "<html>", {"access_token": "a\r\nb: c"}, "x" * 100_000],
    ids=["hang-up", "503", "429", "html", "line break", "huge"],
)
def test_an_issuer_that_is_down_is_a_passing_failure(start, issuer, model, fault):
    issuer.answer = lambda _: fault if len(issuer.requests) == 1 else issuer.issue()
    node = start()

    turn = node.chat().ask("Hi")

    assert turn.text == "You said: Hi" and len(turn.of("agent.retry")) == 1
    assert bearers(model.requests) == [token(1)]
    assert 'credentials "company" got no token' in node.log


def test_an_issuer_that_is_down_after_a_401_is_a_passing_failure(start, issuer, model):
    model.respond(lambda request: [EXPIRED] if bearers([request]) == [token(1)] else "Back.")
    issuer.answer = lambda _: (503, "") if len(issuer.requests) == 2 else issuer.issue()

    assert start().chat().ask().text == "Back."


def test_a_silent_issuer_is_waited_for_as_a_connection_is(start, issuer):
    issuer.open.clear()
    node = start("connect_timeout 200ms;")

    end = node.chat().ask().end.data

    assert end["code"] == "model_unreachable"
    assert len(issuer.requests) == 1 and "no token within connect_timeout" in node.log
    node.stop(graceful=True)


def test_an_issuer_that_says_no_is_not_asked_again_and_costs_nothing(start, issuer, model):
    issuer.answer = lambda _: (401, {"error": "invalid_client", "error_description": SECRET})
    node = start()

    turn = node.chat().ask()

    assert turn.end.data["code"] == "model_access_denied"
    assert all(event.data["input_tokens"] == 0 for event in turn.of("agent.usage"))
    assert len(issuer.requests) == 1 and not model.requests
    assert "status 401 invalid_client" in node.log and SECRET not in node.log


@pytest.mark.parametrize(("challenge", "calls"), [({"WWW-Authenticate": "Bearer"}, 2), ({}, 1)])
def test_a_tool_call_is_resent_only_after_a_challenge(nginx, issuer, mcp, model, challenge, calls):
    def refuse_once(request):
        error = {"jsonrpc": "2.0", "id": request.id, "error": {"code": 1, "message": "No."}}
        return request.reply(401, error, challenge) if len(mcp.calls) == 1 else "Paid."

    mcp.tool("pay", refuse_once)

    (result,) = use(with_source(nginx, issuer, mcp).chat(), model, "pay")

    assert bearers(mcp.calls) == [token(1), token(2)][:calls]
    assert (result == "Paid.") == bool(challenge)


@pytest.mark.parametrize("size", [30, 3000], ids=["whole", "longer than the log's line"])
def test_a_token_that_a_providers_error_quotes_is_blanked(start, issuer, model, size):
    secret = base64.b64encode(os.urandom(size)).decode()
    issuer.answer = lambda _: {"access_token": secret}
    node = start()
    model.respond(
        lambda r: [Status(404, {"error": {"message": f"No route: {r.headers['Authorization']}"}})]
    )

    assert node.chat().ask().outcome == "failed"

    assert re.search(r"No route: Bearer \[redacted\]\)", node.log)
    assert secret[:10] not in node.log


@pytest.mark.parametrize("end", ["reload", "kill"])
def test_a_turn_that_waits_for_a_token_outlives_its_worker(start, issuer, model, end):
    issuer.open.clear()
    node = start(more="atp_lease_time 1s;")
    chat = node.chat()
    turn = chat.send("Hi")
    wait_until(lambda: issuer.requests)
    (worker,) = node.workers

    node.reload() if end == "reload" else node.kill(worker)
    issuer.open.set()

    assert chat.wait(turn).outcome == "completed" and len(model.requests) == 1
    node.wait_gone([worker])


@pytest.mark.parametrize("graceful", [True, False])
def test_nginx_stops_while_its_issuer_is_silent(start, issuer, graceful):
    issuer.open.clear()
    node = start()
    node.chat().send("Hi")
    wait_until(lambda: issuer.requests)
    (worker,) = node.workers

    node.stop(graceful)

    assert f"worker process {worker} exited with code 0" in node.log


def test_no_token_is_in_an_event_a_log_a_prompt_or_redis(nginx, issuer, mcp, model, redis):
    def tell(request):
        if len(mcp.calls) == 1:
            return request.reply(401, b"", {"WWW-Authenticate": "Bearer"})
        request.progress(request.headers["Authorization"])
        return json.dumps(bearers(mcp.requests))

    mcp.tool("tell", tell)
    node = with_source(
        nginx, issuer, mcp, model="credentials company;", main="error_log debug.log debug;"
    )
    chat = node.chat()

    (result,) = use(chat, model, "tell")
    model.respond(lambda r: [Status(401, {"error": {"message": r.headers["Authorization"]}})])
    assert chat.ask().outcome == "failed"

    assert set(json.loads(result)) == {"[redacted]"}
    stored = [path.read_bytes() for path in redis.dir.rglob("*.aof")]
    assert any(b"[redacted]" in content for content in stored)
    everything = [
        *stored,
        *(request.raw for request in model.requests),
        repr([event.raw for event in chat.events()]).encode(),
        node.log.encode(),
        (node.dir / "debug.log").read_bytes(),
    ]
    assert not any(b"issued-" in each or b"of-the-client" in each for each in everything)
