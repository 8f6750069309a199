"""What may not happen while a server tool is waiting to finish."""

from codemods.standin.blocks import TOOL_CHANGES, live_blocks
from codemods.standin.errors import ApiError, Json

_SERVER_CALLS = ("server_tool_use", "mcp_tool_use")


def check_pending_tools(messages: list[Json]) -> None:
    pending: list[str] = []
    for i, message, numbered in live_blocks(messages):
        blocks = [block for _, block in numbered]
        kinds = {block["type"] for block in blocks}
        if message["role"] == "assistant":
            pending = _pending_after(blocks, pending)
        elif pending and message["role"] == "user" and kinds != {"tool_result"}:
            raise ApiError(
                f"messages.{i}: only `tool_result` blocks may be sent while the server tool call "
                f"{pending[0]} is pending"
            )
        elif pending and kinds.intersection(TOOL_CHANGES):
            raise ApiError(
                f"messages.{i}: tools cannot change while the server tool call {pending[0]} "
                "is pending"
            )


def _pending_after(reply: list[Json], earlier: list[str]) -> list[str]:
    calls = [block for block in reply if block["type"] == "tool_use"]
    # A script need not give every result, so a reply that calls no tool ends the earlier calls.
    opened = list(earlier) if calls else []
    opened += [str(block.get("id")) for block in reply if block["type"] in _SERVER_CALLS]
    for call in calls:
        caller = call.get("caller") or {"type": "direct"}
        if caller.get("type") != "direct":
            opened.append(str(caller.get("tool_id")))
    finished = {block["tool_use_id"] for block in reply if "tool_use_id" in block}
    return [call_id for call_id in opened if call_id not in finished]
