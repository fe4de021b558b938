"""Going back in a chat: `replaces`, `regenerate`, and a fork at a turn."""

import json
import random

import pytest

from harness import PROTOCOLS
from harness.files import PNG, attach, encoded, sent
from harness.mcp import mcp_config
from scripted_model import Call, Gate, Status, Think, Usage

OTHER_MODEL = """
    atp_model other { url @MODEL@; model other; protocol anthropic; }
    atp_agent second { model other; prompt "Be long."; }"""


def regenerate(chat, turn_id, **fields):
    return chat.wait(chat.post("regenerate", {"turn_id": turn_id, **fields}).json["turn_id"])


def refusal(chat, turn_id, status=409, **fields):
    """The code, which an edit and a regeneration must share."""
    edit = chat.post("messages", {"message": "x", "replaces": turn_id, **fields}, status=status)
    again = chat.post("regenerate", {"turn_id": turn_id, **fields}, status=status)
    assert edit.code == again.code
    return edit.code


def fork(source, turn_id):
    copy = source.api.chat()
    source.post("fork", {"destination_chat_id": copy.id, "turn_id": turn_id})
    return copy


def shown(chat):
    inputs, page = [], {"next": None}
    while True:
        page = chat.snapshot(**{"cursor": page["next"]} if page["next"] else {})
        inputs[:0] = [turn["input"] for turn in page["turns"]]
        if not page["next"]:
            return inputs


def asked(model):
    return [text for role, text in model.requests[-1].history if role == "user"]


def test_an_edit_leaves_the_log_and_takes_later_turns_from_the_model_and_the_snapshot(nginx, model):
    chat = nginx().chat()
    _, second, third = (chat.ask(text).id for text in ("one", "two", "three"))
    log = [event.raw for event in chat.events()]

    edit = chat.via(nginx()).ask("deux", replaces=second)

    assert edit[0].ext == {"replaces": second}
    assert model.requests[-1].history == [*model.requests[1].history[:-1], ("user", "deux")]
    assert [event.raw for event in chat.events()][: len(log)] == log
    chat.ask("trois")
    assert asked(model) == shown(chat) == ["one", "deux", "trois"]
    assert len(chat.completions()) == 5
    assert refusal(chat, second) == refusal(chat, third) == "turn_replaced"


def test_only_a_turn_of_this_chat_can_be_replaced(node, api, chat):
    own, other = chat.ask().id, api.chat().ask().id

    assert refusal(chat, other) == "unknown_turn"
    refusal(chat, "nonsense", 422)
    refusal(chat.via(node.api("bob")), own, 404)
    assert fork(chat, own).post("regenerate", {"turn_id": own}, status=409).code == "unknown_turn"


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_regeneration_asks_the_same_and_runs_no_tool_again(nginx, model, mcp, protocol):
    config = mcp_config(mcp.url, location="atp_scenario pirate pirate.txt;")
    config["files"] = config["files"] | {"pirate.txt": "Say arr."}
    chat = nginx(**config, model=f"protocol {protocol};").chat()
    chat.ask("Before")
    picture = attach(chat, PNG, "a.png", "image/png")
    model.reply(Call("echo", {"n": 1}))
    fields = {"attachment_ids": [picture], "scenarios": ["pirate"], "timezone": "Asia/Tokyo"}
    turn = chat.ask('Look "é"\n', headers={"Idempotency-Key": "k"}, **fields)
    request, started = model.requests[1], turn.one("turn.started").data

    for _ in range(2):
        turn = regenerate(chat, turn.id)
        assert model.requests[-1].body == request.body
        assert turn.one("turn.started").data == started | {"turn_id": turn.id}
        assert turn[0].ext["scenarios"] == chat.snapshot()["turns"][1]["scenarios"] == ["pirate"]

    assert encoded(PNG) in sent(model) and "Say arr." in sent(model)
    assert len(mcp.calls) == 1
    assert shown(chat) == ["Before", 'Look "é"\n']


def test_a_retry_names_the_scenarios_of_the_turn_that_failed(nginx, model):
    chat = nginx(location="atp_scenario pirate pirate.txt;", files={"pirate.txt": "Arr."}).chat()
    model.reply(Status(401))
    failed = chat.ask(scenarios=["pirate"])

    retry = chat.wait(chat.post("retry", {"turn_id": failed.id}).json["turn_id"])

    assert retry[0].ext == {"retry_of": failed.id, "scenarios": ["pirate"]}


def test_a_regeneration_may_use_another_model_and_the_next_keeps_it(nginx, model):
    chat = nginx(http=OTHER_MODEL, location="atp assistant second;").chat()
    model.reply(Think("Hm."), "First")
    chat.ask("one")
    turn = chat.ask("two")
    assert refusal(chat, turn.id, 422, model="absent") == "unknown_model"

    for fields in ({"model": "other"}, {}):
        turn = regenerate(chat, turn.id, **fields)
        assert model.requests[-1].body["model"] == "other"
        assert model.requests[-1].history == model.requests[1].history


def test_a_repeat_with_its_key_gives_the_same_turn(chat, model):
    first, key = chat.ask().id, {"Idempotency-Key": "k"}
    again = chat.post("regenerate", {"turn_id": first}, headers=key).json["turn_id"]
    chat.wait(again)

    assert chat.post("regenerate", {"turn_id": first}, headers=key).json["turn_id"] == again
    conflict = chat.post("regenerate", {"turn_id": again}, headers=key, status=409)
    assert conflict.code == "idempotency_conflict"
    assert len(model.requests) == 2


