"""Validation against the schemas that the official SDK carries."""

import functools
import importlib.util
import json
import re
from pathlib import Path

import jsonschema_rs

CONTRACTS = Path(importlib.util.find_spec("envai").origin).parent / "_contracts"
EVENTS = json.loads((CONTRACTS / "events.json").read_text())
OPENAPI = json.loads((CONTRACTS / "openapi.json").read_text())

VERSION = "X-Envai-Contract-Version"
NEGOTIATED = re.compile(r"^/atp/v3/|/completions|/attachments")

# The SDK's list, and those of the contract's later revisions.
ERROR_TYPES = {
    *OPENAPI["components"]["schemas"]["Error"]["properties"]["error"]["properties"]["type"]["enum"],
    *("billing_error", "provider_configuration_error", "cron_not_active", "cron_schedule_invalid"),
}

SDK_EVENT_TYPES = {name for name in EVENTS["$defs"] if name.islower()}

# The SDK lets any unknown type pass, so the module's own are described here.
OWN_EVENTS = {
    "turn.accepted": {"turn_id", "input", "queue_position"},
    "turn.scheduled": {"turn_id"},
    "agent.retry": {"attempt", "max_attempts", "delay_ms", "code", "text"},
    "agent.usage": {"input_tokens", "output_tokens", "cost_usd", "context_tokens", "window_tokens"},
    "input.request": {"request_id", "kind", "source", "message", "schema", "deadline"},
    "input.resolved": {"request_id", "action"},
}

ROUTES = [
    (re.compile(re.sub(r"\{\w+\}", "[^/]+", path)), operations)
    for path, operations in sorted(OPENAPI["paths"].items(), key=lambda item: item[0].count("{"))
]


def strict_json(raw):
    """Refuses invalid UTF-8, lone surrogates, duplicate keys and NaN."""

    def unique(pairs):
        assert len(dict(pairs)) == len(pairs), f"duplicate keys in {raw[:300]!r}"
        return dict(pairs)

    value = json.loads(raw.decode(), object_pairs_hook=unique)
    json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    return value


@functools.cache
def _validator(schema):
    whole = {"$defs": EVENTS["$defs"], "components": OPENAPI["components"], **json.loads(schema)}
    return jsonschema_rs.Draft202012Validator(whole, validate_formats=True)


def _validate(schema, value, what):
    for error in _validator(json.dumps(schema)).iter_errors(value):
        where = "/".join(map(str, error.instance_path))
        raise AssertionError(f"{what} breaks the SDK's schema at /{where}: {error.message[:800]}")


def check_event(event):
    # The parts first, since a failure of the whole names no field.
    _validate({"$ref": "#/$defs/Envelope"}, event, "an event")
    kind, data = event["type"], event["data"]
    if kind in EVENTS["$defs"]:
        _validate({"$ref": f"#/$defs/{kind}"}, data, f"the data of {kind}")
    _validate({"$ref": "#/$defs/Event"}, event, kind)

    missing = OWN_EVENTS.get(kind, set()) - set(data)
    assert not missing, f"{kind} lacks {missing}"
    assert data.get("turn_id", event["turn_id"]) == event["turn_id"]


def check_reply(method, path, response):
    """`path` is relative to the API's prefix."""
    what = f"the {response.status_code} to {method} {path}"
    failed = response.status_code >= 400

    if method != "OPTIONS" and (failed or NEGOTIATED.search(path)):
        assert response.headers.get_list(VERSION) == ["3"], f"{what}: {response.text[:300]}"
    if method == "HEAD":
        return

    is_json = response.headers.get("Content-Type", "").startswith("application/json")
    if failed:
        assert is_json, f"{what} is not JSON: {response.text[:300]}"
        error = strict_json(response.content)["error"]
        assert error["type"] in ERROR_TYPES
        assert isinstance(error["message"], str) and error["message"]
        return

    operations = next((found for pattern, found in ROUTES if pattern.fullmatch(path)), {})
    declared = operations.get(method.lower(), {}).get("responses", {})
    successes = {int(status): reply for status, reply in declared.items() if status[0] == "2"}
    assert not successes or response.status_code in successes, f"{what} is not in the contract"

    content = successes.get(response.status_code, {}).get("content", {})
    if list(content) == ["application/json"]:
        assert is_json, f"{what} is not JSON"
        _validate(content["application/json"]["schema"], strict_json(response.content), what)
    elif is_json and "Content-Disposition" not in response.headers:
        strict_json(response.content)
