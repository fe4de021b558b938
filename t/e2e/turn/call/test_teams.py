"""Delegation, structured results, escalation and steering."""

import pytest

from harness import TIMEOUT, wait_until
from harness.teams import lead, member, task, team_config
from scripted_model import Call, Gate, Silence, Status, Usage


@pytest.fixture
def chat(nginx):
    scout = member("scout", "delegate runner; tools escalate;")
    judge = member("judge", "result_schema_file schema.json;")
    return nginx(**team_config(scout, judge, member("runner"), delegate="scout judge")).chat()


def requests_of(model, name):
    return [request for request in model.requests if name in request.system]


def test_a_child_has_its_own_prompt_and_context_and_reports_back(model, chat):
    lead(model, "Asking.", task("scout", "Find the river"), Usage(100, 10))
    model.reply("It is north.", Usage(20, 2), when="scout")
    lead(model, "North.", Usage(300, 30))

    turn = chat.ask("Where is the river?")

    first, child, last = model.requests
    assert "scout: Knows about scout" in first.raw.decode() and "runner" not in first.raw.decode()
    assert (child.system, child.history) == ("You are scout.", [("user", "Find the river")])
    assert [result.text for result in last.results] == ["It is north."]
    delegated = turn.one("agent.delegated").data
    assert (delegated["mode"], delegated["title"]) == ("foreground", "A task")
    assert turn.text == "Asking.\n\nNorth."
    assert [e.data["usage"]["input_tokens"] for e in turn.of("agent.done")] == [20, 400]
    assert turn.end.data["usage"]["input_tokens"] == 420
    assert chat.completions()[0]["models_subagents"] == ["main"]

    chat.ask()
    assert "Find the river" not in [text for _, text in model.requests[-1].history]


def test_children_run_side_by_side_and_nested(model, chat):
    gates = [Gate(), Gate()]
    lead(model, task("scout", "A"), task("scout", "B"))
    for _ in gates:
        model.reply(task("runner"), when=lambda r: "scout" in r.system and not r.results)
    for gate in gates:
        model.reply(gate, "Ran.", when="runner")
    stream = chat.stream()

    chat.send()
    for gate in gates:
        gate.wait()
    for gate in gates:
        gate.release()

    turn = stream.turn()
    scouts = {event.agent["instance_id"] for event in turn.of("agent.started", agent="scout")}
    assert {e.agent["parent_id"] for e in turn.of("agent.started", agent="runner")} == scouts
    assert len(turn.of("agent.done", status="completed")) == 5


def test_a_background_result_reaches_the_parent_before_the_turn_ends(model, chat):
    gate = Gate()
    lead(model, task("scout", background=True))
    model.reply(gate, "Found gold.", when="scout")
    lead(model, "Meanwhile, hello.")
    lead(model, "Gold!")
    stream = chat.stream()

    chat.send()
    stream.wait("agent.usage", agent="assistant", count=2)
    assert chat.completions()[0]["status"] == "running"
    gate.release()

    turn = stream.turn()
    assert turn.one("agent.delegated").data["mode"] == "background"
    assert model.requests[-1].prompt.endswith("Found gold.")
    assert (turn.text, turn.end.ext["answer"]) == ("Meanwhile, hello.\n\nGold!", "Gold!")


def test_a_child_that_fails_takes_its_own_children_along_and_the_parent_goes_on(model, chat):
    running = Gate()
    lead(model, task("scout"))
    model.reply(task("runner", background=True), when="scout")
    model.reply("Run", running, when="runner")
    model.reply(hold := Gate(), Status(400), when="scout")
    lead(model, "No luck.")
    stream = chat.stream()

    chat.send()
    stream.wait("agent.text.delta", agent="runner")
    hold.release()

    turn = stream.turn()
    assert turn.one("agent.failed", agent="scout").data["code"] == "model_rejected_request"
    assert [e.data["status"] for e in turn.of("agent.done")] == ["cancelled", "failed", "completed"]
    assert "failed" in model.requests[-1].results[0].text
    assert requests_of(model, "runner")[0].hung_up.wait(5)


