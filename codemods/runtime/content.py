"""Messages and their blocks as plain JSON."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

Json = dict[str, Any]
THINKING = ("thinking", "redacted_thinking")

canonical = json.JSONEncoder(sort_keys=True, default=str, check_circular=False).encode


def hashed(encoded: str) -> str:
    return hashlib.sha256(encoded.encode(errors="surrogatepass")).hexdigest()[:32]


def digest(value: object) -> str:
    return hashed(canonical(value))


def wire(value: Any) -> Any:
    """A copy of the value as the SDK would send it."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, list):
        return [wire(item) for item in value]
    if isinstance(value, (dict, Mapping)):
        fields = {}
        for name, item in value.items():
            if type(item) is str:  # most are, so save two calls
                fields[name] = item
            elif given(item):
                fields[name] = wire(item)
        return fields
    if hasattr(type(value), "model_dump"):
        private = getattr(value, "__api_exclude__", None)
        return value.model_dump(
            mode="json", by_alias=True, exclude_unset=True, exclude=private
        )
    if hasattr(type(value), "to_dict"):
        return wire(value.to_dict())
    if isinstance(value, Path):
        return base64.b64encode(value.read_bytes()).decode()
    if isinstance(value, Iterable) and not hasattr(value, "read"):
        return [wire(item) for item in value]
    return value


def given(value: object) -> bool:
    return type(value).__name__ not in ("Omit", "NotGiven")


def blocks(message: Json | None, *types: str) -> list[Json]:
    """The message's content blocks: those of the given types, or all."""
    content = (message or {}).get("content") or []
    found = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if not types:
        return list(found)
    return [block for block in found if block.get("type") in types]


def text(message: Json | None) -> str:
    return "\n\n".join(block["text"] for block in blocks(message, "text"))


def without(mapping: Json, *names: str) -> Json:
    kept = dict(mapping)
    for name in names:
        kept.pop(name, None)
    return kept


def without_thinking(message: Json) -> Json:
    if not blocks(message, *THINKING):
        return message
    kept = [block for block in blocks(message) if block.get("type") not in THINKING]
    return {**message, "content": kept}


def unmarked(content: Any) -> Any:
    """Blocks or tools without their cache markers."""
    if not isinstance(content, list):
        return content
    items = list(map(dict, content))
    for item in items:
        item.pop("cache_control", None)
        if "content" in item:
            item["content"] = unmarked(item["content"])
    return items


def marked_like(content: Any, current: Any) -> Any:
    """Unmarked blocks or tools, with cache markers where `current` has them."""
    if not isinstance(current, list):
        return content
    markers = [item.get("cache_control") for item in current]
    if not any(markers):
        return content
    items = blocks({"content": content})
    for at, marker in enumerate(markers):
        # The nearest place that can take one, at or before the program's own.
        for place in reversed(range(min(at + 1, len(items))) if marker else []):
            item = items[place]
            if item.get("type") not in THINKING and not item.get("defer_loading"):
                items[place] = {**item, "cache_control": marker}
                break
    return items
