"""More work than a worker has room for. The limits are scaled down, not the ratios."""

import contextlib
import http.client
import json
import os
import threading
import time
from collections import Counter

import pytest

from harness import wait_until
from harness.files import LARGE_BODIES, MIB, PNG, attach, encoded, send_with
from harness.mcp import McpServer, mcp_config, results, text, use, will_call
from harness.nginx import NO_QUARANTINE
from harness.process import resident_bytes
from harness.teams import member, task, team_config
from harness.wire import Http1, account, descriptors
from scripted_model import Call, Gate, Status

PAGES = "location = /metrics { atp_metrics; } location = /site { return 200; }"

# Debian's 768 connections and 1,024 descriptors, scaled down
SMALL = {"connections": 96, "main": "worker_rlimit_nofile 128;", "server": PAGES}


def wait_idle(node):
    for resource in "turns", "outbound_connections", "turn_bytes", "model_request_bytes":
        wait_until(lambda r=resource: account(node, r) == 0, f"no {resource} in use")


@contextlib.contextmanager
def visitor(node):
    """Someone who keeps coming to another site of the same nginx, and is never refused."""
    answers, done = [], threading.Event()

    def visit():
        for _ in range(2000):
            connection = http.client.HTTPConnection(node.address, timeout=20)
            try:
                connection.request("GET", "/site")
                answers.append(connection.getresponse().status)
            except OSError as error:
                answers.append(repr(error))
            connection.close()
            if done.wait(0.03):
                return

    thread = threading.Thread(target=visit)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    assert set(answers) == {200}
    assert "are not enough" not in node.log and "Too many open files" not in node.log


def flood(node, count, user="alice"):
    chats = [node.chat(user) for _ in range(count)]
    return [(chat, chat.send("Greedy")) for chat in chats]


def finish(turns, node=None):
    """Returns the turns, which must all complete."""
    ended = [(chat.via(node) if node else chat).wait(turn_id) for chat, turn_id in turns]
    assert {turn.outcome for turn in ended} == {"completed"}
    return ended


def first_token_wait(chat):
    with chat.stream() as stream:
        start = time.monotonic()
        chat.send("Light")
        return stream.wait("agent.text.delta").at - start


def hold_greedy(model):
    gate = Gate()
    model.respond(lambda request: ["Hi"] if request.prompt == "Light" else [gate, "Done"])
    return gate


def test_a_flood_of_messages_waits_and_holds_up_nobody_else(nginx, model):
    node = nginx(**SMALL, model="retry_tries 1;")
    gate = hold_greedy(model)

    with visitor(node):
        turns = flood(node, 150)
        wait_until(lambda: account(node, "turns", "waiting") > 90, "a backlog")
        assert account(node, "turns") < account(node, "turns", "limit")
        assert first_token_wait(node.chat("bob")) < 1
        gate.release()
        finish(turns)

    assert len(model.requests) == 151
    wait_idle(node)


def test_a_crowd_that_fills_the_worker_leaves_room_for_a_newcomer(nginx, model):
    node = nginx(**SMALL)
    gate = hold_greedy(model)
    crowd = [node.api("backend", headers={"X-ATP-User": f"user{n}"}) for n in range(10)]
    chats = [user.chat() for user in crowd * 8]

    turns = [(chat, chat.send("Greedy")) for chat in chats]
    wait_until(lambda: account(node, "turns", "waiting") > 10, "a backlog")

    with node.chat("carol").stream():
        assert first_token_wait(node.chat("bob")) < 1
    gate.release()
    finish(turns)


def test_a_turn_that_waits_for_room_is_cancelled_at_once(nginx, model):
    node = nginx(**SMALL)
    hold_greedy(model)
    chat, turn_id = flood(node, 70)[-1]
    wait_until(lambda: account(node, "turns", "waiting") > 5, "a backlog")

    chat.cancel()

    assert chat.wait(turn_id).outcome == "cancelled"


