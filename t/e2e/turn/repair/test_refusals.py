"""A refused request is repaired from what is known of it, whatever the provider's words."""

import pytest

from harness import PROTOCOLS, wait_until
from harness.files import NO_IMAGES, PDF, PNG, ask_with, attach, encoded, sent
from harness.mcp import mcp_config
from scripted_model import Call, Eof, Finish, Raw, Reset, Silence, Status, Think, Usage

CAP = 32


def refusal(words="Nein.", status=400, **fields):
    return Status(status, {"error": {"message": words, **fields}})


def refuse(model, when, how=None):
    """Returns the requests that the model has refused."""
    refused = []

    @model.respond
    def _(request):
        if when(request):
            refused.append(request)
            return [how or refusal()]
        return ["The gist." if "You summarise" in request.system else "Fine."]

    return refused


def omitted(turn, kind):
    events = turn.of("agent.context.omitted", kind=kind)
    return [name for event in events for name in event.data["names"]]


def picture(chat, number):
    return attach(chat, PNG + bytes([number]), f"{number}.png")


def pictures(request):
    return request.raw.count(encoded(PNG)[:40].encode())


@pytest.fixture
def spare(lab):
    return lab.model()


@pytest.fixture
def two_vendors(nginx, spare):
    block = f"atp_model spare {{ url {spare.url}; model b; }}"
    return lambda model="": nginx(model=f"fallback spare; {model}", http=block).chat()


@pytest.mark.parametrize(
    "how",
    [
        refusal("The input (4100 tokens) is longer than the model's context length"),
        refusal("Range of input length should be [1, 4000]"),
        refusal("prompt too long; exceeded max context length"),
        refusal("", code="too_many_prompt_tokens"),
        refusal("Request too large for m on tokens per minute (TPM): Limit 3000", 413),
        refusal("Request too large for m on tokens per minute (TPM): Limit 3000", 429),
        refusal("输入过长"),
        Status(413, "<html>413</html>"),
        Status(422, ""),
    ],
    ids=range(9),
)
def test_a_chat_that_is_too_long_is_compacted_in_any_wording(model, chat, how):
    refuse(model, lambda request: len(request.raw) > 12_000, how)

    turns = [chat.ask(f"Fact {number}. " + "word " * 1000) for number in range(3)]
    turns.append(chat.ask("hi"))

    assert [turn.text for turn in turns] == ["Fine."] * 4
    assert turns[2].of("agent.context.compacted")
    assert not chat.events().of("agent.context.omitted")
    assert {event.data["delay_ms"] for event in chat.events().of("agent.retry")} == {0}


