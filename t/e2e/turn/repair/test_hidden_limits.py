"""Providers with limits that they do not state, and refusals in random words."""

import random
import re
import string

import pytest

from harness import PROTOCOLS
from harness.files import PDF, PNG, ask_with, attach, encoded
from harness.mcp import mcp_config
from scripted_model import Status, Usage

CAP = 32
SEEDS = 8
KEYWORDS = ["pattern", "minLength", "maxLength"]


class Provider:
    def __init__(self, rng):
        self.rng = rng
        self.length = rng.choice([6000, 12_000, 30_000, 10**9])
        self.files = rng.choice([0, 1, 3, 100])
        self.kinds = rng.choice([[], [], ["image/png"], ["application/pdf"]])
        self.keyword = rng.choice([None, *KEYWORDS])
        self.takes_system = rng.random() > 0.2
        self.counts = rng.random() > 0.3

    def takes(self, request):
        raw = request.raw.decode()
        return (
            len(raw) <= self.length
            and len(re.findall("image/png|application/pdf", raw)) <= self.files
            and not any(kind in raw for kind in self.kinds)
            and f'"{self.keyword}"' not in raw
            and (self.takes_system or not request.system)
        )

    def word(self):
        return "".join(self.rng.choices(string.ascii_lowercase, k=self.rng.randint(2, 9)))

    def respond(self, request):
        request.taken = self.takes(request)
        if request.taken:
            return ["Fine.", Usage(len(request.raw) // 4 if self.counts else 0, 5)]
        words = " ".join(self.word() for _ in range(self.rng.randrange(8)))
        error = {"message": words, "code": self.word()}
        return [Status(self.rng.choice([400, 413, 422]), {"error": error})]


class Talk:
    """A chat, and all that the model should either be given or be announced to lack."""

    def __init__(self, chat, model, tools):
        self.chat, self.model, self.tools = chat, model, tools
        self.facts, self.files = [], {}
        self.shortened = False

    def say(self, text, file=None):
        before = len(self.model.requests)
        if file:
            name = f"file-{len(self.files)}"
            self.files[name] = file + name.encode()
            turn = ask_with(self.chat, attach(self.chat, self.files[name], name))
        else:
            self.facts.append(f"Fact {len(self.facts)}.")
            turn = self.chat.ask(f"{self.facts[-1]} {text}")

        requests = self.model.requests[before:]
        summaries = [r for r in requests if r.taken and b"You summarise" in r.raw]
        assert len(requests) - len(summaries) <= CAP

        self.account_for(turn, requests[-1])
        return turn

    def account_for(self, turn, request):
        raw = request.raw.decode()
        announced = [n for event in turn.of("agent.context.omitted") for n in event.data["names"]]

        if turn.of("agent.context.compacted") or turn.of("agent.context.omitted", kind="messages"):
            self.shortened = True
        if turn.outcome != "completed":
            assert turn.end.data["code"] == "model_rejected_request"
            return

        if self.shortened:
            self.shortened = False
            self.facts = [fact if fact in raw else "" for fact in self.facts]
            self.files = {
                name: content if content and (name in raw or encoded(content) in raw) else None
                for name, content in self.files.items()
            }

        assert all(fact in raw for fact in self.facts)
        for name, content in self.files.items():
            assert content is None or (encoded(content) in raw) != (name in announced), name
        for name in self.tools:
            assert (name in request.tools) != (name in announced), name


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_plain_hi_is_answered_in_the_end_in_every_chat(nginx, model, mcp, protocol):
    tools = {"plain": {}, "other": {}, "code": {"pattern": "^a"}}
    tools |= {"short": {"maxLength": 9}, "long": {"minLength": 2}}
    for name, rule in tools.items():
        mcp.tool(name, lambda _: "Done", properties={"text": {"type": "string", **rule}})
    node = nginx(**mcp_config(mcp.url, model=f"protocol {protocol};"))

    for seed in range(SEEDS):
        rng = random.Random(f"{protocol} {seed}")
        provider = Provider(rng)
        print(f"seed {seed}: {vars(provider)}")
        model.respond(provider.respond)
        node.reload()

        for user in ("alice", "bob"):
            talk = Talk(node.chat(user), model, tools)

            for _ in range(rng.randint(2, 7)):
                size = rng.choice([10, 300, 900, 900, 8000])
                talk.say("word " * size, rng.choice([None, None, None, PNG, PNG, PDF]))

            assert talk.say("hi").outcome == "completed" or talk.say("hi").outcome == "completed"
            assert talk.say("hi").outcome == "completed"
