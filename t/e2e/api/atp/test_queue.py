"""A second message, while a turn runs: `if_busy`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import KEYS, TIMEOUT, wait_until
from harness.files import attach, sent, stored
from harness.mcp import mcp_config
from harness.redis_setups import replica_of
from harness.relay import Relay
from scripted_model import Call, Gate, Silence, Status, Usage

LEASE = "atp_lease_time 1s;"
ADMIN = "location /admin/ { atp_admin admins; atp_key_file atp.keys; }"


def hold(chat, model, *rest):
    """Starts a turn that goes on once the gate is released."""
    model.reply("One", gate := Gate(), *rest)
    turn_id = chat.send("1")
    gate.wait()
    return turn_id, gate


def queue(chat, text, **fields):
    return chat.send(text, if_busy="queue", **fields)


def withdraw(chat, turn_id, status=204):
    return chat.api.delete(f"{chat.atp_path}/queue/{turn_id}", status=status)


def waiting(chat):
    return [message["input"] for message in chat.snapshot()["queue"]]


def outcomes(chat):
    return [(turn["input"], turn["status"]) for turn in chat.snapshot()["turns"]]


def test_queued_messages_run_in_order_and_each_sees_the_answers_before_it(nginx, model):
    chat = nginx(workers=2).chat()
    stream = chat.stream()
    first, gate = hold(chat, model)
    file = attach(chat, "The attached text")

    assert chat.post("messages", {"message": "x"}, status=409).code == "turn_in_progress"
    second = queue(chat.via(nginx()), "2")
    third = queue(chat, "3", attachment_ids=[file], headers={"Idempotency-Key": "k"})

    added = stream.wait("chat.queue.added", count=2)
    snapshot = chat.snapshot()
    assert [message["turn_id"] for message in snapshot["queue"]] == [second, third]
    assert (added.turn_id, added.data["queued"]) == (first, snapshot["queue"][1])
    assert added.data["queued"]["attachments"][0]["attachment_id"] == file
    assert [notice["type"] for notice in snapshot["turns"][0]["notices"]] == ["chat.title.updated"]

    gate.release()
    assert stream.turn(third).outcome == "completed"
    assert model.requests[1].history == [("user", "1"), ("assistant", "One"), ("user", "2")]
    assert "You said: 2" in sent(model) and "The attached text" in sent(model)
    assert [event.turn_id for event in stream.events.of("turn.accepted")] == [first, second, third]
    assert stream.turn(second)[0]["ts"] > added["ts"]
    assert waiting(chat) == []


@pytest.mark.parametrize("if_busy", ["reject", "queue", "interrupt"])
def test_in_an_idle_chat_a_message_just_runs(chat, if_busy):
    turn = chat.ask("Hi", if_busy=if_busy)
    assert (turn.text, turn.of("chat.queue.added")) == ("You said: Hi", [])


def test_any_other_choice_is_refused(chat):
    reply = chat.post("messages", {"message": "x", "if_busy": "wait"}, status=422)
    assert list(reply.error["details"]) == ["if_busy"]


def test_an_interruption_cancels_and_goes_before_those_that_wait(chat, model):
    stream = chat.stream()
    hold(chat, model)
    stream.wait_text("One")
    later = queue(chat, "later")

    chat.send("now", if_busy="interrupt")

    stream.turn(later)
    assert outcomes(chat) == [("1", "cancelled"), ("now", "completed"), ("later", "completed")]
    assert model.requests[1].history == [("user", "1"), ("assistant", "One"), ("user", "now")]


def test_messages_sent_to_a_dying_turn_get_turns_of_their_own(nginx, model, mcp):
    """A tool call that has been sent keeps the cancelled turn alive."""
    gate = Gate()

    def pay(_):
        gate.reached.set()
        gate.released.wait(TIMEOUT)
        return "Paid"

    mcp.tool("pay", pay)
    chat = nginx(**mcp_config(mcp.url)).chat()
    model.reply(Call("pay"))
    first = chat.send("1")
    gate.wait()
    chat.cancel()

    last = queue(chat, "4")
    chat.send("2", if_busy="interrupt")
    chat.send("3", if_busy="interrupt")
    assert waiting(chat) == ["2", "3", "4"]
    chat.stream().wait("chat.queue.added", count=3)
    gate.release()

    chat.wait(last)
    assert chat.wait(first).one("agent.tool.complete").data["result"] == "Paid"
    assert [status for _, status in outcomes(chat)] == ["cancelled"] * 2 + ["completed"] * 2
    assert "2" in model.requests[1].raw.decode().split("Paid")[1]
    assert len(model.requests) == 3


def test_the_queue_goes_on_after_a_cancel_and_after_a_failure(chat, model):
    hold(chat, model)
    model.reply(Status(401))
    queue(chat, "2")
    last = queue(chat, "3")

    chat.cancel()

    chat.wait(last)
    assert outcomes(chat) == [("1", "cancelled"), ("2", "failed"), ("3", "completed")]


def test_a_withdrawn_message_never_runs(node, chat, model):
    first, gate = hold(chat, model)
    key = {"Idempotency-Key": "k"}
    gone, kept = queue(chat, "gone", headers=key), queue(chat, "kept")

    withdraw(chat.via(node.api("bob")), gone, 404)
    withdraw(chat, gone)
    withdraw(chat, gone)
    assert queue(chat, "gone", headers=key) == gone
    assert waiting(chat) == ["kept"]
    assert withdraw(chat, first, 409).code == "turn_started"
    withdraw(chat, "cmpl_" + "0" * 26, 404)
    gate.release()

    chat.wait(kept)
    assert chat.events().one("chat.queue.withdrawn").data["queued"] == {"turn_id": gone}
    assert "gone" not in sent(model)
    withdraw(chat, kept, 409)


def test_a_turn_that_waits_for_a_person_tells_of_its_queue(nginx, model, mcp):
    chat = nginx(**mcp_config(mcp.url, "approve echo;")).chat()
    stream = chat.stream()
    model.reply(Call("echo"))
    chat.send()
    stream.wait("approval.request")

    withdraw(chat, queue(chat, "2"))
    stream.wait("chat.queue.withdrawn")

    assert stream.turn(chat.send("3", if_busy="interrupt")).text == "You said: 3"
    assert mcp.calls == []


def test_a_streamed_reply_waits_for_its_own_turn_or_ends_with_its_withdrawal(nginx, model):
    # No ping comes to push a reply's head out.
    chat = nginx(location="atp_ping_interval 10m;").chat()
    _, gate = hold(chat, model, " and more")
    streams = [chat.post_stream("messages", {"message": m, "if_busy": "queue"}) for m in "234"]

    withdraw(chat, chat.snapshot()["queue"][0]["turn_id"])
    assert streams[0].wait_end() == "clean"
    assert streams[0].events.types == ["chat.queue.withdrawn"]
    gate.release()

    for stream, text in zip(streams[1:], "34", strict=True):
        assert stream.wait_end() == "clean"
        assert stream.events == stream.turn()
        assert (stream.events[0].type, stream.events.text) == ("turn.accepted", f"You said: {text}")


def test_the_queue_has_a_limit_even_for_messages_that_race(nginx, model):
    node = nginx(workers=2)
    chat = node.chat()
    _, gate = hold(chat, model)

    def send(number):
        body = {"message": str(number), "if_busy": "queue"}
        return chat.via(node.api()).post("messages", body, status=(202, 429))

    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(send, range(20)))

    assert [reply.code for reply in replies if reply.status == 429] == ["chat_queue_full"] * 4
    order = chat.snapshot()["queue"]
    gate.release()
    chat.wait(order[-1]["turn_id"])
    assert [request.prompt for request in model.requests[1:]] == [m["input"] for m in order]


def test_the_queue_has_a_size_and_counts_as_storage(chat, model, redis):
    hold(chat, model)
    large = {"message": "x" * 600_000, "if_busy": "queue"}
    turn_id = chat.post("messages", large).json["turn_id"]

    assert chat.post("messages", large, status=429).code == "chat_queue_full"
    wait_until(lambda: stored(redis) > 1_800_000)
    withdraw(chat, turn_id)
    assert redis.keys("*:queue") == []
    chat.post("messages", large)


@pytest.mark.parametrize("fault", ["reload", "crash"])
def test_the_queue_outlives_nginx_and_redis(nginx, model, redis, fault):
    node = nginx(http=LEASE)
    chat = node.chat()
    _, gate = hold(chat, model)
    queue(chat, "2")
    last = queue(chat, "3")

    if fault == "reload":
        node.reload(http=LEASE)
    else:
        node.kill()
        redis.kill()
        redis.start()
        node.start()
    gate.release()

    chat = chat.via(node)
    assert chat.wait(last).text == "You said: 3"
    assert outcomes(chat) == [(text, "completed") for text in "123"]


def test_a_lost_reply_queues_nothing_twice(lab, nginx, model, redis):
    relay = Relay(lab, redis.port)
    chat = nginx(redis=f"server {relay.address};").chat()
    _, gate = hold(chat, model)

    lost = relay.lose_reply(b'"interrupts"')
    last = queue(chat, "2")

    assert lost.is_set() and waiting(chat) == ["2"]
    gate.release()
    chat.wait(last)
    assert len(chat.events().of("chat.queue.added")) == 1


def test_the_queue_runs_with_a_replica_and_one_slot(lab, nginx, model, redis):
    replica_of(lab, redis)
    chat = nginx(redis="replicas 1;", http="atp_slots 1 queue=0;").chat()
    _, gate = hold(chat, model)
    stream = chat.post_stream("messages", {"message": "2", "if_busy": "queue"})
    gate.release()
    assert stream.turn().text == "You said: 2"


def test_a_queued_message_meets_the_budget_as_the_turn_before_has_left_it(nginx, model):
    chat = nginx(http="atp_budget all key=all tokens=100000;").chat()
    _, gate = hold(chat, model, Usage(100_000, 5))
    second = queue(chat, "2")
    gate.release()

    assert chat.wait(second).end.data["code"] == "budget_spent"
    assert len(model.requests) == 1


CHANGES = {
    "budget_spent": {"http": "atp_budget all key=all tokens=10;"},
    "access_revoked": {"files": {"atp.keys": f"{KEYS['alice']} alice\n"}},
}


@pytest.mark.parametrize("code", CHANGES)
def test_a_queued_message_meets_the_configuration_of_when_it_starts(nginx, model, code):
    node = nginx(http="atp_budget all key=all tokens=100000;")
    chat = node.chat()
    _, gate = hold(chat, model)
    second = queue(chat, "2")

    node.reload(**CHANGES[code])
    gate.release()

    assert chat.via(node).wait(second).end.data["code"] == code
    assert len(model.requests) == 1


def test_a_queued_message_cannot_keep_a_model_that_is_no_longer_offered(nginx, model):
    dear = "atp_model dear { url @MODEL@; model dear; } atp_agent second { model dear; }"
    node = nginx(http=dear, location="atp assistant second;")
    chat = node.chat()
    _, gate = hold(chat, model)
    second = queue(chat, "2", model="dear")

    node.reload(http=dear, location="atp assistant;")
    gate.release()

    assert chat.via(node).wait(second).end.data.get("code") == "access_revoked"
    assert len(model.requests) == 1


def test_a_suspension_stops_the_queue_too(nginx, model):
    node = nginx(server=ADMIN)
    admin, chat = node.api("carol", prefix="/admin"), node.chat()
    model.reply(Silence())
    chat.send()
    model.wait()
    second = queue(chat, "2")
    wait_until(lambda: chat.events().of("chat.queue.added"))

    admin.put("/users/alice", {"suspended": True})
    node.wait_log("(?s)fails with access_revoked.*fails with access_revoked")
    admin.put("/users/alice", {"suspended": False})

    assert chat.wait(second).end.data["code"] == "access_revoked"
    assert len(model.requests) == 1
