"""What a request to a model holds, may write, costs, and is recorded under."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import PROTOCOLS, wait_until
from harness.files import PDF, ask_with, attach, send_with
from scripted_model import Call, Finish, Pause, Silence, Status, Usage

LONG_PDF = PDF + bytes(900_000)
CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


def cap(request):
    return next((request.body[name] for name in CAPS if name in request.body), None)


def held(redis):
    return int(redis.call("HGET", "atp:{budgets}:held", "tokens b k"))


def spent(api):
    return api.get("/budgets").data[0]["tokens"]


def test_a_cancelled_request_is_charged_for_its_pdf(nginx, model):
    chat = nginx(http="atp_budget b key=k tokens=9000000;").chat()
    model.reply("It says", Silence())
    stream = chat.stream()
    send_with(chat, attach(chat, LONG_PDF, "report.pdf"))
    stream.wait_text("It says")

    chat.cancel()

    assert 300_000 < stream.turn().end.data["usage"]["input_tokens"] < 310_000
    wait_until(lambda: spent(chat.api) > 300_000)


def test_a_request_that_dies_with_its_worker_is_charged_for_its_pdf(nginx, model):
    node = nginx(http="atp_lease_time 1s;")
    chat = node.chat()
    model.reply("It says", Silence())
    stream = chat.stream()
    turn_id = send_with(chat, attach(chat, LONG_PDF, "report.pdf")).json["turn_id"]
    stream.wait_text("It says")

    node.kill(node.workers[0])

    wait_until(lambda: len(model.requests) == 2)
    assert chat.wait(turn_id).of("agent.usage")[0].data["input_tokens"] > 300_000


def test_a_pdf_that_the_provider_has_counted_is_estimated_at_that_count(chat, model):
    model.reply("Read.", Usage(2000, 5))
    ask_with(chat, attach(chat, LONG_PDF, "report.pdf"))
    model.reply("It says", Silence())
    stream = chat.stream()
    turn_id = chat.send()
    stream.wait_text("It says")

    chat.cancel()

    assert 2000 < stream.turn(turn_id).end.data["usage"]["input_tokens"] < 2100


@pytest.mark.parametrize(
    "config, expected",
    [
        ("protocol openai_chat;", 64_000),
        ("protocol openai_responses;", 64_000),
        ("protocol anthropic;", 16_384),
        ("max_output_tokens 500;", 500),
        ("""body '{"max_tokens": 90000}';""", 90_000),
    ],
)
def test_the_cap_that_is_sent_is_what_is_held(nginx, redis, model, config, expected):
    model.reply(Silence())

    nginx(http="atp_budget b key=k tokens=9000000;", model=config).chat().send()

    assert cap(model.wait()) == expected
    assert 0 < held(redis) - expected < 500


@pytest.mark.parametrize("limit", ["tokens=10000", "cost=0.1"])
def test_the_cap_shrinks_to_what_is_left(nginx, redis, model, limit):
    node = nginx(http=f"atp_budget b key=k {limit};", model="price input=2 output=10;")
    model.reply(Silence())

    node.chat().send()

    assert 9500 < cap(model.wait()) <= 10_000
    assert 0 < held(redis) - cap(model.wait()) < 500


def test_no_cap_is_added_without_a_budget(chat, model):
    chat.ask()

    assert cap(model.wait()) is None


def test_parallel_long_answers_overshoot_by_one_at_most(nginx, model):
    node = nginx(http="atp_budget b key=k tokens=100000;")

    @model.respond
    def _(request):
        output = min(60_000, cap(request) or 60_000)
        reason = "stop" if output == 60_000 else "length"
        return [Pause(0.2), "Hi", Usage(10, output), Finish(reason)]

    def send(chat):
        reply = chat.post("messages", {"message": "Hi"}, status=(202, 402))
        if reply.status == 402:
            return 0
        usage = chat.wait(reply.json["turn_id"]).end.data["usage"]
        return usage["input_tokens"] + usage["output_tokens"]

    with ThreadPoolExecutor(24) as pool:
        used = list(pool.map(send, [node.chat() for _ in range(24)]))

    assert max(used) == 60_010 and sum(used) <= 100_000 + 60_010


@pytest.mark.parametrize(
    "complaint",
    [
        "max_tokens is too large: 64000. This model supports at most 16384 completion tokens.",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        "This model's maximum context length is 8192 tokens. However, you requested 64020 tokens "
        "(20 in the messages, 64000 in the completion).",
    ],
)
def test_a_model_that_cannot_write_as_much_as_the_cap_is_asked_without(nginx, model, complaint):
    chat = nginx(http="atp_budget b key=k tokens=9000000;", model="retry_tries 1;").chat()
    refusal = Status(400, {"error": {"message": complaint}})
    model.respond(lambda request: [refusal] if cap(request) else ["Hi", Usage(900, 5)])

    assert [chat.ask().outcome for _ in range(2)] == ["completed"] * 2
    assert [cap(request) for request in model.requests] == [64_000, None, None]


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("price, per_written", [("", 2.5), ("cache_write=7", 7)])
def test_cache_writes_have_their_own_price(nginx, model, protocol, price, per_written):
    chat = nginx(model=f"protocol {protocol}; price input=2 output=10 cached=1 {price};").chat()
    model.reply("Hi", Usage(1000, 10, cached=300, written=600))

    cost = chat.ask().end.data["cost"]

    assert cost == pytest.approx((100 * 2 + 300 + 600 * per_written + 10 * 10) / 1e6)


def test_a_cache_of_an_hour_costs_double_to_write(nginx, model):
    body = """body '{"cache_control": {"ttl": "1h"}}';"""
    chat = nginx(model=f"protocol anthropic; price input=2 output=0; {body}").chat()
    model.reply("Hi", Usage(1000, 10, written=1000))

    assert chat.ask().end.data["cost"] == 0.004


def test_the_fallback_that_answered_is_the_model_on_record(nginx, model):
    node = nginx(
        http="""atp_turn_log turns.log;
                atp_model spare { url @MODEL@; model spare; }
                atp_agent scout { model main; }""",
        model="fallback spare; retry_tries 1;",
        agent="delegate scout;",
    )
    chat = node.chat()
    model.reply(Status(503))
    model.reply(Call("delegate_task", {"agent": "scout", "prompt": "Go"}))

    turn = chat.ask()

    assert {event.data["model"] for event in turn.of("agent.usage")} == {"spare"}
    assert [event.ext["model"] for event in turn.of("agent.done")] == ["spare"] * 2
    assert [agent["model"] for agent in chat.snapshot()["turns"][0]["agents"]] == ["spare"] * 2
    (completion,) = chat.completions()
    assert (completion["model_orchestrator"], completion["models_subagents"]) == (
        "spare",
        ["spare"],
    )
    log = node.dir / "turns.log"
    assert json.loads(wait_until(log.read_text))["model"] == "spare"
