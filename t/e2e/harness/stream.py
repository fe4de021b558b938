"""A reader of a chat's events, which checks each frame as it comes."""

import contextlib
import socket
import threading
import time

import h2.connection
import httpx

from .contract import VERSION, check_event, strict_json
from .ordering import TERMINAL
from .process import TIMEOUT

MAX_FRAME = 1024 * 1024

_receive_goaway = h2.connection.H2Connection._receive_goaway_frame


def _outlast_goaway(connection, frame):
    return _receive_goaway(connection, frame) if frame.error_code else ([], [])


# A reloading nginx sends GOAWAY and then finishes its open streams, as HTTP/2
# allows, but the h2 library takes any GOAWAY for the end of the connection.
h2.connection.H2Connection._receive_goaway_frame = _outlast_goaway


class Event(dict):
    """The envelope, with its keys as attributes too."""

    def __init__(self, raw):
        super().__init__(strict_json(raw))
        self.raw = raw
        self.at = time.monotonic()

    type = property(lambda self: self["type"])
    seq = property(lambda self: self["seq"])
    turn_id = property(lambda self: self["turn_id"])
    agent = property(lambda self: self["agent"])
    data = property(lambda self: self["data"])
    ext = property(lambda self: self.get("ext", {}))

    def __repr__(self):
        return f"<{self.seq} {self.type} {str(self.data)[:200]}>"


class Events(list):
    @property
    def types(self):
        return [event.type for event in self]

    def of(self, *types, agent=None, turn_id=None, **data):
        """Those of these types, from the agent of that name, in that turn, with that data."""
        return Events(
            event
            for event in self
            if (not types or event.type in types)
            and (agent is None or (event.agent or {}).get("name") == agent)
            and turn_id in (None, event.turn_id)
            and all(event.data.get(key) == value for key, value in data.items())
        )

    def one(self, *types, **filters):
        found = self.of(*types, **filters)
        assert len(found) == 1, f"{len(found)} of {types} {filters} in {self}"
        return found[0]

    @property
    def text(self):
        """What a client shows for the root agent of the latest turn."""
        text = ""
        for event in self:
            if event.type == "turn.accepted":
                text = ""
            elif event.agent and event.agent["parent_id"] is None:
                if event.type == "agent.text.delta":
                    text += event.data["delta"]
                elif event.type == "agent.retry":
                    text = event.data["text"]
        return text


class Turn(Events):
    """The events of one finished turn."""

    id = property(lambda self: self[-1].turn_id)
    end = property(lambda self: self[-1])
    outcome = property(lambda self: self[-1].type.removeprefix("turn."))


class Stream:
    def __init__(self, lab, client, response, chat_id, after):
        """`after` is the cursor, or None if the first event may have any seq."""
        self.headers = response.headers
        self.http_version = response.http_version
        self.events = Events()  # without the pings
        self.pings = []
        self.backlog = None  # the events before the first ping
        self.retry = None  # the latest "retry:" field
        self.ended = None  # then "clean" or "broken"
        self.problem = None
        self._ledger = lab.ledger
        self._client = client
        self._response = response
        self._chat_id = chat_id
        self._cursor = after
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._read, daemon=True)
        lab.streams.append(self)

        assert self.headers["Content-Type"].startswith("text/event-stream")
        assert self.headers.get_list(VERSION) == ["3"]
        assert "no-cache" in self.headers["Cache-Control"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def resume(self):
        """Starts reading. Until then the stream is a stalled client."""
        self._thread.start()
        return self

    def close(self):
        if self._thread.is_alive():
            sock = self._response.extensions["network_stream"].get_extra_info("socket")
            with contextlib.suppress(OSError):
                socket.socket.shutdown(sock, socket.SHUT_RDWR)
            self._thread.join(TIMEOUT)
        self._client.close()

    def until(self, condition, what="the condition", timeout=TIMEOUT):
        """Returns the condition's first true value."""
        with self._changed:
            self._changed.wait_for(lambda: self.ended or condition(), timeout)
            if self.problem:
                raise self.problem
            value = condition()
        state = f"the stream ended ({self.ended})" if self.ended else f"{timeout} s passed"
        assert value, f"{state} before {what}; the last events: {self.events[-15:]}"
        return value

    def wait(self, *types, count=1, timeout=TIMEOUT, **filters):
        """Returns the count-th event that Events.of() selects."""
        return self.until(
            lambda: self.events.of(*types, **filters)[count - 1 :], f"{types} {filters}", timeout
        )[0]

    def wait_text(self, text):
        self.until(lambda: text in self.events.text, f"the text {text[:80]!r}")

    def wait_ping(self, count=1):
        self.until(lambda: len(self.pings) >= count, f"ping {count}")
        return self

    def wait_end(self, timeout=TIMEOUT):
        """Waits for the server to close; returns "clean" or "broken"."""
        return self.until(lambda: self.ended, "its end", timeout)

    def turn(self, turn_id=None, timeout=TIMEOUT):
        """Waits for the end of that turn, or of the first one in this stream."""
        end = self.wait(*TERMINAL, timeout=timeout, turn_id=turn_id)
        return Turn(event for event in self.events if event.turn_id == end.turn_id)

    def _read(self):
        ended, pending = "broken", b""
        try:
            for chunk in self._response.iter_bytes():
                *frames, pending = (pending + chunk).split(b"\n\n")
                with self._changed:
                    for frame in frames:
                        self._frame(frame)
                    self._changed.notify_all()
            assert not pending, "the stream ended inside a frame"
            ended = "clean"
        except httpx.TransportError:
            pass
        except Exception as error:
            self.problem = error
        self._client.close()
        with self._changed:
            self.ended = ended
            self._changed.notify_all()

    def _frame(self, frame):
        assert len(frame) + 2 <= MAX_FRAME
        assert b"\r" not in frame
        lines = [line.split(b":", 1) for line in frame.split(b"\n") if not line.startswith(b":")]
        fields = {name.decode(): value.removeprefix(b" ") for name, value in lines}
        assert len(fields) == len(lines) and set(fields) <= {"id", "data", "retry"}

        if "retry" in fields:
            self.retry = int(fields["retry"])
        if "data" not in fields:
            return

        event = Event(fields["data"])
        check_event(event)
        assert event["chat_id"] == self._chat_id

        if event.type == "ping":
            assert (event.seq, event.turn_id, fields.get("id")) == (0, None, None)
            if not self.pings:
                self.backlog = Events(self.events)
            self.pings.append(event)
            return

        assert int(fields["id"]) == event.seq
        assert self._cursor is None or event.seq == self._cursor + 1, "a gap or a repeat"
        self._cursor = event.seq
        self._ledger.record(event)
        self.events.append(event)