def test_only_the_agents_own_members_can_be_named(model, chat):
    lead(model, task("runner"), task("nobody"))

    turn = chat.ask()

    assert not turn.of("agent.delegated")
    assert len(turn.of("agent.tool.complete", is_error=True)) == 2


def test_a_member_that_the_user_may_not_use_is_neither_offered_nor_run(nginx, model):
    node = nginx(
        **team_config(member("scout"), member("spy", "groups staff;"), delegate="scout spy")
    )

    for user, allowed in [("bob", False), ("alice", True)]:
        lead(model, task("spy"))
        count = len(model.requests)
        turn = node.chat(user).ask()
        assert ("Knows about spy" in model.requests[count].raw.decode()) == allowed
        assert bool(turn.of("agent.delegated")) == allowed


def test_depth_is_limited(nginx, model):
    chain = [member(f"a{n}", f"delegate a{n + 1};" if n < 6 else "") for n in range(1, 7)]

    @model.respond
    def _(request):
        below = int(request.system[-2]) + 1 if "You are" in request.system else 1
        return [request.results[0].text] if request.results else [task(f"a{below}")]

    turn = nginx(**team_config(*chain, delegate="a1")).chat().ask()

    assert len(turn.of("agent.delegated")) == 4 and "yourself" in turn.text


def test_fan_out_is_limited(model, chat):
    gate = Gate()
    lead(model, *[task("scout", str(n)) for n in range(40)])
    model.respond(lambda _: [gate, "Done."])
    stream = chat.stream()

    chat.send()
    stream.wait("agent.tool.complete", is_error=True, count=8)
    gate.release()

    assert len(stream.turn().of("agent.delegated")) == 32


def test_cancel_stops_the_whole_tree(model, chat):
    lead(model, task("scout"), task("judge", background=True))
    model.reply(task("runner"), when="scout")
    model.reply("Judg", Silence(), when="judge")
    model.reply("Runn", Silence(), when="runner")
    stream = chat.stream()
    chat.send()
    stream.wait("agent.text.delta", count=2)

    chat.cancel()

    turn = stream.turn()
    assert turn.outcome == "cancelled"
    assert [event.data["status"] for event in turn.of("agent.done")] == ["cancelled"] * 4
    assert all(requests_of(model, name)[0].hung_up.wait(5) for name in ("judge", "runner"))
    assert chat.ask().outcome == "completed"


@pytest.mark.parametrize("kill", [False, True])
def test_a_coordinator_and_its_specialists_at_work_together(nginx, model, kill):
    members = [member("finder", "tools locate;"), member("writer"), member("quick"), member("bad")]
    settings = team_config(*members, delegate="finder writer quick bad")
    nodes, gate = [nginx(**settings), nginx(**settings)], Gate()
    lead(model, *[task(name) for name in ("finder", "writer", "quick", "bad")])

    @model.respond
    def _(request):
        if "finder" in request.system:
            return [request.results[0].text] if request.results else [Call("locate")]
        scripts = {"writer": ["Chapter one.", gate, " The end."], "quick": ["Quick."]}
        scripts |= {"bad": [Status(400)], "brief": ["All in."]}
        return next(steps for name, steps in scripts.items() if name in request.system)

    chat = nodes[0].chat()
    turn_id = chat.send()
    gate.wait()
    owner, other = nodes if nodes[0].owns(requests_of(model, "writer")[0]) else reversed(nodes)
    chat = chat.via(other)
    stream = chat.stream()
    request = stream.wait("agent.tool.request", agent="finder")
    stream.wait("agent.text.delta", agent="writer")
    stream.wait("agent.done", count=2)
    if kill:
        owner.kill()
        stream.wait("agent.retry", agent="writer")
    chat.post("tool-output", {"call_id": request.data["call_id"], "output": "Here."})
    stream.wait("agent.done", agent="finder")
    gate.release()

    turn = stream.turn(turn_id)
    assert (turn.outcome, turn.text) == ("completed", "All in.")
    results = [result.text for result in model.requests[-1].results]
    assert results[:3] == ["Here.", "Chapter one. The end.", "Quick."] and "failed" in results[3]
    counts = [len(requests_of(model, name)) for name in ("finder", "writer", "quick", "bad")]
    assert counts == [2, 1 + kill, 1, 1]
    for kind in ("input_tokens", "output_tokens"):
        total = turn.end.data["usage"][kind]
        assert total == sum(event.data[kind] for event in turn.of("agent.usage"))
        assert total == sum(event.data["usage"][kind] for event in turn.of("agent.done"))