def test_what_does_not_fit_goes_to_another_node(nginx, model):
    node, other = nginx(**SMALL), nginx()
    gate = hold_greedy(model)

    turns = flood(node, 80)

    model.wait(80)
    assert other.owns(model.requests[-1])
    gate.release()
    finish(turns)
    assert len(model.requests) == 80


def test_more_children_than_connections_all_get_their_turn(nginx, model):
    config = team_config(member("scout"), delegate="scout", model="retry_tries 1;", **SMALL)
    node = nginx(**config | {"http": config["http"].replace("atp_lease_time 1s;", "")})
    leads, gate = Gate(), Gate()

    @model.respond
    def _(request):
        if "You are scout" in request.system:
            return [gate, "Found"]
        if request.results or request.prompt == "Light":
            return ["Done"]
        return [leads, *(task("scout", str(n)) for n in range(12))]

    with visitor(node):
        turns = flood(node, 12)
        model.wait(12)
        leads.release()
        wait_until(lambda: account(node, "outbound_connections", "waiting") > 80, "a backlog")
        assert first_token_wait(node.chat("bob")) < 1
        gate.release()
        ended = finish(turns)

    calls = [call for turn in ended for call in turn.of("agent.tool.complete")]
    assert len(calls) == 144 and not any(call.data["is_error"] for call in calls)
    assert len(model.requests) == 12 * 14 + 1
    wait_idle(node)


@pytest.mark.parametrize("fault", ["restart", "death"])
def test_orphaned_turns_spread_over_the_workers(nginx, model, fault):
    first = nginx(http="atp_lease_time 2s;")
    gate = hold_greedy(model)
    turns = flood(first, 100)
    model.wait(100)

    if fault == "restart":
        first.stop()
        node = first.start(**SMALL, workers=4)
    else:
        node = nginx(**SMALL, workers=4)
        first.kill()

    with visitor(node):
        model.wait(200)
        owners = Counter(node.owner(request) for request in model.requests[100::5])
        assert len(owners) >= 3 and max(owners.values()) <= 14
        gate.release()
        finish(turns, node)

    assert len(model.requests) == 200


def test_a_backlog_outlasts_a_reload(nginx, model):
    node = nginx(**SMALL)
    gate = hold_greedy(model)
    turns = flood(node, 70)
    wait_until(lambda: account(node, "turns", "waiting") > 15, "a backlog")

    old = node.reload()

    model.wait(70)
    gate.release()
    finish(turns)
    node.wait_gone(old)
    assert len(model.requests) == 70


def crowd(node, count=87):
    """Has the other site take nearly all connections. The node must listen as "deferred"."""
    guests = [Http1(node) for _ in range(count)]
    for guest in guests:
        guest.sock.sendall(b"GET /site HTTP/1.1\r\n")
    wait_until(lambda: descriptors(node) > 96, "the other site to take nearly all")
    return guests


def test_a_wait_for_a_connection_is_not_running_time(nginx, model):
    node = nginx(**SMALL, http="atp_turn_time 1500ms;", agent="tools plan;", listen="deferred")
    model.reply(gate := Gate(), Call("plan", {"plan": "Go on."}))
    model.reply("Done")
    chat = node.chat()
    turn_id = chat.send()
    gate.wait()
    guests = crowd(node)

    gate.release()
    time.sleep(2)  # past atp_turn_time

    assert len(model.requests) == 1
    for guest in guests:
        guest.close()
    assert chat.wait(turn_id).text == "Done"


@pytest.mark.parametrize("stateless", [True, False])
def test_a_calls_wait_is_neither_running_time_nor_the_tools(lab, nginx, model, stateless):
    server = McpServer(lab, stateless=stateless)
    server.tool("slow", lambda _: time.sleep(0.7) or "finished")
    config = mcp_config(server.url, "timeout 3s;", "atp_turn_time 2500ms;", listen="deferred")
    node = nginx(**config, **SMALL)
    model.reply(gate := Gate(), Call("slow", {}))
    model.reply("Done")
    chat = node.chat()
    turn_id = chat.send()
    gate.wait()
    guests = crowd(node)

    gate.release()
    time.sleep(2.6)  # past atp_turn_time, and too near the timeout for the tool

    assert server.calls == []
    for guest in guests:
        guest.close()
    assert chat.wait(turn_id).text == "Done"
    assert results(model) == ["finished"]


