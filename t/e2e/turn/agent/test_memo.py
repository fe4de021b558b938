"""What a turn keeps of one step's request for the next."""

import pytest

from harness import PROTOCOLS, wait_until
from harness.wire import METRICS, account
from scripted_model import Call, Gate

ESCAPED = 'A "löng" line\\ 🚀\t\x01\n' * 10_000 + "."
PLAIN = "word " * 1000 + "."


def memory_in_steps(node, model):
    """Of a turn with a long history: what the worker counts in its first step, and in its third."""
    chat = node.chat()
    model.reply(PLAIN)
    chat.ask(ESCAPED)
    first, third = Gate(), Gate()
    model.reply(first, "Step 1. " * 100, Call("plan", {"plan": "a"}))
    model.reply("Step 2. " * 100, Call("plan", {"plan": "b"}))
    model.reply(third, "Done.")

    turn_id = chat.send()
    counted = []
    for gate in (first, third):
        gate.wait()
        counted.append(account(node, "turn_bytes"))
        gate.release()
    assert chat.wait(turn_id).outcome == "completed"
    return counted


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_later_steps_send_the_same_history_and_tools(nginx, model, protocol):
    node = nginx(model=f"protocol {protocol};", agent="tools plan;", server=METRICS)

    first, third = memory_in_steps(node, model)

    _, fresh, _, kept = model.requests
    assert kept.body["tools"] == fresh.body["tools"]
    assert kept.messages[:3] == fresh.messages
    assert kept.messages[0].text.endswith(ESCAPED) and kept.messages[1].text == PLAIN
    said = [message.text for message in kept.messages[3:] if message.calls]
    assert [text.strip() for text in said] == [(f"Step {n}. " * 100).strip() for n in (1, 2)]
    assert third - first > len(ESCAPED)
    wait_until(lambda: account(node, "turn_bytes") == 0, "the memory to be given back")