def test_a_result_that_misses_the_schema_is_asked_for_again_with_the_reason(model, chat):
    lead(model, task("judge"))
    for answer in ["I say seven.", '{"score": 70}', '```json\n{ "score": 7 }\n```']:
        model.reply(answer, when="judge")

    chat.ask()

    first, second, third = requests_of(model, "judge")
    assert '"maximum":10' in first.system
    assert "not valid JSON" in second.prompt and "score" in third.prompt
    assert model.requests[-1].results[0].text == '{"score":7}'


def test_after_two_corrections_the_parent_gets_the_text_marked(model, chat):
    lead(model, task("judge"))
    model.respond(lambda _: ["Seven, I insist."])

    assert chat.ask().outcome == "completed"

    assert len(requests_of(model, "judge")) == 3
    result = model.requests[-1].results[0].text
    assert result.startswith("[unstructured") and result.endswith("Seven, I insist.")


def escalate(model, *decision):
    lead(model, task("scout"))
    request = {"reason": "May I spend $50?", "tool_name": "pay", "args": {"usd": 50}}
    model.reply(Call("escalate", request), when="scout")
    lead(model, *decision)


@pytest.mark.parametrize("decision", ["approve", "deny"])
def test_the_orchestrator_decides_what_a_member_escalates(model, chat, decision):
    escalate(model, Call("decide", {"decision": decision, "reason": "My call."}))

    turn = chat.ask("Buy a map")

    asked = turn.one("agent.escalate", agent="scout").data
    result = turn.one("agent.escalation.result", agent="assistant").data
    assert (asked["tool_name"], asked["args"]) == ("pay", {"usd": 50})
    assert (result["approve"], result["reason"]) == (decision == "approve", "My call.")
    assert "Buy a map" in model.requests[2].prompt and "$50" in model.requests[2].prompt
    assert "My call." in model.requests[3].results[0].text
    assert not turn.of("approval.request")


@pytest.mark.parametrize(
    "decision", [Call("decide", {"decision": "ask_user", "reason": ""}), "Hm.", Status(400)]
)
def test_what_the_orchestrator_does_not_decide_goes_to_the_user(model, chat, decision):
    escalate(model, decision)
    stream = chat.stream()
    chat.send()

    request = stream.wait("approval.request", agent="assistant").data
    chat.post("approval", {"approval_id": request["approval_id"], "approve": True}, status=204)

    turn = stream.turn()
    assert request["origin_agent_id"] == turn.one("agent.escalate").agent["instance_id"]
    assert turn.one("agent.escalation.result").data["approve"]
    assert model.requests[3].results[0].text.startswith("Approved")


@pytest.mark.parametrize("waiting_for", ["orchestrator", "user"])
def test_cancel_closes_an_open_escalation(model, chat, waiting_for):
    escalate(model, Silence() if waiting_for == "orchestrator" else "Hm.")
    stream = chat.stream()
    chat.send()
    model.wait(3)
    if waiting_for == "user":
        stream.wait("approval.request")

    chat.cancel()

    assert not stream.turn().one("agent.escalation.result").data["approve"]


def test_a_steer_during_the_last_step_still_gets_an_answer(model, chat):
    gate = Gate()
    model.reply("In English.", gate)
    model.reply("En français.")
    stream = chat.stream()
    turn_id = chat.send()
    gate.wait()

    assert chat.post("steer", {"text": "French, please"}, status=202).json["turn_id"] == turn_id
    gate.release()

    turn = stream.turn()
    assert turn.one("turn.steered").data == {"turn_id": turn_id, "text": "French, please"}
    assert model.requests[1].history[1:] == [
        ("assistant", "In English."),
        ("user", "French, please"),
    ]
    assert turn.end.ext["answer"] == "En français."


