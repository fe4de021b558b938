"""The shortest interval is a minute, so tests move a schedule's stored times instead."""

import json
from datetime import UTC, datetime, timedelta

from .client import Chat
from .process import wait_until

CRONS = "/workspaces/default/crons"
HOURLY = {"prompt": 'Check "ü" 100%s', "interval_minutes": 60, "repeat_count": 5}


def from_now(**delta):
    return (datetime.now(UTC) + timedelta(**delta)).isoformat()


def create(chat, expected=201, **fields):
    reply = chat.api.post(CRONS, {"origin_chat_id": chat.id, **HOURLY, **fields}, status=expected)
    return reply.data if expected == 201 else reply.error


def key(redis, end):
    (found,) = [name for name in redis.keys() if name.endswith(end)]
    return found


def stored(redis, cron):
    return json.loads(redis.call("HGET", key(redis, ":crons"), cron["id"]))


def make_due(redis, cron, **changes):
    """Makes it an hour late, or leaves it as a crash would have, and due."""
    text = stored(redis, cron) | (changes or {"next_due_at": from_now(hours=-1)})
    redis.call("HSET", key(redis, ":crons"), cron["id"], json.dumps(text, separators=(",", ":")))
    chat_id = cron["origin_chat_id"]
    due = key(redis, chat_id).replace(chat_id, "due")
    redis.call("ZADD", due, "1", f"s:{chat_id}:{cron['id']}")


def settled(redis, cron, count=1):
    """Waits without a request, which would renew the owner's grant."""

    def check():
        now = stored(redis, cron)
        return now if now["scheduled_count"] == count and "pending" not in now else None

    return wait_until(check)


def chats(api):
    return [Chat(api, data) for data in api.get("/workspaces/default/chats").data]
