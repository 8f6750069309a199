"""Field names and types. What passes here can be indexed without further care."""

import re
from typing import Any

from codemods.standin.blocks import MEDIA, TOOL_CHANGES
from codemods.standin.errors import ApiError, Json, not_permitted

Types = type | tuple[type, ...]
_NULL = type(None)
_CONTENT = (str, list)
_WORDS = {str: "string", list: "list", dict: "dictionary", int: "integer", bool: "boolean"}

_UNCHECKED = (
    "billing_policy cache_control container diagnostics fallback_credit_token fallbacks "
    "inference_geo mcp_servers metadata output_format resumption server_timeout_minutes "
    "service_tier speed stop_sequences temperature thread top_k top_p user_profile_id"
)
_REQUEST: dict[str, Types] = dict.fromkeys(_UNCHECKED.split(), object) | {
    "system": _CONTENT,
    "tools": list,
    "stream": bool,
    "thinking": dict,
    "tool_choice": dict,
    "output_config": dict,
    "compaction": (dict, _NULL),
    "context_management": (dict, _NULL),
}
NOT_COUNTED = ("max_tokens", "stream", "metadata", "stop_sequences", "temperature")

# Block type -> its required fields, and the names of its optional ones.
_BLOCKS: dict[str, tuple[dict[str, Types], str]] = {
    "text": ({"text": str}, "cache_control citations"),
    "image": ({"source": dict}, "cache_control transformations"),
    "document": ({"source": dict}, "cache_control citations context title"),
    "thinking": ({"thinking": str, "signature": str}, ""),
    "redacted_thinking": ({"data": str}, ""),
    "tool_use": ({"id": str, "name": str, "input": dict}, "cache_control caller toolset_name"),
    "tool_result": ({"tool_use_id": str}, "cache_control content is_error status toolset_name"),
    "tool_reference": ({"tool_name": str}, "cache_control"),
    "tool_addition": ({"tool": dict}, "cache_control"),
    "tool_removal": ({"tool": dict}, "cache_control"),
    "tool_search_tool_result": ({"tool_use_id": str, "content": dict}, "cache_control"),
    "compaction": ({}, "cache_control content encrypted_content signature tool_changes"),
}
_OPAQUE_BLOCKS = re.compile(
    r"\w+_tool_result|(server|mcp)_tool_use|mcp_tool_listing|search_result|container_upload"
    r"|fallback|connector_text|browser_state"
)
_SOURCES: dict[str, dict[str, Types]] = {
    "base64": {"media_type": str, "data": str},
    "text": {"media_type": str, "data": str},
    "content": {"content": _CONTENT},
    "url": {"url": str},
    "file": {"file_id": str},
}
_TOOL_TARGETS: dict[str, dict[str, Types]] = {
    "tool_reference": {"name": str},
    "mcp_tool_reference": {"server_name": str, "name": str},
    "mcp_toolset_reference": {"server_name": str},
    "tool_definition": {"definition": dict},
}
_TOOL_OPTIONS = (
    "allowed_callers cache_control defer_loading description eager_input_streaming "
    "input_examples strict type"
)
_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")


def expect(value: Any, types: Types, path: str) -> None:
    if not isinstance(value, types):
        wanted = types if isinstance(types, tuple) else (types,)
        words = " or ".join(_WORDS[kind] for kind in wanted if kind in _WORDS)
        raise ApiError(f"{path}: Input should be a valid {words}")


def check_fields(value: Any, path: str, required: dict[str, Types], optional: str = "") -> None:
    expect(value, dict, path)
    dot = f"{path}." if path else ""
    for name, types in required.items():
        if name not in value:
            raise ApiError(f"{dot}{name}: Field required")
        expect(value[name], types, dot + name)
    for name in value:
        if name not in required and name not in optional.split():
            raise not_permitted(dot + name)


def tag_of(value: Any, path: str, tags: Any = None) -> str:
    """The `type` of a union member."""
    expect(value, dict, path)
    tag = value.get("type")
    if not isinstance(tag, str):
        raise ApiError(f"{path}.type: Field required")
    if tags is not None and tag not in tags:
        raise _unknown_tag(tag, path)
    return tag


