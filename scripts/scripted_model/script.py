"""The steps that a reply is made of. A plain string is one text delta."""

import json
import threading
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass
class Think:
    """One delta of reasoning."""

    text: str


@dataclass
class Call:
    """A tool call. A string as `args` is sent as it is, valid JSON or not."""

    name: str
    args: dict[str, Any] | str = field(default_factory=dict)
    id: str | None = None


@dataclass
class Usage:
    """What the reply reports, wherever it stands. `input` includes the last two."""

    input: int = 10
    output: int = 5
    cached: int = 0
    written: int = 0


@dataclass
class Finish:
    """Why the reply ends, wherever it stands."""

    reason: Literal["stop", "length", "refusal"] = "stop"


@dataclass
class Pause:
    seconds: float


class Gate:
    """Holds each reply that reaches it until it is released."""

    def __init__(self) -> None:
        self.reached = threading.Event()
        self.released = threading.Event()

    def wait(self, timeout: float = 20) -> None:
        """Returns once a reply is held here."""
        if not self.reached.wait(timeout):
            raise TimeoutError("no reply reached the gate")

    def release(self) -> None:
        self.released.set()


class Silence:
    """Sends nothing more, until the client hangs up."""


@dataclass
class Status:
    """An HTTP error, in place of a stream. The default body is the provider's."""

    code: int
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class StreamError:
    """An error event inside the 200, which then ends."""

    type: str = "server_error"
    message: str = "The scripted model failed."


@dataclass
class Raw:
    """Bytes for the body. Followed by Eof(), they are all of it."""

    data: bytes

    @classmethod
    def events(cls, *events: dict[str, Any]) -> "Raw":
        return cls("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())


@dataclass
class Cut:
    """Breaks the reply here, or else after that many events on the wire."""

    after: int | None = None


class Reset(Cut):
    """Resets the connection."""


class Eof(Cut):
    """Ends the HTTP response cleanly, without the protocol's end marker."""


Step = (
    str | Think | Call | Usage | Finish | Pause | Gate | Silence | Status | StreamError | Raw | Cut
)
