"""The module's own HTTP/1.1 client, which carries the calls to models."""

import contextlib
import json
import socket
import socketserver
import ssl
import threading
import time

import pytest

from harness import wait_until
from scripted_model import Gate, Pause

CHUNK = {"choices": [{"index": 0, "delta": {"content": "Hi"}, "finish_reason": "stop"}]}
BODY = f"data: {json.dumps(CHUNK)}\n\ndata: [DONE]\n\n".encode()
OK = b"HTTP/1.1 200 OK\r\n"
SIZED = b"Content-Length: %d\r\n\r\n%s" % (len(BODY), BODY)
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n"
CHUNKS = b"%x\r\n%s\r\n" % (len(BODY), BODY)


class Answering(socketserver.StreamRequestHandler):
    """Gives every request the server's `answer`, in pieces of `piece` bytes."""

    def handle(self):
        server = self.server
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server.connections += 1
        server.resumed += bool(getattr(self.connection, "session_reused", False))

        with contextlib.suppress(OSError):
            while line := self.rfile.readline():
                head = line + b"".join(iter(self.rfile.readline, b"\r\n"))
                server.heads.append(head.decode())
                if not server.early:
                    self.rfile.read(int(head.partition(b"Content-Length:")[2]))
                for start in range(0, len(server.answer), server.piece):
                    self.wfile.write(server.answer[start : start + server.piece])
                    time.sleep(0.001)
                if server.closes:
                    self.connection.shutdown(socket.SHUT_RDWR)
                    server.closed += 1
                    return


@pytest.fixture(params=["http", "https"])
def raw(request, lab, nginx, authority):
    """Gives a model that answers with the given bytes, and an nginx that asks it once."""

    def start(answer, piece=65536, closes=False, path="/v1"):
        server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Answering)
        server.daemon_threads = True
        server.answer, server.piece, server.closes = answer, piece, closes
        server.connections, server.heads, server.early = 0, [], False
        server.closed = server.resumed = 0
        if request.param == "https":
            server.socket = authority.server_context().wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        lab.cleanup(server.server_close)
        lab.cleanup(server.shutdown)

        url = f"{request.param}://127.0.0.1:{server.server_address[1]}{path}"
        trust = f"ssl_trusted_certificate {authority.cert};"
        return server, nginx(model=f"url {url}; retry_tries 1; {trust}")

    return start


def test_each_form_of_a_response_is_read_and_the_connection_kept_if_it_may_be(raw):
    server, node = raw(b"")
    chat = node.chat()
    extended = b"%x;note=1\r\n%s\r\n0\r\nX-Trailer: 1\r\n\r\n" % (len(BODY), BODY)
    forms = [
        (OK + SIZED, True),
        (OK + CHUNKED + CHUNKS + b"0\r\n\r\n", True),
        (OK + b"transfer-ENCODING:  Chunked \r\nX_Odd:\r\n\r\n" + extended, True),
        (OK + b"Content-Length:\t%d\t\r\n\r\n%s" % (len(BODY), BODY), True),
        (b"HTTP/1.1 103 Hints\r\nContent-Length: 1\r\n\r\n" + OK + SIZED, True),
        (b"HTTP/1.1 200\nContent-Length: %d\n\n%s" % (len(BODY), BODY), True),
        (OK + b"X-Folded: a,\r\n\tContent-Length: 1\r\nX Odd : 1\r\n:\r\n" + SIZED, True),
        (OK + b"Set-Cookie: %s\xff\r\n" % (b"a" * 300) + SIZED, True),
        (OK + b"Connection: Close\r\n" + SIZED, False),
        (b"HTTP/1.0 200 OK\r\n" + SIZED, False),
    ]

    for answer, kept in forms:
        server.answer, server.piece = answer, 7
        assert chat.ask().text == "Hi", answer
        before = server.connections

        server.piece = 65536
        assert chat.ask().text == "Hi", answer
        assert (server.connections == before) == kept, answer


def test_bytes_after_a_response_are_not_taken_for_the_next(raw):
    server, node = raw(OK + SIZED + b"HTTP/1.1 400 Stray\r\nContent-Length: 0\r\n\r\n")
    chat = node.chat()

    assert [chat.ask().text for _ in range(2)] == ["Hi", "Hi"]
    assert server.connections == 2


def test_a_connection_that_the_server_has_closed_costs_no_try(raw):
    server, node = raw(OK + SIZED, closes=True)
    chat = node.chat()

    for number in range(1, 4):
        assert chat.ask().text == "Hi"
        wait_until(lambda n=number: server.closed == n, "the server to close")

    assert server.resumed == (2 if isinstance(server.socket, ssl.SSLSocket) else 0)


