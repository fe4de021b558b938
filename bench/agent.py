"""An agent's work: a long history, many tools, and several steps to an answer."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from .client import request
from .report import Table
from .servers import Failure
from .systems import JSON, AiSdk, Chat, Module, System
from .upstream import Answer, prose
from .work import Load, cpu_of, long_history

HISTORY = 100_000
TOOLS = 30
STEPS = 5
CHATS = 4
TURNS = 20  # measured, after as many to warm up

COST = "CPU per turn, ms"


def describe_tool(number: int) -> dict[str, Any]:
    texts = {name: {"type": "string", "description": prose(80)} for name in ("path", "query")}
    schema = {"type": "object", "properties": {"bytes": {"type": "integer"}, **texts}}
    return {"name": f"tool{number}", "description": prose(300), "inputSchema": schema}


async def agent(table: Table, load: Load) -> None:
    """100 KB of history, 30 tools, and five steps: four call a tool, and one has 200 deltas."""
    atp = Module(http="atp_mcp web { url http://@UPSTREAM@/mcp; }", agent="mcp web;")
    sdk = AiSdk()
    atp.upstream.tools = sdk.upstream.tools = [describe_tool(number) for number in range(TOOLS)]

    async with atp:
        chats = [await long_history(atp, HISTORY) for _ in range(2 * CHATS)]
        table.add(atp.name, await measure(atp, chats, atp.ask))

    async with sdk:
        roles = ("user", "assistant") * (HISTORY // 2000)
        history = [{"role": role, "content": prose(1000)} for role in roles]

        # The SDK stores no history, so its client sends it.
        async def ask(chat: Chat, answer: Answer) -> None:
            messages = [*history, {"role": "user", "content": sdk.upstream.expect(answer)}]
            body = json.dumps({"messages": messages}).encode()
            await chat.client.stream(request("POST", "/agent", body, JSON))

        table.add(sdk.name, await measure(sdk, [await sdk.chat() for _ in range(2 * CHATS)], ask))

    table.compare(COST, atp.name, atp.name, sdk.name)


async def measure(
    system: System, chats: list[Chat], ask: Callable[[Chat, Answer], Awaitable[None]]
) -> dict[str, float]:
    async def run(some: list[Chat]) -> None:
        for turn in range(TURNS):
            chat = some[turn % len(some)]
            calls = [("tool0", {"bytes": 200, "query": "step @STEP@"})]
            answer = Answer(200, rate=0, calls=calls, steps=STEPS - 1)
            await ask(chat, answer)
            system.arrivals(chat.client, answer)

    await run(chats[:CHATS])
    cpu = await cpu_of(system, run(chats[CHATS:]))

    upstream = system.upstream
    if upstream.tool_calls != 2 * TURNS * (STEPS - 1) or upstream.request_size < HISTORY:
        raise Failure(f"{system.name} left out a tool call, or some of the history")

    per_turn = {f"of it {name}": 1000 * seconds / TURNS for name, seconds in cpu.items()}
    return {COST: sum(per_turn.values()), **per_turn, "Request, KB": upstream.request_size / 1000}
