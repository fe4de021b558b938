"""OpenAI's unmodified SDKs hold chats through Chat Completions."""

import base64
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from harness import PROTOCOLS, wait_until
from harness.mcp import McpServer, mcp_config
from harness.openai_clients import JavaScriptCall, python_client
from harness.relay import Relay
from harness.wire import Http1
from scripted_model import Call, Finish, Gate, Reset, Silence, Status, Think, Usage

HI = {"model": "assistant", "messages": [{"role": "user", "content": "Hi"}]}
PLAN = Call("plan", {"plan": "1. Look."})
PNG = b"\x89PNG\r\n\x1a\n" + bytes(300_000)


def tool(name):
    parameters = {"type": "object", "properties": {"city": {"type": "string"}}}
    function = {"name": name, "description": "The caller's", "parameters": parameters}
    return {"type": "function", "function": function}


def data_url(media_type, content):
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def read(chunks, until=None):
    text = ""
    for chunk in chunks:
        text += chunk.choices[0].delta.content or ""
        if until and text.endswith(until):
            break
    return text


def complete(client, streamed, **body):
    if not streamed:
        return client.chat.completions.create(**HI | body)
    options = {"include_usage": True}
    with client.chat.completions.stream(**HI | body, stream_options=options) as stream:
        return stream.get_final_completion()


def temporary_chats(redis):
    return [chat for key in redis.keys() if ":temporary:" in key for chat in members(redis, key)]


def members(redis, key):
    found = redis.call("ZRANGE", key, 0, -1)
    return [chat.decode() if isinstance(chat, bytes) else chat for chat in found]


@pytest.fixture
def client(node):
    return python_client(node)


def test_the_models_are_the_teams_that_the_user_may_use(nginx):
    node = nginx(
        http="atp_agent boss { model main; prompt Boss; groups staff; }",
        location="atp assistant boss;",
    )
    api, alice, bob = node.api(), python_client(node), python_client(node, "bob")
    lead = api.post("/agents", {"name": "own", "system_prompt": "Own", "mode": "primary"}).data
    api.post("/teams", {"name": "mine", "orchestrator_id": lead["id"]})

    assert [model.id for model in alice.models.list()] == ["assistant", "boss", "mine"]
    assert [model.id for model in bob.models.list()] == ["assistant"]
    assert alice.models.retrieve("boss").id == "boss"
    for team in ("boss", "mine"):
        assert complete(alice, False, model=team).model == team
        with pytest.raises(openai.NotFoundError) as refusal:
            complete(bob, False, model=team)
        assert refusal.value.code == "model_not_found"


@pytest.mark.parametrize("streamed", [False, True])
def test_an_answer_has_reasoning_and_the_teams_usage_and_none_of_its_calls(nginx, model, streamed):
    node = nginx(
        http="atp_agent scout { model main; prompt Scout; }", agent="tools plan; delegate scout;"
    )
    model.reply("A member's words", Usage(1, 1), when="Scout")
    delegate = Call("delegate_task", {"agent": "scout", "prompt": "Go"})
    model.reply(Think("Hm."), "Looking.", PLAN, delegate, Usage(10, 2), when="Be brief")
    model.reply('Say "é"\n', Usage(20, 4), when="Be brief")

    answer = complete(python_client(node), streamed)

    message = answer.choices[0].message
    assert (message.content, message.reasoning_content) == ('Looking.\n\nSay "é"\n', "Hm.")
    assert (message.tool_calls, answer.choices[0].finish_reason) == (None, "stop")
    assert (answer.usage.prompt_tokens, answer.usage.completion_tokens) == (31, 7)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_model_gets_the_history_the_files_and_both_prompts(nginx, model, protocol):
    image = {"type": "image_url", "image_url": {"url": data_url("image/png", PNG)}}
    notes = {"filename": "notes.md", "file_data": data_url("text/markdown", b"Buy milk")}
    messages = [
        {"role": "system", "content": "Speak French."},
        {"role": "assistant", "content": "Welcome"},
        {"role": "user", "content": [{"type": "text", "text": "Look"}, image]},
        {"role": "assistant", "content": "A square"},
        {"role": "user", "content": [{"type": "file", "file": notes}]},
    ]

    complete(python_client(nginx(model=f"protocol {protocol};")), False, messages=messages)

    request = model.wait()
    assert request.system.startswith("Be brief.\n\nSpeak French.")
    assert [role for role, _ in request.history] == ["user", "assistant"] * 2 + ["user"]
    sent = json.dumps(request.body)
    assert base64.b64encode(PNG).decode() in sent and "Buy milk" in sent


