"""The model knows the date and the user, and the providers' caches do not suffer."""

from datetime import UTC, datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from harness import PROTOCOLS, schedules
from harness.teams import lead, member, task, team_config
from scripted_model import Call, Status, Usage


def days(zone, ask):
    """The date in that zone before and after the call, since midnight may fall between."""
    before = datetime.now(zone)
    ask()
    return tuple(f"[Today is {day:%A, %Y-%m-%d}, " for day in (before, datetime.now(zone)))


@pytest.mark.parametrize(
    ("zone", "offset"),
    [("Pacific/Kiritimati", "+14:00"), ("Pacific/Pago_Pago", "-11:00"), ("Asia/Kolkata", "+05:30")],
)
def test_the_date_is_that_of_the_users_zone(model, chat, zone, offset):
    starts = days(ZoneInfo(zone), lambda: chat.ask("Book a room for next Tuesday", timezone=zone))

    (preface,) = model.requests[0].prefaces
    assert preface.startswith(starts)
    assert preface.endswith(f'{zone} (UTC{offset}). The user is "alice".]')
    assert b"Today" not in b"".join(event.raw for event in chat.events())


def test_without_a_zone_it_is_utc(model, chat):
    starts = days(UTC, chat.ask)

    assert model.requests[0].prefaces[0].startswith(starts)
    assert "zone UTC." in model.requests[0].prefaces[0]


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../../etc/passwd", "", 2])
def test_an_unknown_zone_is_refused(chat, zone):
    reply = chat.post("messages", {"message": "Hi", "timezone": zone}, status=422)

    assert "timezone" in reply.error["message"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_each_request_begins_with_the_one_before_it(nginx, model, protocol):
    node = nginx(model=f"protocol {protocol};", agent="tools plan;")
    chat = node.chat()
    model.reply(Call("plan", {"plan": "Look."}))

    for zone in ("Asia/Tokyo", "Asia/Tokyo", "Europe/Berlin", "Europe/Berlin"):
        chat.ask(timezone=zone)
    node.chat("bob").ask()

    *requests, others = model.requests
    for earlier, later in pairwise(requests):
        assert later.raw.startswith(earlier.raw.rstrip(b"]}"))
    assert ["Tokyo" in preface for preface in requests[-1].prefaces] == [True, False]
    assert others.raw.partition(b"[Today")[0] == requests[0].raw.partition(b"[Today")[0]
    assert others.system == "Be brief." and '"bob"' in others.prefaces[0]


def test_a_retry_keeps_the_zone(model, chat):
    model.reply(Status(400))
    failed = chat.ask(timezone="Asia/Tokyo")

    chat.wait(chat.post("retry", {"turn_id": failed.id}).json["turn_id"])

    assert model.requests[1].raw == model.requests[0].raw


def test_the_date_outlasts_a_compaction(nginx, model):
    chat = nginx(model="context_window 2000;").chat()
    model.reply("One", Usage(1900, 5))
    chat.ask(timezone="Asia/Tokyo")

    assert chat.ask(timezone="Asia/Tokyo").of("agent.context.compacted")
    assert len(model.requests[-1].prefaces) == 1


def test_a_member_is_told_too(nginx, model):
    lead(model, task("scout"))

    nginx(**team_config(member("scout"), delegate="scout")).chat().ask(timezone="Asia/Tokyo")

    child = next(request for request in model.requests if request.system == "You are scout.")
    assert "Asia/Tokyo" in child.prefaces[0]


def test_a_daily_schedule_brings_its_zone(model, chat, redis):
    daily = {"interval_minutes": None, "daily_at": "09:00", "timezone": "Asia/Tokyo"}

    schedules.make_due(redis, schedules.create(chat, **daily))

    assert "Asia/Tokyo" in model.wait().prefaces[0]
