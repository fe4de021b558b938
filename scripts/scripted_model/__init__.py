"""A stand-in for a language model, for demos, dry runs and fault tests.

It speaks OpenAI's Chat Completions and Responses and Anthropic's Messages
from one script, and refuses the requests that those providers refuse.
"""

from .request import Message, Request, ToolCall, ToolResult
from .script import (
    Call,
    Eof,
    Finish,
    Gate,
    Pause,
    Raw,
    Reset,
    Silence,
    Status,
    Step,
    StreamError,
    Think,
    Usage,
)
from .server import Model

__all__ = [
    "Call",
    "Eof",
    "Finish",
    "Gate",
    "Message",
    "Model",
    "Pause",
    "Raw",
    "Request",
    "Reset",
    "Silence",
    "Status",
    "Step",
    "StreamError",
    "Think",
    "ToolCall",
    "ToolResult",
    "Usage",
]
