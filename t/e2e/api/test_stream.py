"""Reading a chat's log: cursors, pings, transports and slow readers."""

import time

import pytest

from harness import wait_until
from harness.contract import VERSION
from harness.process import cpu_seconds, resident_bytes
from scripted_model import Gate, Pause, Think

TRANSPORTS = {
    "http1": {},
    "http2": {"http2": True},
    "http1-tls": {"tls": True},
    "http2-tls": {"http2": True, "tls": True},
}

every_transport = pytest.mark.parametrize("transport", TRANSPORTS.values(), ids=TRANSPORTS)


@every_transport
def test_a_turn_sent_on_one_node_streams_live_on_another(nginx, model, transport):
    sender, listener = nginx(gzip=True, **transport), nginx(gzip=True, **transport)
    chat = sender.chat()
    gate = Gate()
    model.reply("Live", gate, " text")
    stream = chat.via(listener).stream(headers={"Accept-Encoding": "gzip"})

    chat.send()
    stream.wait_text("Live")
    gate.release()

    assert stream.turn() == chat.events()
    assert stream.http_version == ("HTTP/2" if "http2" in transport else "HTTP/1.1")
    assert "Content-Encoding" not in stream.headers


@pytest.mark.parametrize("http2", [False, True], ids=["http1", "http2"])
def test_any_cursor_gets_exactly_the_missing_events_also_after_restarts(nginx, redis, model, http2):
    nodes = [nginx(http2=http2, gzip=True) for _ in range(2)]
    chat = nodes[0].chat()
    model.reply("One", Pause(0.06), " two", Pause(0.06), " three")
    live = chat.via(nodes[1]).stream()
    chat.ask()
    live.turn(chat.send())
    log = live.events

    def check_every_cursor():
        for seq in range(len(log) + 1):
            assert chat.via(nodes[seq % 2]).events(last_event_id=seq) == log[seq:]
            assert chat.via(nodes[1 - seq % 2]).events(after=seq) == log[seq:]

    check_every_cursor()
    for server in (*nodes, redis):
        server.stop()
    for server in (redis, *nodes):
        server.start()
    check_every_cursor()

    assert chat.ask()[0].seq == len(log) + 1


def test_readers_that_join_in_mid_answer_miss_nothing(nginx, model):
    chat = nginx(workers=2, http="atp_flush_interval 1ms;").chat()
    words = [f"{number} " for number in range(300)]
    model.reply(*[step for word in words for step in (word, Pause(0.001))])

    chat.send()
    streams = [chat.stream() for _ in range(15)]

    assert {stream.turn().text for stream in streams} == {"".join(words)}


def test_last_event_id_beats_after(chat):
    turn = chat.ask()

    assert chat.events(after=1, last_event_id=4) == turn[4:]


def test_a_cursor_beyond_the_end_is_a_conflict(chat):
    end = chat.ask().end.seq

    chat.get("events", params={"after": end + 1}, status=409)
    chat.get("events", headers={"Last-Event-ID": str(end + 1)}, status=409)


@pytest.mark.parametrize("cursor", ["-1", "one", "1.5", "9" * 30])
def test_a_cursor_that_is_no_seq_is_refused(chat, cursor):
    reply = chat.get("events", params={"after": cursor}, status=400)

    assert reply.error["type"] == "invalid_request"


def test_the_first_ping_follows_the_backlog_and_others_keep_coming(nginx):
    chat = nginx(location="atp_ping_interval 100ms;").chat()
    turn = chat.ask()

    stream = chat.stream().wait_ping(4)

    assert stream.backlog == turn
    assert 0.2 < stream.pings[3].at - stream.pings[0].at < 3


def test_an_idle_stream_is_closed_after_the_stream_time(nginx):
    stream = nginx(location="atp_stream_time 500ms;").chat().stream()

    assert stream.wait_end() == "clean"
    assert time.monotonic() - stream.pings[0].at > 0.3


def test_the_stream_time_waits_for_the_turn_to_end(nginx, model):
    chat = nginx(location="atp_stream_time 300ms;").chat()
    model.reply("Slow", Pause(0.8), " answer")

    chat.send()
    stream = chat.stream()

    assert stream.wait_end() == "clean"
    assert stream.turn().text == "Slow answer"


def test_a_browser_needs_no_version_header(chat):
    turn = chat.ask()

    assert chat.events(headers={VERSION: None}) == turn


@pytest.mark.parametrize("http2", [False, True], ids=["http1", "http2"])
def test_a_reader_that_leaves_is_unsubscribed(nginx, redis, http2):
    chat = nginx(http2=http2).chat()

    def subscribed():
        channels = redis.call("PUBSUB", "CHANNELS") + redis.call("PUBSUB", "SHARDCHANNELS")
        return any(chat.id.removeprefix("cht_") in channel for channel in channels)

    with chat.stream():
        assert subscribed()
    wait_until(lambda: not subscribed(), "the subscription to end")


def test_events_pass_at_once_through_a_proxy_with_default_buffering(nginx, model):
    inner = nginx()
    proxy = nginx(bare=True, server=f"location / {{ proxy_pass {inner.origin}; }}")
    chat = proxy.chat()
    gate = Gate()
    model.reply("Live", gate, " text")
    listening = chat.stream()

    answer = chat.post_stream("messages", {"message": "Hi"})
    listening.wait_text("Live")
    answer.wait_text("Live")
    gate.release()

    assert answer.wait_end() == "clean"
    assert listening.turn() == answer.turn()


def fill(chat, model, turns):
    """Adds a megabyte to the log with each turn, but little to the history."""
    model.respond(lambda request: [Think("0123456789" * 500)] * 100 + ["Done"])
    for _ in range(turns):
        with chat.post_stream("messages", {"message": "More"}) as stream:
            end = stream.turn().end
    return end


@pytest.mark.parametrize("http2", [False, True], ids=["http1", "http2"])
def test_stalled_readers_cost_nothing_and_lose_nothing(nginx, model, http2):
    writer = nginx()
    reader = nginx(start=False, http2=http2, gzip=True, listen="sndbuf=32k")
    chat = writer.chat()
    (worker,) = reader.start().workers
    stalled = [chat.via(reader).stream(stalled=True) for _ in range(10)]

    fill(chat, model, 4)
    memory = resident_bytes(worker)
    end = fill(chat, model, 12)
    assert resident_bytes(worker) - memory < 6 * 1024 * 1024

    cpu = cpu_seconds(worker)
    time.sleep(0.5)
    assert cpu_seconds(worker) - cpu < 0.05

    assert stalled[0].resume().turn(end.turn_id).end == end
    assert len(stalled[0].events) == end.seq


def test_a_reader_that_never_returns_is_dropped_after_the_send_timeout(nginx, model):
    chat = nginx(server="send_timeout 300ms;", listen="sndbuf=32k").chat()
    stream = chat.stream(stalled=True)

    fill(chat, model, 2)
    time.sleep(0.6)

    assert stream.resume().wait_end() == "broken"