def test_a_refusal_that_comes_before_a_large_request_is_read_is_understood(raw):
    body = b'{"error":{"message":"Slow down, please"}}'
    server, node = raw(b"HTTP/1.1 429 No\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
    server.early = server.closes = True

    assert node.chat().ask("word " * 60000).outcome == "failed"
    assert "Slow down, please" in node.log


def test_text_is_whole_wherever_its_events_are_cut(raw):
    texts = ["a", "b", 'q"\\', "é😀", "c\n", "\u2028", "d", '"}}]}', "e"]
    events = [
        json.dumps({"choices": [{"delta": {"content": text}}]}, ensure_ascii=escaped)
        for escaped in (False, True)
        for text in texts
    ]
    body = "".join(f"data: {event}\n\n" for event in events).encode() + BODY
    server, node = raw(b"")
    chat = node.chat()

    for size in (1, 2, 61, 4096):
        pieces = [body[start : start + size] for start in range(0, len(body), size)]
        chunks = b"".join(b"%X\r\n%s\r\n" % (len(piece), piece) for piece in pieces)
        server.answer, server.piece = OK + CHUNKED + chunks + b"0\r\n\r\n", 23
        assert chat.ask().text == "".join(texts) * 2 + "Hi", size


def test_a_body_without_a_length_ends_with_the_connection(raw):
    whole = {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}
    _, node = raw(OK + b"\r\n" + json.dumps(whole).encode(), closes=True)

    assert node.chat().ask().text == "Hi"


def test_a_broken_response_fails_and_the_log_says_how(raw):
    server, node = raw(b"", closes=True)
    faults = [
        (b"SSH-2.0-OpenSSH\r\n\r\n", "head is not valid"),
        (OK + b"Content-Length: 1\r\n" + SIZED, "head is not valid"),
        (OK + b"Content-Length: -1\r\n\r\n", "head is not valid"),
        (OK + b"Transfer-Encoding: gzip\r\n\r\n", "head is not valid"),
        (b"HTTP/1.1 100 Continue\r\n\r\n" * 3000, "head is too large"),
        (OK + CHUNKED + b"nonsense\r\n", "chunks are not valid"),
        (OK + CHUNKED + CHUNKS[:20], "before the end of its answer"),
        (OK + SIZED[:40], "before the end of its answer"),
        (b"", "before the end of its answer"),
    ]

    for server.answer, cause in faults:
        before = node.log.count(cause)
        assert node.chat().ask().outcome == "failed", cause
        assert node.log.count(cause) > before, cause


def test_the_request_is_plain_ascii_and_names_its_host(raw):
    server, node = raw(OK + SIZED, path="/modèles?v=1")

    assert node.chat().ask().text == "Hi"

    line, *headers = server.heads[0].splitlines()
    assert line.upper() == "POST /MOD%C3%A8LES/CHAT/COMPLETIONS?V=1 HTTP/1.1"
    assert f"Host: 127.0.0.1:{server.server_address[1]}" in headers
    assert not any(header.rstrip().endswith(":") for header in headers)


def test_a_large_request_and_a_large_answer_pass_through_tls(lab, nginx, authority):
    model = lab.model(tls=authority.server_context())
    node = nginx(model=f"url {model.url}; ssl_trusted_certificate {authority.cert};")
    words = [f"{n:07} " * 500 for n in range(50)]
    model.reply("Go", Pause(0.01), " on", Pause(0.01), *words)

    assert node.chat().ask("".join(words)).text == "Go on" + "".join(words)
    assert "".join(words).strip() in str(model.requests[0].messages)


def test_more_turns_than_one_tick_takes_all_stream_to_their_ends(node, model, redis):
    gate, words = Gate(), [f" {n}" for n in range(12)]
    model.respond(lambda _: [gate, *[step for word in words for step in (word, Pause(0.02))]])
    chats = [node.chat(user) for user in ("alice", "bob", "carol") for _ in range(87)]
    turns = [chat.send() for chat in chats]
    wait_until(lambda: len(model.requests) == len(chats), "every request")

    gate.release()

    texts = {chat.wait(turn).text for chat, turn in zip(chats, turns, strict=True)}
    assert texts == {"".join(words)}
    wait_until(lambda: len(redis.keys("*:packs")) == len(chats), "every pack")


def test_quick_streams_are_cancelled_or_end_whole_across_a_reload(lab, nginx, authority):
    model = lab.model(tls=authority.server_context())
    node = nginx(model=f"url {model.url}; ssl_trusted_certificate {authority.cert};")
    gate, words = Gate(), [f" {n}" for n in range(100)]
    model.respond(lambda _: [gate, *[step for word in words for step in (word, Pause(0.02))]])
    chats = [node.chat() for _ in range(12)]
    streams = [chat.stream() for chat in chats]
    for chat in chats:
        chat.send()
    wait_until(lambda: len(model.requests) == len(chats), "every request")
    gate.release()

    streams[0].wait_text(" 5")
    chats[0].cancel()
    node.reload()

    cancelled, *others = (stream.turn() for stream in streams)
    assert cancelled.outcome == "cancelled"
    assert "".join(words).startswith(cancelled.text)
    assert {turn.text for turn in others} == {"".join(words)}
    assert len(model.requests) == len(chats)