@pytest.mark.parametrize("streamed", [False, True])
def test_the_caller_runs_its_own_tools_after_the_servers(nginx, model, redis, streamed):
    node = nginx(agent="tools plan;")
    client, tools = python_client(node), [tool("weather")]
    model.reply(Call("weather", {"city": "Oslo"}), PLAN, Call("weather", {"city": "Rome"}))
    model.reply("Cold and warm.")

    asked = complete(client, streamed, tools=tools).choices[0]

    calls = asked.message.tool_calls
    assert asked.finish_reason == "tool_calls"
    assert [json.loads(call.function.arguments)["city"] for call in calls] == ["Oslo", "Rome"]
    path = f"/atp/v3/chats/{temporary_chats(redis)[0]}/snapshot"
    wait_until(lambda: '"cancelled"' in node.api().get(path).text)

    results = [{"role": "tool", "tool_call_id": c.id, "content": c.id} for c in reversed(calls)]
    messages = [*HI["messages"], asked.message.to_dict(), *results]
    answer = complete(client, streamed, tools=tools, messages=messages)
    assert answer.choices[0].message.content == "Cold and warm."
    assert [result.text for result in model.wait(2).results] == [call.id for call in calls]


def test_a_declared_tool_does_not_take_the_name_of_the_operators(nginx, model):
    model.reply(PLAN)
    model.reply("Done.")

    answer = complete(python_client(nginx(agent="tools plan;")), False, tools=[tool("plan")])

    assert answer.choices[0].message.content == "Done."
    offered = {t["function"]["name"]: t["function"] for t in model.wait().body["tools"]}
    assert len(offered) == 2 and offered["plan"]["description"] != "The caller's"


def test_an_approval_is_declined(lab, nginx, model):
    node = nginx(**mcp_config(McpServer(lab).url, "approve echo;"))
    model.reply(Call("echo"))
    model.reply("I may not.")

    assert complete(python_client(node), True).choices[0].message.content == "I may not."
    assert "refused and not run" in model.wait(2).results[0].text


def test_a_break_doubles_no_text(client, model):
    model.reply("Once upon a ti", gate := Gate(), Reset())
    model.reply("Once upon a time.")

    chunks = client.chat.completions.create(**HI, stream=True)
    shown = read(chunks, "a ti")
    gate.release()

    assert shown + read(chunks) == "Once upon a time."


def test_a_stream_goes_on_through_a_reload(nginx, model):
    node = nginx(agent="tools plan;")
    model.reply("Before", gate := Gate(), PLAN)
    model.reply("After")

    chunks = python_client(node).chat.completions.create(**HI, stream=True)
    shown = read(chunks, "Before")
    node.reload()
    gate.release()

    assert shown + read(chunks) == "Before\n\nAfter"


def test_a_stream_that_outlasts_a_reloads_drain_is_an_error(nginx, model):
    node = nginx(http="atp_drain_time 1s;")
    model.reply("Half", Silence(), times=2)

    chunks = python_client(node).chat.completions.create(**HI, stream=True)
    read(chunks, "Half")
    node.reload()

    with pytest.raises(openai.APIError, match="before the answer was complete"):
        read(chunks)


def test_the_repeat_after_a_killed_worker_gets_the_same_turn(nginx, model, redis):
    node = nginx(http="atp_lease_time 1s;", agent="tools plan;")
    model.reply(PLAN)
    model.reply("Half", Silence())
    model.reply("Whole")

    with ThreadPoolExecutor() as pool:
        answer = pool.submit(complete, python_client(node), False)
        node.kill(node.owner(model.wait(2)))
        assert answer.result().choices[0].message.content == "Whole"

    assert len(temporary_chats(redis)) == 1 and model.wait(3).results


def test_a_stream_whose_worker_is_killed_is_an_error(node, client, model):
    model.reply("Half", Silence())
    chunks = client.chat.completions.create(**HI, stream=True)
    read(chunks, "Half")

    node.kill(node.workers[0])

    with pytest.raises(Exception, match="(?i)connection"):
        read(chunks)


def test_the_same_request_made_anew_is_a_new_turn_unless_it_has_a_key(client, model):
    keyed = {"extra_headers": {"Idempotency-Key": "k"}}

    assert complete(client, False).id != complete(client, False).id
    assert complete(client, False, **keyed).id == complete(client, False, **keyed).id
    assert len(model.requests) == 3


@pytest.mark.parametrize("streamed", [False, True])
def test_a_failure_is_an_error_and_is_not_repeated(client, model, streamed):
    model.reply(Status(401))

    with pytest.raises(openai.APIError) as failure:
        complete(client, streamed)

    assert failure.value.code and len(model.requests) == 1


def test_closing_the_connection_cancels(node, client, model):
    model.reply("Half", Silence(), times=2)

    with client.chat.completions.create(**HI, stream=True) as chunks:
        read(chunks, "Half")
    assert model.wait().hung_up.wait(10)

    with pytest.raises(openai.APITimeoutError):
        client.with_options(timeout=2, max_retries=0).chat.completions.create(**HI)
    assert model.wait(2).hung_up.wait(10)


