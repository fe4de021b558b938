"""Tools that the client runs, and the secrets that sign their calls."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import envai
import pytest
from envai.tool_state import MemoryToolState

from harness import KEYS, wait_until
from harness.mcp import results, will_call
from harness.redis_setups import replica_of
from harness.relay import Relay
from scripted_model import Call, Gate, Silence

OLD, NEW = "o" * 32, "n" * 32
SCHEMA = {"type": "object"}
DIFFER = "secrets differ from the fleet's"


def config(*secrets, timeout=60):
    tool = json.dumps({"parameters": SCHEMA, "timeout_seconds": timeout})
    return {
        "http": "atp_secret_file secrets; atp_client_tool locate locate.json; atp_lease_time 1s;",
        "agent": "tools locate;",
        "server": "location = /.well-known/jwks.json { atp_jwks; }",
        "files": {"secrets": "\n".join(secrets or [OLD]), "locate.json": tool},
    }


@pytest.fixture
def node(nginx):
    return nginx(**config())


def wait_for_call(chat, model):
    will_call(model, "locate")
    turn_id = chat.send()
    return turn_id, chat.stream().wait("agent.tool.request", turn_id=turn_id)


def answer(chat, request, output="Rome", status=204, **fields):
    body = {"call_id": request.data["call_id"], "output": output, **fields}
    return chat.post("tool-output", body, status=status)


def test_an_output_is_not_called_a_repeat_while_a_failover_could_take_it_back(
    lab, nginx, model, redis
):
    replica = replica_of(lab, redis)
    relay = Relay(lab, redis.port)
    chat = nginx(**config(), redis=f"server {relay.address}; replicas 1; timeout 1s;").chat()
    turn_id, request = wait_for_call(chat, model)

    relay.before(b"Rome", replica.freeze)
    answer(chat, request, status=503)
    answer(chat, request, status=503)

    replica.thaw()
    assert chat.wait(turn_id).one("agent.tool.result")
    answer(chat, request, status=(404, 409))


def run_with_sdk(node, chat, name):
    """Sends a message, and has the SDK's runner verify and answer its calls."""
    seen, registry = [], envai.ClientToolRegistry()
    registry.register(name, lambda args, _: seen.append(args) or "Rome", SCHEMA)
    turn_id = chat.send()

    with (
        envai.EnvaiClient(KEYS["alice"], base_url=node.origin) as sdk,
        envai.ClientToolRunner(
            sdk, registry, store=MemoryToolState(), scope="test", chat_id=chat.id, turn_id=turn_id
        ) as runner,
        sdk.chats.events(chat.id) as events,
    ):
        for event in events:
            if event.turn_id == turn_id:
                runner.consume(event)
                if event.terminal:
                    return seen
    raise AssertionError("the stream ended before the turn")


@pytest.mark.parametrize("name", ["find", "plan", "long_" * 20])
def test_the_sdks_runner_verifies_and_answers_a_call(node, api, model, name):
    args = {
        "é": "\u2028\x7f\n",
        "😀": {"\ufb33": 1, "😀": 2, "z": None},
        "numbers": [-0.0, 4.50, 1e21, 1e-7, 1e-6, 333333333.33333329, 5e-324, 2**53 - 1],
    }
    node.reload(**config() | {"agent": "tools plan;"})
    api.post("/tools", {"name": name, "parameters": SCHEMA})
    body = {"name": "lead", "system_prompt": "p", "mode": "primary"}
    tools = {"tools_enabled": [{"name": "plan"}], "external_tools_enabled": [{"name": name}]}
    lead = api.post("/agents", body | tools).data
    api.post("/teams", {"name": "crew", "orchestrator_id": lead["id"]})
    model.respond(lambda r: ["Done."] if r.results else [Call(list(r.tools)[-1], args)])

    assert run_with_sdk(node, api.chat(team_id="crew"), name) == [args]
    assert "Rome" in results(model)[0]


def test_a_retired_key_stays_listed_while_the_new_one_signs(node, chat, model):
    def listed():
        return [key["kid"] for key in node.get("/.well-known/jwks.json").json()["keys"]]

    (old,) = listed()
    turn_id, request = wait_for_call(chat, model)
    assert request.data["signature"]["kid"] == old

    node.reload(**config(NEW, OLD))
    new, retired = listed()
    assert retired == old != new
    answer(chat, request)
    assert chat.wait(turn_id).outcome == "completed"

    will_call(model, "locate")
    assert run_with_sdk(node, chat, "locate") == [{}]
    assert chat.events().of("agent.tool.request")[-1].data["signature"]["kid"] == new


