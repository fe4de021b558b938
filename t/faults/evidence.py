"""What a run writes down for the checker. Nothing here judges."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Reply:
    """One answer of the model. Its text and the keys of its calls hold its serial number."""

    task: str
    text: str
    context: list  # the tasks and the model's own messages, as the request gave them
    steers: set  # those in the request
    cut: bool


@dataclass
class Message:
    task: str
    turn_id: str | None  # None if no node acknowledged it
    sent: float
    replaces: str | None = None
    interrupts: bool = False
    withdrawn: bool = False
    ended: float | None = None  # when its sender saw the terminal event


@dataclass
class Command:
    route: str
    body: dict
    status: int | None  # None if no answer came
    turn_id: str | None


@dataclass
class Chat:
    id: str
    user: str
    messages: list = field(default_factory=list)
    commands: list = field(default_factory=list)
    readers: list = field(default_factory=list)  # for each, the (id, hash) of its frames
    snapshot: dict | None = None  # read after the run
    replay: list = field(default_factory=list)  # the frames' data, read after the run
    file: str | None = None  # an attachment's content
    file_path: str | None = None
    downloads: list = field(default_factory=list)  # of that attachment
    deleted: bool = False  # during the run, and after its replay


@dataclass
class Fault:
    name: str
    began: float
    ended: float
    nodes: list  # the endpoints of those that it struck


@dataclass
class Refusal:
    """What the visitor to another site got in place of the page."""

    node: tuple
    began: float
    ended: float
    got: bytes


@dataclass
class Evidence:
    chats: list = field(default_factory=list)
    replies: dict = field(default_factory=dict)  # by serial number
    arrivals: list = field(default_factory=list)  # the (tool, key) of each call to the MCP server
    faults: list = field(default_factory=list)
    visits: list = field(default_factory=list)  # when the other site served its page
    refusals: list = field(default_factory=list)
    told_to_wait: list = field(default_factory=list)  # the time and request of a modest user's 429
    mishaps: Counter = field(default_factory=Counter)  # of the model's streams and the readers
    surprises: list = field(default_factory=list)  # statuses and log lines that must never come
    archived: dict = field(default_factory=dict)  # as at_rest, before the chats are read back
    leftovers: list = field(default_factory=list)  # the archive's objects in the end
    at_rest: dict = field(default_factory=dict)  # Redis's keys, with the fields of each hash
    emptied: dict = field(default_factory=dict)  # the same, once every workspace is deleted
