"""Writers of the three streaming formats. Each method yields whole events."""

import itertools
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator

from .request import Json
from .script import Call, Finish, Usage

Events = Iterator[bytes]

_serial = itertools.count(1)


def _new_id(prefix: str) -> str:
    return f"{prefix}_{next(_serial):08d}"


def _data(value: Json) -> bytes:
    return b"data: " + json.dumps(value).encode() + b"\n\n"


def _named(kind: str, **fields: object) -> bytes:
    return f"event: {kind}\n".encode() + _data({"type": kind, **fields})


def _fragments(call: Call) -> list[str]:
    text = call.args if isinstance(call.args, str) else json.dumps(call.args)
    return [text[: len(text) // 2], text[len(text) // 2 :]]


class Writer(ABC):
    def __init__(self, model: str, usage: Usage, finish: Finish) -> None:
        self.model = model
        self.usage = usage
        self.reason = finish.reason
        self.calls = 0
        self.id = _new_id("reply")

    @staticmethod
    def error_body(kind: str, message: str) -> Json:
        return {"error": {"message": message, "type": kind, "param": None, "code": kind}}

    @abstractmethod
    def start(self) -> Events: ...

    @abstractmethod
    def text(self, delta: str) -> Events: ...

    @abstractmethod
    def think(self, delta: str) -> Events: ...

    @abstractmethod
    def call(self, call: Call) -> Events: ...

    @abstractmethod
    def error(self, kind: str, message: str) -> Events: ...

    @abstractmethod
    def end(self) -> Events: ...


class ChatWriter(Writer):
    def start(self) -> Events:
        yield self._delta({"role": "assistant", "content": ""})

    def text(self, delta: str) -> Events:
        yield self._delta({"content": delta})

    def think(self, delta: str) -> Events:
        yield self._delta({"reasoning_content": delta})

    def call(self, call: Call) -> Events:
        head = {
            "index": self.calls,
            "id": _new_id("call") if call.id is None else call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": ""},
        }
        yield self._delta({"tool_calls": [head]})
        for piece in _fragments(call):
            more = {"index": self.calls, "function": {"arguments": piece}}
            yield self._delta({"tool_calls": [more]})
        self.calls += 1

    def error(self, kind: str, message: str) -> Events:
        yield _data(self.error_body(kind, message))

    def end(self) -> Events:
        stop = "tool_calls" if self.calls else "stop"
        reasons = {"stop": stop, "length": "length", "refusal": "content_filter"}
        usage = {
            "prompt_tokens": self.usage.input,
            "completion_tokens": self.usage.output,
            "total_tokens": self.usage.input + self.usage.output,
            "prompt_tokens_details": {
                "cached_tokens": self.usage.cached,
                "cache_write_tokens": self.usage.written,
            },
        }
        yield self._delta({}, reasons[self.reason])
        yield self._chunk(choices=[], usage=usage)
        yield b"data: [DONE]\n\n"

    def _delta(self, delta: Json, reason: str | None = None) -> bytes:
        return self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": reason}])

    def _chunk(self, **fields: object) -> bytes:
        head = {"id": self.id, "object": "chat.completion.chunk", "created": 0}
        return _data({**head, "model": self.model, **fields})


class ResponsesWriter(Writer):
    def start(self) -> Events:
        self._output: list[Json] = []
        self._item: Json = {}
        self._pieces: list[str] = []
        yield _named("response.created", response=self._response("in_progress"))

    def text(self, delta: str) -> Events:
        if self._item.get("type") != "message":
            yield from self._open("message", "msg", role="assistant", content=[])
            part = {"type": "output_text", "text": "", "annotations": []}
            yield self._in_item("content_part.added", content_index=0, part=part)
        yield self._delta("output_text", delta, content_index=0)

    def think(self, delta: str) -> Events:
        if self._item.get("type") != "reasoning":
            yield from self._open("reasoning", "rs", summary=[])
            part = {"type": "summary_text", "text": ""}
            yield self._in_item("reasoning_summary_part.added", summary_index=0, part=part)
        yield self._delta("reasoning_summary_text", delta, summary_index=0)

    def call(self, call: Call) -> Events:
        call_id = _new_id("call") if call.id is None else call.id
        yield from self._open("function_call", "fc", call_id=call_id, name=call.name, arguments="")
        for piece in _fragments(call):
            yield self._delta("function_call_arguments", piece)
        yield from self._close()

    def error(self, kind: str, message: str) -> Events:
        failed = self._response("failed", error={"code": kind, "message": message})
        yield _named("response.failed", response=failed)

    def end(self) -> Events:
        yield from self._close()
        usage = {
            "input_tokens": self.usage.input,
            "output_tokens": self.usage.output,
            "total_tokens": self.usage.input + self.usage.output,
            "input_tokens_details": {
                "cached_tokens": self.usage.cached,
                "cache_write_tokens": self.usage.written,
            },
        }
        cut = {"length": "max_output_tokens", "refusal": "content_filter"}.get(self.reason)
        status, details = ("incomplete", {"reason": cut}) if cut else ("completed", None)
        response = self._response(status, usage=usage, incomplete_details=details)
        yield _named(f"response.{status}", response=response)

    def _open(self, kind: str, prefix: str, **fields: object) -> Events:
        yield from self._close()
        self._item = {"type": kind, "id": _new_id(prefix), **fields}
        yield _named("response.output_item.added", output_index=len(self._output), item=self._item)

    def _delta(self, kind: str, delta: str, **fields: object) -> bytes:
        self._pieces.append(delta)
        return self._in_item(f"{kind}.delta", delta=delta, **fields)

    def _in_item(self, kind: str, **fields: object) -> bytes:
        place = {"item_id": self._item["id"], "output_index": len(self._output)}
        return _named(f"response.{kind}", **place, **fields)

    def _close(self) -> Events:
        item, text = self._item, "".join(self._pieces)
        if not item:
            return
        if item["type"] == "message":
            item["content"] = [{"type": "output_text", "text": text, "annotations": []}]
            item["status"] = "completed"
        elif item["type"] == "reasoning":
            item["summary"] = [{"type": "summary_text", "text": text}]
            item["encrypted_content"] = _new_id("encrypted")
        else:
            item["arguments"] = text
            item["status"] = "completed"
        yield _named("response.output_item.done", output_index=len(self._output), item=item)
        self._output.append(item)
        self._item, self._pieces = {}, []

    def _response(self, status: str, **fields: object) -> Json:
        head = {"id": self.id, "object": "response", "model": self.model}
        return {**head, "status": status, "output": self._output, **fields}


class AnthropicWriter(Writer):
    @staticmethod
    def error_body(kind: str, message: str) -> Json:
        kind = "api_error" if kind == "server_error" else kind
        return {"type": "error", "error": {"type": kind, "message": message}}

    def start(self) -> Events:
        self._index = 0
        self._block = ""
        usage = {
            "input_tokens": self.usage.input - self.usage.cached - self.usage.written,
            "cache_creation_input_tokens": self.usage.written,
            "cache_read_input_tokens": self.usage.cached,
            "output_tokens": 1,
        }
        head = {"id": self.id, "type": "message", "role": "assistant", "model": self.model}
        yield _named("message_start", message={**head, "content": [], "usage": usage})

    def text(self, delta: str) -> Events:
        if self._block != "text":
            yield from self._open("text", text="")
        yield self._delta("text_delta", text=delta)

    def think(self, delta: str) -> Events:
        if self._block != "thinking":
            yield from self._open("thinking", thinking="", signature="")
        yield self._delta("thinking_delta", thinking=delta)

    def call(self, call: Call) -> Events:
        call_id = _new_id("toolu") if call.id is None else call.id
        yield from self._open("tool_use", id=call_id, name=call.name, input={})
        for piece in _fragments(call):
            yield self._delta("input_json_delta", partial_json=piece)
        yield from self._close()
        self.calls += 1

    def error(self, kind: str, message: str) -> Events:
        yield b"event: error\n" + _data(self.error_body(kind, message))

    def end(self) -> Events:
        yield from self._close()
        stop = "tool_use" if self.calls else "end_turn"
        reasons = {"stop": stop, "length": "max_tokens", "refusal": "refusal"}
        delta = {"stop_reason": reasons[self.reason], "stop_sequence": None}
        yield _named("message_delta", delta=delta, usage={"output_tokens": self.usage.output})
        yield _named("message_stop")

    def _open(self, kind: str, **fields: object) -> Events:
        yield from self._close()
        self._block = kind
        block = {"type": kind, **fields}
        yield _named("content_block_start", index=self._index, content_block=block)

    def _delta(self, kind: str, **fields: object) -> bytes:
        return _named("content_block_delta", index=self._index, delta={"type": kind, **fields})

    def _close(self) -> Events:
        if self._block == "thinking":
            yield self._delta("signature_delta", signature=_new_id("signature"))
        if self._block:
            yield _named("content_block_stop", index=self._index)
            self._index += 1
            self._block = ""


WRITERS: dict[str, type[Writer]] = {
    "openai_chat": ChatWriter,
    "openai_responses": ResponsesWriter,
    "anthropic": AnthropicWriter,
}
