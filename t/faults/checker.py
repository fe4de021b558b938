"""Judges a run by its evidence alone: what clients, the model and the tools saw, and Redis."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from harness import Event
from harness.ordering import TERMINAL, check_order

NANO = 10**9
RESULTS = {"agent.tool.complete", "agent.tool.result"}

# Three workers that die under one step fail its turn, within about this many seconds of it.
CRASHES = 3
CRASH_MARGIN = 3

# These faults take the other site down too. No other may cost its visitor a page.
OUTAGES = {"kill_worker", "kill_node", "kill_redis_and_node", "restart_fleet", "cut_off"}
OUTAGES |= {"kill_archive_and_worker"}
DEADLY = OUTAGES | {"freeze_worker", "cut_off_from_redis"}

CHAT_KEY = re.compile(r"\{c\d+\}:(cht_\w+)(?::(\w+))?")
FLEET_KEY = re.compile(
    r"\{secrets\}|\{slots\}:arrivals|\{users\}(:names)?|\{budgets\}:\d{4}-\d\d(:applied|:owners)?"
)
USER_KEY = re.compile(r"\{prj_\w+\}(:workspaces|:usage)?")
USER_INDEX = re.compile(r"\{prj_\w+\}:(accounts|chats:\w+)")
IDLE_CHAT_KEYS = {None, "packs", "log", "turns", "index", "history", "past", "sessions", "terms"}
IDLE_CHAT_KEYS |= {"files", "names", "pieces", "objects", "words"}
UPGRADE_KEY = re.compile(r"\{c\d+\}:upgrade")
ARCHIVE_KEY = re.compile(r"\{c\d+\}:(last_used|trash)")
BUSY_CHAT_FIELDS = {"turn", "lease", "expires", "held", "journal", "inbox", "orphan", "deleted"}


def has_searched(key, fields):
    """A large partition notes for good that it has no chat in format 1."""
    return UPGRADE_KEY.fullmatch(key) and fields.get("cursor") == "done" and "older" not in fields


class Opening(NamedTuple):
    """What a turn's first request must hold, and the steers that later ones may add."""

    context: list
    steers: set
    own_steers: set


