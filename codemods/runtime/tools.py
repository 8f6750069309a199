"""The blocks that lead from the tools on offer to those that a request names."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar, cast

from .content import Json, unmarked
from .recent import Recent

T = TypeVar("T")
_has_data: Recent[bool] = Recent()  # by a tool's name


def tool_with_data(tool: T) -> T:
    """Marks a definition that must leave the model's view once it is replaced."""
    _has_data.put(cast(Json, tool).get("name"), True)
    return tool


class ToolUpdate(NamedTuple):
    changes: list[Json]
    to_declare: list[Json]  # deferred, after the first tools; the check ignores these


def tool_update(
    first: Any,
    declared: Sequence[Json],
    earlier: Sequence[Json],
    request: Json,
    inline: bool,
) -> ToolUpdate | None:
    """None if no block can say it. `earlier` are the changes made so far."""
    tools = request.get("tools")
    if not first and request.get("tool_choice") and tools:
        return None  # the API takes no `tool_choice` without `tools`
    if not earlier and tools == first:
        return ToolUpdate([], [])

    wanted = _by_name(tools)
    listed = _by_name([*(first or ()), *declared])
    offered, known = _after(earlier, _by_name(first), listed)
    if any(_has_data.get(name) and wanted.get(name) != known[name] for name in known):
        return None  # its old definition would stay in view
    if first and not tools:
        return ToolUpdate([], [])  # no tools at all is said with `tool_choice`
    update = ToolUpdate([], [])
    for name in offered | wanted:
        tool, definition = wanted.get(name), known.get(name)
        if tool == offered.get(name):
            continue
        if "name" not in (tool or offered[name]):
            return None  # an MCP toolset
        target: Json = {"type": "tool_reference", "name": name}
        if tool is None:
            update.changes.append({"type": "tool_removal", "tool": target})
            continue
        deferred = {**tool, "defer_loading": True}
        if tool == deferred:  # the program's own, which the model finds by searching
            if name in offered or definition not in (None, tool) or not first:
                return None
            update.to_declare.extend([] if definition else [tool])
            continue
        if definition not in (tool, deferred) or name not in listed:
            if _kind(tool).startswith(("computer", "browser")):
                return None
            if inline and _kind(definition or tool) == _kind(tool):
                target = {"type": "tool_definition", "definition": tool}
            elif definition is None and first:
                update.to_declare.append(deferred)
            else:
                return None
        update.changes.append({"type": "tool_addition", "tool": target})
    return update


def _after(changes: Iterable[Json], offered: Json, listed: Json) -> tuple[Json, Json]:
    """The tools on offer after these changes, and the latest definition of each."""
    known = dict(listed)
    for change in changes:
        definition = change["tool"].get("definition")
        name = (definition or change["tool"]).get("name")
        if definition:
            known[name] = definition
        if change["type"] == "tool_removal":
            offered.pop(name, None)
        elif name in known:
            offered[name] = known[name].copy()
            offered[name].pop("defer_loading", None)
    return offered, known


def _by_name(tools: Any) -> Json:
    return {tool.get("name") or str(tool): tool for tool in unmarked(tools or [])}


def _kind(tool: Json) -> str:
    """Its type without the date, since a newer version may replace an older one."""
    return str(tool.get("type") or "custom").rstrip("_0123456789")
