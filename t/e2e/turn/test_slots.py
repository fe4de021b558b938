"""atp_slots: who runs, who waits, and in what order."""

import json
import socket
import threading

import pytest

from harness import wait_until
from scripted_model import Call, Gate, Silence

ADMIN = "location /admin/ { atp_admin admins; atp_key_file atp.keys; }"
FILES = {"s": "s" * 32, "ask.json": json.dumps({"name": "ask", "parameters": {"type": "object"}})}


def slot_keys(redis):
    return [key for key in redis.keys() if "{slots}" in key and not key.endswith(":arrivals")]


def prompts(model):
    return [request.prompt for request in model.requests]


@pytest.mark.parametrize("kill", [False, True])
def test_thirty_turns_share_three_slots_in_order_of_arrival(nginx, redis, model, kill):
    nodes = [nginx(http="atp_slots 3; atp_lease_time 1s;") for _ in range(2)]
    gates, peaks, lock = [Gate() for _ in range(30)], [], threading.Lock()

    @model.respond
    def _(request):
        with lock:
            open_now = [
                other
                for other in model.requests
                if not gates[int(other.prompt)].released.is_set() and not other.hung_up.is_set()
            ]
            peaks.append(len({*open_now, request}))
        return [gates[int(request.prompt)], "Done"]

    chats = [nodes[number % 2].chat() for number in range(30)]
    turns = [chat.send(str(number)) for number, chat in enumerate(chats)]

    for number, gate in enumerate(gates):
        wait_until(lambda n=number: len(set(prompts(model))) == min(n + 3, 30))
        if kill and number == 10:
            victim = next(node for node in nodes if node.owns(model.requests[-1]))
            nodes.remove(victim)
            victim.kill()
            wait_until(lambda: len(prompts(model)) > len(set(prompts(model))))
        gate.release()

    finished = [chat.via(nodes[0]).wait(turn) for chat, turn in zip(chats, turns, strict=True)]
    assert {turn.outcome for turn in finished} == {"completed"} and max(peaks) == 3
    assert list(dict.fromkeys(prompts(model)))[3:] == [str(number) for number in range(3, 30)]
    assert [turn[0].data["queue_position"] for turn in finished] == [0, 0, 0, *range(1, 28)]
    wait_until(lambda: not slot_keys(redis), "the slots to be free")


def test_a_queued_turn_can_be_cancelled_and_a_full_queue_is_429(nginx, redis, model):
    api = nginx(http="atp_slots 1 queue=1;").api()
    running, queued, late = api.chat(), api.chat(), api.chat()
    model.reply(gate := Gate(), "Done")
    running.send("Running")
    turn_id = queued.send("Queued")

    assert int(late.post("messages", {"message": "Late"}, status=429).headers["Retry-After"]) > 0
    assert late.events() == [] and queued.snapshot()["turns"][0]["status"] == "queued"

    queued.cancel()
    assert queued.wait(turn_id).types == ["turn.accepted", "turn.cancelled"]

    wait_until(lambda: late.post("messages", {"message": "Late"}, status=(202, 429)).status == 202)
    gate.release()
    assert late.stream().turn().outcome == "completed"
    assert prompts(model) == ["Running", "Late"]
    wait_until(lambda: not slot_keys(redis), "the slots to be free")


def test_a_turn_that_waits_too_long_fails_and_can_be_retried(nginx, model):
    api = nginx(http="atp_slots 1 timeout=200ms;").api()
    model.reply(gate := Gate(), "Done")
    first, chat = api.chat(), api.chat()
    turn_id = first.send()

    failed = chat.ask("Question")

    assert (failed.end.data["code"], failed.end.ext["retryable"]) == ("queue_timeout", True)
    gate.release()
    first.wait(turn_id)
    assert chat.wait(chat.post("retry", {"turn_id": failed.id}).json["turn_id"]).text
    assert model.requests[-1].history == [("user", "Question")]


@pytest.mark.parametrize("slots", ["2", "9 per_user=2"])
def test_one_users_backlog_does_not_hold_up_the_others(nginx, model, slots):
    node = nginx(http=f"atp_slots {slots};")
    model.reply(gate := Gate(), "Done", when=lambda request: request.prompt == "0")
    model.respond(lambda request: ["Hi"] if request.prompt == "Bob" else [Silence()])
    for number in range(6):
        node.chat("alice").send(str(number))
    model.wait(2)
    chat = node.chat("bob")

    turn_id = chat.send("Bob")
    if slots == "2":
        gate.release()

    assert chat.wait(turn_id).outcome == "completed"
    assert prompts(model)[2] == "Bob"


def test_a_turn_that_waits_for_a_client_frees_its_slot_and_then_goes_first(nginx, redis, model):
    http = "atp_slots 1; atp_secret_file s; atp_client_tool ask ask.json;"
    api = nginx(http=http, agent="tools ask;", files=FILES).api()
    model.reply(Call("ask"))
    model.reply(gate := Gate(), "Done")
    waiting, last = api.chat(), api.chat()
    stream = waiting.stream()
    waiting.send("Waiting")
    call_id = stream.wait("agent.tool.request").data["call_id"]
    api.chat().send("Second")
    gate.wait()
    turn_id = last.send("Last")

    waiting.post("tool-output", {"call_id": call_id, "output": "Yes"})
    wait_until(lambda: redis.call("ZCARD", "atp:{slots}:waiting") == 2)
    gate.release()

    last.wait(turn_id)
    assert prompts(model) == ["Waiting", "Second", "Waiting", "Last"]


def test_the_slot_of_a_turn_that_is_gone_returns(nginx, redis, model):
    node = nginx(http="atp_slots 1; atp_lease_time 1s;", server=ADMIN)
    model.reply(Silence())
    node.chat("alice").send()
    model.wait()

    node.api("carol", prefix="/admin").delete("/users/alice")

    assert node.chat("bob").ask().outcome == "completed"


def test_a_worker_short_of_connections_leaves_new_turns_to_others(nginx, model):
    crowded, other = nginx(connections=64), nginx()
    chat = crowded.chat()
    guests = [socket.create_connection(("127.0.0.1", crowded.port)) for _ in range(52)]
    for guest in guests:
        guest.sendall(b"GET / HTTP/1.1\r\n")
    crowded.get("/")
    model.reply(gate := Gate(), "Done")

    turn_id = chat.send()

    assert other.owns(model.wait())
    gate.release()
    assert chat.via(other).wait(turn_id).text == "Done"
    for guest in guests:
        guest.close()


def test_one_users_backlog_does_not_take_the_whole_queue(nginx, model):
    node = nginx(http="atp_slots 1 per_user=1 queue=4;")
    model.reply(Silence())
    for _ in range(6):
        node.chat("alice").post("messages", {"message": "Hi"}, status=(202, 429))

    node.chat("bob").post("messages", {"message": "Hi"}, status=202)


def test_the_queued_turns_of_an_erased_user_hold_up_nobody(nginx, model):
    node = nginx(http="atp_slots 1;", server=ADMIN)
    model.reply(gate := Gate(), "Done")
    node.chat("bob").send()
    gate.wait()
    for _ in range(3):
        node.chat("alice").send()
    chat = node.chat("carol")
    turn_id = chat.send()

    node.api("carol", prefix="/admin").delete("/users/alice")
    gate.release()

    assert chat.wait(turn_id).outcome == "completed"
