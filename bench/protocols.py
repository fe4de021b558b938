"""The same turns through each client protocol."""

import json
import uuid
from typing import Any

from .client import request
from .report import Table
from .systems import JSON, Chat, Module
from .upstream import Answer
from .work import CPU, Load, stream_warm_turns


class Protocol(Module):
    """Its request also makes the chat, which ATP's does not."""

    title: str
    route: str
    delta_type: str

    def __init__(self) -> None:
        super().__init__(self.title)

    def body(self, text: str) -> dict[str, Any]:
        raise NotImplementedError

    async def ask(self, chat: Chat, answer: Answer, more: str = "") -> None:
        body = json.dumps(self.body(self.upstream.expect(answer) + more)).encode()
        path = f"/api/v1/{self.route}"
        await chat.client.stream(request("POST", path, body, chat.headers + JSON))

    def delta(self, event: dict[str, Any]) -> str:
        return str(event["delta"]) if event["type"] == self.delta_type else ""


class ChatCompletions(Protocol):
    title, route = "Chat Completions", "openai/v1/chat/completions"

    def body(self, text: str) -> dict[str, Any]:
        messages = [{"role": "user", "content": text}]
        return {"model": "assistant", "stream": True, "messages": messages}

    def delta(self, event: dict[str, Any]) -> str:
        return "".join(choice["delta"].get("content") or "" for choice in event["choices"])


class Responses(Protocol):
    title, route, delta_type = "Responses", "openai/v1/responses", "response.output_text.delta"

    def body(self, text: str) -> dict[str, Any]:
        return {"model": "assistant", "stream": True, "input": text}


class UseChat(Protocol):
    title, route, delta_type = "useChat", "ai-sdk/assistant", "text-delta"

    def body(self, text: str) -> dict[str, Any]:
        message = {"id": "m", "role": "user", "parts": [{"type": "text", "text": text}]}
        return {"id": uuid.uuid4().hex, "messages": [message]}


class AgUi(Protocol):
    title, route, delta_type = "AG-UI", "ag-ui/assistant", "TEXT_MESSAGE_CONTENT"

    def body(self, text: str) -> dict[str, Any]:
        message = {"id": "m", "role": "user", "content": text}
        return {"threadId": uuid.uuid4().hex, "runId": "r", "messages": [message]}


async def protocols(table: Table, load: Load) -> None:
    """The headline's plain turns through each client protocol; ratios are to ATP."""
    systems = [Module("ATP"), ChatCompletions(), Responses(), UseChat(), AgUi()]
    for system in systems:
        async with system:
            table.add(system.name, await stream_warm_turns(system, load))
    table.compare(CPU, "ATP", *(system.name for system in systems))
