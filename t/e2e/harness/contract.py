"""Validation against the schemas that the official SDK carries, and against those in docs/."""

import functools
import importlib.util
import json
import re
from pathlib import Path
from urllib.parse import quote

import jsonschema_rs
import yaml

from .process import ROOT

CONTRACTS = Path(importlib.util.find_spec("envai").origin).parent / "_contracts"
SDK_EVENTS = json.loads((CONTRACTS / "events.json").read_text())
SDK_OPENAPI = json.loads((CONTRACTS / "openapi.json").read_text())
SDK_EVENT_TYPES = {name for name in SDK_EVENTS["$defs"] if name.islower()}

EVENTS = json.loads((ROOT / "docs/events.schema.json").read_text())
OPENAPI = yaml.load((ROOT / "docs/openapi.yaml").read_text(), yaml.CSafeLoader)
DOCS = "file:///docs/"
REGISTRY = jsonschema_rs.Registry(
    [(DOCS + "events.schema.json", EVENTS), (DOCS + "openapi.yaml", OPENAPI)]
)

VERSION = "X-Envai-Contract-Version"
NEGOTIATED = re.compile(r"^/atp/v3/|/completions|/attachments")

# The SDK's list, and those of the contract's later revisions.
SDK_ERROR = SDK_OPENAPI["components"]["schemas"]["Error"]["properties"]["error"]
ERROR_TYPES = {
    *SDK_ERROR["properties"]["type"]["enum"],
    *("billing_error", "provider_configuration_error", "cron_not_active", "cron_schedule_invalid"),
}


def _patterns(document):
    paths = sorted(document["paths"], key=lambda path: path.count("{"))
    return [(re.compile(re.sub(r"\{\w+\}", "[^/]+", path)), path) for path in paths]


SDK_PATHS = _patterns(SDK_OPENAPI)
PATHS = _patterns(OPENAPI)


def strict_json(raw):
    """Refuses invalid UTF-8, lone surrogates, duplicate keys and NaN."""

    def unique(pairs):
        assert len(dict(pairs)) == len(pairs), f"duplicate keys in {raw[:300]!r}"
        return dict(pairs)

    value = json.loads(raw.decode(), object_pairs_hook=unique)
    json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    return value


def _assert_valid(validator, value, complaint):
    for error in validator.iter_errors(value):
        where = "/".join(map(str, error.instance_path))
        raise AssertionError(f"{complaint} at /{where}: {error.message[:800]}")


@functools.cache
def _sdk_validator(schema):
    shared = {"$defs": SDK_EVENTS["$defs"], "components": SDK_OPENAPI["components"]}
    return jsonschema_rs.Draft202012Validator(shared | json.loads(schema), validate_formats=True)


def _check_sdk(schema, value, what):
    _assert_valid(_sdk_validator(json.dumps(schema)), value, f"{what} breaks the SDK's schema")


@functools.cache
def _own_validator(file, keys):
    pointer = "".join("/" + key.replace("/", "~1") for key in keys)
    reference = {"$ref": f"{DOCS}{file}#{quote(pointer)}"}
    return jsonschema_rs.Draft202012Validator(reference, registry=REGISTRY, validate_formats=True)


def check_own(file, keys, value, what):
    """`keys` lead to a schema in that file of docs/."""
    _assert_valid(_own_validator(file, keys), value, f"{what} breaks docs/{file}")


def check_event(event):
    # The parts first, since a failure of the whole names no field.
    _check_sdk({"$ref": "#/$defs/Envelope"}, event, "an event")
    kind, data = event["type"], event["data"]
    if kind in SDK_EVENT_TYPES:
        _check_sdk({"$ref": f"#/$defs/{kind}"}, data, f"the data of {kind}")
    _check_sdk({"$ref": "#/$defs/Event"}, event, kind)

    check_own("events.schema.json", (), event, kind)
    assert data.get("turn_id", event["turn_id"]) == event["turn_id"]


def find_operation(method, path, url):
    """Returns its keys in docs/openapi.yaml, or None. `path` is relative to the prefix."""
    # A path with servers of its own is not below the API's prefix.
    as_sent = url.raw_path.decode().partition("?")[0]
    for outside, actual in ((True, as_sent), (False, path)):
        for pattern, template in PATHS:
            item = OPENAPI["paths"][template]
            if ("servers" in item) == outside and pattern.fullmatch(actual):
                return ("paths", template, method.lower()) if method.lower() in item else None
    return None


def look_up(keys):
    """Follows the keys and any reference at their end; returns the new keys and the value."""
    value = functools.reduce(lambda value, key: value[key], keys, OPENAPI)
    return look_up(tuple(value["$ref"].split("/")[1:])) if "$ref" in value else (keys, value)


def check_reply(method, path, response):
    """`path` is relative to the API's prefix."""
    what = f"the {response.status_code} to {method} {path}"
    if method == "OPTIONS" and response.is_success:
        return
    if method != "OPTIONS" and (response.is_error or NEGOTIATED.search(path)):
        assert response.headers.get_list(VERSION) == ["3"], f"{what}: {response.text[:300]}"
    if method == "HEAD":
        return

    media_type = response.headers.get("Content-Type", "").partition(";")[0]
    is_file = "Content-Disposition" in response.headers and not path.endswith("/export")
    is_json = media_type == "application/json" and not is_file
    body = strict_json(response.content) if is_json else None

    keys, declared = _declared_reply(method, path, response, what)
    content = declared.get("content", {"": None})
    assert media_type in content or "*/*" in content, f"{what} is {media_type!r}: {response.text}"
    if media_type == "application/json" and media_type in content:
        check_own("openapi.yaml", (*keys, "content", media_type, "schema"), body, what)

    if keys[-1] == "Error":
        assert body["error"]["type"] in ERROR_TYPES
    elif not response.is_error:
        _check_sdk_reply(method, path, response.status_code, body, what)


def _declared_reply(method, path, response, what):
    operation = find_operation(method, path, response.request.url)
    status = str(response.status_code)
    if operation and status in look_up(operation)[1]["responses"]:
        return look_up((*operation, "responses", status))
    assert response.is_error, f"{what} is not in docs/openapi.yaml"
    if operation and "default" in look_up(operation)[1]["responses"]:
        return look_up((*operation, "responses", "default"))
    return look_up(("components", "responses", "Error"))


def _check_sdk_reply(method, path, status, body, what):
    found = (SDK_OPENAPI["paths"][name] for pattern, name in SDK_PATHS if pattern.fullmatch(path))
    declared = next(found, {}).get(method.lower(), {}).get("responses", {})
    successes = {int(code): reply for code, reply in declared.items() if code[0] == "2"}
    assert not successes or status in successes, f"{what} is not in the SDK's contract"

    content = successes.get(status, {}).get("content", {})
    if list(content) == ["application/json"]:
        assert body is not None, f"{what} is not JSON"
        _check_sdk(content["application/json"]["schema"], body, what)
