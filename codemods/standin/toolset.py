"""The tools on offer, as additions and removals in the history change them."""

import json

from codemods.standin import models
from codemods.standin.blocks import TOOL_CHANGES, live_blocks, tool_name, tools_named, without
from codemods.standin.errors import ApiError, Json
from codemods.standin.parameters import require_beta

_MOST_TOOLS = 10_000
_MOST_BYTES = 4_194_304


class Toolset:
    def __init__(self, tools: list[Json], messages: list[Json], betas: set[str]) -> None:
        self._betas = betas
        self._declared = {tool_name(tool): _plain(tool) for tool in tools}
        if len(self._declared) < len(tools):
            raise ApiError("tools: Tool names must be unique.")
        self._known = dict(self._declared)
        self._initial = [tool_name(tool) for tool in tools if not tool.get("defer_loading")]
        self.offered = {name: self._known[name] for name in self._initial}
        self._added = False
        for i, _, blocks in live_blocks(messages):
            for j, block in blocks:
                self._read(block, f"messages.{i}.content.{j}")
        if tools and not self._initial and not (self._added and models.INLINE_TOOLS_BETA in betas):
            raise ApiError(
                "At least one tool must have defer_loading=false. All tools cannot be deferred."
            )
        self._check_limits(deferred=len(tools) - len(self._initial))

    def _check_limits(self, deferred: int) -> None:
        inline = [tool for name, tool in self._known.items() if tool != self._declared.get(name)]
        size = max(_size(inline), _size(list(self.offered.values())))
        if max(deferred, len(inline)) > _MOST_TOOLS or size > _MOST_BYTES:
            message = f"The available tools exceed {_MOST_TOOLS} tools or {_MOST_BYTES} bytes."
            raise ApiError(message, code="available_tools_limit_exceeded")

    def _read(self, block: Json, path: str) -> None:
        if block["type"] == "compaction":
            for change in block.get("tool_changes") or ():
                self._change(change, path)
        elif block["type"] in TOOL_CHANGES:
            self._change(block, path)
        else:
            self.offered |= {n: self._known[n] for n in tools_named(block) if n in self._known}

    def _change(self, block: Json, path: str) -> None:
        target = block["tool"]
        if definition := target.get("definition"):
            require_beta(models.INLINE_TOOLS_BETA, self._betas, f"{path}: `tool_definition`")
            if block.get("cache_control") and definition.get("cache_control"):
                raise ApiError(f"{path}: cache_control is on both the block and its definition")
            name = tool_name(definition)
            if _kind(definition).startswith(("computer", "browser")):
                raise ApiError(f"{path}: this tool cannot be defined in a message")
            if _kind(definition) == "mcp_toolset":
                require_beta(models.INLINE_MCP_BETA, self._betas, f"{path}: `mcp_toolset`")
            if _kind(self._known.get(name, definition)) != _kind(definition):
                message = f"{path}: '{name}' already names another kind of tool"
                raise ApiError(message, code="tool_name_conflict")
            self._known[name] = _plain(definition)
        else:
            if models.INLINE_TOOLS_BETA not in self._betas:
                require_beta(models.TOOL_CHANGES_BETA, self._betas, f"{path}: `{block['type']}`")
            name = tool_name(target)
            if name not in self._known:
                message = f"{path}: tool_addition/tool_removal references unknown tool '{name}'"
                raise ApiError(message, code="tool_reference_unresolved")
        if block["type"] == "tool_addition":
            self._added = True
            self.offered[name] = self._known[name]
        elif target["type"] != "mcp_tool_reference":
            self.offered.pop(name, None)

    def net_changes(self) -> list[Json]:
        """The changes that take the request's `tools` to those now on offer."""
        changes = [
            {"type": "tool_removal", "tool": {"type": "tool_reference", "name": name}}
            for name in self._initial
            if name not in self.offered
        ]
        initial = set(self._initial)
        for name, tool in self.offered.items():
            if tool != self._declared.get(name):
                target: Json = {"type": "tool_definition", "definition": tool}
            elif name not in initial:
                target = {"type": "tool_reference", "name": name}
            else:
                continue
            changes.append({"type": "tool_addition", "tool": target})
        return changes


def _size(tools: list[Json]) -> int:
    return len(json.dumps(tools, separators=(",", ":")))


def _plain(tool: Json) -> Json:
    return without(tool, "defer_loading", "cache_control")


def _kind(tool: Json) -> str:
    """A tool's type without its date, since a newer version may replace an older."""
    return str(tool.get("type") or "custom").rstrip("_0123456789")
