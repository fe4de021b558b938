"""A real language model behind a real server. Run by `scripts/test real-model`.

So small a model gets facts wrong. The measure is what it answers, at
temperature 0, when the same conversation is put to its server directly.
"""

import os

import httpx
import pytest

from harness import ROOT

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HOME = ROOT / "build/real-model"
PROMPT = "You are a helpful assistant. Answer in one sentence."

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(1200)]


@pytest.fixture
def url(lab):
    port = lab.port()
    serve = [HOME / "venv/bin/transformers", "serve", MODEL, "--device", "cpu"]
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


def test_a_real_model_answers_a_chat_as_it_would_directly(lab, redis, url):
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
