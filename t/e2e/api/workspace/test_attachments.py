"""Uploading attachments, and what a model gets of them."""

import codecs
import hashlib
import json
import os
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import envai
import pytest

from harness import KEYS, PROTOCOLS, wait_until
from harness.files import (
    LARGE_BODIES,
    MIB,
    NO_IMAGES,
    PDF,
    PNG,
    ask_with,
    attach,
    attachments,
    download,
    encoded,
    save,
    send_with,
    sent,
    stored,
    upload,
)
from harness.nginx import NO_QUARANTINE
from harness.relay import Relay
from scripted_model import Status

TABLE = "name;price\r\nCrème brûlée;5 €\r\n"
HEAD = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.pdf"\r\n\r\n'
TAIL = b"\r\n--b--\r\n"
FORM = {"Content-Type": "multipart/form-data; boundary=b", "Idempotency-Key": "k"}


def raw_request(chat, method, path, headers):
    """Sends a head alone, and returns the socket."""
    sock = socket.create_connection(("127.0.0.1", chat.api.node.port), timeout=10)
    chat.api.node.lab.cleanup(sock.close)
    lines = [f"{method} /api/v1{chat.path}{path} HTTP/1.1", "Host: localhost"]
    headers = {"Authorization": f"Bearer {chat.api.key}", **headers}
    lines += [f"{name}: {value}" for name, value in headers.items()]
    sock.sendall(("\r\n".join(lines) + "\r\n\r\n").encode())
    return sock


def begin_upload(chat, redis):
    sock = raw_request(chat, "POST", "/attachments", FORM | {"Content-Length": 900_000})
    sock.sendall(HEAD + PDF + bytes(500_000))
    wait_until(lambda: redis.keys("*:drafts") and stored(redis) > 390_000)
    return sock


def test_the_sdk_uploads_a_file_and_uses_it_in_a_turn(node, chat, model, tmp_path):
    (tmp_path / "menu.csv").write_bytes(TABLE.encode())
    where = (chat.workspace, chat.id)

    with envai.EnvaiClient(KEYS["alice"], base_url=node.origin) as sdk:
        file = sdk.attachments.upload_file(*where, tmp_path / "menu.csv", idempotency_key="u")
        ids = [file.attachment_id]
        assert sdk.attachments.wait(*where, *ids).attached_at is None

        result = sdk.chats.send_and_wait(chat.id, "Sum it", attachment_ids=ids, idempotency_key="m")

        assert result.terminal_event.type == "turn.completed"
        assert sdk.attachments.get(*where, *ids).attached_at
        assert sdk.attachments.download(*where, *ids, kind="original") == TABLE.encode()

    assert TABLE in model.requests[0].prompt
    (manifest,) = chat.events().one("turn.started").data["attachments"]
    assert manifest["sha256"] == hashlib.sha256(TABLE.encode()).hexdigest()


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_text_images_and_pdf_reach_the_model_in_its_own_form(nginx, model, protocol):
    chat = nginx(model=f"protocol {protocol};").chat()
    image, pdf = PNG + os.urandom(400_000), PDF
    ids = attach(chat, b"the notes"), attach(chat, image, "a.jpg"), attach(chat, pdf, "b.pdf")

    assert ask_with(chat, *ids).outcome == "completed"
    assert chat.ask("And now?").outcome == "completed"

    forms = {
        "openai_chat": ['{"url": "data:image/png;base64,%s"', '"file_data": "data:%s;base64,%s"'],
        "openai_responses": [
            '"image_url": "data:image/png;base64,%s"',
            '"file_data": "data:%s;base64,%s"',
        ],
        "anthropic": ['"image/png", "data": "%s"', '"media_type": "%s", "data": "%s"'],
    }[protocol]
    assert "the notes" in sent(model)
    assert forms[0] % encoded(image) in sent(model)
    assert forms[1] % ("application/pdf", encoded(pdf)) in sent(model)


def test_a_text_is_read_by_its_mark_or_its_declared_charset(chat, model):
    long = TABLE * 9000

    for text, content, type in [
        (TABLE, codecs.BOM_UTF8 + TABLE.encode(), "text/csv"),
        (long, long.encode("utf-16"), "application/vnd.ms-excel"),
        (TABLE, codecs.BOM_UTF16_BE + TABLE.encode("utf-16-be"), "application/octet-stream"),
        (TABLE, TABLE.encode("cp1252"), "text/csv; charset=Windows-1252"),
    ]:
        chat = chat.api.chat()
        id = attach(chat, content, "menu.CSV", type)
        ask_with(chat, id)

        assert model.requests[-1].prompt.endswith("]\n" + text)
        assert download(chat, id).content == content


