"""The rules that hold between events, whoever read them and from where."""

import threading
from collections import defaultdict
from dataclasses import dataclass

TERMINAL = {"turn.completed", "turn.failed", "turn.cancelled"}

# What an event opens, the key that names it, and the events that close it.
BRACKETS = {
    "agent.tool.start": ("call_id", {"agent.tool.complete"}),
    "agent.tool.request": ("call_id", {"agent.tool.result"}),
    "agent.escalate": ("escalation_id", {"agent.escalation.result"}),
    "approval.request": ("approval_id", {"approval.response", "approval.expire"}),
    "input.request": ("request_id", {"input.resolved"}),
}


class Ledger:
    """Every event that a test has seen, by chat and seq."""

    def __init__(self):
        self.chats = defaultdict(dict)
        self._lock = threading.Lock()

    def record(self, event):
        with self._lock:
            first = self.chats[event["chat_id"]].setdefault(event.seq, event)
        assert first.raw == event.raw, f"two readers saw different bytes at seq {event.seq}"

    def problems(self):
        found = []
        for chat_id, events in self.chats.items():
            try:
                check_order([events[seq] for seq in sorted(events)])
            except AssertionError as error:
                found.append(f"in {chat_id}: {error}")
        return found


def check_order(events):
    """After a stretch that nobody read, checking resumes with the next turn."""
    assert len({event["id"] for event in events}) == len(events), "an event id is repeated"
    turn, seen, seq, lost = None, set(), 0, False

    for event in events:
        if event.seq != seq + 1:
            turn, lost = None, True
        seq = event.seq

        try:
            if event.type == "turn.accepted":
                assert turn is None, "the previous turn has no terminal event"
                assert event.turn_id not in seen, "this turn was accepted before"
                seen.add(event.turn_id)
                turn, lost = TurnRules(event.turn_id), False
            elif event.turn_id and not lost:
                assert turn and turn.id == event.turn_id, "this turn is not open"
                turn.accept(event)
                turn = None if event.type in TERMINAL else turn
        except AssertionError as error:
            before = [e.type for e in events if seq - 12 <= e.seq < seq]
            raise AssertionError(f"{event!r}: {error}\nafter {before}") from None


@dataclass
class Agent:
    parent: str | None
    text: str = ""
    spoke: bool = False
    text_done: bool = False


class TurnRules:
    def __init__(self, turn_id):
        self.id = turn_id
        self._scheduled = False
        self._started = False
        self._known = set()
        self._delegated = {}
        self._agents = {}
        self._opened = set()
        self._open = set()

    def accept(self, event):
        if event.type == "turn.scheduled":
            self._scheduled = True
        elif event.type == "turn.started":
            assert self._scheduled and not self._started, "not once, after turn.scheduled"
            self._started = True
        elif event.type in TERMINAL:
            assert self._started or event.type != "turn.completed", "the turn never started"
            assert not self._agents, "an agent has no agent.done"
            assert not self._open, f"still open: {self._open}"
        elif event.type == "agent.started":
            self._start_agent(event)
        elif event.type.startswith("agent."):
            self._agent_event(event)
        self._brackets(event)

    def _start_agent(self, event):
        instance, parent = event.agent["instance_id"], event.agent["parent_id"]
        assert self._started, "the turn has not started"
        assert instance not in self._known, "this instance started before"
        assert event.data["parent_id"] == parent
        assert event.agent["role"] == ("member" if parent else "orchestrator")
        if parent:
            assert parent in self._agents, "its parent is not open"
            assert self._delegated.get(instance) == parent, "its parent did not delegate to it"
        else:
            assert not self._known, "the turn has a root already"
        self._known.add(instance)
        self._agents[instance] = Agent(parent)

    def _agent_event(self, event):
        instance = (event.agent or {}).get("instance_id")
        assert instance in self._agents, "its agent is not open"
        agent = self._agents[instance]

        if event.type in ("agent.text.delta", "agent.retry", "agent.text.done"):
            assert not agent.text_done, "after agent.text.done"

        if event.type == "agent.text.delta":
            agent.text += event.data["delta"]
            agent.spoke = True
        elif event.type == "agent.retry":
            assert agent.text.startswith(event.data["text"]), "this text was never shown"
            agent.text = event.data["text"]
        elif event.type == "agent.text.done":
            assert event.data["text"] == agent.text, "the deltas add up to another text"
            agent.text_done = True
        elif event.type == "agent.delegated":
            self._delegated[event.data["child_instance_id"]] = instance
        elif event.type == "agent.tool.delta":
            assert ("agent.tool.start", event.data["call_id"]) in self._open, "no such open call"
        elif event.type == "agent.done":
            owes_text = agent.spoke or event.data["status"] == "completed"
            assert agent.text_done or not owes_text, "no agent.text.done came first"
            assert all(a.parent != instance for a in self._agents.values()), "a child is open"
            del self._agents[instance]

    def _brackets(self, event):
        for opener, (key, closers) in BRACKETS.items():
            if event.type == opener:
                assert (opener, event.data[key]) not in self._opened, f"its {key} is repeated"
                self._opened.add((opener, event.data[key]))
                self._open.add((opener, event.data[key]))
            elif event.type in closers:
                assert (opener, event.data[key]) in self._open, f"no open {opener}"
                self._open.remove((opener, event.data[key]))
