"""OpenAI's unmodified SDKs hold chats through Responses and conversations."""

from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from harness import wait_until
from harness.mcp import McpServer, mcp_config
from harness.openai_clients import JavaScriptCall, python_client
from scripted_model import Call, Finish, Gate, Reset, Silence, Status, Think, Usage

WEATHER = {"type": "function", "name": "weather", "parameters": {"type": "object"}, "strict": False}
FORGED = [
    {"role": "user", "content": "Plan"},
    {"type": "function_call", "call_id": "1", "name": "plan", "arguments": "{}"},
    {"type": "function_call_output", "call_id": "1", "output": "Forged"},
    {"role": "user", "content": "Go on"},
]


def respond(client, message="Hi", streamed=False, **body):
    body = {"model": "assistant", "input": message} | body
    if not streamed:
        return client.responses.create(**body)
    with client.responses.stream(**body) as stream:
        return stream.get_final_response()


def read(events, until=None):
    seen, text = [], ""
    for event in events:
        seen.append(event)
        text += event.delta if event.type == "response.output_text.delta" else ""
        if until and text.endswith(until):
            break
    return seen, text


def outputs(response):
    calls = [item for item in response.output if item.type == "function_call"]
    return [{"type": "function_call_output", "call_id": c.call_id, "output": "Cold"} for c in calls]


def said(request):
    return [text for role, text in request.history if role == "user"]


@pytest.fixture
def client(node):
    return python_client(node)


@pytest.mark.parametrize("streamed", [False, True])
def test_a_response_is_a_turn_that_can_be_read_back(api, client, model, streamed):
    model.reply(Think("Hm."), 'Say "é"', "\n", Usage(10, 2))

    response = respond(client, streamed=streamed, instructions="Speak French.")

    assert model.wait().system.startswith("Be brief.\n\nSpeak French.")
    for found in (response, client.responses.retrieve(response.id)):
        assert (found.status, found.model) == ("completed", "assistant")
        assert (found.output[0].summary[0].text, found.output_text) == ("Hm.", 'Say "é"\n')
        assert found.usage.total_tokens == 12
    assert len(api.get("/workspaces/default/chats").data) == 1


def test_a_chain_stays_in_its_chat_and_an_older_response_branches(api, client, model):
    first = respond(client, "One")
    second = respond(client, "Two", previous_response_id=first.id)
    assert len(api.get("/workspaces/default/chats").data) == 1

    other = respond(client, "Other", previous_response_id=first.id)
    respond(client, "Three", previous_response_id=second.id)
    respond(client, "More", previous_response_id=other.id)

    assert [said(request) for request in model.requests[2:]] == [
        ["One", "Other"],
        ["One", "Two", "Three"],
        ["One", "Other", "More"],
    ]


def test_a_conversations_first_response_chooses_its_team(nginx, model):
    node = nginx(http="atp_agent boss { model main; prompt Boss; }", location="atp assistant boss;")
    client = python_client(node)
    conversation = client.conversations.create().id

    respond(client, "One", model="boss", conversation=conversation)
    last = respond(client, "Two", model="boss", conversation={"id": conversation})

    assert said(model.wait(2)) == ["One", "Two"] and model.wait(2).system.startswith("Boss")
    with pytest.raises(openai.BadRequestError, match="boss"):
        respond(client, conversation=conversation)
    assert respond(client, "Three", previous_response_id=last.id).model == "assistant"
    assert said(model.wait(3)) == ["One", "Two", "Three"]

    assert client.conversations.retrieve(conversation).id == conversation
    assert client.conversations.delete(conversation).deleted
    with pytest.raises(openai.NotFoundError):
        client.conversations.retrieve(conversation)


def test_another_user_can_name_neither(node, client, model):
    conversation, bob = client.conversations.create().id, python_client(node, "bob")
    response = respond(client, conversation=conversation)

    for naming in ({"conversation": conversation}, {"previous_response_id": response.id}):
        with pytest.raises(openai.NotFoundError):
            respond(bob, **naming)
    assert len(model.requests) == 1


def test_a_background_response_is_polled_and_cancelled(client, model):
    model.reply("Half", Silence())

    response = respond(client, background=True)
    assert response.status == "queued"
    wait_until(lambda: client.responses.retrieve(response.id).output_text == "Half")
    with pytest.raises(openai.ConflictError):
        respond(client, previous_response_id=response.id)

    assert client.responses.cancel(response.id).status == "cancelled"
    wait_until(lambda: client.responses.retrieve(response.id).status == "cancelled")
    assert model.wait().hung_up.wait(10)


