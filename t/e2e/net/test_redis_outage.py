"""With Redis away only the API degrades, and it recovers by itself."""

import time

import pytest

from harness import ANY, TIMEOUT, wait_until
from harness.contract import VERSION
from scripted_model import Gate, Silence

OTHER_SITE = "location /site { return 200 fine; }"


def wait_recovered(api):
    wait_until(lambda: api.get("/workspaces", status=ANY).status == 200, "the API to recover")


def test_commands_get_503_while_redis_is_down(nginx, redis):
    node = nginx(server=OTHER_SITE)
    chat = node.chat()
    first = chat.ask()
    workers = node.workers

    redis.stop()
    for reply in (
        chat.post("messages", {"message": "Lost?"}, status=503),
        chat.post("cancel", status=503),
        chat.get("events", status=503),
        chat.get("snapshot", status=503),
        chat.api.post("/workspaces/default/chats", {}, status=503),
    ):
        assert int(reply.headers["Retry-After"]) > 0
    assert node.get("/site").text == "fine"

    redis.start()
    wait_recovered(chat.api)
    assert chat.events() == first
    assert chat.ask().outcome == "completed"
    assert node.workers == workers


def test_nginx_starts_before_redis(nginx, redis):
    redis.stop()
    node = nginx(server=OTHER_SITE)

    assert node.get("/site").text == "fine"
    node.api().get("/workspaces", status=503)

    redis.start()
    wait_recovered(node.api())
    assert node.chat().ask().outcome == "completed"


def test_a_frozen_redis_holds_up_no_other_location(nginx, redis):
    node = nginx(server=OTHER_SITE, redis="timeout 500ms;")
    chat = node.chat()

    redis.freeze()
    started = time.monotonic()
    chat.api.get(chat.path, status=503)
    assert node.get("/site").text == "fine"
    assert time.monotonic() - started < 3

    redis.thaw()
    wait_recovered(chat.api)
    assert chat.ask().outcome == "completed"


def test_event_source_is_told_to_come_back(redis, chat):
    redis.stop()

    stream = chat.stream(headers={VERSION: None}, stalled=True).resume()

    assert stream.wait_end() == "clean"
    assert stream.retry > 0
    assert stream.events == stream.pings == []


def test_a_turn_and_its_reader_ride_out_a_restart(redis, model, chat):
    gate = Gate()
    model.reply("Before", gate, " and after")
    stream = chat.stream()
    chat.send()
    stream.wait_text("Before")

    redis.stop()
    gate.release()
    time.sleep(0.3)
    assert stream.events.text == "Before", "an event was delivered that Redis does not have"
    redis.start()

    turn = stream.turn()
    assert (turn.outcome, turn.text) == ("completed", "Before and after")
    assert len(model.requests) == 1


def test_a_turn_survives_an_outage_longer_than_its_lease(nginx, redis, model):
    chat = nginx(http="atp_lease_time 1s;").chat()
    gate = Gate()
    model.reply("Before", gate, " and after", times=2)
    turn_id = chat.send()
    chat.stream().wait_text("Before")

    redis.stop()
    time.sleep(2)
    gate.release()
    redis.start()
    wait_recovered(chat.api)

    turn = chat.wait(turn_id)
    assert (turn.outcome, turn.text) == ("completed", "Before and after")


def test_redis_on_a_unix_socket_with_an_acl_user(nginx, redis):
    redis.call("ACL", "SETUSER", "atp", "on", ">s3cret", "~own:*", "&own:*", "+@all")
    redis.call("ACL", "SETUSER", "default", "off")
    redis.auth = ("atp", "s3cret")
    block = f"server unix:{redis.socket}; user atp; password_file password; prefix own:;"

    node = nginx(redis=block, files={"password": "s3cret\n"})

    assert node.chat().ask().outcome == "completed"
    assert "s3cret" not in node.log


@pytest.mark.parametrize("volatile", [False, True])
def test_a_redis_that_would_forget_chats_needs_consent(nginx, redis, volatile):
    redis.call("CONFIG", "SET", "appendonly", "no")
    api = nginx(redis="volatile;" * volatile).api()

    reply = api.post("/workspaces/default/chats", {}, status=201 if volatile else 503)

    assert volatile or "volatile" in reply.error["message"]


def test_outages_do_not_count_as_crashes_of_a_turn(nginx, redis, model):
    """Three workers lost in one step would fail it, and so would a third broken answer."""
    chat = nginx(http="atp_lease_time 1s;", workers=2).chat()
    model.reply("Half an ans", Silence(), times=3)
    model.reply("A whole answer")
    turn_id = chat.send()

    for attempt in (1, 2, 3):
        request = model.wait(attempt)
        redis.stop()
        assert request.hung_up.wait(TIMEOUT), "without a lease the model's answer is given up"
        redis.start()

    wait_recovered(chat.api)
    turn = chat.wait(turn_id)
    assert (turn.outcome, turn.text) == ("completed", "A whole answer")