def test_a_steer_that_races_the_end_is_either_answered_or_refused(nginx, model):
    api = nginx(workers=2).api()

    for number in range(40):
        chat = api.chat()
        turn_id = chat.send()
        reply = chat.post("steer", {"text": f"Steer {number}"}, status=(202, 409))
        assert (f"Steer {number}" in chat.wait(turn_id).text) == (reply.status == 202)


def test_a_steer_reaches_the_agent_that_it_names(model, chat):
    gate = Gate()
    lead(model, task("scout"))
    model.reply("Going north.", gate, when="scout")
    stream = chat.stream()
    chat.send()
    scout = stream.wait("agent.text.delta", agent="scout").agent["instance_id"]

    chat.post("steer", {"text": "Go south", "target_agent_id": scout})
    assert stream.wait("turn.steered").data["target_agent_id"] == scout
    gate.release()
    stream.turn()

    assert requests_of(model, "scout")[1].prompt == "Go south"
    assert "Go south" not in [text for _, text in model.requests[-1].history]


def test_a_steer_for_a_member_that_fails_goes_to_its_parent(model, chat):
    gate = Gate()
    lead(model, task("scout"))
    model.reply(gate, Status(400), when="scout")
    stream = chat.stream()
    chat.send()
    gate.wait()
    scout = stream.wait("agent.started", agent="scout").agent["instance_id"]

    chat.post("steer", {"text": "Go south", "target_agent_id": scout})
    stream.wait("turn.steered")
    gate.release()
    stream.turn()

    assert model.requests[-1].prompt == "Go south"
    assert_forwarded(chat, scout)


def test_a_steer_for_a_member_that_has_finished_goes_to_its_parent(model, chat):
    gate = Gate()
    model.reply("Found.", when="scout")
    model.reply(task("scout"))
    model.reply(gate, "Done.")
    stream = chat.stream()
    chat.send()
    gate.wait()
    scout = stream.wait("agent.done", agent="scout").agent["instance_id"]

    chat.post("steer", {"text": "Go south", "target_agent_id": scout})
    stream.wait("turn.steered")
    gate.release()
    stream.turn()

    assert model.requests[-1].prompt == "Go south"
    assert_forwarded(chat, scout)


def assert_forwarded(chat, member):
    (turn,) = chat.get("snapshot").json["turns"]
    steered, forwarded = (n["data"] for n in turn["notices"] if n["type"].startswith("turn.steer"))
    assert steered["target_agent_id"] == member
    assert forwarded == {"from_agent_id": member, "to_agent_id": turn["agents"][0]["instance_id"]}


def test_a_bad_steer_is_refused(model, chat):
    assert chat.post("steer", {"text": "Hi"}, status=409).code == "no_turn_in_progress"

    model.reply(Silence())
    chat.send()
    wait_until(lambda: model.requests)
    for body in [{}, {"text": ""}, {"text": "x" * 70_000}, {"text": "x", "target_agent_id": "me"}]:
        chat.post("steer", body, status=422)

    assert not chat.events().of("turn.steered")


def give_output(chat, request):
    chat.post("tool-output", {"call_id": request.data["call_id"], "output": "Rome"})


def test_answers_do_not_use_up_the_steers_of_a_turn(nginx, model):
    chat = nginx(
        **team_config(member("scout"), delegate="scout") | {"agent": "tools locate;"}
    ).chat()
    stream = chat.stream()
    for _ in range(2):
        model.reply(*[Call("locate", {}) for _ in range(100)])
    model.reply(gate := Gate(), "Done.")
    chat.send()
    for count in (100, 200):
        stream.wait("agent.tool.request", count=count)
        for request in stream.events.of("agent.tool.request")[count - 100 :]:
            give_output(chat, request)
    gate.wait()

    chat.post("steer", {"text": "Shorter, please"}, status=202)
    gate.release()

    assert stream.turn().of("turn.steered")