def test_a_window_holds_for_its_finder_and_for_all_once_two_have_found_it(node, model):
    refused = []

    @model.respond
    def _(request):
        if len(request.raw) > 12_000:
            refused.append(request)
            return [refusal()]
        return ["Fine.", Usage(len(request.raw) // 3, 5)]

    def refusals_in_a_long_chat(user):
        chat, before = node.chat(user), len(refused)
        assert {chat.ask("word " * 300).text for _ in range(12)} == {"Fine."}
        return len(refused) - before

    counts = [refusals_in_a_long_chat(user) for user in ("alice", "alice", "bob", "carol")]

    assert counts == [1, 0, 1, 0]
    assert node.log.count('set "context_window"') == 1


def test_a_repair_that_does_not_help_leaves_the_chat_as_it_was(model, chat):
    ask_with(chat, picture(chat, 1))
    chat.ask("The password is plum. " + "word " * 1000)
    refuse(model, lambda _: True)

    turns = [chat.ask("Well?") for _ in range(2)]
    refuse(model, lambda _: False)
    turns.append(chat.ask("And now?"))

    assert [turn.end.data.get("code") for turn in turns] == ["model_rejected_request"] * 2 + [None]
    assert "plum" in sent(model) and pictures(model.requests[-1]) == 1
    assert not chat.events().of("agent.context.compacting")
    assert not chat.events().of("agent.context.omitted")


@pytest.mark.parametrize("how", [refusal(), refusal("Big.", code="context_length_exceeded")])
def test_a_message_that_is_too_long_by_itself_costs_no_history(model, chat, how):
    refuse(model, lambda request: len(request.raw) > 12_000, how)
    chat.ask("The password is plum.")

    turn = chat.ask("word " * 5000)

    assert turn.outcome == "failed" and not turn.of("agent.context.compacting")
    assert chat.ask("hi").text == "Fine."


def test_a_message_that_is_refused_in_unknown_words_leaves_the_history(model, chat):
    refuse(model, lambda request: b"poison" in request.raw)
    chat.ask("The password is plum.")
    assert chat.ask("Some poison").outcome == "failed"

    turn = chat.ask("hi")

    assert turn.text == "Fine." and turn.of("agent.context.omitted", kind="messages")
    assert [text for _, text in model.requests[-1].history][::2] == ["The password is plum.", "hi"]
    assert not chat.ask("Again").of("agent.retry")


def test_a_history_that_the_model_has_come_to_refuse_is_given_up(model, chat):
    for text in ("Some poison", "Two", "Three"):
        chat.ask(text)
    refuse(model, lambda request: b"poison" in request.raw)

    turns = [chat.ask("hi") for _ in range(3)]

    assert [turn.outcome for turn in turns] == ["failed", "completed", "completed"]
    assert turns[1].of("agent.context.omitted", kind="messages")


@pytest.mark.parametrize("how", [NO_IMAGES, refusal()], ids=["known", "unknown"])
def test_a_refused_image_is_kept_from_that_model_only(two_vendors, model, spare, how):
    refused = refuse(spare, pictures, how)
    chat = two_vendors()
    ask_with(chat, picture(chat, 1))

    for _ in range(2):
        model.reply(Status(401))
        turn = chat.ask()
        assert (turn.text, omitted(turn, "files"), len(refused)) == ("Fine.", ["1.png"], 1)

        assert not chat.ask().of("agent.context.omitted")
        assert pictures(model.requests[-1]) == 1


def test_past_a_limit_on_images_the_oldest_go(model, chat):
    refuse(model, lambda request: pictures(request) > 3)

    turns = [ask_with(chat, picture(chat, number)) for number in range(4)]

    assert (turns[3].text, omitted(turns[3], "files")) == ("Fine.", ["0.png", "1.png"])
    assert encoded(PNG + bytes([2])) in sent(model) and encoded(PNG + bytes([3])) in sent(model)


def test_a_kind_of_file_that_is_refused_takes_no_other_with_it(model, chat):
    refuse(model, lambda request: b"application/pdf" in request.raw)
    ask_with(chat, picture(chat, 1))
    assert ask_with(chat, attach(chat, PDF, "a.pdf")).outcome == "failed"

    turn = chat.ask("hi")

    assert (turn.text, omitted(turn, "files")) == ("Fine.", ["a.pdf"])
    assert pictures(model.requests[-1]) == 1


@pytest.mark.parametrize(
    "words", ["image exceeds 5 MB maximum: 6291456 bytes", "Could not process image"]
)
def test_a_refused_image_is_not_said_to_be_of_the_wrong_kind(model, chat, words):
    model.reply(refusal(words))

    end = ask_with(chat, picture(chat, 1)).end.data

    assert end["code"] == "model_refused_file" and "kind" not in end["message"]


@pytest.mark.parametrize(("protocol", "bad"), [*zip(PROTOCOLS, [[0], [11], [4, 5]], strict=True)])
def test_a_tool_that_is_refused_costs_no_turn_and_no_other_tool(nginx, model, mcp, protocol, bad):
    names = [f"tool_{number}" for number in range(12)]
    for name in names:
        mcp.tool(name, lambda _: "Done")
    bad = [names[number] for number in bad]
    refused = refuse(model, lambda request: set(bad) & set(request.tools))
    node = nginx(**mcp_config(mcp.url, model=f"protocol {protocol};"))

    turn = node.chat().ask("hi")

    assert (turn.text, omitted(turn, "tools")) == ("Fine.", bad)
    assert model.requests[-1].tools == ["echo"] + [name for name in names if name not in bad]
    assert f'refuses the tool "{bad[0]}"' in node.log

    count = len(refused)
    assert omitted(node.chat("bob").ask("hi"), "tools") == bad
    assert len(refused) == count


def test_many_refused_tools_cost_no_turn_and_are_all_found_in_time(nginx, model, mcp):
    for number in range(16):
        mcp.tool(f"{'bad' if number % 2 else 'good'}_{number}", lambda _: "Done")
    refuse(model, lambda request: any(name.startswith("bad") for name in request.tools))
    chat = nginx(**mcp_config(mcp.url)).chat()

    for _ in range(4):
        before = len(model.requests)
        turn = chat.ask("hi")
        assert turn.text == "Fine." and len(model.requests) - before <= CAP
        assert len(omitted(turn, "tools")) + len(model.requests[-1].tools) == 17

    assert len(model.requests[-1].tools) == 9


def test_more_tools_than_a_model_takes_are_cut_down(nginx, model, mcp):
    for number in range(140):
        mcp.tool(f"tool_{number:03}", lambda _: "Done")
    refuse(model, lambda request: len(request.tools) > 128)

    turn = nginx(**mcp_config(mcp.url)).chat().ask("hi")

    assert turn.text == "Fine."
    assert (len(model.requests[-1].tools), len(omitted(turn, "tools"))) == (128, 13)


def test_a_model_that_takes_no_tools_answers_without_them(nginx, model):
    refuse(model, lambda request: request.tools, refusal("gemma3 does not support tools"))

    turn = nginx(agent="tools plan;").chat().ask("hi")

    assert (turn.text, omitted(turn, "tools")) == ("Fine.", ["plan"])


@pytest.mark.parametrize(
    ("words", "failures"),
    [("System role not supported", 0), ("Developer instruction is not enabled", 0), ("Nein.", 1)],
)
def test_a_system_prompt_that_is_refused_goes_into_the_first_message(node, model, words, failures):
    refused = refuse(model, lambda request: request.system, refusal(words))

    turns = [node.chat().ask("hi") for _ in range(failures + 1)]

    assert [turn.outcome for turn in turns] == ["failed"] * failures + ["completed"]
    assert model.requests[-1].history == [("user", "Be brief.\n\nhi")]

    count = len(refused)
    assert node.chat("bob").ask().text == "Fine." and len(refused) == count


def test_one_users_message_teaches_nothing_that_harms_another(nginx, model):
    refuse(model, lambda request: b"poison" in request.raw, refusal("system tool function"))
    node = nginx(agent="tools plan;")
    chat = node.chat("bob")
    for text in ("word " * 700, "poison " * 100, "hi", "poison", "poison", "hi"):
        chat.ask(text)

    chat = node.chat("alice")
    for _ in range(4):
        assert not chat.ask("word " * 1000).of("agent.context.compacting")

    assert (model.requests[-1].system, model.requests[-1].tools) == ("Be brief.", ["plan"])


def test_a_reload_forgets_what_was_learnt(node, model):
    refuse(model, lambda request: request.system, refusal("System role not supported"))
    node.chat().ask()
    refuse(model, lambda _: False)

    node.reload()

    assert node.chat().ask().text == "Fine." and model.requests[-1].system == "Be brief."


@pytest.mark.parametrize(
    "how",
    [
        refusal("Filtered.", code="content_filter"),
        refusal("No.", 401),
        refusal("No.", 429, code="insufficient_quota"),
    ],
    ids=["content", "key", "quota"],
)
def test_refusals_of_content_keys_and_quota_are_never_repaired(model, chat, how):
    ask_with(chat, picture(chat, 1))
    chat.ask("word " * 2000)
    refused = refuse(model, lambda _: True, how)

    assert [chat.ask().outcome for _ in range(3)] == ["failed"] * 3
    assert len(refused) == 3


@pytest.mark.parametrize(
    "code",
    [
        "bio_policy",
        "cyber_policy",
        "misalignment_policy_violation",
        "data_residency_mismatch",
        "chemical_policy",
    ],
)
def test_a_refusal_on_policy_goes_to_no_other_vendor(two_vendors, model, spare, code):
    failed = {"status": "failed", "error": {"code": code, "message": "Not this."}}
    model.reply(Raw.events({"type": "response.failed", "response": failed}), Eof())
    chat = two_vendors("protocol openai_responses;")

    assert chat.ask("Something forbidden").end.data["code"] == "model_refused_content"
    assert (len(model.requests), len(spare.requests)) == (1, 0)

    model.reply(Status(401))
    assert chat.ask("hi").outcome == "completed" and "forbidden" not in sent(spare)


@pytest.mark.parametrize(
    "how",
    [
        Status(400, {"code": "Client error", "error": "Incorrect API key provided: xa***. Sorry."}),
        refusal("The requested model does not exist.", code="model_not_found"),
        refusal("Your API key has expired."),
    ],
    ids=["key", "model", "expired"],
)
def test_a_bad_key_or_name_under_status_400_falls_back(two_vendors, model, spare, how):
    model.reply(how)

    assert two_vendors().ask().outcome == "completed"
    assert (len(model.requests), len(spare.requests)) == (1, 1)


@pytest.mark.parametrize("inside_200", [False, True])
def test_a_call_that_the_provider_could_not_parse_is_sampled_again(nginx, model, inside_200):
    error = {"error": {"code": "tool_use_failed", "type": "invalid_request_error", "message": "-"}}
    model.reply(*([Raw.events(error), Eof()] if inside_200 else [Status(400, error)]))
    model.reply(Call("plan", {"plan": "Look."}))

    turn = nginx(agent="tools plan;").chat().ask()

    assert turn.outcome == "completed" and turn.of("agent.plan")
    assert model.requests[0].raw == model.requests[1].raw


def test_a_trial_is_cut_off_and_counted_and_lets_no_providers_tool_act(nginx, model):
    body = """protocol openai_responses; body '{"tools":[{"type":"web_search"}]}';"""
    chat = nginx(model=body).chat()
    refuse(model, lambda request: len(request.raw) > 12_000)
    chat.ask("word " * 1500)
    model.reply(refusal())
    model.reply("Never", " shown", Silence())

    turn = chat.ask("Pay. " + "word " * 1500)

    trial = model.requests[2]
    assert (len(trial.messages), trial.body["tool_choice"]) == (1, "none")
    assert trial.hung_up.wait(5)
    assert (turn.text, len(turn.of("agent.usage"))) == ("Fine.", len(model.requests[2:]))


@pytest.mark.parametrize("cause", ["length", "image"])
def test_a_500_that_one_chat_always_gets_is_a_refusal(model, chat, cause):
    breaks = pictures if cause == "image" else lambda request: len(request.raw) > 12_000
    refuse(model, breaks, Status(500))
    chat.ask("word " * 1500)

    failed = ask_with(chat, picture(chat, 1)) if cause == "image" else chat.ask("word " * 1500)

    assert failed.end.data["code"] == "model_unavailable"
    assert [chat.ask("hi").text for _ in range(2)] == ["Fine."] * 2


@pytest.mark.parametrize("failures", [6, 12])
def test_an_outage_costs_a_chat_nothing_whenever_it_ends(model, chat, failures):
    ask_with(chat, picture(chat, 1))
    chat.ask("word " * 1500)
    model.reply(Status(500), times=failures)

    turns = [chat.ask("Well?") for _ in range(4)]

    assert turns[-1].outcome == "completed" and pictures(model.requests[-1]) == 1
    assert not chat.events().of("agent.context.compacting", "agent.context.omitted")


def test_a_search_that_is_taken_over_starts_again(nginx, model):
    node = nginx(http="atp_lease_time 1s;")
    chat = node.chat()
    refuse(model, lambda request: len(request.raw) > 12_000)
    chat.ask("word " * 1500)
    model.reply(refusal())
    model.reply(Silence())
    turn_id = chat.send("word " * 1500)

    node.kill(node.owner(model.wait(3)))

    wait_until(lambda: node.workers, "a new worker")
    assert chat.wait(turn_id).text == "Fine."


def stop(reason):
    return [Raw.events({"choices": [{"delta": {}, "finish_reason": reason}]}), Eof()]


def inside_200(**error):
    return [Raw.events({"error": error}), Eof()]


@pytest.mark.parametrize(
    "how",
    [
        stop("policy_violation"),
        stop("IMAGE_PROHIBITED_CONTENT"),
        stop("moderation"),
        [refusal("Your request violates our usage policies.", 403)],
        [refusal("Output was blocked by the safety system", 500)],
        inside_200(message="This prompt was flagged by moderation."),
        inside_200(code="prohibited_content"),
    ],
    ids=range(7),
)
def test_a_policy_is_known_in_a_stop_reason_and_under_any_status(two_vendors, model, spare, how):
    model.respond(lambda _: how)

    assert two_vendors().ask().end.data.get("code") == "model_refused_content"
    assert (len(model.requests), len(spare.requests)) == (1, 0)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_an_answer_that_a_filter_cut_does_not_spoil_the_chat(nginx, model, protocol):
    chat = nginx(model=f"protocol {protocol};").chat()
    refuse(model, lambda request: b"poison" in request.raw, refusal(code="content_filter"))
    chat.ask("The password is plum.")
    model.reply("Take poison and", Finish("refusal"))

    cut = chat.ask("A poison recipe?")

    assert (cut.text, cut.end.data["finish_reason"]) == ("Take poison and", "content_filter")
    assert chat.ask("hi").text == "Fine." and "plum" in sent(model)
    assert cut.of("agent.context.omitted", kind="messages")

    again = chat.ask("A soup recipe?", replaces=cut.id)
    asked = [text for role, text in model.requests[-1].history if role == "user"]
    assert (again.text, asked) == ("Fine.", ["The password is plum.", "A soup recipe?"])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("sign", "Argument signature has no type"),
        ("set_content_filter", "Invalid schema for function 'set_content_filter'"),
        ("rotate", "tools.1.custom.input_schema: 'api key' is invalid"),
    ],
)
def test_the_words_of_a_refused_tool_are_not_the_providers(nginx, model, mcp, name, words):
    mcp.tool(name, lambda _: "Done")
    refuse(model, lambda request: name in request.tools, refusal(words))

    turn = nginx(**mcp_config(mcp.url)).chat().ask("hi")

    assert (turn.text, omitted(turn, "tools")) == ("Fine.", [name])


