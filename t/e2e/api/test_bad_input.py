"""Bad input gets a quick error and stores nothing. Odd input arrives intact."""

import json
import time

import pytest

from harness import PROTOCOLS

JSON = {"Content-Type": "application/json"}


def nested(depth):
    return b'{"message":"Hi","extra":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


# the body, the statuses that fit it, and what the error must name
BAD_MESSAGES = {
    "empty": (b"", 422, "message"),
    "cut short": (b'{"message": "Hi', 400, "JSON"),
    "trailing bytes": (b'{"message": "Hi"} x', 400, "JSON"),
    "comment": (b'{"message": "Hi" /* x */}', 400, "JSON"),
    "not an object": (b'["Hi"]', 400, "object"),
    "no message": (b"{}", 422, "message"),
    "null message": (b'{"message": null}', 422, "message"),
    "number as message": (b'{"message": 7}', 422, "message"),
    "empty message": (b'{"message": ""}', 422, "message"),
    "null model": (b'{"message": "Hi", "model": null}', 422, "model"),
    "string as flag": (b'{"message": "Hi", "stream": "yes"}', 422, "stream"),
    "string as list": (b'{"message": "Hi", "attachment_ids": "a"}', 422, "attachment_ids"),
    "duplicate key": (b'{"message": "Hi", "message": "Ho"}', 400, "message"),
    "escaped duplicate key": (b'{"message": "Hi", "m\\u0065ssage": "Ho"}', 400, "message"),
    "invalid UTF-8": (b'{"message": "caf\xe9"}', 400, "message"),
    "overlong UTF-8": (b'{"message": "\xc0\x80"}', 400, "message"),
    "raw surrogate": (b'{"message": "\xed\xa0\x80"}', 400, "message"),
    "lone surrogate": (b'{"message": "\\ud83d"}', 400, "message"),
    "nesting of 65": (nested(65), 400, "extra"),
    "nesting of 400,000": (nested(400_000), 400, "extra"),
    "larger than an event": (b'{"message": "%s"}' % (b"x" * 1024 * 1024), (413, 422), "message"),
    "larger once escaped": (b'{"message": "%s"}' % (b"\\u0001" * 200_000), (413, 422), "message"),
}

ODD_TEXT = (
    'He said "hi" \\ \n\ndata: {"x":1}\r\nid: 9\r\0 \x1b[0m \u2028 é 😀 %s %V $uri {a} \ufeff'
)


@pytest.fixture
def chat(nginx):
    return nginx(server="client_max_body_size 8m;").chat()


@pytest.mark.parametrize(("body", "status", "named"), BAD_MESSAGES.values(), ids=BAD_MESSAGES)
def test_a_bad_message_is_refused_by_name(chat, redis, model, body, status, named):
    assert chat.events() == []
    before = redis.dump()
    started = time.monotonic()

    reply = chat.post("messages", content=body, headers=JSON, status=status)

    assert time.monotonic() - started < 2
    assert named in reply.error["message"] or named in reply.error.get("details", {})
    assert redis.dump() == before
    assert model.requests == []


def test_nesting_of_64_is_allowed(chat):
    body = b'{"name":"Deep","metadata":{"a":' + b"[" * 62 + b"]" * 62 + b"}}"

    chat.api.post("/workspaces", content=body, headers=JSON, status=201)


def test_a_body_past_nginxs_own_limit_gets_an_atp_error(nginx):
    chat = nginx(server="client_max_body_size 1k;").chat()

    chat.post("messages", {"message": "x" * 2000}, status=413)

    assert chat.events() == []


@pytest.mark.parametrize(
    "setting", ["client_body_buffer_size 1k;", "client_body_in_file_only clean;"]
)
@pytest.mark.parametrize("http2", [False, True], ids=["http1", "http2"])
def test_a_body_that_nginx_spooled_to_disk_works(nginx, model, setting, http2):
    chat = nginx(server=setting, http2=http2).chat()
    model.reply("Read.")
    message = "".join(f"Line {number} é\n" for number in range(20_000))

    turn = chat.ask(message)

    assert turn[0].data["input"] == model.wait().prompt == message