def test_a_background_child_that_fails_is_reported_to_its_parent(nginx, model):
    chat = nginx(**team_config(member("scout"), delegate="scout")).chat()
    lead(model, task("scout", background=True))
    model.reply(Status(400), when="scout")

    turn = chat.ask()

    assert turn.outcome == "completed" and turn.one("agent.failed", agent="scout")
    assert "The member failed" in model.requests[-1].prompt


def test_a_takeover_resumes_a_background_child(nginx, model):
    node = nginx(**team_config(member("scout"), delegate="scout"))
    chat = node.chat()
    lead(model, task("scout", background=True))
    lead(model, "Meanwhile, hello.")
    model.reply("Dig", Silence(), when="scout")
    model.reply("Found gold.", when="scout")
    stream = chat.stream()
    turn_id = chat.send()
    stream.wait("agent.text.delta", agent="scout")
    stream.wait("agent.usage", agent="assistant", count=2)

    node.kill(node.workers[0])

    turn = chat.wait(turn_id)
    assert turn.outcome == "completed" and len(turn.of("agent.delegated")) == 1
    assert [len(requests_of(model, name)) for name in ("scout", "brief")] == [2, 3]
    assert model.requests[-1].prompt.endswith("Found gold.")


def test_a_takeover_announces_an_escalation_once(nginx, model):
    node = nginx(**team_config(member("scout", "tools escalate;"), delegate="scout"))
    chat = node.chat()
    escalate(model, Silence())
    lead(model, Call("decide", {"decision": "approve", "reason": "Go."}))
    turn_id = chat.send()
    chat.stream().wait("agent.escalate")
    model.wait(3)

    node.kill(node.workers[0])

    turn = chat.wait(turn_id)
    assert turn.one("agent.escalate") and turn.one("agent.escalation.result").data["approve"]


def test_a_child_has_no_source_that_its_user_lacks(nginx, model, mcp):
    source = f"atp_mcp crm {{ url {mcp.url}; groups staff; }}"
    node = nginx(**team_config(source, member("scout", "mcp crm;"), delegate="scout"))

    for user, calls in [("bob", 0), ("alice", 1)]:
        lead(model, task("scout"))
        model.reply(Call("echo", {}), when="scout")
        assert node.chat(user).ask().outcome == "completed"
        assert len(mcp.calls) == calls


def test_a_team_that_only_waits_holds_no_worker_and_takes_a_steer(nginx, model, redis):
    chat = nginx(**team_config(member("finder", "tools locate;"), delegate="finder")).chat()
    lead(model, task("finder", background=True))
    model.reply(Call("locate", {}), when="finder")
    stream = chat.stream()
    chat.send()
    request = stream.wait("agent.tool.request")
    (key,) = [key for key in redis.keys() if key.endswith(chat.id)]
    wait_until(lambda: redis.call("HGET", key, "lease") is None)

    chat.post("steer", {"text": "Any news?"})
    stream.wait_text("You said: Any news?")
    give_output(chat, request)

    assert stream.turn().outcome == "completed"


def test_an_escalation_stops_while_the_lease_has_lapsed(model, chat, redis):
    escalate(model, Silence())
    lead(model, Call("decide", {"decision": "approve", "reason": "Go."}))
    turn_id = chat.send()
    deciding = model.wait(3)

    redis.freeze()
    stopped = deciding.hung_up.wait(TIMEOUT)
    redis.thaw()

    assert stopped
    turn = chat.wait(turn_id)
    assert turn.one("agent.escalate") and turn.one("agent.escalation.result").data["approve"]


def test_a_turn_takes_200_steers(model, chat):
    lead(model, Silence())
    chat.send()

    for _ in range(200):
        chat.post("steer", {"text": "Hurry"}, status=202)

    chat.post("steer", {"text": "Hurry"}, status=409)
    chat.cancel()
    assert chat.stream().turn().outcome == "cancelled"
