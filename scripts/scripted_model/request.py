"""A received request, with its conversation in one form for all protocols."""

import json
import re
import threading
import time
from dataclasses import dataclass, field
from email.message import Message as Headers
from typing import Any

Json = dict[str, Any]

PROTOCOLS = {
    "/chat/completions": "openai_chat",
    "/responses": "openai_responses",
    "/messages": "anthropic",
    ":streamRawPredict": "anthropic",
}

# What the module puts before a user's message when the date, the zone or the user is new.
PREFACE = re.compile(r"\[Today is [^\n]*?The user is \"(?:[^\"\\]|\\.)*\"\.\](?:\n\n)?")


@dataclass
class ToolCall:
    id: str
    name: str
    args: Any


@dataclass
class ToolResult:
    id: str
    text: str
    is_error: bool = False  # only Anthropic's protocol has the flag


@dataclass
class Message:
    role: str  # user, assistant or tool
    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    result: ToolResult | None = None


class Request:
    def __init__(self, path: str, headers: Headers, raw: bytes, port: int) -> None:
        self.path = path
        self.headers = headers
        self.raw = raw
        self.port = port  # the client's: it tells connections apart
        self.at = time.monotonic()
        self.hung_up = threading.Event()
        self.protocol = ""
        self.body: Json = {}
        self.system = ""
        self.messages: list[Message] = []
        self.tools: list[str] = []
        self.prefaces: list[str] = []

    def __repr__(self) -> str:
        return f"<Request {self.path} {self.raw[-300:]!r}>"

    @property
    def prompt(self) -> str:
        """The latest user message."""
        return next(m.text for m in reversed(self.messages) if m.role == "user")

    @property
    def history(self) -> list[tuple[str, str]]:
        return [(m.role, m.text) for m in self.messages]

    @property
    def results(self) -> list[ToolResult]:
        """The results of the calls that the model made last, if it just did."""
        results: list[ToolResult] = []
        for message in reversed(self.messages):
            if message.role == "assistant":
                break
            if message.result:
                results.insert(0, message.result)
        return results

    def parse(self) -> None:
        """Raises ValueError, LookupError or TypeError on a malformed request."""
        route = self.path.partition("?")[0]
        known = [name for end, name in PROTOCOLS.items() if route.endswith(end)]
        if not known:
            raise ValueError(f"no protocol is served at {route}")

        self.protocol = known[0]
        self.body = json.loads(self.raw.decode())
        tools = self.body.get("tools", [])

        if self.protocol == "openai_chat":
            self.tools = [tool["function"]["name"] for tool in tools]
            self._parse_chat()
        elif self.protocol == "openai_responses":
            self.tools = [tool["name"] for tool in tools if tool["type"] == "function"]
            self._parse_responses()
        else:
            self.tools = [tool["name"] for tool in tools]
            self._parse_anthropic()

    def _parse_chat(self) -> None:
        for item in self.body["messages"]:
            text = _text(item.get("content"))
            if item["role"] == "tool":
                self._add_result(ToolResult(item["tool_call_id"], text))
                continue
            self._add_text(item["role"], text)
            for call in item.get("tool_calls", []):
                name, args = call["function"]["name"], call["function"]["arguments"]
                self._add_call(ToolCall(call["id"], name, json.loads(args)))

    def _parse_responses(self) -> None:
        self.system = self.body.get("instructions", "")
        for item in self.body["input"]:
            kind = item.get("type", "message")
            if kind == "message":
                self._add_text(item["role"], _text(item["content"]))
            elif kind == "function_call":
                args = json.loads(item["arguments"])
                self._add_call(ToolCall(item["call_id"], item["name"], args))
            elif kind == "function_call_output":
                self._add_result(ToolResult(item["call_id"], _text(item["output"])))

    def _parse_anthropic(self) -> None:
        self.system = _text(self.body.get("system"))
        for item in self.body["messages"]:
            for block in blocks(item["content"]):
                if block["type"] == "text":
                    self._add_text(item["role"], block["text"])
                elif block["type"] == "tool_use":
                    self._add_call(ToolCall(block["id"], block["name"], block["input"]))
                elif block["type"] == "tool_result":
                    text, failed = _text(block.get("content")), block.get("is_error", False)
                    self._add_result(ToolResult(block["tool_use_id"], text, failed))

    def _add_text(self, role: str, text: str) -> None:
        if role == "user" and (prefaces := PREFACE.findall(text)):
            self.prefaces += [preface.strip() for preface in prefaces]
            text = PREFACE.sub("", text)

            # Anthropic's protocol has it in a block of its own.
            if not text and self.protocol == "anthropic":
                return

        if role in ("system", "developer"):
            self.system += text
        elif role == "assistant" and self.messages and self.messages[-1].calls:
            self.messages[-1].text += text
        else:
            self.messages.append(Message(role, text))

    def _add_call(self, call: ToolCall) -> None:
        if not self.messages or self.messages[-1].role != "assistant":
            self.messages.append(Message("assistant"))
        self.messages[-1].calls.append(call)

    def _add_result(self, result: ToolResult) -> None:
        self.messages.append(Message("tool", result.text, result=result))


def blocks(content: str | list[Json] | None) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return content or []


def _text(content: str | list[Json] | None) -> str:
    return "".join(block.get("text", "") for block in blocks(content))
