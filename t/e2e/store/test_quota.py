"""What a user makes us keep is charged when it is accepted, near its real size."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from harness.files import MIB, stored, upload
from harness.schedules import CRONS, HOURLY, create, key
from harness.slow_relay import SlowRelay
from scripted_model import Gate, Silence, Status

QUOTA = 2 * MIB


@pytest.fixture
def node(nginx):
    return nginx(http=f"atp_user_storage {QUOTA};", workers=2)


def noise(size):
    return "".join(uuid.uuid4().hex for _ in range(size // 32))


def in_redis(redis):
    return sum(redis.call("MEMORY", "USAGE", key, "SAMPLES", 0) or 0 for key in redis.keys())


def at_once(function, items):
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(function, items))


def assert_within_quota(redis, statuses):
    assert 413 in statuses and min(statuses) < 300
    assert QUOTA / 3 < in_redis(redis) < QUOTA * 1.5


def test_messages_sent_at_once_cannot_pass_the_quota(node, redis, model):
    model.respond(lambda _: [Silence()])
    body = {"message": noise(100_000)}
    chats = [node.chat() for _ in range(40)]

    statuses = at_once(lambda chat: chat.post("messages", body, status=(202, 413)).status, chats)

    model.wait(statuses.count(202))
    assert_within_quota(redis, statuses)
    assert node.chat("bob").send()


def test_restores_sent_at_once_cannot_pass_the_quota(node, redis):
    body = {"orchestrator_context": [{"kind": "compacted", "content": noise(200_000)}]}
    chats = [node.chat() for _ in range(40)]

    statuses = at_once(lambda chat: chat.post("restore", body, status=(200, 413)).status, chats)

    assert_within_quota(redis, statuses)


def test_uploads_sent_at_once_cannot_pass_the_quota(node, redis):
    content = noise(150_000).encode()
    chats = [node.chat() for _ in range(40)]

    statuses = at_once(lambda chat: upload(chat, content, status=(202, 413)).status, chats)

    assert_within_quota(redis, statuses)


def test_workspaces_made_at_once_cannot_pass_the_quota(nginx, redis):
    api = nginx(http="atp_user_storage 100k;").api()
    body = {"name": "w", "metadata": {"notes": noise(30_000)}}

    statuses = at_once(lambda _: api.post("/workspaces", body, status=(201, 413)).status, range(30))

    assert statuses.count(201) == 3


def test_definitions_made_at_once_cannot_pass_the_quota(lab, nginx, redis):
    relay = SlowRelay(lab, redis.port, delay=0.02)
    api = nginx(http="atp_user_storage 100k;", redis=f"server {relay.address};").api()

    def define(n):
        body = {"name": f"agent{n}", "system_prompt": noise(30_000), "mode": "primary"}
        return api.post("/agents", body, status=(201, 413)).status

    assert at_once(define, range(30)).count(201) == 3


def test_schedules_made_at_once_cannot_pass_the_quota(lab, nginx, redis):
    relay = SlowRelay(lab, redis.port, delay=0.02)
    chat = nginx(http="atp_user_storage 60k;", redis=f"server {relay.address};").chat()
    small = create(chat)
    body = {**HOURLY, "origin_chat_id": chat.id, "prompt": noise(15_900)}

    statuses = at_once(lambda _: chat.api.post(CRONS, body, status=(201, 413)).status, range(30))

    assert statuses.count(201) == 3
    chat.api.patch(f"{CRONS}/{small['id']}", {"prompt": body["prompt"]}, status=413)
    due = key(redis, chat.id).replace(chat.id, "due")
    assert redis.call("ZSCORE", due, f"s:{chat.id}:{small['id']}")


def test_the_team_that_a_failed_turn_keeps_for_a_retry_is_charged(nginx, redis, model):
    node = nginx(
        http=f"atp_user_storage {QUOTA};",
        agent="prompt_file long.txt;",
        files={"long.txt": noise(200_000)},
    )
    model.respond(lambda _: [Status(400)])
    statuses = []

    for chat in [node.chat() for _ in range(30)]:
        reply = chat.post("messages", {"message": "Hi"}, status=(202, 413))
        statuses.append(reply.status)
        if reply.status == 202:
            assert chat.wait(reply.json["turn_id"]).outcome == "failed"

    assert_within_quota(redis, statuses)


def test_steers_are_charged_and_a_full_user_can_still_cancel(node, redis, model):
    model.respond(lambda _: [Silence()])
    body = {"text": noise(60_000)}
    chats = [node.chat() for _ in range(4)]
    turns = [chat.send() for chat in chats]

    def steer(chat):
        return [chat.post("steer", body, status=(202, 413)).status for _ in range(12)]

    assert_within_quota(redis, sum(at_once(steer, chats), []))

    for chat, turn_id in zip(chats, turns, strict=True):
        chat.cancel()
        assert chat.wait(turn_id).outcome == "cancelled"


def test_what_was_held_for_a_refused_message_comes_back(node, redis, model):
    model.reply(gate := Gate(), "Done")
    chat = node.chat()
    body = {"message": noise(50_000)}

    replies = at_once(lambda _: chat.post("messages", body, status=(202, 409, 413)), range(8))

    gate.release()
    (accepted,) = [reply for reply in replies if reply.status == 202]
    chat.wait(accepted.json["turn_id"])
    # The message is in the history, and at a little over half its size in two packs.
    wait_until(lambda: 100_000 < stored(redis) < 115_000, "the size of one turn")
    chat.api.delete(chat.path)
    wait_until(lambda: stored(redis) < 1000, "the storage to come back")


def test_small_chats_are_charged_near_their_real_size(api, redis):
    for _ in range(10):
        api.chat().ask()

    wait_until(lambda: 0.5 < stored(redis) / in_redis(redis) < 2, "a fair charge")
