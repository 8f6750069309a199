"""A request's headers and settings, and code that serves sync and async callers."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterable, Mapping
from typing import Any, TypeVar

from .content import Json

T = TypeVar("T")
log = logging.getLogger("append_only")

BINDING_BETA = "thinking-binding-controls-2026-08-01"
CONTEXT_EDITING_BETA = "context-management-2025-06-27"


def finish(work: Coroutine[Any, Any, T]) -> T:
    """Runs code that is written once, as async. For a sync caller it never waits."""
    try:
        work.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    work.close()
    raise TypeError("an async client needs the async form of this function")


async def blocking(in_thread: bool, function: Callable[..., T], *arguments: Any) -> T:
    if in_thread:
        return await asyncio.to_thread(function, *arguments)
    return function(*arguments)


def with_betas(headers: Mapping[str, Any], betas: Iterable[str]) -> Json:
    """The headers with more betas. In the SDK, one source replaces the others."""
    merged, named = {}, []
    for name, value in headers.items():
        if name.lower() != "anthropic-beta":
            merged[name] = value
        elif isinstance(value, str):
            named += value.replace(",", " ").split()
    if named := [*named, *sorted(betas)]:
        merged["anthropic-beta"] = ",".join(dict.fromkeys(named))
    return merged


def edits_in(request: Json) -> list[Json]:
    return list((request.get("context_management") or {}).get("edits") or ())


def with_edit(request: Json, edit: Json) -> Json:
    """The request with one more context rule, unless it has one of that type."""
    edits = {rule["type"]: rule for rule in [edit, *edits_in(request)]}
    # The API wants clear_thinking, then clear_tool_uses, then compact.
    ordered = [edits[name] for name in sorted(edits)]
    management = request.get("context_management") or {}
    return {**request, "context_management": {**management, "edits": ordered}}


def mismatch_behavior(request: Json) -> str | None:
    binding: Json = (request.get("thinking") or {}).get("block_binding") or {}
    return binding.get("prefix_mismatch_behavior")


def failing_on_mismatch(request: Json) -> Json:
    """Asks for the 400, also on accounts where the API would let a mismatch pass."""
    thinking = request.get("thinking") or {"type": "adaptive"}
    if mismatch_behavior(request) or thinking["type"] != "adaptive":
        return request
    binding = {"prefix_mismatch_behavior": "error"}
    return {**request, "thinking": {**thinking, "block_binding": binding}}
