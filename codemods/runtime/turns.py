"""What makes two of the program's messages the same."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .content import (
    THINKING,
    Json,
    blocks,
    canonical,
    digest,
    hashed,
    unmarked,
    wire,
    without_thinking,
)
from .sizes import Size, size_of

MIN_SECRET = 24  # characters; a gateway may simply number its tool calls


@dataclass(eq=False)
class Turn:
    """One of the program's messages, as it was when a request was made."""

    digest: str  # of all that the prefix check compares
    thinking: str  # a digest of its signatures, or empty
    message: Json  # without cache markers; empty if a record had only the digests
    marked: Json  # with them
    source: object = None  # equals the program's message until that is changed
    length: int = 0  # of its JSON, roughly
    is_summary: bool = field(init=False)

    def __post_init__(self) -> None:
        summaries = blocks(self.message, "compaction")
        self.is_summary = bool(summaries) and any(b.get("content") for b in summaries)

    @classmethod
    def of(cls, source: Any) -> Turn:
        source = marked = message = wire(source)
        if isinstance(source["content"], list):
            # Saving and loading adds nulls, which the API would count or refuse.
            content = list(map(_without_nulls, source["content"]))
            marked = {**source, "content": content}
            message = {**source, "content": unmarked(content)}
        signatures: list[str] = []
        compared: list[Json] = []
        places = ""  # of thinking that follows text, since it is bound to that too
        for block in blocks(message):
            if block["type"] in THINKING:
                signatures.append(_signature(block))
                if compared and compared[-1]["type"] == "text":
                    places += f" {len(compared)}"
            elif "text" in block:
                compared.append({**block, "text": block["text"].strip()})
            else:
                compared.append(block)
        if not all(signatures):  # the API refuses thinking without its signature
            marked, message = without_thinking(marked), without_thinking(message)
            signatures = []
        marked = message if marked == message else marked
        thinking = digest("".join(signatures) + places) if signatures else ""
        encoded = canonical({**message, "content": compared})
        length = len(encoded) + sum(map(len, signatures))
        return cls(hashed(encoded), thinking, message, marked, source, length)

    @cached_property
    def size(self) -> Size:
        return size_of(self.message)


def read(messages: Iterable[Any], known: Sequence[Turn]) -> list[Turn]:
    """The messages as turns. Those unchanged since `known` are reused, for speed."""
    turns, at = [], 0
    places: dict[tuple[str, str], int] = {}
    for message in messages:
        if at < len(known) and known[at].source == message:
            turn = known[at]
        else:
            turn = Turn.of(message)
            if at < len(known):  # a window may have slid
                places = places or {
                    (old.digest, old.thinking): place for place, old in enumerate(known)
                }
                at = places.get((turn.digest, turn.thinking), at)
        turns.append(turn)
        at += 1
    return turns


def secret_of(message: Json) -> str | None:
    """What names a reply, and nobody else can produce: never its words."""
    if message.get("role") == "assistant":
        for block in blocks(message, *THINKING, "tool_use"):
            secret: str = (
                block.get("signature") or block.get("data") or block.get("id", "")
            )
            if len(secret) >= MIN_SECRET:
                return secret
    return None


def _signature(block: Json) -> str:
    return str(
        ("thinking" in block and block.get("signature")) or block.get("data", "")
    )


def _without_nulls(block: Json) -> Json:
    if None not in block.values():
        return block
    return {name: value for name, value in block.items() if value is not None}