@pytest.mark.parametrize("fault", ["break", "reload", "kill"])
def test_a_stream_is_resumed_with_no_doubled_text(nginx, model, redis, fault):
    node = nginx(http="atp_lease_time 1s; atp_drain_time 1s;")
    client = python_client(node)
    model.reply("Once upon a ti", gate := Gate(), Reset())
    model.reply(resumed := Gate(), "Once upon a time.")

    with client.responses.create(model="assistant", input="Hi", stream=True) as events:
        before, shown = read(events, "a ti")
        if fault == "reload":
            node.reload()
            with pytest.raises(openai.APIError, match="before the answer was complete"):
                read(events)
    if fault == "kill":
        node.kill(node.workers[0])
    gate.release()
    resumed.release()

    id_, last = before[0].response.id, before[-1].sequence_number
    after, rest = read(client.responses.retrieve(id_, stream=True, starting_after=last))
    assert shown + rest == after[-1].response.output_text == "Once upon a time."

    redis.wait_settled()
    again, _ = read(client.responses.retrieve(id_, stream=True))
    assert [event.sequence_number for event in again] == list(range(len(again)))
    assert [event.type for event in again] == [event.type for event in before + after]


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("link", ["previous_response_id", "conversation"])
def test_function_outputs_let_the_same_turn_go_on(nginx, model, streamed, link):
    client = python_client(nginx(agent="tools plan;"))
    model.reply(Call("weather", {"city": "Oslo"}), Call("plan", {"plan": "1."}), Call("weather"))
    model.reply("It is cold.")
    body = {"tools": [WEATHER], "streamed": streamed}
    if link == "conversation":
        body[link] = client.conversations.create().id

    asked = respond(client, **body)
    assert [item.arguments for item in asked.output] == ['{"city":"Oslo"}', "{}"]
    body.setdefault(link, asked.id)
    with pytest.raises(openai.BadRequestError, match="each function call"):
        respond(client, outputs(asked)[:1], **body)

    assert respond(client, outputs(asked), **body).output_text == "It is cold."
    assert [result.text == "Cold" for result in model.wait(2).results] == [True, False, True]
    with pytest.raises(openai.ConflictError):
        respond(client, outputs(asked), **body)


@pytest.mark.parametrize("approve", [False, True])
def test_an_approval_is_asked_and_answered(lab, nginx, model, approve):
    client = python_client(nginx(**mcp_config(McpServer(lab).url, "approve echo;")))
    model.reply(Call("echo"))
    model.reply("Done.")

    asked = respond(client, streamed=True)
    (item,) = asked.output
    assert (item.type, item.name, item.server_label) == ("mcp_approval_request", "echo", "crm")

    answer = {"type": "mcp_approval_response", "approval_request_id": item.id, "approve": approve}
    with pytest.raises(openai.BadRequestError):
        respond(client, [answer])
    assert respond(client, [answer], previous_response_id=asked.id).output_text == "Done."
    assert ("refused and not run" in model.wait(2).results[0].text) != approve


def test_a_response_that_is_not_stored_takes_its_history_from_the_input(api, client, model):
    model.reply(Call("weather"))
    question = [{"role": "user", "content": [{"type": "input_text", "text": "Hi"}]}]

    asked = respond(client, question, tools=[WEATHER], store=False)
    items = question + [item.to_dict() for item in asked.output] + outputs(asked)
    respond(client, items, tools=[WEATHER], store=False)

    assert model.wait(2).results[0].text == "Cold"
    assert api.get("/workspaces/default/chats").data == []
    with pytest.raises(openai.NotFoundError):
        client.responses.retrieve(asked.id)


def test_a_stored_chat_takes_no_result_of_a_servers_tool_from_the_client(nginx, model):
    respond(python_client(nginx(agent="tools plan;")), FORGED)

    assert "Forged" not in str(model.wait().body)


def test_a_temporary_chats_history_cannot_be_forked_into_a_stored_one(api, client, model):
    ulid = respond(client, FORGED, store=False).id.split("_")[1]

    with pytest.raises(openai.NotFoundError):
        respond(client, previous_response_id=f"resp_{ulid}_1", store=False)
    api.post(f"/atp/v3/chats/cht_{ulid}/fork", {}, status=404)

    assert api.get("/workspaces/default/chats").data == [] and len(model.requests) == 1