def _unknown_tag(tag: str, path: str) -> ApiError:
    return ApiError(f"{path}: Input tag '{tag}' found using 'type' does not match any expected tag")


def check_request(body: Json, counting: bool) -> None:
    required: dict[str, Types] = {"model": str, "messages": list}
    if counting:
        for name in NOT_COUNTED:
            if name in body:
                raise not_permitted(name)
    else:
        required["max_tokens"] = int
    check_fields(body, "", required, " ".join(_REQUEST))
    for name in body.keys() & _REQUEST.keys():
        expect(body[name], _REQUEST[name], name)
    if isinstance(body.get("system"), list):
        for i, block in enumerate(body["system"]):
            tag_of(block, f"system.{i}", ("text",))
            _check_block(block, f"system.{i}")
    for i, tool in enumerate(body.get("tools", ())):
        _check_tool(tool, f"tools.{i}")
    if not body["messages"]:
        raise ApiError("messages: at least one message is required")
    for i, message in enumerate(body["messages"]):
        _check_message(message, f"messages.{i}")


def _check_message(message: Any, path: str) -> None:
    expect(message, dict, path)
    role = message.get("role")
    if role == "system":
        check_fields(message, path, {"role": str}, "content clear_at output_config")
    elif role not in ("user", "assistant"):
        raise ApiError(f"{path}.role: Input should be 'user', 'assistant' or 'system'")
    elif "clear_at" in message:
        raise ApiError(f"{path}.clear_at: clear_at is only permitted on role 'system' messages")
    else:
        check_fields(message, path, {"role": str, "content": _CONTENT})
    _check_content(message.get("content", []), f"{path}.content")


def _check_content(content: Any, path: str) -> None:
    expect(content, _CONTENT, path)
    if isinstance(content, list):
        for j, block in enumerate(content):
            _check_block(block, f"{path}.{j}")


def _check_block(block: Any, path: str) -> None:
    kind = tag_of(block, path)
    if kind not in _BLOCKS:
        if not _OPAQUE_BLOCKS.fullmatch(kind):
            raise _unknown_tag(kind, path)
        return
    path = f"{path}.{kind}"
    required, optional = _BLOCKS[kind]
    check_fields(block, path, required, f"type {optional}")
    if kind == "text" and not block["text"]:
        raise ApiError(f"{path.partition('.')[0]}: text content blocks must be non-empty")
    if kind in MEDIA:
        source = tag_of(block["source"], f"{path}.source", _SOURCES)
        check_fields(block["source"], f"{path}.source.{source}", _SOURCES[source], "type")
    elif kind == "tool_result" and block.get("content") is not None:
        _check_content(block["content"], f"{path}.content")
    elif kind in TOOL_CHANGES:
        target = tag_of(block["tool"], f"{path}.tool", _TOOL_TARGETS)
        check_fields(block["tool"], f"{path}.tool", _TOOL_TARGETS[target], "type")
        if target == "tool_definition":
            if kind == "tool_removal":
                raise _unknown_tag(target, f"{path}.tool")
            _check_tool(block["tool"]["definition"], f"{path}.tool.definition")
    elif kind == "compaction":
        expect(block.get("content"), (str, _NULL), f"{path}.content")
        expect(block.get("tool_changes"), (list, _NULL), f"{path}.tool_changes")
        if block.get("content") == "":
            raise ApiError(f"{path}.content: String should have at least 1 character")
        for i, change in enumerate(block.get("tool_changes") or ()):
            tag_of(change, f"{path}.tool_changes.{i}", TOOL_CHANGES)
            _check_block(change, f"{path}.tool_changes.{i}")


def _check_tool(tool: Any, path: str) -> None:
    expect(tool, dict, path)
    if tool.get("defer_loading") and tool.get("cache_control"):
        raise ApiError(f"{path}: cache_control is not permitted on a deferred tool")
    if tool.get("type") in (None, "custom"):
        check_fields(tool, f"{path}.custom", {"name": str, "input_schema": dict}, _TOOL_OPTIONS)
        if not _TOOL_NAME.fullmatch(tool["name"]):
            raise ApiError(f"{path}.custom.name: String should match '^{_TOOL_NAME.pattern}$'")
    elif tag_of(tool, path) == "function":
        raise _unknown_tag("function", path)