def test_what_no_model_can_read_is_refused_with_the_reason(chat, redis):
    for content, name, type, reason in [
        (TABLE.encode("cp1252"), "a.csv", "text/csv", "UTF-8"),
        (TABLE.encode("utf-16-le"), "a.csv", "text/csv", "UTF-8"),
        ("plain".encode("utf-16-le"), "a.txt", "text/plain", "UTF-8"),
        (b"a" * 500_000 + b"\xe9!", "late.txt", "text/plain", "UTF-8"),
        (b"text", "a.txt", "text/plain; charset=klingon", "klingon"),
        (b"PK\x03\x04\x00\xff", "a.docx", "application/octet-stream", "as a PDF or CSV"),
        (b"PK\x03\x04\x00\xff", "a.zip", "application/octet-stream", "Models read"),
        (b"ID3", "a.mp3", "audio/mpeg", "Models read"),
        (b"<html>", "a.png", "image/png", "Models read"),
        (b"", "a.txt", "text/plain", "empty"),
        (b"text", "n" * 256, "text/plain", "255"),
    ]:
        assert reason in upload(chat, content, name, type, status=422).error["message"]

    assert attachments(chat) == []
    wait_until(lambda: not redis.keys("*:pieces"))


def test_a_malformed_upload_is_refused(chat):
    path = f"{chat.path}/attachments"
    key = {"Idempotency-Key": "k"}

    chat.api.post(path, files={"file": ("a.txt", b"a")}, status=400)
    chat.api.post(path, {"file": "a"}, headers=key, status=422)
    chat.api.post(path, files={"other": ("a.txt", b"a")}, headers=key, status=422)
    chat.api.post(path, files=[("file", ("a.txt", b"a"))] * 2, headers=key, status=422)
    chat.api.post(path, content=HEAD + PDF, headers=FORM, status=422)
    chat.api.post(path, content=b"", headers=FORM, status=422)

    assert attachments(chat) == []


def test_names_survive_and_cannot_alter_a_header(chat):
    for name, kept in [
        ('Zoë\'s "plan"; 100%.txt', 'Zoë\'s "plan"; 100%.txt'),
        ("C:\\Users\\zoe\\a b.txt", "a b.txt"),
        ("a\r\nSet-Cookie: x.txt", "a__Set-Cookie: x.txt"),
    ]:
        escaped = "".join(f"%{byte:02X}" for byte in name.encode()).encode()
        body = HEAD.replace(b'="a.pdf"', b"*=UTF-8''" + escaped) + b"text" + TAIL
        headers = FORM | {"Idempotency-Key": name.encode().hex()}
        file = chat.api.post(f"{chat.path}/attachments", content=body, headers=headers).data
        headers = download(chat, file["attachment_id"]).headers

        shown = re.fullmatch(
            r"""attachment; filename="[^"\\;]+"; filename\*=UTF-8''([\w%.~-]+)""",
            headers["Content-Disposition"],
        )
        assert file["original_name"] == unquote(shown[1]) == kept
        assert headers["X-Content-Type-Options"] == "nosniff" and "Set-Cookie" not in headers

    assert upload(chat, b"a", 'é "q".txt').data["original_name"] == 'é "q".txt'


def test_a_repeated_upload_stores_nothing_new(chat):
    content = PDF + bytes(500_000)

    with ThreadPoolExecutor() as pool:
        ids = set(pool.map(lambda _: attach(chat, content, key="k"), range(4)))

    assert ids == {attach(chat, content, key="k")}
    assert upload(chat, content + b"!", key="k", status=409).code == "idempotency_conflict"
    assert len(attachments(chat)) == 1


def test_an_upload_outlasts_a_lost_reply(lab, nginx, redis):
    relay = Relay(lab, redis.port)
    chat = nginx(redis=f"server {relay.address};").chat()
    content = PDF + b"first" + bytes(300_000) + b"second"
    attach(chat, b"loads the script")

    for marker in (b"first", b"second"):
        lost = relay.lose_reply(marker)
        id = attach(chat, content)
        assert lost.is_set() and download(chat, id).content == content

    assert redis.call("HLEN", *redis.keys("*:pieces")) == 5


def test_listing_deleting_and_other_peoples_files(node, chat, model):
    ids = [attach(chat, f"secret {n}".encode(), f"{n}.txt") for n in range(4)]
    path = f"{chat.path}/attachments/{ids[0]}"
    model.reply("Read it.")
    first = send_with(chat, ids[0], key="m").json
    chat.wait(first["turn_id"])

    assert [file["attachment_id"] for file in attachments(chat)] == ids
    assert chat.api.post(f"{path}/retry", status=409).code == "attachment_retry_not_permitted"
    chat.api.get(f"{path}/download", status=422)
    chat.post("messages", {"message": "No key", "attachment_ids": ids}, status=400)
    download(chat.via(node.api("bob")), ids[0], status=404)
    assert send_with(chat.api.chat(), ids[0], status=422).code == "unknown_attachment"

    assert chat.api.delete(path).data["lifecycle"] == "deleted"
    chat.api.get(path, status=404)
    assert send_with(chat, ids[0], key="m").json == first
    assert chat.ask().outcome == "completed"
    assert "0.txt" in sent(model) and "secret" not in sent(model)