@pytest.mark.parametrize("stateless", [True, False])
def test_a_call_that_waited_for_a_connection_is_sent_after_a_takeover(lab, nginx, model, stateless):
    server = McpServer(lab, stateless=stateless)
    server.tool("pay", lambda _: "paid")
    config = mcp_config(server.url, http="atp_lease_time 2s;")
    node = nginx(**config, **SMALL, listen="deferred")
    model.reply(gate := Gate(), Call("pay", {}))
    model.reply("Done")
    chat = node.chat()
    stream = chat.stream()
    turn_id = chat.send()
    gate.wait()
    guests = crowd(node, 86)
    gate.release()
    stream.wait("agent.tool.start")

    node.kill()

    assert server.calls == []
    for guest in guests:
        guest.close()
    assert chat.via(nginx(**config)).wait(turn_id).text == "Done"
    assert results(model) == ["paid"] and len(server.calls) == 1


def test_a_call_has_no_place_in_a_pool_while_it_waits_for_a_connection(lab, nginx, model):
    server = McpServer(lab, stateless=True)
    config = mcp_config(server.url, "max_calls 1;", block="package_pool")
    node, other = nginx(**config, **SMALL, listen="deferred"), nginx(**config)
    gate = Gate()
    model.respond(lambda request: ["Done"] if request.results else [gate, Call("echo", {})])
    chat = node.chat()
    stream = chat.stream()
    turn_id = chat.send()
    gate.wait()
    guests = crowd(node, 86)
    gate.release()
    stream.wait("agent.tool.start")

    assert other.chat("bob").ask().text == "Done"

    assert len(server.calls) == 1
    for guest in guests:
        guest.close()
    assert chat.wait(turn_id).text == "Done"
    assert len(server.calls) == 2


def test_a_source_is_not_left_out_while_its_listing_waits_for_a_connection(nginx, model, mcp):
    scout = member("scout", "mcp crm;")
    source = f"atp_mcp crm {{ url {mcp.url}; header X-User $atp_user; }} atp_turn_time 5s;"
    node = nginx(**team_config(source, scout, delegate="scout", listen="deferred", **SMALL))
    model.reply(gate := Gate(), task("scout", "Look"))
    chat = node.chat()
    turn_id = chat.send()
    gate.wait()
    guests = crowd(node)

    gate.release()
    time.sleep(15.5)  # past the deadline of a listing

    assert len(model.requests) == 1
    for guest in guests:
        guest.close()
    assert chat.wait(turn_id).outcome == "completed"
    assert "echo" in model.requests[1].tools


