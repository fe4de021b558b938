"""Prints a turn's event stream, read from standard input, for a person.

Fails unless the turn completes.
"""

import json
import sys
from typing import Any


def describe(event: dict[str, Any]) -> str:
    data = event["data"]

    # members write side by side, so each one's text is shown once it is whole
    member = event["agent"]["name"] if event["agent"] and event["agent"]["parent_id"] else ""

    match event["type"]:
        case "agent.text.done" if member:
            return f"{member}> {data['text']}\n"
        case "agent.started" | "agent.text.delta" | "agent.retry" | "agent.done" if member:
            return ""
        case "agent.tool.start" if data["tool_name"] in ("plan", "delegate_task"):
            return ""
        case "agent.tool.complete" if not event.get("ext", {}).get("source"):
            return ""
        case "agent.plan":
            return f"my plan:\n{data['plan']}\n"
        case "agent.delegated":
            return f"[to {data['child_name']}: {data['title']}]\n"
        case "turn.accepted":
            return f"you> {data['input']}\n"
        case "turn.started":
            return "".join(f"[{file['original_name']}]\n" for file in data.get("attachments", []))
        case "agent.started":
            return f"{data['name']}> "
        case "agent.text.delta":
            return str(data["delta"])
        case "agent.retry":
            return f"\n[{data['code']}: trying again]\n{data['text']}"
        case "agent.tool.start":
            return f"\n[{data['tool_name']} {json.dumps(data['args'])}]\n"
        case "agent.tool.complete":
            return f"[{str(data['result']).strip()}]\n"
        case "agent.artifact":
            return f"[saved {data['name']} as {data['artifact_id']}]\n"
        case "agent.done":
            return "\n"
        case "turn.completed":
            usage = data["usage"]
            return f"[{usage['input_tokens']} tokens in, {usage['output_tokens']} out]\n"
        case "turn.failed":
            return f"[failed, {data['code']}: {data['message']}]\n"
    return ""


def main() -> int:
    for line in sys.stdin:
        if not line.startswith(("data:", "id:", "\n")):
            print(line)
        if not line.startswith("data:"):
            continue

        event = json.loads(line.removeprefix("data:"))
        text = describe(event)

        # a model's text must not drive the terminal
        print("".join(c for c in text if c.isprintable() or c.isspace()), end="", flush=True)
        if event["type"] == "turn.completed":
            return 0
    return 1


if __name__ == "__main__":
    sys.exit(main())
