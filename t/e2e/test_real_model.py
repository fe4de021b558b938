"""A real language model behind a real server. Run by `scripts/test real-model`.

So small a model gets facts wrong. The measure is what it answers, at
temperature 0, when the same conversation is put to its server directly.
"""

import os

import httpx
import pytest

from harness import ROOT
from harness.mcp import mcp_config, start_everything

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOOL_USER = "Qwen/Qwen3-0.6B"
HOME = ROOT / "build/real-model"
PROMPT = "You are a helpful assistant. Answer in one sentence."

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(1200)]


@pytest.fixture
def url(lab, name):
    port = lab.port()
    serve = [HOME / "venv/bin/transformers", "serve", name, "--device", "cpu"]
    lab.spawn(
        [*serve, "--dtype", "float32", "--host", "127.0.0.1", "--port", port],
        port,
        timeout=900,
        env={**os.environ, "HF_HOME": str(HOME / "hf"), "OMP_NUM_THREADS": "1"},
    )
    return f"http://127.0.0.1:{port}/v1"


def ask_directly(url, messages):
    body = {"model": MODEL, "messages": messages, "max_tokens": 48, "temperature": 0}
    reply = httpx.post(f"{url}/chat/completions", json=body, timeout=120, trust_env=False).json()
    return reply["choices"][0]["message"]["content"], reply["usage"]["prompt_tokens"]


@pytest.mark.parametrize("name", [MODEL])
def test_a_real_model_answers_a_chat_as_it_would_directly(lab, redis, url, name):
    model = f"""model {MODEL}; max_output_tokens 48; body '{{"temperature": 0}}';"""
    chat = lab.nginx(redis.address, url, model=model, agent=f'prompt "{PROMPT}";').chat()
    messages = [{"role": "system", "content": PROMPT}]

    for question in ("What is the capital of France?", "And of Italy?"):
        turn = chat.wait(chat.send(question), timeout=120)
        usage = turn.end.data["usage"]
        print(f"\n> {question}\n{turn.text}\n{usage}")

        messages.append({"role": "user", "content": question})
        assert turn.outcome == "completed"
        assert (turn.text, usage["input_tokens"]) == ask_directly(url, messages)
        assert "capital" in turn.text
        assert len(turn.of("agent.text.delta")) > 1
        messages.append({"role": "assistant", "content": turn.text})


@pytest.mark.parametrize("name", [TOOL_USER])
def test_a_real_model_uses_a_tool_of_a_real_mcp_server(lab, redis, url, name):
    port = lab.port()
    start_everything(lab, port)
    config = mcp_config(f"http://127.0.0.1:{port}/mcp", "tools get-sum;")
    config["agent"] += 'prompt "Use your tools. Answer in one sentence. /no_think";'
    model = f"""model {name}; max_output_tokens 200; body '{{"temperature": 0}}';"""
    chat = lab.nginx(redis.address, url, model=model, **config).chat()

    turn = chat.wait(chat.send("What is the sum of 48213 and 7794?"), timeout=600)

    call, result = turn.one("agent.tool.start").data, turn.one("agent.tool.complete").data
    print(f"\n{call['tool_name']} {call['args']}\n{result['result']}\n{turn.text}")
    assert (turn.outcome, sorted(call["args"].values())) == ("completed", [7794, 48213])
    assert "56007" in result["result"] and "56007" in turn.text.replace(",", "")