def test_an_edit_that_failed_can_be_retried_and_that_regenerated(chat, model):
    chat.ask("one")
    second = chat.ask("two")
    model.reply(Status(401))
    failed = chat.ask("deux", replaces=second.id)

    retried = chat.wait(chat.post("retry", {"turn_id": failed.id}).json["turn_id"])
    regenerate(chat, retried.id)
    regenerate(chat, failed.id)

    assert [r.history for r in model.requests[3:]] == [model.requests[2].history] * 3
    assert shown(chat) == ["one", "deux"]


def test_an_edit_may_interrupt_the_turn_that_it_replaces(chat, model):
    chat.ask("one")
    model.reply("Wrong", Gate())
    running = chat.send("two")
    chat.stream().wait_text("Wrong")
    assert refusal(chat, running) == "turn_in_progress"

    regenerate(chat, running, if_busy="interrupt")

    assert model.requests[2].body == model.requests[1].body
    assert shown(chat) == ["one", "two"]


def test_one_edit_may_wait_in_the_queue(chat, model):
    first = chat.ask("one").id
    model.reply(gate := Gate(), "Done")
    running = chat.send("two")
    chat.send("un", replaces=first, if_busy="queue")
    last = chat.send("deux", if_busy="queue")

    assert refusal(chat, running, if_busy="queue") == "turn_in_progress"
    assert shown(chat) == ["one", "two"]
    gate.release()

    chat.wait(last)
    assert asked(model) == shown(chat) == ["un", "deux"]


def test_edits_and_forks_at_any_turn_across_compactions_and_a_crash(nginx, model, redis):
    """With a model that answers alike, a turn asked again makes the very same requests."""

    @model.respond
    def _(request):
        summary = "You summarise" in request.system
        text = f"Summary {len(request.raw)}" if summary else f"Answer {request.prompt[:3]} " * 30
        return [text, Usage(len(request.raw) // 4, 60)]

    def run(command):
        seen = len(model.requests)
        turn = command()
        return turn, [request.body for request in model.requests[seen:]]

    node = nginx(model="context_window 1500;")
    chat, dice = node.chat(), random.Random(1)
    standing = []  # of (text, turn, requests)

    for number in range(6):
        while len(standing) < 14:
            text = f"{number}{len(standing):02} " + "m" * 300
            standing.append((text, *run(lambda c=chat, t=text: c.ask(t))))
        assert sum(len(turn.of("agent.context.compacted")) for _, turn, _ in standing) > 1

        if number == 3:
            node.kill()
            redis.kill()
            redis.start()
            node.start()
            chat = chat.via(node)

        position = dice.randrange(1, 14) if number else 1
        text, turn, requests = standing[position]
        again = run(lambda c=chat, t=turn: regenerate(c, t.id))
        assert again[1] == requests
        later = standing[position:]
        standing[position:] = [(text, *again)]
        assert shown(chat) == [text for text, _, _ in standing]

        # a replaced turn is still there to be forked
        if len(later) > 1:
            copy = fork(chat, later[-2][1].id)
            assert shown(copy) == [text for text, _, _ in standing[:-1] + later[:-1]]
            assert run(lambda c=copy, t=later[-1][0]: c.ask(t))[1] == later[-1][2]


def test_an_edit_goes_back_to_before_a_restore_or_to_what_it_restored(chat, model):
    chat.ask("one")
    second = chat.ask("two")
    chat.post("restore", {"orchestrator_context": [{"kind": "compacted", "content": "Restored"}]})

    regenerate(chat, chat.ask("three").id)
    assert "Restored" in sent(model) and "one" not in asked(model)

    chat.ask("deux", replaces=second.id)
    assert asked(model) == ["one", "deux"]


def test_a_fork_at_a_turn_needs_only_that_turn_to_have_ended(api, chat, model):
    first, _ = chat.ask("one"), chat.ask("two")
    model.reply(gate := Gate())
    running = chat.send("three")
    gate.wait()
    body = {"destination_chat_id": api.chat().id}

    assert chat.post("fork", body | {"turn_id": running}, status=409).code == "turn_in_progress"
    unknown = chat.post("fork", body | {"turn_id": "cmpl_" + "0" * 26}, status=409)
    assert unknown.code == "unknown_turn"

    copy = fork(chat, first.id)
    copy.ask("dos", replaces=copy.ask("deux").id)
    assert asked(model) == shown(copy) == ["one", "dos"]


def test_pages_pass_over_replaced_turns_even_with_an_earlier_cursor(chat):
    turns = [chat.ask(str(number)).id for number in range(25)]
    cursor = chat.snapshot()["next"]

    chat.ask("edit", replaces=turns[23])
    assert shown(chat) == [*map(str, range(23)), "edit"]

    chat.ask("early", replaces=turns[2])
    assert [turn["input"] for turn in chat.snapshot(cursor=cursor)["turns"]] == ["0", "1"]


def test_a_plain_turn_pays_little_for_the_way_back(chat, redis):
    for _ in range(3):
        chat.ask()

    (key,) = redis.keys("*:turns")
    record = json.loads(redis.call("LINDEX", key, -1))
    earlier = {"seq", "id", "key", "model", "started", "ended", "types"}
    assert len(json.dumps({name: record[name] for name in record.keys() - earlier})) < 50
    assert redis.keys("*:past") == []