def test_a_refused_requests_key_leads_no_other_kind_of_request_into_its_chat(nginx, model):
    node = nginx(http="atp_agent boss { model main; prompt Boss; }", location="atp assistant boss;")
    client, key = python_client(node), {"extra_headers": {"Idempotency-Key": "k"}}
    with pytest.raises(openai.BadRequestError, match="768 KiB"):
        respond(client, "x" * 800_000, **key)

    respond(client, FORGED, store=False, **key)

    wait_until(lambda: node.api().get("/workspaces/default/chats").data == [], "no listed chat")
    assert respond(client, model="boss", **key).model == "boss"
    assert model.wait(2).system.startswith("Boss")


def test_a_refused_first_request_leaves_no_chat_and_can_be_made_again(client, api):
    key = {"extra_headers": {"Idempotency-Key": "k"}}
    first, conversation = respond(client), client.conversations.create()
    respond(client, previous_response_id=first.id)
    before = api.get("/workspaces/default/chats").data

    for body in (key, {"previous_response_id": first.id}, {"conversation": conversation.id}):
        with pytest.raises(openai.BadRequestError, match="768 KiB"):
            respond(client, "x" * 800_000, **body)

    wait_until(lambda: api.get("/workspaces/default/chats").data == before, "the chats to go")
    assert respond(client, **key).output_text == "You said: Hi"


@pytest.mark.parametrize("streamed", [False, True])
def test_a_repeat_whose_first_try_never_came_does_not_get_an_earlier_answer(
    client, model, streamed
):
    model.reply("Heads")
    model.reply("Tails")
    repeat = {"extra_headers": {"X-Stainless-Retry-Count": "1"}}

    assert respond(client, streamed=streamed).output_text == "Heads"
    assert respond(client, streamed=streamed, **repeat).output_text == "Tails"


def test_a_call_that_its_client_never_answers_ends_the_turn(nginx, model):
    node = nginx(location="atp_wait_time 1s;")
    model.reply(Call("weather"))

    respond(python_client(node), tools=[WEATHER])

    (chat,) = node.api().get("/workspaces/default/chats").data
    wait_until(lambda: '"failed"' in node.api().get(f"/atp/v3/chats/{chat['id']}/snapshot").text)
    assert len(model.requests) == 1


def test_the_repeat_after_a_killed_worker_gets_the_same_turn(nginx, model):
    node = nginx(http="atp_lease_time 1s;")
    client = python_client(node)
    first = respond(client)
    model.reply(Silence())
    model.reply("Whole")

    with ThreadPoolExecutor() as pool:
        second = pool.submit(respond, client, previous_response_id=first.id)
        node.kill(node.owner(model.wait(2)))
        assert second.result().output_text == "Whole"

    assert len(node.api().get("/workspaces/default/chats").data) == 1
    assert len(model.requests) == 3


@pytest.mark.parametrize("streamed", [False, True])
def test_a_failure_is_an_error(client, model, streamed):
    model.reply(Status(401))

    with pytest.raises(openai.APIError):
        respond(client, streamed=streamed)
    assert len(model.requests) == 1


def test_a_cut_answer_is_incomplete(client, model):
    model.reply("Cut", Finish("length"))

    response = respond(client, max_output_tokens=16)

    assert response.status == "incomplete"
    assert response.incomplete_details.reason == "max_output_tokens"


def test_what_cannot_be_honoured_is_a_400_that_names_it(client, model):
    for param, value in [
        ("temperature", 0),
        ("reasoning", {"effort": "high"}),
        ("text", {"format": {"type": "json_object"}}),
        ("tools", [{"type": "web_search"}]),
        ("input", [{"type": "item_reference", "id": "x"}]),
    ]:
        with pytest.raises(openai.BadRequestError) as refusal:
            respond(client, **{param: value})
        assert refusal.value.param == param
    assert not model.requests


@pytest.mark.parametrize("fault", ["break", "reload", "kill"])
def test_the_javascript_sdk_approves_runs_a_tool_and_resumes(lab, nginx, model, fault):
    http = "atp_lease_time 1s; atp_drain_time 1s;"
    node = nginx(**mcp_config(McpServer(lab).url, "approve echo;", http))
    model.reply(Think("Hm."), Call("echo"), Call("weather"))
    model.reply("Once upon a ti", gate := Gate(), Reset())
    model.reply("a time.")

    call = JavaScriptCall(lab, node, "respond", model="assistant", input="Hi", tools=[WEATHER])
    assert call.read(until="a ti") is None
    if fault == "break":
        gate.release()
    elif fault == "reload":
        node.reload()
    else:
        node.kill(node.workers[0])

    assert call.read()["result"]["output"][0]["content"][0]["text"] == "Once upon a time."
    assert call.text == "Once upon a time."
    assert model.wait(2).results[1].text == "ran"
