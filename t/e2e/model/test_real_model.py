"""A real language model behind a real server. Run by `scripts/test real-model`.

So small a model gets facts wrong. The measure is what it answers, at
temperature 0, when the same conversation is put to its server directly.
"""

import json
import os
import subprocess
from pathlib import Path

import httpx
import pytest

from harness import PEERS, ROOT
from harness.mcp import mcp_config, start_everything

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOOL_USER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
HOME = ROOT / "build/real-model"
ENVIRONMENT = {**os.environ, "HF_HOME": str(HOME / "hf"), "OMP_NUM_THREADS": "1"}
PROMPT = "You are a helpful assistant. Answer in one sentence."

RESPONSE_TEMPLATE = {
    "defaults": {"role": "assistant"},
    "start_anchor": "<|im_start|>assistant\n",
    "fields": {
        "tool_calls": {
            "open_pattern": r"\s*<tool_call>\s*\[",
            "close_pattern": r"\]\s*</tool_call>",
            "repeats": True,
            "content": "json",
            "transform": {"type": "function", "function": "{content}"},
        },
        "content": {"close": "<|im_end|>", "content": "text"},
    },
}

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(1200)]


def serve(lab, name):
    port = lab.port()
    argv = [HOME / "venv/bin/transformers", "serve", name, "--device", "cpu", "--dtype", "float32"]
    lab.spawn([*argv, "--host", "127.0.0.1", "--port", port], port, timeout=900, env=ENVIRONMENT)
    return f"http://127.0.0.1:{port}/v1"


def with_tool_templates(lab, name):
    """Returns a folder with the model, and what its server needs to write and read tool calls."""
    download = [HOME / "venv/bin/hf", "download", "--quiet", name]
    download += ["--include", "*.json", "--include", "model.safetensors"]
    snapshot = Path(subprocess.check_output(download, env=ENVIRONMENT, text=True).strip())

    folder = lab.directory("model")
    tokenizer = json.loads((snapshot / "tokenizer_config.json").read_text())
    tokenizer["chat_template"] = (PEERS / "tool_template.jinja").read_text()
    tokenizer["response_template"] = RESPONSE_TEMPLATE
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer))
    for file in ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors"):
        (folder / file).symlink_to(snapshot / file)
    return folder


def ask_directly(url, messages):
    body = {"model": MODEL, "messages": messages, "max_tokens": 48, "temperature": 0}
    reply = httpx.post(f"{url}/chat/completions", json=body, timeout=120, trust_env=False).json()
    return reply["choices"][0]["message"]["content"], reply["usage"]["prompt_tokens"]


def test_a_real_model_answers_a_chat_as_it_would_directly(lab, redis):
    url = serve(lab, MODEL)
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


def test_a_real_model_uses_a_tool_of_a_real_mcp_server(lab, redis):
    name = with_tool_templates(lab, TOOL_USER)
    url = serve(lab, name)
    port = lab.port()
    start_everything(lab, port)
    config = mcp_config(f"http://127.0.0.1:{port}/mcp", "tools get-sum;")
    config["agent"] += 'prompt "You are an expert in calling functions.";'
    model = f"""model {name}; max_output_tokens 80; read_timeout 5m; body '{{"temperature": 0}}';"""
    chat = lab.nginx(redis.address, url, model=model, **config).chat()

    turn = chat.wait(chat.send("What is the sum of 48213 and 7794?"), timeout=600)

    call, result = turn.one("agent.tool.start").data, turn.one("agent.tool.complete").data
    print(f"\n{call['tool_name']} {call['args']}\n{result['result']}\n{turn.text}")
    assert (turn.outcome, sorted(call["args"].values())) == ("completed", [7794, 48213])
    assert "56007" in result["result"] and "56007" in turn.text.replace(",", "")
