"""What makes a real provider answer 400."""

import re
from collections.abc import Iterator

from .request import Json, Request, blocks

TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")

CALL_ID = {
    "openai_chat": re.compile(r".{1,40}"),
    "openai_responses": re.compile(r".{1,64}"),
    "anthropic": re.compile(r"[A-Za-z0-9_-]+"),
}


def violations(request: Request) -> list[str]:
    """Parses the request and says what is wrong with it."""
    try:
        request.parse()
        found = [*_general(request), *_names(request), *_pairing(request)]
        if request.protocol == "anthropic":
            found += _anthropic(request)
        if request.protocol == "openai_responses":
            found += _responses(request)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        return [f"the request is malformed: {error!r}"]
    return found


def _general(request: Request) -> Iterator[str]:
    if request.path.endswith(":streamRawPredict"):
        if request.body["anthropic_version"] != "vertex-2023-10-16":
            yield "Vertex needs its own anthropic_version"
        if {"model", "cache_control"} & request.body.keys():
            yield "Vertex takes no model and no cache_control at the top"
    elif not request.body["model"]:
        yield "no model is named"
    if request.body.get("stream") is not True:
        yield "this server only streams"
    if request.body.get("tools") == []:
        yield "the list of tools is empty"
    if not request.messages:
        yield "there are no messages"
    elif request.messages[-1].role == "assistant":
        yield "the conversation ends with the assistant"
    if any(m.role == "assistant" and not m.text and not m.calls for m in request.messages):
        yield "an assistant message is empty"


def _names(request: Request) -> Iterator[str]:
    calls = [call for message in request.messages for call in message.calls]

    for name in request.tools + [call.name for call in calls]:
        if not TOOL_NAME.fullmatch(name):
            yield f"the tool name {name!r} is illegal"
    for call in calls:
        if not CALL_ID[request.protocol].fullmatch(call.id):
            yield f"the call id {call.id!r} is illegal"
        if not isinstance(call.args, dict):
            yield f"the arguments of {call.id!r} are not an object"
    if len(set(request.tools)) < len(request.tools):
        yield "two tools have one name"
    if len({call.id for call in calls}) < len(calls):
        yield "two calls have one id"


def _pairing(request: Request) -> Iterator[str]:
    waiting: set[str] = set()

    for message in request.messages:
        if message.result:
            if message.result.id not in waiting:
                yield f"the result {message.result.id!r} follows no call"
            waiting.discard(message.result.id)
            continue
        if waiting:
            break
        waiting = {call.id for call in message.calls}

    if waiting:
        yield f"the calls {sorted(waiting)} are not followed by their results"


def _anthropic(request: Request) -> Iterator[str]:
    if "max_tokens" not in request.body:
        yield "max_tokens is missing"
    if "anthropic-version" not in request.headers:
        yield "the anthropic-version header is missing"

    for tool in request.body.get("tools", []):
        if {"oneOf", "anyOf", "allOf"} & set(tool.get("input_schema", {})):
            yield f"the schema of {tool['name']!r} has a union at its root"

    for message in request.body["messages"]:
        if not message["content"]:
            yield "a message has no content"
        for block in blocks(message["content"]):
            if block["type"] == "text" and not block["text"].strip():
                yield "a text block is blank"
            if block["type"] == "thinking" and not block.get("signature"):
                yield "a thinking block has no signature"
            if block.get("is_error") and not block.get("content"):
                yield "an error result has no content"


def _responses(request: Request) -> Iterator[str]:
    items: list[Json] = request.body["input"]

    for item, following in zip(items, [*items[1:], {}], strict=True):
        if item.get("type") != "reasoning":
            continue
        if request.body.get("store") is False and not item.get("encrypted_content"):
            yield "a reasoning item is neither stored nor carried"
        led = following.get("type") in ("reasoning", "function_call")
        if not led and following.get("role") != "assistant":
            yield "a reasoning item has nothing after it"