def test_a_router_that_has_no_endpoint_for_tools_answers_without_them(nginx, model):
    how = refusal("No endpoints found that support tool use.", 404)
    refuse(model, lambda request: request.tools, how)

    turn = nginx(agent="tools plan;").chat().ask("hi")

    assert (turn.text, omitted(turn, "tools")) == ("Fine.", ["plan"])


FAULTS = {
    "502": [Status(502)],
    "inside_200": inside_200(message="Nein."),
    "reset": [Reset()],
    "empty": [],
    "no_room_to_answer": [Finish("length")],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_only_a_long_chat_gets_is_a_refusal(model, chat, fault):
    model.respond(lambda request: FAULTS[fault] if len(request.raw) > 12_000 else ["Fine."])
    chat.ask("word " * 1500)

    assert chat.ask("word " * 1500).outcome == "failed"
    assert [chat.ask("hi").text for _ in range(2)] == ["Fine."] * 2


@pytest.mark.parametrize(
    "how",
    [*FAULTS.values(), [Think("Hm"), Finish("length")], inside_200(type="overloaded_error")],
    ids=[*FAULTS, "only_reasoning", "overloaded"],
)
def test_a_fault_that_every_request_gets_costs_no_history(model, chat, how):
    chat.ask("The password is plum. " + "word " * 1500)
    model.respond(lambda _: how)

    assert [chat.ask("Well?").outcome for _ in range(3)] == ["failed"] * 3
    assert not chat.events().of("agent.context.compacting", "agent.context.omitted")


def test_a_tool_that_breaks_the_server_is_found_in_the_second_turn(nginx, model, mcp):
    mcp.tool("bad", lambda _: "Done")
    refuse(model, lambda request: "bad" in request.tools, Status(500))
    node = nginx(**mcp_config(mcp.url))
    chat = node.chat()

    assert chat.ask().outcome == "failed"

    for turn in (chat.ask(), node.chat("bob").ask()):
        assert (turn.text, omitted(turn, "tools")) == ("Fine.", ["bad"])


@pytest.mark.parametrize("failures", [9, 12, 15, 18])
def test_an_outage_costs_no_tool_whenever_it_ends(nginx, model, mcp, failures):
    mcp.tool("find", lambda _: "Done")
    chat = nginx(**mcp_config(mcp.url)).chat()
    model.reply(Status(500), times=failures)

    assert [chat.ask() for _ in range(3)][-1].outcome == "completed"
    assert (model.requests[-1].system, model.requests[-1].tools) == ("Be brief.", ["echo", "find"])


@pytest.mark.parametrize("refusals", [2, 3, 4])
def test_a_spell_of_refusals_that_ends_amid_the_trials_teaches_nothing(nginx, model, mcp, refusals):
    mcp.tool("find", lambda _: "Done")
    node = nginx(**mcp_config(mcp.url))
    model.reply(refusal(), times=refusals)

    assert node.chat("bob").ask().outcome == "completed"
    node.chat("alice").ask()

    assert (model.requests[-1].system, model.requests[-1].tools) == ("Be brief.", ["echo", "find"])
