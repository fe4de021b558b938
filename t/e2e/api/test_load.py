"""What clients take of a worker: connections, memory and reads, each with a fair share."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from harness.files import LARGE_BODIES, MIB
from harness.nginx import NO_QUARANTINE
from harness.slow_relay import SlowRelay
from harness.wire import METRICS, Http1, Http2, account, descriptors
from scripted_model import Gate, Status

SITE = "location = /site { return 204; }" + METRICS + LARGE_BODIES
LARGE = "x" * 700_000


def events(chat):
    return f"/api/v1{chat.atp_path}/events"


def open_streams(node, chat, user, count):
    """Returns those that were let in."""
    streams = []
    for _ in range(count):
        client = Http1(node).send("GET", events(chat), user)
        if client.status() == 200:
            streams.append(client)
        else:
            assert client.head.startswith(b"HTTP/1.1 429") and b"Retry-After" in client.head
    return streams


def test_one_user_cannot_take_the_connections_of_other_users_or_sites(nginx):
    node = nginx(connections=96, server=SITE)
    greedy, light = node.chat("alice"), node.chat("bob")

    # The refused ones are not closed by their client.
    streams = open_streams(node, greedy, "alice", 120)

    assert 48 < len(streams) < 72
    visitors = [Http1(node).send("GET", "/site") for _ in range(20)]
    assert [visitor.status() for visitor in visitors] == [204] * 20
    assert light.via(node.api("bob", headers={})).ask("Hi").text == "You said: Hi"
    node.wait_log('refusing user "alice" for lack of inbound_connections')

    for stream in streams:
        stream.close()
    wait_until(lambda: account(node, "inbound_connections") == 1, "her streams to end")
    assert len(open_streams(node, greedy, "alice", 5)) == 5


def test_in_a_full_worker_the_heaviest_user_makes_way(nginx):
    keys = {f"user{n}": f"key-{n}-0123456789abcdef0123456789abcdef" for n in range(6)}
    lines = "".join(f"{key} {user}\n" for user, key in keys.items())
    node = nginx(connections=96, server=SITE, files={"atp.keys": lines})
    chats = {key: node.chat(key) for key in keys.values()}

    admitted = [len(open_streams(node, chat, key, 70)) for key, chat in chats.items()]

    limit = account(node, "inbound_connections", "limit")
    assert all(count >= limit // (n + 2) for n, count in enumerate(admitted)), admitted
    assert account(node, "inbound_connections") <= limit + 1
    assert Http1(node).send("GET", "/site").status() == 204
    assert descriptors(node) < 96 + 16


def test_streams_that_share_a_connection_count_once_but_their_memory_counts(nginx):
    node = nginx(connections=96, server=SITE, http2=True, http="atp_worker_memory 6m;")
    chat, light = node.chat("backend"), node.chat("bob")

    statuses = []
    for _ in range(4):
        client = Http2(node)
        statuses += [client.send("GET", events(chat), "backend").status() for _ in range(100)]

    assert statuses[:200] == [200] * 200 and statuses[-1] == 429
    assert account(node, "inbound_connections") <= 5
    assert light.ask("Hi").text == "You said: Hi"


def test_the_file_of_a_large_body_counts_as_a_connection(nginx, model):
    node = nginx(connections=96, server=SITE, http2=True)
    chat = node.chat()
    path = f"/api/v1{chat.atp_path}/messages"
    client = Http2(node)

    for _ in range(90):
        client.send("POST", path, headers={"content-length": 100_000}, body=b"{", end=False)

    assert client.status() == 429
    client.close()
    wait_until(lambda: account(node, "inbound_connections") == 1, "the requests to end")

    model.reply("Early", Gate())
    chat.post_stream("messages", {"message": LARGE}).wait_text("Early")
    assert account(node, "inbound_connections") == 2
    assert account(node, "client_bytes") < 2 * len(LARGE)


@pytest.fixture
def large_chat(nginx, model):
    """Written on a node of its own, so that the readers' node has held nothing yet."""
    model.respond(lambda request: ["Noted."])
    chat = nginx(server=LARGE_BODIES, model="context_window 10000000;").chat()
    for _ in range(4):
        chat.ask(LARGE)
    return chat


def start_reader(nginx, **config):
    return nginx(
        server=SITE, http="atp_worker_memory 16m;", listen="sndbuf=16k", env=NO_QUARANTINE, **config
    )


def redis_output(redis):
    return int(redis.call("INFO", "stats").split("total_net_output_bytes:")[1].split()[0])


def test_replays_that_nobody_reads_wait_for_memory(nginx, redis, large_chat):
    node = start_reader(nginx)
    light = node.chat("bob")
    memory, output = node.peak_memory(), redis_output(redis)

    stalled = open_streams(node, large_chat, "alice", 100)
    patient = large_chat.via(node).stream(stalled=True).resume()

    assert len(stalled) == 100
    wait_until(lambda: account(node, "client_bytes", "waiting") > 80, "the replays to wait")
    assert light.ask("Hi").text == "Noted."
    assert node.peak_memory() - memory < 20 * MIB
    assert redis_output(redis) - output < 16 * MIB

    for stream in stalled:
        stream.close()
    assert patient.wait_ping().backlog == large_chat.events()