@pytest.mark.parametrize("config", [{}, {"tls": True, "http2": True}], ids=["plain", "http2"])
def test_a_large_file_passes_in_bounded_memory(nginx, config):
    node = nginx(http=LARGE_BODIES, env=NO_QUARANTINE, **config)
    chat = node.chat()
    content = PDF + os.urandom(20 * MIB - len(PDF))
    download(chat, attach(chat, content[:MIB]))
    before = node.peak_memory()

    assert download(chat, attach(chat, content)).content == content
    assert node.peak_memory() - before < 8 * MIB


def test_a_download_waits_for_its_reader(nginx, redis):
    chat = nginx(http=LARGE_BODIES, listen="sndbuf=64k").chat()
    content = PDF + os.urandom(16 * MIB)
    path = f"/attachments/{attach(chat, content)}/download?kind=original"

    def read_from_redis():
        return int(re.search(r"total_net_output_bytes:(\d+)", redis.call("INFO", "stats"))[1])

    before = read_from_redis()
    sock = raw_request(chat, "GET", path, {"Connection": "close"})
    time.sleep(0.4)

    assert read_from_redis() - before < 8 * MIB
    assert sock.makefile("rb").read().endswith(content)


def begin_download(chat, path):
    sock = raw_request(chat, "GET", f"{path}/download?kind=original", {})
    assert sock.recv(12) == b"HTTP/1.1 200"
    return sock


def test_a_download_ends_when_its_reader_goes_or_stalls(nginx):
    node = nginx(
        http=LARGE_BODIES + "send_timeout 1s; access_log @DIR@/access.log;", listen="sndbuf=64k"
    )
    chat = node.chat()
    path = f"/attachments/{attach(chat, PDF + bytes(8 * MIB))}"
    gone, stalled = begin_download(chat, path), begin_download(chat, path)

    gone.close()

    wait_until(lambda: (node.dir / "access.log").read_text().count("/download") == 2, "both ends")
    assert len(stalled.makefile("rb").read()) < 8 * MIB
    assert "during its download" not in node.log


def test_a_download_ends_when_its_file_goes(nginx):
    node = nginx(http=LARGE_BODIES, listen="sndbuf=64k")
    chat = node.chat()
    path = f"/attachments/{attach(chat, PDF + bytes(8 * MIB))}"
    cut = begin_download(chat, path)

    chat.api.delete(chat.path + path)

    assert len(cut.makefile("rb").read()) < 8 * MIB
    assert node.log.count("during its download") == 1


def test_chunked_and_spooled_bodies_and_slowed_downloads(nginx):
    content = PDF + os.urandom(600_000)
    mirror = "location = /copy { return 204; }"

    for location in ("limit_rate 4m;", "mirror /copy;"):
        chat = nginx(location=location, server=mirror).chat()
        body = iter([HEAD, content[:7], content[7:], TAIL])
        file = chat.api.post(f"{chat.path}/attachments", content=body, headers=FORM).data

        assert download(chat, file["attachment_id"]).content == content


def test_an_upload_past_the_limit_is_refused_before_its_body(nginx, redis):
    chat = nginx(http=LARGE_BODIES).chat()
    sock = raw_request(chat, "POST", "/attachments", FORM | {"Content-Length": 21 * MIB})

    assert re.match(rb"HTTP/1.1 413 .*20 MiB", sock.recv(4096), re.DOTALL)

    body = iter([HEAD, PDF, bytes(20 * MIB), TAIL])
    reply = chat.api.post(f"{chat.path}/attachments", content=body, headers=FORM, status=413)

    assert reply.code == "file_too_large"
    wait_until(lambda: not redis.keys("*:pieces"))


def test_a_message_takes_no_more_than_a_model_reads(nginx, model):
    chat = nginx(http=LARGE_BODIES).chat()
    old, new = (attach(chat, PDF + bytes(11 * MIB), name) for name in ("old.pdf", "new.pdf"))

    assert send_with(chat, old, new, status=422).code == "attachments_too_large"
    assert "4 MiB" in send_with(chat, attach(chat, b"a" * 5 * MIB), status=422).error["message"]

    assert [ask_with(chat, id).outcome for id in (old, new)] == ["completed"] * 2
    assert sent(model).count("file_data") == 1 and '"filename": "new.pdf"' in sent(model)
    assert chat.events().one("agent.context.omitted").data["names"] == ["old.pdf"]


