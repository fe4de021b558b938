"""Uploads, and what Redis holds of them."""

import base64
import json
import struct
import uuid
import zlib

from scripted_model import Status

MIB = 1024 * 1024
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
PDF = b"%PDF-1.4\n" + bytes(range(256))
NO_IMAGES = Status(400, {"error": {"message": "This model does not support image input."}})
LARGE_BODIES = "client_max_body_size 0;"


def grey_png(width, height):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    rows = b"IDAT" + zlib.compress((b"\0" + b"\x80" * width) * height)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(rows) + chunk(b"IEND")


def upload(chat, content, name="notes.txt", type="text/plain", key=None, **options):
    return chat.api.post(
        f"{chat.path}/attachments",
        files={"file": (name, content, type)},
        headers={"Idempotency-Key": key or uuid.uuid4().hex},
        **options,
    )


def attach(chat, *args, **options):
    """Returns the attachment's id."""
    return upload(chat, *args, **options).data["attachment_id"]


def attachments(chat):
    return chat.api.get(f"{chat.path}/attachments").data["attachments"]


def download(chat, attachment, **options):
    path = f"{chat.path}/attachments/{attachment}/download"
    return chat.api.get(path, params={"kind": "original"}, **options)


def send_with(chat, *ids, key=None, **options):
    body = {"message": "Look.", "attachment_ids": ids}
    headers = {"Idempotency-Key": key or uuid.uuid4().hex}
    return chat.post("messages", body, headers=headers, **options)


def ask_with(chat, *ids):
    return chat.wait(send_with(chat, *ids).json["turn_id"])


def save(api, path, content="text", workspace="default", method="POST", **options):
    body = {"path": path, "content": content}
    return api.request(method, f"/workspaces/{workspace}/files", body, **options)


def stored(redis):
    """The bytes that count against the storage of the one user."""
    (user,) = redis.keys("*{prj_*}")
    return int(redis.call("HGET", user, "stored"))


def sent(model):
    """The latest request to the model, as text."""
    return json.dumps(model.requests[-1].body, ensure_ascii=False)


def encoded(content):
    return base64.b64encode(content).decode()