def test_few_reads_are_in_flight_and_a_light_user_goes_first(lab, nginx, redis, large_chat):
    relay = SlowRelay(lab, redis.port, delay=0.02)
    node = nginx(server=SITE, redis=f"server {relay.address};", listen="sndbuf=16k")
    light = node.chat("bob")

    for _ in range(120):
        Http1(node).send("GET", events(large_chat))
    wait_until(lambda: account(node, "redis_read_bytes", "waiting") > 60, "the reads to wait")

    assert account(node, "redis_read_bytes") <= 2 * MIB
    assert light.snapshot()["turns"] == []
    assert account(node, "redis_read_bytes", "waiting") > 0


def test_replies_that_nobody_reads_are_bounded(nginx, large_chat):
    node = start_reader(nginx)
    light = node.chat("bob")
    memory = node.peak_memory()

    path = f"/api/v1{large_chat.atp_path}/snapshot"
    clients = [Http1(node).send("GET", path) for _ in range(40)]

    assert {client.status() for client in clients} == {200, 429}
    assert node.peak_memory() - memory < 24 * MIB
    assert len(light.via(node).ask("Hi")) and len(light.snapshot()["turns"]) == 1


def test_large_bodies_wait_their_turn(lab, nginx, redis):
    relay = SlowRelay(lab, redis.port, delay=0.01)
    node = start_reader(nginx, redis=f"server {relay.address};")
    chat = node.chat()
    body = json.dumps({"message": LARGE, "model": "unknown"}).encode()
    memory = node.peak_memory()

    def send(_):
        path, headers = f"/api/v1{chat.atp_path}/messages", {"content-length": len(body)}
        return Http1(node).send("POST", path, headers=headers, body=body).status()

    with ThreadPoolExecutor(40) as threads:
        assert list(threads.map(send, range(40))) == [422] * 40
    assert node.peak_memory() - memory < 16 * MIB


def test_forks_of_a_large_chat_are_bounded(lab, nginx, redis, large_chat):
    relay = SlowRelay(lab, redis.port, delay=0.005)
    node = start_reader(nginx, redis=f"server {relay.address};")
    path = f"/api/v1{large_chat.atp_path}/fork"
    bodies = [json.dumps({"destination_chat_id": node.chat().id}).encode() for _ in range(24)]
    memory = node.peak_memory()

    clients = [
        Http1(node).send("POST", path, headers={"content-length": len(body)}, body=body)
        for body in bodies
    ]

    assert {client.status() for client in clients} == {200, 429}
    assert node.peak_memory() - memory < 32 * MIB


def post_at_once(node, chat, route, body, count):
    path, text = f"/api/v1{chat.atp_path}/{route}", json.dumps(body).encode()
    headers = {"content-length": len(text)}
    clients = [Http1(node).send("POST", path, headers=headers, body=text) for _ in range(count)]
    return {client.status() for client in clients}


@pytest.mark.parametrize(("storage", "expected"), [("256m", {202, 409}), ("2m", {413})])
def test_messages_to_a_large_defined_team_are_bounded(lab, nginx, redis, storage, expected):
    relay = SlowRelay(lab, redis.port, delay=0.002)
    quota = f"atp_user_storage {storage};"
    node = start_reader(nginx, redis=f"server {relay.address};", location=quota)
    api = node.api()
    body = {"system_prompt": "x" * 60_000, "mode": "primary"}
    lead, *others = (api.post("/agents", {"name": f"a{n}", **body}).data["id"] for n in range(20))
    members = [{"agent_definition_id": member} for member in others]
    team = api.post("/teams", {"name": "t", "orchestrator_id": lead, "members": members}).data
    chat = api.chat(team_id=team["id"])
    memory = node.peak_memory()

    statuses = post_at_once(node, chat, "messages", {"message": "Hi"}, 30)

    assert min(expected) in statuses and statuses <= expected
    assert node.peak_memory() - memory < 24 * MIB
    api.chat(team_id=team["id"]).post("messages", {"message": LARGE}, status=min(expected))
    wait_until(lambda: account(node, "redis_read_bytes") == 0, "the reads to be given back")


def test_retries_of_a_large_message_are_bounded(lab, nginx, redis, model):
    model.respond(lambda request: [Status(401)])
    chat = nginx(server=LARGE_BODIES, model="context_window 10000000;").chat()
    failed = chat.ask(LARGE)
    relay = SlowRelay(lab, redis.port, delay=0.002)
    node = start_reader(nginx, redis=f"server {relay.address};")
    node.chat("bob")  # the worker has started
    memory = node.peak_memory()

    statuses = post_at_once(node, chat, "retry", {"turn_id": failed.end.turn_id}, 40)

    assert statuses == {202}
    assert node.peak_memory() - memory < 16 * MIB
