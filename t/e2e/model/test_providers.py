"""The three protocols, judged by an independent mock and by the vendors' own types."""

import json
import re
import subprocess

import pytest

from harness import NODE_MODULES, PROTOCOLS, ROOT
from harness.issuer import Issuer, service_account
from harness.s3 import KEY_FILE
from scripted_model import Call, Eof, Raw, Think, Usage

ANSWER = "Lift-off 🚀🚀🚀🚀 at ten."

FIXTURES = [
    {
        "match": {"hasToolResult": True},
        "response": {"content": ANSWER, "reasoning": "The plan stands."},
    },
    {
        "match": {"userMessage": "launch"},
        "response": {
            "reasoning": "I should plan first.",
            "toolCalls": [{"name": "plan", "arguments": {"plan": "1. Fuel ⛽ 2. Go 🚀🚀"}}],
        },
    },
]

TYPES = {
    "openai_chat": "OpenAI.Chat.ChatCompletionCreateParamsStreaming",
    "openai_responses": "OpenAI.Responses.ResponseCreateParamsStreaming",
    "anthropic": "Anthropic.MessageCreateParamsStreaming",
}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_reasoning_and_tools_work_against_aimock(lab, nginx, protocol):
    fixtures, port = lab.directory("aimock") / "fixtures.json", lab.port()
    fixtures.write_text(json.dumps({"fixtures": FIXTURES}))
    cli = NODE_MODULES / "@copilotkit/aimock/dist/cli.js"
    lab.spawn_node([cli, "-h", "127.0.0.1", "-p", str(port), "-c", "3", "-f", fixtures], port)
    node = nginx(model=f"url http://127.0.0.1:{port}/v1; protocol {protocol};", agent="tools plan;")

    turn = node.chat().ask("When is the launch?")

    assert (turn.outcome, turn.text) == ("completed", ANSWER)
    assert turn.one("agent.plan").data["plan"] == "1. Fuel ⛽ 2. Go 🚀🚀"
    thoughts = [event.data["text"] for event in turn.of("agent.reasoning.done")]
    assert thoughts == ["I should plan first.", "The plan stands."]
    assert not turn.of("agent.retry")


def type_check(directory, requests):
    lines = ['import type OpenAI from "openai";', 'import type Anthropic from "@anthropic-ai/sdk";']
    for number, (protocol, body) in enumerate(requests):
        lines.append(f"export const request{number}: {TYPES[protocol]} = {json.dumps(body)};")
    (directory / "requests.mts").write_text("\n".join(lines))
    (directory / "node_modules").symlink_to(NODE_MODULES)

    options = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext"]
    command = ["node", NODE_MODULES / "typescript/bin/tsc", *options, "requests.mts"]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)


def test_requests_fit_the_types_of_the_vendors_sdks(lab, nginx, model):
    for protocol in PROTOCOLS:
        chat = nginx(
            model=f"protocol {protocol}; max_output_tokens 500;", agent="tools plan; max_steps 2;"
        ).chat()
        # OpenAI's own chat models send no reasoning, so its types have no place for the echo.
        thought = [] if protocol == "openai_chat" else [Think("Hm.")]
        model.reply(*thought, "First,", Call("plan", {"plan": "A"}), Call("nothing", "{"))
        model.reply(*thought, Call("plan", {"plan": "B"}))
        model.reply(*thought, "Done.")
        assert [chat.ask().outcome for _ in range(2)] == ["completed"] * 2

    requests = [(request.protocol, request.body) for request in model.requests]
    wrong = ("anthropic", {**requests[-1][1], "store": False})

    complaints = type_check(lab.directory("types"), [*requests, wrong]).stdout.splitlines()

    assert len(requests) == 12
    assert len(complaints) == 1 and "store" in complaints[0], complaints


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_cached_tokens_have_their_own_price(nginx, model, protocol):
    model.reply("Hi", Usage(1000, 100, 900))
    node = nginx(model=f"protocol {protocol}; price input=10 output=20 cached=1;")

    usage = node.chat().ask().one("agent.usage").data

    assert (usage["input_tokens"], usage["output_tokens"]) == (1000, 100)
    assert usage["cost_usd"] == pytest.approx((100 * 10 + 900 * 1 + 100 * 20) / 1e6)


def test_half_an_emoji_in_a_citation_does_not_spoil_the_chat(nginx, model):
    citation = {"type": "char_location", "cited_text": "cut \ud83d"}
    model.reply(
        Raw.events(
            {"type": "message_start", "message": {}},
            {
                "type": "content_block_start",
                "index": 0,
                "content_block": {"type": "text", "text": "Cited", "citations": [citation]},
            },
            {"type": "message_stop"},
        ),
        Eof(),
    )
    chat = nginx(model="protocol anthropic;").chat()

    assert [chat.ask().text, chat.ask("More").text] == ["Cited", "You said: More"]
    assert "cut \ufffd" in json.dumps(model.requests[-1].body, ensure_ascii=False)


def test_each_provider_block_of_the_manual_runs_a_turn(lab, nginx, model):
    manual = (ROOT / "docs/providers.md").read_text()
    blocks = re.findall(r"^atp_model (\S+) \{\n(.*?)^\}", manual, re.MULTILINE | re.DOTALL)
    origin = model.url.removesuffix("/v1")
    http = "".join(
        f"atp_model {name} {{ {re.sub(r'https?://[^/]+', origin, body)} }}"
        f"atp_agent {name} {{ model {name}; }}"
        for name, body in blocks
    )
    issuer = Issuer(lab)
    for block in re.findall(r"^atp_credentials .*?^\}", manual, re.MULTILINE | re.DOTALL):
        http += re.sub(r"https?://[^/;]+", issuer.url, block)
    files = {
        "aws.credentials": KEY_FILE,
        "service-account.json": service_account(issuer.url),
        "entra.secret": "secret",
    }
    names = [name for name, _ in blocks]
    keys = dict.fromkeys(re.findall(r"key_env\s+(\w+);", manual), "secret")
    api = nginx(http=http, location=f"atp {' '.join(names)};", env=keys, files=files).api()

    texts = [api.chat(team_id=name).ask(name).text for name in names]

    assert len(names) >= 10
    assert texts == [f"You said: {name}" for name in names]
