"""How much more than the program's own request may be sent."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from .content import Json, canonical, without
from .support import MAX_REQUEST_BYTES

FILE_TOKENS = 1_600
UPDATE_BUDGET = 16_000  # tokens of revoked wording, if the request itself is smaller


class Size(NamedTuple):
    tokens: int = 0  # a rough count
    bytes: int = 0
    images: int = 0


def size_of(value: Any) -> Size:
    encoded = canonical(value)
    if '"source"' not in encoded and '"signature"' not in encoded:
        return Size(len(encoded) // 4, len(encoded))
    files, unread = [], 0
    pending = [value]
    for item in pending:
        if isinstance(item, list):
            pending += item
        elif isinstance(item, dict):
            source = item.get("source")
            if isinstance(source, dict) and source.get("type") != "text":
                files.append(item.get("type"))
                unread += len(str(source.get("data", "")))
            unread += len(str(item.get("signature", "")))
            pending.append(item.get("content"))
    tokens = (len(encoded) - unread) // 4 + FILE_TOKENS * len(files)
    return Size(tokens, len(encoded), files.count("image"))


def summary_tokens(message: Json) -> tuple[int, int]:
    """Of the summary itself, and of the tool updates that it has swallowed."""
    block = message["content"][0]
    read = without(block, "signature", "encrypted_content", "tool_changes")
    changes = sum(size_of(each).tokens for each in block.get("tool_changes") or ())
    return size_of({**message, "content": [read]}).tokens, changes


def total(sizes: Iterable[Size]) -> Size:
    return Size(*map(sum, zip(*sizes, strict=True)))


class Load(NamedTuple):
    """A request, beside what the program would have sent."""

    own: Size
    sent: Size
    kept: int  # tokens in view that the program's limits would have removed
    revoked: int  # tokens of updates
    summary: int  # tokens

    @property
    def is_outgrown(self) -> bool:
        """Past twice the program's own context, or near a context window."""
        own = self.own.tokens
        window = 180_000 if own < 180_000 else 900_000
        # A tenth less, since the count is rough.
        room = min(own * 9 // 10, max(window - own, own // 8))
        return self.kept + self.summary > room

    @property
    def is_piled_up(self) -> bool:
        return self.revoked > max(UPDATE_BUDGET, self.own.tokens)

    def fits(self, platform: str) -> bool:
        """What the program itself sends is its own affair."""
        most_bytes = MAX_REQUEST_BYTES.get(platform, 32_000_000) * 9 // 10
        # Past 20 images the API allows fewer pixels; past 100, some models refuse.
        most_images = 20 if self.own.images <= 20 else max(100, self.own.images)
        has_room = self.sent.bytes <= max(most_bytes, self.own.bytes)
        return has_room and self.sent.images <= most_images