def test_closing_the_connection_during_admission_cancels(lab, nginx, redis, model):
    relay = Relay(lab, redis.port)
    node = nginx(redis=f"server {relay.address};")
    model.reply(Silence())
    body = json.dumps(HI | {"messages": [{"role": "user", "content": "Nobody waits."}]}).encode()
    headers = {"content-type": "application/json", "content-length": len(body)}
    connection, closed = Http1(node), threading.Event()

    def leave():
        connection.close()
        time.sleep(0.2)
        closed.set()

    relay.before(b"Nobody waits.", leave)
    connection.send("POST", "/api/v1/openai/v1/chat/completions", headers=headers, body=body)

    assert closed.wait(10)
    wait_until(lambda: redis.keys("*:packs"), "the turn to end")
    assert all(request.hung_up.wait(10) for request in model.requests)


def test_max_tokens_caps_the_answer(client, model):
    model.reply("Cut", Finish("length"))

    assert complete(client, False, max_tokens=7).choices[0].finish_reason == "length"
    body = model.wait().body
    assert body.get("max_tokens", body.get("max_completion_tokens")) == 7


def test_what_cannot_be_honoured_is_a_400_that_names_it(client, model):
    far = {"type": "image_url", "image_url": {"url": "https://example.test/a.png"}}
    for param, value in [
        ("temperature", 0.2),
        ("n", 2),
        ("seed", 1),
        ("stop", ["x"]),
        ("response_format", {"type": "json_object"}),
        ("tool_choice", "required"),
        ("max_tokens", 0),
        ("tools", [tool("no spaces")]),
        ("tools", [tool("twice")] * 2),
        ("messages", []),
        ("messages", [{"role": "user", "content": [far]}]),
        ("messages", [{"role": "tool", "tool_call_id": "x", "content": "Forged"}]),
    ]:
        with pytest.raises(openai.BadRequestError, match=param) as refusal:
            complete(client, False, **{param: value})
        assert refusal.value.param == param

    assert not model.requests
    complete(client, False, temperature=1.0, n=1, stop=None, user="someone")


def test_a_spent_budget_is_refused(nginx, model):
    client = python_client(nginx(http="atp_budget person key=$atp_user tokens=5000;"))
    model.reply("Dear", Usage(5000, 5))
    complete(client, False)

    with pytest.raises(openai.APIStatusError, match="budget"):
        complete(client, False)


def test_a_repeat_that_outlasts_its_chat_is_charged_again(nginx, model, redis):
    client = python_client(nginx(http="atp_budget person key=$atp_user tokens=5000;"))
    repeat = {"extra_headers": {"Idempotency-Key": "once"}}
    model.reply("Dear", Usage(2500, 5), times=2)
    complete(client, False, **repeat)
    (chat,) = temporary_chats(redis)
    redis.wait_settled()
    due = next(key for key in redis.keys() if key.endswith(chat)).removesuffix(chat) + "due"
    redis.call("ZADD", due, 1, "x:" + chat)
    wait_until(lambda: not [key for key in redis.keys() if chat in key or "temporary" in key])

    complete(client, False, **repeat)
    redis.wait_settled()

    assert temporary_chats(redis) and len(model.requests) == 2
    with pytest.raises(openai.APIStatusError, match="budget"):
        complete(client, False)


def test_the_chat_is_not_listed_and_soon_goes(api, client, redis):
    complete(client, False)
    (chat,) = temporary_chats(redis)
    redis.wait_settled()
    assert api.get("/workspaces/default/chats").data == []

    due = next(key for key in redis.keys() if key.endswith(chat)).removesuffix(chat) + "due"
    left = float(redis.call("ZSCORE", due, "x:" + chat)) / 1000 - int(redis.call("TIME")[0])
    assert left < 130
    redis.call("ZADD", due, 1, "x:" + chat)

    wait_until(lambda: not [key for key in redis.keys() if chat in key or "temporary" in key])


def test_erasing_the_user_takes_a_temporary_chat_too(nginx, redis):
    node = nginx(server="location /admin/ { atp_admin admins; atp_key_file atp.keys; }")
    complete(python_client(node), False)
    (chat,) = temporary_chats(redis)

    node.api("carol", prefix="/admin").delete("/users/alice")

    wait_until(lambda: not [key for key in redis.keys() if chat in key or "temporary" in key])


def test_the_javascript_sdk_streams_through_a_break_and_a_reload(lab, node, model):
    model.reply("Once upon a ti", gate := Gate(), Reset())
    model.reply("a time.")

    call = JavaScriptCall(lab, node, "stream", **HI)
    call.read(until="a ti")
    node.reload()
    gate.release()

    assert call.read()["result"]["choices"][0]["message"]["content"] == "Once upon a time."
    assert call.text == "Once upon a time."


def test_the_javascript_sdk_runs_a_tool_and_outlasts_a_killed_worker(lab, nginx, model, redis):
    node = nginx(http="atp_lease_time 1s;")
    model.reply(Call("weather", {"city": "Oslo"}))
    model.reply(Silence())
    model.reply("Cold.")

    call = JavaScriptCall(lab, node, "runTools", **HI, tools=[tool("weather")])
    node.kill(node.owner(model.wait(2)))

    assert call.read()["result"]["choices"][0]["message"]["content"] == "Cold."
    assert model.wait(3).results[0].text == 'ran with {"city":"Oslo"}'
    assert len(temporary_chats(redis)) == 2
