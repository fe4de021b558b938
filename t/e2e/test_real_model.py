"""A real language model behind a real server. Run by `scripts/test real-model`."""

import os

import pytest

from harness import ROOT

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HOME = ROOT / "build/real-model"


@pytest.mark.real_model
@pytest.mark.timeout(1200)
def test_a_real_model_answers_and_remembers(lab, redis):
    port = lab.port()
    serve = [HOME / "venv/bin/transformers", "serve", MODEL, "--device", "cpu"]
    lab.spawn(
        [*serve, "--dtype", "float32", "--host", "127.0.0.1", "--port", port],
        port,
        timeout=900,
        env={**os.environ, "HF_HOME": str(HOME / "hf")},
    )
    chat = lab.nginx(
        redis.address,
        f"http://127.0.0.1:{port}/v1",
        model=f"""model {MODEL}; max_output_tokens 48; body '{{"temperature": 0}}';""",
        agent='prompt "You are a helpful assistant. Answer in one sentence.";',
    ).chat()

    turns = []
    for message in (
        "What is the capital of France?",
        "And of Italy?",
    ):
        turns.append(chat.wait(chat.send(message), timeout=120))
        print(f"\n> {message}\n{turns[-1].text}\n{turns[-1].end.data['usage']}")

    first, second = (turn.end.data["usage"] for turn in turns)
    assert [turn.outcome for turn in turns] == ["completed", "completed"]
    assert "Paris" in turns[0].text
    assert "Rome" in turns[1].text, "the second question means nothing without the first"
    assert len(turns[0].of("agent.text.delta")) > 1
    assert second["input_tokens"] > first["input_tokens"] + first["output_tokens"]