class Checker:
    def __init__(self, evidence):
        self.violations = []  # of (rule, detail)
        self.totals = Counter()
        self._evidence = evidence
        self._arrivals = Counter(evidence.arrivals)
        self._justified = set()
        self._spent = Counter()
        self._openings = defaultdict(list)  # by task, for each turn that had it

        for surprise in evidence.surprises:
            self._require(False, "surprise", surprise)
        for chat in evidence.chats:
            self._check_chat(chat)
        self._check_requests()
        self._check_arrivals()
        self._check_counters()
        self._check_archive()
        self._check_leaks()
        self._check_visits()
        self._check_fairness()

    def _require(self, holds, rule, detail):
        if not holds:
            self.violations.append((rule, detail))
        return holds

    def _check_chat(self, chat):
        log = [Event(data) for data in chat.replay]
        self.totals["events"] += len(log)
        self._check_readers(chat, log)

        try:
            check_order(log)
        except AssertionError as error:
            self._require(False, "order", f"{chat.id}: {error}")

        turns = defaultdict(list)
        for event in log:
            turns[event.turn_id].append(event)

        messages = [message for message in chat.messages if not message.withdrawn]
        acknowledged = [message.turn_id for message in messages]
        self._require(list(turns) == acknowledged, "turns", f"{chat.id}: {list(turns)}")

        standing = {}  # by turn: what it has added to the history
        for message in messages:
            events = turns[message.turn_id]
            if message.replaces:
                self.totals["edits"] += 1
                while message.replaces in standing:
                    standing.popitem()

            history = [item for added, _ in standing.values() for item in added]
            earlier_steers = {steer for _, steers in standing.values() for steer in steers}
            steers = {event.data["text"] for event in events if event.type == "turn.steered"}
            context = [*history, message.task]
            self._openings[message.task].append(Opening(context.copy(), earlier_steers, steers))

            if self._check_ending(chat, message, events):
                self._check_text(message, events, context)
                self._check_calls(events)
                self._check_usage(chat, events)
            standing[message.turn_id] = context[len(history) :], steers

        self._check_commands(chat, turns, log)
        self._check_queue(chat, turns, log)

        shown = [turn["turn_id"] for turn in chat.snapshot["turns"]], chat.snapshot["queue"]
        self._require(shown == (list(standing), []), "turns", f"{chat.id} shows {shown}")

    def _check_requests(self):
        """Every request of an orchestrator, even one whose answer was lost, has the history."""
        for serial, reply in self._evidence.replies.items():
            if "/" not in reply.task:
                self.totals["requests held against the history"] += 1
                fits = any(self._fits(reply, opening) for opening in self._openings[reply.task])
                self._require(fits, "history", f"request {serial}: {reply}")

    def _fits(self, reply, opening):
        """After the opening come only whole answers to this task."""
        length = len(opening.context)
        steps = [self._reply(text) for text in reply.context[length:]]
        return (
            reply.context[:length] == opening.context
            and all(step and step.task == reply.task and not step.cut for step in steps)
            and opening.steers <= reply.steers <= opening.steers | opening.own_steers
        )

    def _check_queue(self, chat, turns, log):
        added = [event for event in log if event.type == "chat.queue.added"]
        queued = [event.data["queued"]["turn_id"] for event in added]
        withdrawn = [e.data["queued"]["turn_id"] for e in log if e.type == "chat.queue.withdrawn"]
        self.totals["queued messages"] += len(queued)
        self.totals["withdrawn messages"] += len(withdrawn)

        in_order = [message.turn_id for message in chat.messages if message.turn_id in queued]
        taken_back = [message.turn_id for message in chat.messages if message.withdrawn]
        detail = f"{chat.id}: queued {queued}, withdrawn {withdrawn}"
        self._require((queued, withdrawn) == (in_order, taken_back), "commands", detail)

        for event in added:
            if event.data["queued"]["interrupts"]:
                self.totals["interruptions"] += 1
                obeyed = turns[event.turn_id][-1].type == "turn.cancelled"
                self._require(obeyed, "commands", f"{event.turn_id} was not interrupted")

    def _check_readers(self, chat, log):
        seqs = [event.seq for event in log]
        self._require(seqs == list(range(1, len(log) + 1)), "log", f"{chat.id} is not dense")

        frames = [(event.seq, hash(event.raw)) for event in log]
        for seen in chat.readers:
            detail = f"{chat.id}: a reader's {len(seen)} events are not the log's {len(log)}"
            self._require(seen == frames, "log", detail)

    def _check_ending(self, chat, message, events):
        where = f"{chat.id} {message.turn_id} ({message.task})"
        ends = [event for event in events if event.type in TERMINAL]
        if not self._require(ends and ends == events[-1:], "ending", f"{where}: {events[-3:]}"):
            return False

        (end,) = ends
        self.totals[end.type] += 1
        self.totals["takeovers in mid-answer"] += sum(
            event.type == "agent.retry" and event.data["code"] == "worker_lost" for event in events
        )
        self._require(message.ended, "ending", f"{where}: its sender never saw the end")

        if end.type == "turn.cancelled":
            asked = any(
                command.route == "cancel"
                and (command.turn_id == end.turn_id or command.status in (None, 503))
                for command in chat.commands
            )
            asked |= any(
                event.type == "chat.queue.added" and event.data["queued"]["interrupts"]
                for event in events
            ) and any(later.interrupts and later.sent > message.sent for later in chat.messages)
            self._require(asked, "ending", f"{where}: nobody cancelled it")

        if end.type == "turn.failed":
            crashes = sum(
                fault.name in DEADLY
                and message.sent - CRASH_MARGIN < fault.ended
                and fault.began < (message.ended or 0)
                for fault in self._evidence.faults
            )
            excused = end.data["code"] == "turn_crashed" and crashes >= CRASHES
            self._require(excused, "ending", f"{where}: {end.data['code']}, {crashes} crashes")
        return True

    def _check_text(self, message, events, history):
        """An agent's text is whole answers, each given to a request that held those before."""
        completed = events[-1].type == "turn.completed"

        for event in events:
            self._require(event.type != "agent.failed", "ending", f"{event.turn_id}: {event!r}")
            if event.type != "agent.text.done":
                continue

            is_root = event.agent["parent_id"] is None
            task = message.task if is_root else f"{message.task}/{event.agent['name']}"
            context = history if is_root else [task]
            pieces = event.data["text"].split("\n\n") if event.data["text"] else []
            detail = f"{event.turn_id}: {event.data['text']!r}"
            self._require(pieces or not completed, "text", detail)

            for piece in pieces:
                reply = self._reply(piece)
                if not self._require(reply and reply.task == task, "text", detail):
                    continue
                whole = piece == reply.text and not reply.cut
                stopped = not completed and piece == pieces[-1] and reply.text.startswith(piece)
                self._require(whole or stopped, "text", detail)
                self._require(reply.context == context, "history", f"{detail}: {reply.context}")
                context.append(piece)

    def _reply(self, text):
        serial = re.match(r"<?(\d+)\.", text)
        return serial and self._evidence.replies.get(int(serial[1]))

    def _check_calls(self, events):
        standing = "".join(e.data["text"] for e in events if e.type == "agent.text.done")
        approved = {
            e.data["approval_id"]
            for e in events
            if e.type == "approval.response" and e.data["approve"]
        }
        cleared = {
            e.ext["call_id"]
            for e in events
            if e.type == "approval.request" and e.data["approval_id"] in approved
        }
        calls = {}

        for event in events:
            data = event.data
            if event.type in ("agent.tool.start", "agent.tool.request") and "key" in data["args"]:
                tool, key = calls[data["call_id"]] = data["tool_name"], data["args"]["key"]
                reply = self._reply(key)
                stands = reply and not reply.cut and reply.text in standing
                self._require(stands, "calls", f"{event.turn_id}: {key} is of a broken answer")
                if tool != "refund" or data["call_id"] in cleared:
                    self._justified.add((tool, key))

            elif event.type in RESULTS and data["call_id"] in calls:
                self._check_result(event, *calls[data["call_id"]])

    def _check_result(self, event, tool, key):
        text = event.data.get("result", event.data.get("output"))
        arrived = tool == "locate" or self._arrivals[tool, key] > 0
        detail = f"{event.turn_id}: {tool} {key} gave {text!r}"
        self.totals["tool calls"] += 1

        if not event.data["is_error"]:
            self._require(arrived and text == f"did {key}", "calls", detail)
        elif "unknown" in text:
            self.totals["calls of unknown outcome"] += 1
            self._require(tool != "lookup" or "stopped" in text, "calls", detail)
        else:
            unsent = "not run" in text or "before this call ran" in text
            self._require(unsent and not self._arrivals[tool, key], "calls", detail)

    def _check_arrivals(self):
        for (tool, key), count in self._arrivals.items():
            self._require(count == 1 or tool == "lookup", "calls", f"{tool} {key} came {count}×")
            self._require(
                (tool, key) in self._justified, "calls", f"{tool} {key} came, but no log allows it"
            )

    def _check_commands(self, chat, turns, log):
        steers = Counter((e.data["text"], e.turn_id) for e in log if e.type == "turn.steered")
        self._require(set(steers.values()) <= {1}, "commands", f"{chat.id}: a steer is repeated")

        for command in chat.commands:
            if command.status is None or command.status >= 300:
                continue
            self.totals[f"{command.route} commands"] += 1

            if command.route == "cancel":
                obeyed = any(e.type == "turn.cancelled" for e in turns[command.turn_id])
            elif command.route == "steer":
                obeyed = (command.body["text"], command.turn_id) in steers
            else:
                obeyed = _answer_taken(command.body, turns, log)
            self._require(obeyed, "commands", f"{chat.id}: {command} had no effect")

    def _check_usage(self, chat, events):
        steps = [event.data for event in events if event.type == "agent.usage"]
        tokens = sum(step["input_tokens"] + step["output_tokens"] for step in steps)
        cost = sum(round(step["cost_usd"] * NANO) for step in steps)

        said = events[-1].data["usage"]
        total = said["input_tokens"] + said["output_tokens"], round(said["cost_usd"] * NANO)
        self._require(total == (tokens, cost), "usage", f"{events[-1].turn_id}: {said}")

        for budget in (f"own {chat.user}", "shared all"):
            self._spent.update({f"tokens {budget}": tokens, f"cost {budget}": cost})
        self._spent["turns"] += 1

    def _check_counters(self):
        counted = Counter()
        for key, fields in self._evidence.at_rest.items():
            for name, value in fields.items():
                if re.fullmatch(r"\{budgets\}:[\d-]+", key):
                    counted[name] += int(value)
                elif key.endswith("}:usage") and name.endswith(" turns"):
                    counted["turns"] += int(value)

        for name in sorted(counted | self._spent):
            detail = f"{name}: Redis has {counted[name]}, the logs {self._spent[name]}"
            self._require(counted[name] == self._spent[name], "usage", detail)

    def _check_archive(self):
        """Each chat had only its hash in Redis when it was last read back, or was gone."""
        keys = defaultdict(dict)
        for key, fields in self._evidence.archived.items():
            if match := CHAT_KEY.fullmatch(key):
                keys[match[1]][match[2]] = fields

        for chat in self._evidence.chats:
            found = keys[chat.id]
            moved = list(found) == [None] and "archived" in found[None]
            self._require(not found if chat.deleted else moved, "archive", f"{chat.id}: {found}")
            whole = all(download == chat.file for download in chat.downloads)
            self._require(whole, "archive", f"{chat.id}: its file has changed")

            self.totals["deleted chats" if chat.deleted else "archived chats"] += 1
            if moved:
                fields = found[None]
                self.totals["archived objects"] += int(fields["objects"]) - int(fields["created"])
            self.totals["downloads"] += len(chat.downloads)

        leftovers = self._evidence.leftovers
        self._require(not leftovers, "leaks", f"in the archive without chats: {leftovers}")

    def _check_leaks(self):
        for key, fields in self._evidence.at_rest.items():
            if match := CHAT_KEY.fullmatch(key):
                idle = match[2] in IDLE_CHAT_KEYS and not BUSY_CHAT_FIELDS & set(fields)
            else:
                idle = any(
                    kind.fullmatch(key) for kind in (FLEET_KEY, USER_KEY, USER_INDEX, ARCHIVE_KEY)
                )
            idle = idle or has_searched(key, fields)
            self._require(idle, "leaks", f"at rest: {key} {fields}")

        for key, fields in self._evidence.emptied.items():
            kept = FLEET_KEY.fullmatch(key) or USER_KEY.fullmatch(key) or has_searched(key, fields)
            self._require(kept, "leaks", f"without chats: {key} {fields}")

    def _check_fairness(self):
        """Beside a crowd, a modest user's few streams may be the most that anyone has."""
        crowds = [fault for fault in self._evidence.faults if fault.name == "overload"]
        self.totals["modest users' 429s beside a crowd"] = len(self._evidence.told_to_wait)

        for at, request in self._evidence.told_to_wait:
            self._require(any(f.began < at < f.ended for f in crowds), "fairness", request)

    def _check_visits(self):
        self.totals["visits to another site"] = len(self._evidence.visits)
        self._require(self._evidence.visits, "visitor", "no page was ever served")

        for refusal in self._evidence.refusals:
            excused = any(
                fault.name in OUTAGES
                and refusal.node in fault.nodes
                and fault.began < refusal.ended
                and refusal.began < fault.ended
                for fault in self._evidence.faults
            )
            self._require(excused, "visitor", f"{refusal}")


def _answer_taken(body, turns, log):
    """An answer may come to nothing only in a turn that is being stopped."""
    name = "call_id" if "output" in body else "approval_id"
    about = [event for event in log if event.data.get(name) == body[name]]
    return about and (
        body.items() <= about[-1].data.items()
        or turns[about[-1].turn_id][-1].type != "turn.completed"
    )