def test_one_users_large_results_do_not_cost_another_hers(nginx, model, mcp):
    sent, done = threading.Semaphore(0), threading.Event()

    def stall(request):
        request.head(200, {"Connection": "close"})
        try:
            request.write(b" " * (15 * MIB + MIB // 2))
        finally:
            sent.release()
        done.wait(20)

    mcp.tool("stall", stall)
    mcp.tool("large", lambda _: "x" * 8 * MIB)
    node = nginx(**mcp_config(mcp.url))
    model.reply(*(Call("stall", {"n": n}) for n in range(4)))
    node.chat().send()
    assert all(sent.acquire(timeout=20) for _ in range(4))

    (told,) = use(node.chat("bob"), model, "large")

    done.set()
    assert told.startswith("xxx")


def test_a_users_own_excess_of_large_results_waits(nginx, model, mcp):
    done = threading.Event()

    def large(request):
        request.head(200, {"Connection": "close"})
        request.write(b" " * 15 * MIB)
        done.wait(30)
        request.write(json.dumps({"id": request.id, "result": text("whole")}).encode())

    mcp.tool("large", large)
    node = nginx(**mcp_config(mcp.url, server=PAGES))
    will_call(model, *(Call("large", {"n": n}) for n in range(6)))
    chat = node.chat()
    turn_id = chat.send()

    # The account counts twice what has been read.
    wait_until(lambda: account(node, "model_request_bytes") > 2 * 63 * MIB, "a spent budget")
    time.sleep(0.5)  # in which the rest would be read

    assert account(node, "model_request_bytes") < 2 * 80 * MIB
    done.set()
    assert chat.wait(turn_id).outcome == "completed"
    assert results(model) == ["whole"] * 6
    wait_idle(node)


def test_new_work_waits_while_long_answers_fill_the_memory(nginx, model):
    node = nginx(http="atp_worker_memory 2m;", server=PAGES)
    first, last = Gate(), Gate()
    answer = [first, *["long " * 10_000] * 6, last, "Done"]
    model.respond(lambda request: answer if request.prompt == "Greedy" else ["Hi"])
    turns = flood(node, 4)
    model.wait(4)
    first.release()
    wait_until(lambda: account(node, "model_request_bytes") > 2 * MIB, "the answers to count")

    late = node.chat()
    turns.append((late, late.send("Late")))

    memory = "turn_bytes", "model_request_bytes"
    wait_until(lambda: any(account(node, part, "waiting") for part in memory), "a wait")
    assert len(model.requests) == 4
    last.release()
    assert [len(turn.text) for turn in finish(turns)] == [300_004] * 4 + [2]
    assert len(model.requests) == 5
    wait_idle(node)


def test_a_small_answer_of_a_tool_is_counted_while_it_arrives(nginx, model, mcp):
    done = threading.Event()

    def slow(request):
        request.head(200, {"Connection": "close"})
        request.write(b" " * 500_000)
        done.wait(30)
        request.write(json.dumps({"id": request.id, "result": text("whole")}).encode())

    mcp.tool("slow", slow)
    node = nginx(**mcp_config(mcp.url, server=PAGES))
    will_call(model, "slow")
    chat = node.chat()
    turn_id = chat.send()

    wait_until(lambda: account(node, "model_request_bytes") > 500_000, "the answer to count")
    done.set()
    assert chat.wait(turn_id).outcome == "completed" and results(model) == ["whole"]
    wait_idle(node)


def test_connections_that_fall_idle_together_are_not_all_kept(nginx, model):
    node = nginx(**SMALL)
    node.chat().ask()
    before = descriptors(node)
    gate = hold_greedy(model)
    turns = flood(node, 40)
    model.wait(41)

    gate.release()

    wait_idle(node)
    assert 0 < descriptors(node) - before <= 128 // 16 + 2
    finish(turns)


def test_a_tools_timeout_does_not_run_while_its_call_waits_for_a_connection(lab, nginx, model):
    server = McpServer(lab, stateless=True)
    server.tool("slow", lambda _: time.sleep(0.5) or "finished")
    node = nginx(**mcp_config(server.url, "timeout 2s;", connections=32))

    told = use(node.chat(), model, *["slow"] * 90)

    assert told == ["finished"] * 90
    assert len(server.calls) == 90


def test_streams_to_tool_servers_leave_connections_for_calls_and_models(lab, nginx, model):
    server = McpServer(lab)

    def listen(request):
        if request.verb == "GET":
            request.stream()
            request.wait_hang_up()

    server.intercept = listen
    node = nginx(**mcp_config(server.url, **SMALL))
    gate = Gate()
    model.respond(lambda request: ["Done"] if request.results else [gate, Call("echo", {})])

    with visitor(node):
        turns = flood(node, 45)
        model.wait(45)
        gate.release()
        finish(turns)

    assert len(server.calls) == 45
    assert sum(request.verb == "GET" for request in server.requests) == 45


def image(size):
    return PNG + os.urandom(size)


def test_forks_of_an_image_stay_within_the_workers_memory_which_glibc_would_keep(nginx, model):
    node = nginx(http="atp_worker_memory 16m;", server=PAGES + LARGE_BODIES, env=NO_QUARANTINE)
    (worker,) = node.workers
    chat, picture = node.chat(), image(2 * MIB)
    chat.wait(send_with(chat, attach(chat, picture, "a.png", "image/png")).json["turn_id"])
    forks = [node.chat() for _ in range(24)]
    for fork in forks:
        chat.post("fork", {"destination_chat_id": fork.id})
    before = resident_bytes(worker)
    head, tail = Gate(), Gate()
    model.respond(lambda r: ["Hi"] if r.prompt == "Light" else [head, "I see", tail, " it"])

    turns = [(fork, fork.send()) for fork in forks]

    wait_until(lambda: account(node, "model_request_bytes", "waiting") >= 18, "a backlog")
    assert first_token_wait(node.chat("bob")) < 1
    head.release()
    model.wait(26)
    wait_until(lambda: account(node, "model_request_bytes") == 0, "all bodies freed")
    tail.release()
    finish(turns)

    assert sum(encoded(picture).encode() in request.raw for request in model.requests) == 25
    assert node.peak_memory() - before < 16 * MIB
    wait_until(lambda: resident_bytes(worker) - before < 4 * MIB, "the memory to go back")


def test_long_histories_wait_for_memory(nginx, model):
    node = nginx(http="atp_worker_memory 4m;", server=PAGES)
    chats = [node.chat() for _ in range(12)]
    for chat in chats:
        model.reply("Read.")
        chat.ask("long " * 40_000)
    gate = hold_greedy(model)

    turns = [(chat, chat.send()) for chat in chats]

    wait_until(lambda: account(node, "turn_bytes", "waiting") >= 5, "a backlog")
    assert account(node, "turn_bytes") <= 3 * MIB
    assert first_token_wait(node.chat("bob")) < 1
    gate.release()
    finish(turns)
    wait_idle(node)


def test_turns_that_outgrow_the_memory_take_turns(nginx, model):
    node = nginx(http="atp_worker_memory 2m;", agent="tools plan;", server=PAGES)
    first, last = Gate(), Gate()
    step = [first, "long " * 20_000, Call("plan", {"plan": "Go on."})]
    model.respond(lambda request: [last, "Done"] if request.results else step)
    turns = flood(node, 12)
    model.wait(12)

    first.release()

    wait_until(lambda: account(node, "turn_bytes", "waiting") >= 3, "turns that gave way")
    last.release()
    finish(turns)
    assert len(model.requests) == 24


def test_images_are_read_from_redis_once_in_a_turn(nginx, model, redis):
    chat = nginx(agent="tools plan;", server=LARGE_BODIES).chat()
    pictures = [image(100_000) for _ in range(10)]
    ids = [attach(chat, picture, "a.png", "image/png") for picture in pictures]
    model.reply(Status(503))
    for n in range(9):
        model.reply(Call("plan", {"plan": f"Look at number {n}."}))

    def output():
        info = redis.call("INFO", "stats")
        return int(info.partition("total_net_output_bytes:")[2].split()[0])

    before = output()
    assert chat.wait(send_with(chat, *ids).json["turn_id"]).outcome == "completed"

    assert output() - before < 1_500_000
    assert len(model.requests) == 11
    assert all(encoded(p).encode() in request.raw for p in pictures for request in model.requests)


def test_an_image_that_is_deleted_between_steps_is_not_sent_again(nginx, model):
    node = nginx(agent="tools plan;")
    chat, fork = node.chat(), node.chat()
    chat.wait(send_with(chat, attach(chat, PNG, "a.png", "image/png")).json["turn_id"])
    chat.post("fork", {"destination_chat_id": fork.id})
    model.reply(gate := Gate(), Call("plan", {"plan": "Look."}))
    turn_id = fork.send()
    gate.wait()

    chat.api.delete(chat.path)
    gate.release()

    assert fork.wait(turn_id).outcome == "completed"
    assert [encoded(PNG).encode() in request.raw for request in model.requests[1:]] == [True, False]
