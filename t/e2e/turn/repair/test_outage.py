"""A model that is known to be down costs new turns no time."""

import pytest

from harness import wait_until
from scripted_model import Gate, Reset, Status


@pytest.fixture
def spare(lab):
    spare = lab.model()
    spare.respond(lambda _: ["From the spare"])
    return spare


@pytest.fixture
def site(nginx, spare):
    def start(delays, **config):
        block = f"atp_model spare {{ url {spare.url}; model b; retry_delay 1ms; }}"
        return nginx(model=f"fallback spare; retry_delay {delays};", http=block, **config).api()

    return start


@pytest.mark.parametrize("fault", [Status(503), Reset()], ids=["503", "reset"])
def test_every_worker_skips_a_model_that_is_down(site, model, fault):
    model.respond(lambda _: [fault])
    api = site("1ms 1ms 60s", workers=2)

    turns = [api.chat().ask() for _ in range(8)]

    assert {turn.text for turn in turns} == {"From the spare"}
    assert len(model.requests) == 3
    assert not turns[-1].of("agent.retry")


def test_one_turn_at_a_time_checks_with_one_request_until_the_model_is_back(site, model):
    model.reply(Status(503), times=3)
    model.reply(check := Gate(), Status(503))
    api = site("1ms 1ms 100ms")
    api.chat().ask()
    sent = []

    def a_check_has_begun():
        chat = api.chat()
        sent.append((chat, chat.send()))
        return len(model.requests) == 4

    wait_until(a_check_has_begun)
    assert [api.chat().ask().text for _ in range(3)] == ["From the spare"] * 3

    check.release()
    assert {chat.wait(turn_id).text for chat, turn_id in sent} == {"From the spare"}
    assert len(model.requests) == 4

    wait_until(lambda: api.chat().ask("Hi").text == "You said: Hi")
    assert [api.chat().ask("Hi").text for _ in range(3)] == ["You said: Hi"] * 3


def test_a_strict_model_is_asked_though_it_was_down(site, model):
    model.reply(Status(503), times=3)
    api = site("1ms 1ms 60s")
    api.chat().ask()

    assert api.chat().ask("Hi", strict_model=True).text == "You said: Hi"


def test_a_model_that_was_only_busy_is_not_skipped(site, model):
    model.reply(Status(429), times=3)
    api = site("1ms 1ms 60s")

    assert [api.chat().ask("Hi").text for _ in range(2)] == ["From the spare", "You said: Hi"]


def test_turns_that_get_one_wait_hint_do_not_come_back_together(api, model):
    model.reply(Status(429, headers={"Retry-After": "0.4"}), times=6)
    sent = [(chat, chat.send()) for chat in [api.chat() for _ in range(6)]]

    retries = [event for chat, id in sent for event in chat.wait(id).of("agent.retry")]

    delays = {event.data["delay_ms"] for event in retries}
    assert len(delays) > 2 and min(delays) >= 400 and max(delays) <= 500
