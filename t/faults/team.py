"""The team that the turns run on: its configuration, its model and its tools."""

import itertools
import json
import random
import re
import time
from collections import Counter

from harness.mcp import SECRET_FILE, McpServer
from scripted_model import Call, Eof, Pause, Reset, Status, StreamError, Think, Usage

from .evidence import Reply

USERS = [f"user{n}" for n in range(6)]
CROWD = [f"crowd{n}" for n in range(4)]
GREEDY = "greedy"

LEASE = 1
WORKERS = 2
CONNECTIONS = 160

# The lead of a task that begins with this word delegates to that many at once.
WIDE = "wide"
WIDTH = 30

# "charge" must arrive at most once, and "refund" needs an approval too. The client runs "locate".
TOOLS = ["charge", "charge", "lookup", "refund", "locate"]
MEMBERS = ["scout", "clerk"]

TASK = re.compile(r"\[([\w/]+)\]")
STEER = re.compile(r"Mind \w+\.")

MAX_CUTS = 2  # in one step; one more would fail it
MODEL = "url @MODEL@; model scripted; retry_delay 10ms; price input=2 output=7;"


def key_of(user):
    return f"{user}-key-0123456789abcdef0123456789abcdef"


class Team:
    def __init__(self, lab, seed, evidence):
        self._seed = seed
        self._evidence = evidence
        self._serial = itertools.count(1)
        self._attempts = Counter()

        self.model = lab.model(keep=False)
        self.model.respond(self._answer)
        self._mcp = McpServer(lab)
        for name in ("charge", "lookup", "refund"):
            self._mcp.tool(name, self._run_tool)

    @property
    def config(self):
        tools = "mcp bank; tools locate;"
        return {
            "http": f"""
                atp_secret_file secrets;
                atp_lease_time {LEASE}s; atp_drain_time 3s; atp_ping_interval 2s;
                atp_slots 20 per_user=4;
                atp_budget own key=$atp_user tokens=1000000000;
                atp_budget shared key=all tokens=1000000000 cost=100000;
                atp_client_tool locate locate.json;
                atp_mcp bank {{ url {self._mcp.url}; idempotent lookup; approve refund; }}
                atp_model messages {{ {MODEL} protocol anthropic; }}
                atp_model responses {{ {MODEL} protocol openai_responses; }}
                atp_agent scout {{ model messages; prompt "Scout."; {tools} }}
                atp_agent clerk {{ model responses; prompt "File."; {tools} }}""",
            "model": MODEL,
            "agent": f"delegate {' '.join(MEMBERS)}; {tools}",
            "files": {
                **SECRET_FILE,
                "atp.keys": "".join(
                    f"{key_of(user)} {user}\n" for user in (*USERS, *CROWD, GREEDY)
                ),
                "locate.json": json.dumps({"parameters": {"type": "object"}}),
            },
        }

    def _run_tool(self, request):
        key = request.args["key"]
        self._evidence.arrivals.append((request.params["name"], key))
        time.sleep(random.Random(key).uniform(0, 0.04))
        return f"did {key}"

    def _answer(self, request):
        """What an agent does in a step follows from the seed, however often it is asked."""
        task, step = _position(request.messages)
        self._attempts[task, step] += 1
        attempt = self._attempts[task, step]
        serial = next(self._serial)

        words = [f"<{serial}.{n}é>" for n in range(4)]
        calls = self._calls(task, step, serial)
        dice = random.Random(f"{self._seed} {task} {step} {attempt}")
        steps = [Think("Hm.")] * (dice.random() < 0.1)
        pause = 0.5 if task.startswith(WIDE) else dice.uniform(0, 0.08)
        steps += [*words[:2], Pause(pause), *words[2:], *calls]

        cut = attempt <= MAX_CUTS and dice.random() < 0.05
        if cut:
            self._evidence.mishaps["cut model streams"] += 1
            steps = steps[: dice.randint(0, len(steps))]
            steps.append(dice.choice([Reset(), Eof(), StreamError()]) if steps else Status(503))

        said = "".join(m.text for m in request.messages if m.role == "user")
        self._evidence.replies[serial] = Reply(
            task, "".join(words), _context(request.messages), set(STEER.findall(said)), cut
        )
        return [Usage(dice.randint(10, 99), dice.randint(1, 9)), *steps]

    def _calls(self, task, step, serial):
        dice = random.Random(f"{self._seed} {task} {step}")
        leads = "/" not in task
        if task.startswith(WIDE):
            args = {"agent": "scout", "description": "Help", "prompt": f"[{task}/scout]"}
            return [Call("delegate_task", args) for _ in range(WIDTH * (leads and step == 0))]

        if step > 0 and not (leads and step == 1 and dice.random() < 0.2):
            return []

        names = dice.choices(TOOLS, k=dice.randint(leads, 2))
        calls = [Call(name, {"key": f"{serial}.{n}"}) for n, name in enumerate(names)]
        if leads and step == 0:
            for member in dice.sample(MEMBERS, dice.choice([0, 1, 1, 2])):
                args = {"agent": member, "description": "Help", "prompt": f"[{task}/{member}]"}
                calls.append(Call("delegate_task", {**args, "background": dice.random() < 0.3}))
        return calls


def _context(messages):
    context = []
    for message in messages:
        if message.role == "assistant":
            context.append(message.text)
        elif message.role == "user":
            context += TASK.findall(message.text)
    return context


def _position(messages):
    """The latest task, which stands in brackets, and how many steps it has had."""
    steps = 0
    for message in reversed(messages):
        steps += message.role == "assistant"
        if message.role == "user" and (tasks := TASK.findall(message.text)):
            return tasks[-1], steps
    raise LookupError("the request has no task")