def test_an_upload_that_is_cut_off_leaves_nothing(chat, redis):
    sock = begin_upload(chat, redis)
    assert attachments(chat) == []

    sock.close()

    wait_until(lambda: stored(redis) < 1000)
    assert not redis.keys("*:pieces") and not redis.keys("*:drafts")


def test_the_upload_of_a_killed_worker_is_swept_up(node, chat, redis):
    begin_upload(chat, redis)
    node.kill(*node.workers)

    # Ten minutes pass.
    (drafts,), (due,) = redis.keys("*:drafts"), redis.keys("*:due")
    id, draft = redis.call("HGETALL", drafts)
    redis.call("HSET", drafts, id, json.dumps(json.loads(draft) | {"time": 0}))
    assert redis.call("ZADD", due, "XX", "CH", 0, f"f:{chat.id}") == 1

    wait_until(lambda: stored(redis) < 1000 and not redis.keys("*:due"))
    assert not redis.keys("*:pieces")


def test_a_refused_file_fails_its_turn_and_no_other(chat, model):
    ids = attach(chat, b"the notes"), attach(chat, PNG, "a.png")
    model.reply(NO_IMAGES)
    model.reply(NO_IMAGES)

    turn = ask_with(chat, *ids)
    assert turn.end.data["code"] == "model_refused_file"

    again = chat.wait(chat.post("retry", {"turn_id": turn.end.turn_id}).json["turn_id"])
    assert again.outcome == "failed" and encoded(PNG) in sent(model)
    assert len(again.one("turn.started").data["attachments"]) == 2

    assert chat.ask().outcome == "completed"
    assert "the notes" in sent(model) and "a.png" in sent(model)
    assert encoded(PNG) not in sent(model)


def test_a_model_that_refuses_an_earlier_image_is_asked_without_it(chat, model):
    ask_with(chat, attach(chat, PNG, "a.png"))
    model.reply(NO_IMAGES)

    assert chat.ask().outcome == "completed"
    assert [encoded(PNG) in json.dumps(r.body) for r in model.requests] == [True, True, False]


def test_an_attachment_that_is_deleted_where_it_was_uploaded_leaves_the_forks_too(chat, model):
    model.reply("Seen.")
    ask_with(chat, attachment := attach(chat, PNG, "a.png"))
    fork = chat.api.chat()
    chat.post("fork", {"destination_chat_id": fork.id})

    assert fork.ask().outcome == "completed" and encoded(PNG) in sent(model)

    chat.api.delete(f"{chat.path}/attachments/{attachment}")

    assert fork.ask().outcome == "completed"
    assert "a.png" in sent(model) and encoded(PNG) not in sent(model)


def test_a_text_beyond_the_window_fails_its_turn_and_no_other(chat, model):
    overflow = Status(400, {"error": {"code": "context_length_exceeded", "message": "Too long."}})
    model.respond(lambda request: [overflow] if len(request.raw) > 100_000 else ["Fine."])

    assert ask_with(chat, attach(chat, b"word " * 50_000)).outcome == "failed"
    assert chat.ask().text == "Fine."


@pytest.mark.parametrize(
    "site",
    [
        "ssi on; ssi_types *;",
        "sub_filter Hello Bye; sub_filter_types *;",
        "charset utf-8; source_charset koi8-r; charset_types *;",
        "add_after_body /private; addition_types *;",
    ],
    ids=["ssi", "sub_filter", "charset", "addition"],
)
def test_the_sites_filters_alter_no_reply(nginx, site):
    page = "<p>Hello, é <!--# include virtual='/private' --></p>"
    node = nginx(
        http=site + " charset_map koi8-r utf-8 { C3 D186; }",
        server="location = /private { internal; return 200 'For staff only'; }"
        f'location = /site {{ return 200 "{page}"; }}',
        gzip=True,
    )
    chat = node.chat("bob")
    attachment = attach(chat, page.encode(), "page.html", "text/html")
    save(chat.api, "/page.html", page)

    assert download(chat, attachment).content == page.encode()
    assert chat.api.get("/workspaces/default/files/download?path=/page.html").text == page
    reply = chat.api.get("/workspaces/default/files?path=/page.html")
    assert reply.data["content"] == page and reply.headers["Content-Encoding"] == "gzip"
    assert chat.ask(page).text == f"You said: {page}"
    assert node.get("/site").content != page.encode()


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_an_empty_text_that_has_a_byte_order_mark_fails_no_turn(nginx, protocol):
    chat = nginx(model=f"protocol {protocol};").chat()

    assert ask_with(chat, attach(chat, b"\xef\xbb\xbf")).outcome == "completed"


def test_a_windows_text_that_is_declared_as_latin_1_keeps_its_signs(chat, model):
    content = "5 € “net”"

    ask_with(chat, attach(chat, content.encode("cp1252"), type="text/csv; charset=iso-8859-1"))

    assert content in sent(model)
