"""What the stand-in says, since it has no model."""

import copy
import itertools
from collections.abc import Callable, Iterable
from typing import Any

from codemods.standin.blocks import all_blocks, as_blocks, tools_named
from codemods.standin.errors import ApiError, Json, StandInError
from codemods.standin.exchange import Exchange

Reply = str | list[Json] | Json
Replies = Iterable[Reply] | Callable[[Exchange], Reply | None] | None

Outcome = str | Json | None
Summarize = Callable[[Exchange], Outcome]

DEFAULT_TEXT = "OK."
_REQUIRED = {"text": "text", "tool_use": "name"}


def read_reply(reply: Any) -> Json:
    """A scripted reply in its full form. Raises ValueError if it is not one."""
    full = copy.deepcopy(reply if isinstance(reply, dict) else {"content": reply})
    if "status" in full:
        if full["status"] not in range(400, 600):
            raise ValueError("`status` must be a number from 400 to 599")
        return full
    if not isinstance(full.get("content"), str | list):
        raise ValueError("a reply is a text, a list of blocks, or has `content` or `status`")
    if not isinstance(full.get("thinking", True), bool):
        raise ValueError("`thinking` must be true or false")
    full["content"] = as_blocks(full["content"])
    for block in full["content"]:
        if not isinstance(block, dict) or not isinstance(block.get("type"), str):
            raise ValueError("each block needs a `type`")
        if (key := _REQUIRED.get(block["type"])) and not isinstance(block.get(key), str):
            raise ValueError(f"a {block['type']} block needs a `{key}`")
    return full


class Script:
    def __init__(self, replies: Replies) -> None:
        remaining = iter(() if callable(replies) else replies or ())
        self._next = replies if callable(replies) else lambda _: next(remaining, None)
        self._tool_numbers = itertools.count(1)

    def reply_to(self, exchange: Exchange) -> Json:
        try:
            scripted = self._next(exchange)
            reply = read_reply(DEFAULT_TEXT if scripted is None else scripted)
        except Exception as error:
            raise StandInError(f"The script failed: {error!r}") from error
        if "status" in reply:
            raise ApiError(reply.get("message", "Scripted error."), reply["status"])
        calls = [block for block in reply["content"] if block["type"] == "tool_use"]
        # Ids repeat from run to run, so that runs compare, but never within a resumed history.
        taken = {block.get("id") for block in all_blocks(exchange.body["messages"])}
        ids = (f"toolu_{number:06}" for number in self._tool_numbers)
        offered = set(exchange.view.tools)
        for block in reply["content"]:
            if block["type"] == "tool_search_tool_result":
                offered.update(tools_named(block))
        for call in calls:
            if call["name"] not in offered:
                raise StandInError(f"The script calls `{call['name']}`, which is not on offer.")
            call.setdefault("input", {})
            call.setdefault("id", next(id for id in ids if id not in taken))
        reply.setdefault("stop_reason", "tool_use" if calls else "end_turn")
        return reply


def read_outcome(outcome: Outcome) -> Json:
    """A scripted summary in its full form, in which a failure has no `content`."""
    full: Json = outcome if isinstance(outcome, dict) else {"content": outcome}
    if "status" in full:
        code = "compaction_unavailable" if full["status"] == 529 else None
        raise ApiError(full.get("message", "Scripted error."), full["status"], code)
    stop_reason = "compaction" if full.get("content") else "end_turn"
    return {"content": None, "stop_reason": stop_reason, "encrypted": True} | full


def default_summary(exchange: Exchange) -> str | None:
    return f"Summary of {len(exchange.view.messages)} messages."
