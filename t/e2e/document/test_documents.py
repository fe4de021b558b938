"""Documents become text in the package pool."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import envai
import pytest

from harness import KEYS, TIMEOUT, wait_until
from harness.files import (
    NO_IMAGES,
    PNG,
    ask_with,
    attach,
    attachments,
    download,
    send_with,
    sent,
    stored,
    upload,
)
from harness.mcp import use
from harness.pool import Packages, document, pool_config
from harness.s3 import archive
from scripted_model import Call, Status

ROW = "| Köln | 15 Mar 2026 | 1,234.50 € | 7.5% |"
ZIP = b"PK\x03\x04\xff"


class HeldConverter:
    """Stands in for a pool, and answers each conversion once `gate` is set."""

    def __init__(self, lab, text="Converted."):
        self.gate, self.bodies = threading.Event(), []
        converter = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                if self.path != "/mcp/convert":
                    return self.send_error(404)
                converter.bodies.append(body)
                converter.gate.wait(TIMEOUT)
                self.send_response(200)
                self.send_header("Content-Type", "text/markdown")
                self.end_headers()
                self.wfile.write(text.encode() if text else body.removeprefix(ZIP))

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.handle_error = lambda *_: None  # nginx hangs up on purpose
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        for step in (server.server_close, server.shutdown, self.gate.set):
            lab.cleanup(step)
        self.address = f"127.0.0.1:{server.server_port}"

    def wait(self, count=1):
        wait_until(lambda: len(self.bodies) >= count)


@pytest.fixture
def pool(lab):
    return Packages(lab).serve()


@pytest.fixture
def held(lab):
    return HeldConverter(lab)


def record(chat, attachment):
    return chat.api.get(f"{chat.path}/attachments/{attachment}").data


def settled(chat, attachment):
    wait_until(lambda: record(chat, attachment)["conversion"]["status"] in ("completed", "failed"))
    return record(chat, attachment)


def converted(chat, name, content=None):
    attachment = attach(chat, content or document(name), name, "application/octet-stream")
    assert settled(chat, attachment)["lifecycle"] == "ready"
    return attachment


def derived(chat, attachment, **options):
    path = f"{chat.path}/attachments/{attachment}/download"
    return chat.api.get(path, params={"kind": "derived"}, **options)


def retry(chat, attachment, key, **options):
    path = f"{chat.path}/attachments/{attachment}/retry"
    return chat.api.post(path, headers={"Idempotency-Key": key}, **options)


def conversions_due(redis):
    members = [m for key in redis.keys("*:due") for m in redis.call("ZRANGE", key, 0, -1)]
    return [member for member in members if str(member).lstrip("b'").startswith("c:")]


def refuse_pdfs(model, message):
    @model.respond
    def _(request):
        if b"JVBERi0" in request.raw:
            return [Status(400, {"error": {"message": message}})]
        return ["Read."]


def test_the_model_reads_word_excel_powerpoint_and_opendocument(nginx, model, pool):
    chat = nginx(**pool_config(pool)).chat()
    names = ["report.docx", "sales.xlsx", "plans.pptx", "report.odt"]
    ids = [attach(chat, document(name), name.upper()) for name in names]
    assert [settled(chat, each)["lifecycle"] for each in ids] == ["ready"] * 4

    turn = ask_with(chat, *ids)

    assert ROW in sent(model) and "Speak slowly." in sent(model)
    assert sent(model).count("| Köln | 15 March 2026 | 1,234.50 € |") == 2
    assert "SALES.XLSX" in sent(model)
    assert [each["attachment_id"] for each in attachments(chat)] == ids

    text = derived(chat, ids[1]).content
    described = {"sha256": hashlib.sha256(text).hexdigest(), "bytes": len(text), "conversion": {}}
    assert ROW in text.decode()
    assert record(chat, ids[1])["derived"] == described
    assert described.items() <= turn.one("turn.started").data["attachments"][1].items()
    assert download(chat, ids[1]).content == document("sales.xlsx")
    assert len(chat.snapshot()["turns"][0]["attachments"]) == 4


def test_the_sdk_waits_for_a_document_and_sends_it(nginx, model, pool, tmp_path):
    node = nginx(**pool_config(pool))
    chat = node.chat()
    where = chat.api.get(chat.path).data["workspace_id"], chat.id
    for name in ("sales.xlsx", "locked.xlsx"):
        (tmp_path / name).write_bytes(document(name))

    with envai.EnvaiClient(KEYS["alice"], base_url=node.origin) as sdk:
        good, bad = (
            sdk.attachments.upload_file(*where, tmp_path / name, idempotency_key=name).attachment_id
            for name in ("sales.xlsx", "locked.xlsx")
        )
        assert sdk.attachments.wait(*where, good, interval=0.05).lifecycle == "ready"
        assert sdk.attachments.wait(*where, bad, interval=0.05).conversion.status == "failed"
        sdk.chats.send_and_wait(chat.id, "Sum it", attachment_ids=[good], idempotency_key="m")
        assert ROW in sdk.attachments.download(*where, good, kind="derived").decode()

    assert ROW in sent(model)


def test_a_document_that_cannot_be_read_says_why_and_blocks_its_message(nginx, model, pool):
    chat = nginx(**pool_config(pool)).chat()

    for content, name, code, advice in [
        (document("locked.xlsx"), "a.xlsx", "document_encrypted", "password"),
        (document("report.docx")[:9000], "a.docx", "document_damaged", "damaged"),
    ]:
        attachment = attach(chat, content, name)
        conversion = settled(chat, attachment)["conversion"]

        assert (conversion["error_code"], conversion["retryable"]) == (code, False)
        assert advice in conversion["error_message"]
        assert send_with(chat, attachment, status=422).code == "attachment_unreadable"
        assert retry(chat, attachment, "k", status=409).code == "attachment_retry_not_permitted"
        derived(chat, attachment, status=404)

    assert "damaged" in upload(chat, b"\0\xff", "a.docx", "", status=422).error["message"]
    assert model.requests == []


def test_only_a_pool_that_is_open_to_the_user_gets_a_document(nginx, held):
    node = nginx(**pool_config(held.address, "groups staff;"))

    refusal = upload(node.chat("bob"), ZIP, "a.docx", status=422).error["message"]

    assert "PDF or CSV" in refusal and "package pool" in refusal
    attach(node.chat("alice"), ZIP + b"alice", "a.docx")
    held.wait()
    assert held.bodies == [ZIP + b"alice"]


def test_a_conversion_that_found_no_pool_can_be_retried(lab, nginx):
    port = lab.port()
    chat = nginx(**pool_config(f"127.0.0.1:{port}")).chat()
    attachment = attach(chat, document("report.docx"), "report.docx")
    conversion = settled(chat, attachment)["conversion"]
    assert (conversion["error_code"], conversion["retryable"]) == ("converter_unavailable", True)

    Packages(lab).serve(port=port)

    assert retry(chat, attachment, "again").data["conversion"]["status"] == "queued"
    assert settled(chat, attachment)["lifecycle"] == "ready"
    assert retry(chat, attachment, "again").data["lifecycle"] == "ready"
    retry(chat, attachment, "other", status=409)


@pytest.mark.parametrize("fault", ["crash", "reload"])
def test_a_conversion_outlives_its_worker(nginx, model, held, fault):
    config = pool_config(held.address, http="atp_lease_time 1s;")
    first = nginx(**config)
    chat = first.chat()
    original = ZIP + bytes(range(256)) * 2000
    attachment = attach(chat, original, "a.docx")
    held.wait()
    assert record(chat, attachment)["conversion"]["status"] == "running"
    assert send_with(chat, attachment, status=422).code == "attachment_not_ready"

    if fault == "crash":
        chat = chat.via(nginx(**config))
        first.kill()
    else:
        first.wait_gone(first.reload())
    held.wait(2)
    held.gate.set()

    assert settled(chat, attachment)["lifecycle"] == "ready"
    assert held.bodies == [original] * 2
    ask_with(chat, attachment)
    assert "Converted." in sent(model)


def test_one_users_documents_do_not_hold_up_anothers(nginx, held):
    node = nginx(**pool_config(held.address))
    chat = node.chat()
    ids = [attach(chat, ZIP, "a.docx") for _ in range(6)]
    held.wait(4)

    attach(node.chat("bob"), ZIP + b"bob", "a.docx")
    held.wait(5)

    assert held.bodies == [ZIP] * 4 + [ZIP + b"bob"]
    held.gate.set()
    assert {settled(chat, each)["lifecycle"] for each in ids} == {"ready"}


def test_the_text_is_charged_and_goes_with_its_attachment(lab, nginx, redis):
    converter = HeldConverter(lab, "long " * 100_000)
    converter.gate.set()
    chat = nginx(**pool_config(converter.address)).chat()

    attachment = converted(chat, "a.docx", ZIP)

    assert derived(chat, attachment).content == b"long " * 100_000
    wait_until(lambda: 500_000 < stored(redis) < 510_000)
    chat.api.delete(f"{chat.path}/attachments/{attachment}")
    wait_until(lambda: stored(redis) < 10_000 and not redis.keys("*:pieces"))


def test_a_text_without_room_fails_and_leaves_nothing(lab, nginx, redis):
    converter = HeldConverter(lab, "long " * 100_000)
    converter.gate.set()
    chat = nginx(**pool_config(converter.address, location="atp_user_storage 300k;")).chat()

    conversion = settled(chat, attach(chat, ZIP, "a.docx"))["conversion"]

    assert (conversion["error_code"], conversion["retryable"]) == ("storage_full", True)
    wait_until(lambda: stored(redis) < 10_000)


@pytest.mark.parametrize("what", ["attachment", "chat"])
def test_deleting_during_a_conversion_leaves_nothing(nginx, redis, held, what):
    node = nginx(**pool_config(held.address, http="atp_lease_time 1s;"))
    chat = node.chat()
    attachment = attach(chat, ZIP, "a.docx")
    held.wait()
    assert conversions_due(redis)

    chat.api.delete(chat.path if what == "chat" else f"{chat.path}/attachments/{attachment}")
    held.gate.set()

    wait_until(lambda: not redis.keys("*convert*") and not conversions_due(redis))
    assert redis.keys("*:pieces") == redis.keys("*:files") == []


def test_an_upload_that_takes_a_deleted_ones_key_gets_its_own_text(lab, nginx):
    converter = HeldConverter(lab, None)
    chat = nginx(**pool_config(converter.address, http="atp_lease_time 1s;")).chat()
    attachment = attach(chat, ZIP + b"first", "a.docx", key="same")
    converter.wait()
    chat.api.delete(f"{chat.path}/attachments/{attachment}")

    assert attach(chat, ZIP + b"second", "a.docx", key="same") == attachment
    converter.gate.set()

    assert settled(chat, attachment)["lifecycle"] == "ready"
    assert derived(chat, attachment).content == b"second"


def test_a_fork_keeps_a_documents_text_after_its_source_is_deleted(nginx, model, held):
    held.gate.set()
    chat = nginx(**pool_config(held.address)).chat()
    attachment = converted(chat, "a.docx", ZIP)
    ask_with(chat, attachment)
    fork = chat.api.chat()
    chat.post("fork", {"destination_chat_id": fork.id})

    chat.api.delete(chat.path)
    fork.ask()

    assert "Converted." in sent(model)
    assert derived(fork, attachment).content == b"Converted."


@pytest.mark.parametrize("refusal", ["This model does not support file input.", "Bad request."])
def test_a_model_that_takes_no_pdfs_gets_the_text(nginx, model, pool, refusal):
    refuse_pdfs(model, refusal)
    chat = nginx(**pool_config(pool)).chat()
    first = upload(chat, document("report.pdf"), "report.pdf").data
    assert (first["lifecycle"], first["conversion"]["status"]) == ("ready", "not_required")

    assert ask_with(chat, first["attachment_id"]).text == "Read."
    assert "Sales in Köln rose." in sent(model) and "report.pdf" in sent(model)

    before = len(model.requests)
    assert chat.ask().text == "Read."
    assert len(model.requests) == before + 1 and "Sales in Köln rose." in sent(model)
    assert b"Quarterly report" in derived(chat, first["attachment_id"]).content


def test_a_pdf_stays_a_pdf_for_a_model_that_takes_it(nginx, model, held):
    chat = nginx(**pool_config(held.address)).chat()
    ask_with(chat, attach(chat, document("report.pdf"), "report.pdf"))
    model.reply(NO_IMAGES, when=lambda request: b"iVBOR" in request.raw)
    model.reply(NO_IMAGES, when=lambda request: b"iVBOR" in request.raw)

    assert ask_with(chat, attach(chat, PNG, "a.png")).outcome == "failed"

    assert chat.ask().outcome == "completed" and "JVBERi0" in sent(model)
    assert held.bodies == []


def test_a_pdf_that_neither_can_read_fails_its_turn_and_the_chat_goes_on(nginx, model, pool):
    refuse_pdfs(model, "This model does not support file input.")
    chat = nginx(**pool_config(pool)).chat()
    attachment = attach(chat, document("locked.pdf"), "locked.pdf")

    assert ask_with(chat, attachment).outcome == "failed"

    assert record(chat, attachment)["conversion"]["error_code"] == "document_encrypted"
    assert chat.ask().text == "Read."


def test_documents_and_packages_work_on_an_archived_chat(lab, nginx, bucket, redis, model):
    packages = Packages(lab)
    packages.install("size", 'cat "$INPUT_DIR"/*/* | wc -c', "files: true")
    pool = f"atp_package_pool code {{ url http://{packages.serve()}/mcp; }}"
    chat = nginx(**bucket.config(http=pool), agent="package_pool code;").chat()
    workbook = converted(chat, "sales.xlsx")
    ask_with(chat, workbook)
    assert not redis.keys("*:pieces")

    archive(redis, chat)
    assert ROW in derived(chat, workbook).content.decode()

    archive(redis, chat)
    told = use(chat, model, Call("size", {"files": ["sales.xlsx"]}))
    assert told == [f"{len(document('sales.xlsx'))}\n"] and ROW in sent(model)


def test_a_conversion_waits_for_the_archive(nginx, bucket, gateway, held):
    pool = f"atp_package_pool code {{ url http://{held.address}/mcp; }}"
    chat = nginx(**bucket.config(port=gateway.port, http=pool)).chat()

    # The last has to wait for a place.
    *_, last = (attach(chat, ZIP, "a.docx", "application/octet-stream") for _ in range(5))
    held.wait(4)
    reads, gateway.fault = gateway.count("GET"), "down"
    held.gate.set()

    # Three tries are all that a pool gets, and each read is made twice.
    wait_until(lambda: gateway.count("GET") >= reads + 6, timeout=3 * TIMEOUT)
    gateway.fault = None

    assert settled(chat, last)["lifecycle"] == "ready"
