"""Real servers, a client, and the checks that apply to every test. See t/README.md."""

import pytest

pytest.register_assert_rewrite(
    "harness.client", "harness.contract", "harness.ordering", "harness.stream"
)

from .client import ANY, Api, Chat  # noqa: E402
from .nginx import KEYS, Nginx  # noqa: E402
from .process import NODE_MODULES, PEERS, ROOT, TIMEOUT, wait_until  # noqa: E402
from .redis import Redis, RedisError  # noqa: E402
from .stream import Event, Stream, Turn  # noqa: E402

PROTOCOLS = ["openai_chat", "openai_responses", "anthropic"]

__all__ = [
    "ANY",
    "KEYS",
    "NODE_MODULES",
    "PEERS",
    "PROTOCOLS",
    "ROOT",
    "TIMEOUT",
    "Api",
    "Chat",
    "Event",
    "Nginx",
    "Redis",
    "RedisError",
    "Stream",
    "Turn",
    "wait_until",
]