def test_an_unanswered_call_times_out(nginx, model):
    chat = nginx(**config(timeout=1)).chat()
    model.reply(Call("locate", {}))
    model.reply(gate := Gate(), "No answer.")
    chat.send()
    stream = chat.stream()

    request, result = stream.wait("agent.tool.request"), stream.wait("agent.tool.result")

    assert "deadline" in request.ext
    assert result.data["is_error"]
    assert json.loads(result.data["output"])["code"] == "tool_timeout"
    assert answer(chat, request, status=409).code == "tool_timed_out"
    gate.release()
    assert stream.turn().outcome == "completed"
    answer(chat, request, status=404)


def test_an_answer_is_accepted_once_on_any_node(nginx, node, chat, model):
    nodes = [node, nginx(**config())]
    model.reply(Call("locate", {}))
    model.reply(gate := Gate(), "Done.")
    turn_id = chat.send()
    request = chat.stream().wait("agent.tool.request")
    answer(node.chat(), request, status=404)
    answer(chat.via(node.api("bob")), request, status=404)

    def attempt(n):
        return answer(chat.via(nodes[n % 2]), request, f"{n}", (204, 409), is_error=True)

    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(attempt, range(6)))
    gate.release()

    (winner,) = [n for n, reply in enumerate(replies) if reply.status == 204]
    assert {reply.code for reply in replies if reply.status == 409} == {"tool_already_resolved"}
    result = chat.wait(turn_id).one("agent.tool.result").data
    assert (result["output"], result["is_error"]) == (f"{winner}", True)


def test_a_waiting_turn_holds_no_worker_and_survives_a_restart(node, chat, model, redis):
    turn_id, request = wait_for_call(chat, model)
    (key,) = [key for key in redis.keys() if key.endswith(chat.id)]
    wait_until(lambda: redis.call("HGET", key, "lease") is None)

    node.kill()
    node.start()
    chat = chat.via(node)
    answer(chat, request)

    turn = chat.wait(turn_id)
    assert (turn.outcome, results(model)) == ("completed", ["Rome"])
    assert len(turn.of("agent.tool.request")) == 1
    assert "takes over" not in node.log


def test_a_cancel_ends_the_wait(chat, model):
    turn_id, request = wait_for_call(chat, model)

    chat.cancel()

    turn = chat.wait(turn_id)
    assert turn.outcome == "cancelled"
    assert turn.one("agent.tool.result").data["is_error"]
    answer(chat, request, status=404)
    assert chat.ask().outcome == "completed"


def test_a_node_says_when_its_secrets_differ_but_not_in_a_rotation(nginx):
    nodes = [nginx(**config(OLD, NEW)), nginx(**config(NEW, OLD))]
    stray = nginx(**config(OLD))

    stray.wait_log(DIFFER)
    stray.reload(**config(NEW, OLD))
    time.sleep(1.8)

    assert [node.log.count(DIFFER) for node in (*nodes, stray)] == [0, 0, 1]
    assert NEW not in stray.log


def test_an_output_that_was_accepted_is_recorded_though_a_cancel_follows(nginx, model, redis):
    settings = config()
    node = nginx(**settings | {"http": settings["http"] + "atp_slots 1;"})
    chat = node.chat()
    model.reply(Call("locate", {}))
    turn_id = chat.send()
    request = chat.stream().wait("agent.tool.request")
    model.reply(Silence())
    node.chat("bob").send()
    model.wait(2)

    answer(chat, request, "Rome")
    chat.cancel()

    assert chat.wait(turn_id).one("agent.tool.result").data["output"] == "Rome"


def test_a_secret_from_windows_is_the_same_below_a_new_one(nginx):
    old = "\ufeff" + "a" * 32 + "\r\n"
    node = nginx(
        http="atp_secret_file s;", server="location = /jwks { atp_jwks; }", files={"s": old}
    )
    (key,) = node.get("/jwks").json()["keys"]

    node.restart(files={"s": "b" * 32 + "\n" + old})

    assert key in node.get("/jwks").json()["keys"]