def test_a_chunked_body_works(chat, model):
    body = json.dumps({"message": "é" * 10}, ensure_ascii=False).encode()

    reply = chat.post("messages", content=(bytes([byte]) for byte in body), headers=JSON)

    assert chat.wait(reply.json["turn_id"]).text == "You said: " + "é" * 10


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_odd_text_reaches_the_model_and_the_stream_intact(nginx, model, protocol):
    chat = nginx(model=f"protocol {protocol};").chat()

    turn = chat.ask(ODD_TEXT)
    chat.ask("Again")

    assert turn.one("turn.started").data["input"] == ODD_TEXT
    assert turn.text == "You said: " + ODD_TEXT
    assert model.wait(2).history[:2] == [("user", ODD_TEXT), ("assistant", turn.text)]


def chat_routes(chat, turn_id):
    atp = chat.atp_path
    return [
        ("GET", chat.path, None),
        ("PUT", chat.path, {"title": "Mine now"}),
        ("DELETE", chat.path, None),
        ("GET", f"/workspaces/default/chats/{chat.id}", None),
        ("DELETE", f"/workspaces/default/chats/{chat.id}", None),
        ("GET", f"{chat.path}/completions", None),
        ("GET", f"{chat.path}/completions/{turn_id}", None),
        ("GET", f"{chat.path}/attachments", None),
        ("GET", f"{atp}/events", None),
        ("GET", f"{atp}/snapshot", None),
        ("POST", f"{atp}/messages", {"message": "Hi"}),
        ("POST", f"{atp}/cancel", None),
        ("POST", f"{atp}/steer", {"text": "Hi"}),
        ("POST", f"{atp}/retry", {"turn_id": turn_id}),
        ("POST", f"{atp}/tool-output", {"call_id": "tc_" + "0" * 26, "output": "x"}),
        ("POST", f"{atp}/approval", {"approval_id": "appr_" + "0" * 26, "approve": True}),
        ("POST", f"{atp}/input", {"request_id": "req_" + "0" * 26, "action": "decline"}),
        (
            "POST",
            f"{atp}/restore",
            {"orchestrator_context": [{"kind": "compacted", "content": "x"}]},
        ),
    ]


def test_another_users_chat_is_as_absent_as_one_that_never_was(node, model):
    chat = node.chat("alice")
    turn = chat.ask()
    before = chat.api.get(chat.path).data
    bob = node.api("bob")
    own = bob.chat()
    workspace = f"/workspaces/{chat.workspace}"
    never = chat.id[:-4] + ("0000" if chat.id[-4:] != "0000" else "1111")

    for method, path, body in [
        *chat_routes(chat, turn.id),
        ("POST", f"{chat.atp_path}/fork", {"destination_chat_id": own.id}),
    ]:
        foreign = bob.request(method, path, body, status=404)
        absent = bob.request(method, path.replace(chat.id, never), body, status=404)
        assert foreign.json == absent.json

    bob.get(workspace, status=404)
    bob.put(workspace, {"name": "Mine now"}, status=404)
    bob.delete(workspace, status=404)
    bob.get(f"{workspace}/chats", status=404)
    bob.post(f"{workspace}/chats", {}, status=404)
    bob.get(f"{own.path}/completions/{turn.id}", status=404)

    assert chat.events() == turn
    assert chat.api.get(chat.path).data == before
    assert len(model.requests) == 1


def test_no_route_of_a_chat_serves_a_caller_without_a_key(node):
    chat = node.chat()

    for method, path, body in chat_routes(chat, chat.ask().id):
        node.api(None).request(method, path, body, status=401)
        node.api("not-a-key").request(method, path, body, status=401)


@pytest.mark.parametrize("chat_id", ["cht_", "cht_%7Ba%7D", "cht_" + "z" * 26, "x" * 3000, "*"])
def test_a_malformed_chat_id_is_not_found(api, chat_id):
    api.get(f"/atp/v3/chats/{chat_id}/events", status=404)
    api.post(f"/atp/v3/chats/{chat_id}/messages", {"message": "Hi"}, status=404)
