"""Serves a stand-in model on loopback, and prints its URL.

    PYTHONPATH=scripts python3 -m scripted_model --port 9000 --script replies.json

Without a script it repeats each message. A script is a list of rules, and
the first one whose conditions all hold gives the reply:

    [{"after": "plan", "reply": ["The plan is made: {result}"]},
     {"tool": "plan", "prompt": "trip",
      "reply": [{"think": "A plan first."},
                {"call": "plan", "args": {"plan": "1. Pack."}}]},
     {"reply": ["You said: {prompt}"]}]

Conditions: "system" and "prompt" are text within the system prompt and the
latest user message, in any letter case; "tool" is on offer; "after" is the
tool whose result has just come. A rule without "after" never answers a result.

Steps: text, {"think": TEXT}, {"call": NAME, "args": {...}},
{"pause": SECONDS}, {"usage": [INPUT, OUTPUT]} and {"status": CODE}.
"""

import argparse
import contextlib
import json
import re
import signal
from collections.abc import Iterator
from pathlib import Path

from .request import Json, Request
from .script import Call, Pause, Status, Step, Think, Usage
from .server import Model

ECHO: list[Json] = [{"reply": ["You said: {prompt}"]}]


def applies(rule: Json, request: Request) -> bool:
    answered = {result.id for result in request.results}
    after = [c.name for m in request.messages for c in m.calls if c.id in answered]
    return (
        rule.get("system", "").lower() in request.system.lower()
        and rule.get("prompt", "").lower() in request.prompt.lower()
        and ("tool" not in rule or rule["tool"] in request.tools)
        and (rule["after"] in after if "after" in rule else not after)
    )


def play(rules: list[Json], request: Request, delay: float) -> Iterator[Step]:
    values = {"prompt": request.prompt, "result": " ".join(r.text for r in request.results)}
    rule = next((rule for rule in rules if applies(rule, request)), ECHO[0])

    for step in rule["reply"]:
        match step:
            case str():
                text = re.sub(r"\{(prompt|result)\}", lambda name: values[name[1]], step)
                for word in re.findall(r"\S+\s*|\s+", text):
                    yield from (word, Pause(delay))
            case {"think": str(text)}:
                yield Think(text)
            case {"call": str(name)}:
                yield Call(name, step.get("args", {}))
            case {"pause": int(seconds) | float(seconds)}:
                yield Pause(seconds)
            case {"usage": [int(read), int(written)]}:
                yield Usage(read, written)
            case {"status": int(code)}:
                yield Status(code)
            case _:
                raise ValueError(f"unknown step {step!r}")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="scripted_model", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--script", type=Path, help="a JSON file of rules")
    parser.add_argument("--delay", type=float, default=0.03, help="seconds between words")
    options = parser.parse_args()

    try:
        rules = json.loads(options.script.read_bytes()) if options.script else ECHO
        if not all(isinstance(rule, dict) and "reply" in rule for rule in rules):
            raise ValueError('a script is a list of objects that each have a "reply"')
        model = Model(options.port, keep=False)
    except (OSError, ValueError, TypeError) as error:
        parser.error(str(error))

    model.respond(lambda request: play(rules, request, options.delay))
    print(model.url, flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        signal.pause()


if __name__ == "__main__":
    main()
