"""Stores a reply with its thinking, in a history that used to keep only its text."""

from __future__ import annotations

from itertools import takewhile
from typing import Any

from .content import THINKING, blocks, wire
from .support import runs_check


def with_thinking(reply: Any, kept: Any) -> Any:
    """The text or blocks that the program keeps, behind the reply's thinking.

    The reply may be a stream that was read. On a model without the prefix check, they
    are handed back as they are.
    """
    reply = getattr(reply, "current_message_snapshot", reply)
    if not runs_check(getattr(reply, "model", None)) or not kept:
        return kept
    content = wire(reply.content)
    thinking = list(takewhile(lambda block: block["type"] in THINKING, content))
    if not thinking or (isinstance(kept, str) and not kept.strip()):
        return kept
    own = blocks({"content": wire(kept)})
    return [*thinking, *(block for block in own if block["type"] not in THINKING)]


def text_of(content: Any) -> Any:
    """What the history held before `with_thinking`, for the code that reads it."""
    match content:
        case [{"type": "thinking" | "redacted_thinking"}, *_, {"text": str(words)}]:
            return words
    return content
