"""What the model reads of a request, after compaction, `clear_at` and context editing."""

from collections.abc import Collection
from typing import Any

from codemods.standin.blocks import (
    THINKING,
    all_blocks,
    as_blocks,
    blocks_of,
    count_thinking,
    estimate_tokens,
    live_blocks,
)
from codemods.standin.errors import Json
from codemods.standin.exchange import View
from codemods.standin.models import Model
from codemods.standin.parameters import CLEAR_THINKING, CLEAR_TOOL_USES, context_edits
from codemods.standin.toolset import Toolset

CLEARED = "[cleared]"


class Context:
    def __init__(
        self, body: Json, betas: set[str], model: Model, dropped: Collection[str] = ()
    ) -> None:
        self._body = body
        self.toolset = Toolset(body.get("tools", []), body["messages"], betas)
        self.messages = _readable(body["messages"], dropped)
        if model.ignores_system_messages:
            self.messages = [message for message in self.messages if message["role"] != "system"]
        self.tokens = self.tokens_before_edits = self._measure()
        self.applied_edits: list[Json] = []
        for edit in context_edits(body):
            if edit["type"] == CLEAR_THINKING:
                self._clear_thinking(edit, model)
            elif edit["type"] == CLEAR_TOOL_USES:
                self._clear_tool_uses(edit)

    def view(self) -> View:
        blocks = as_blocks(self._body.get("system") or None)
        blocks = [*blocks, *all_blocks([m for m in self.messages if m["role"] == "system"])]
        disabled = self._body.get("tool_choice", {}).get("type") == "none"
        return View(
            instructions=[block["text"] for block in blocks if block["type"] == "text"],
            tools={} if disabled else self.toolset.offered,
            messages=self.messages,
        )

    def _measure(self) -> int:
        tools = list(self.toolset.offered.values())
        return estimate_tokens([self._body.get("system", ""), tools, self.messages])

    def _record(self, edit: Json, **cleared: int) -> None:
        before, self.tokens = self.tokens, self._measure()
        saved = max(before - self.tokens, 0)
        self.applied_edits.append({"type": edit["type"], "cleared_input_tokens": saved, **cleared})

    def _clear_thinking(self, edit: Json, model: Model) -> None:
        keep: Any = edit.get("keep") or ("all" if model.keeps_all_thinking else {"value": 1})
        if keep in ("all", {"type": "all"}):
            return
        # A reply with no thinking uses up one of the turns that are kept.
        replies = [message for message in self.messages if message["role"] == "assistant"]
        if old := [reply for reply in replies[: -keep["value"]] if count_thinking([reply])]:
            for message in old:
                message["content"] = [b for b in message["content"] if b["type"] not in THINKING]
            self._record(edit, cleared_thinking_turns=len(old))

    def _clear_tool_uses(self, edit: Json) -> None:
        uses = [block for block in all_blocks(self.messages) if block["type"] == "tool_use"]
        trigger = edit.get("trigger") or {"type": "input_tokens", "value": 100_000}
        if (len(uses) if trigger["type"] == "tool_uses" else self.tokens) <= trigger["value"]:
            return
        keep = (edit.get("keep") or {"value": 3})["value"]
        excluded = edit.get("exclude_tools") or ()
        old = {u["id"] for u in uses[: max(len(uses) - keep, 0)] if u["name"] not in excluded}
        inputs = edit.get("clear_tool_inputs") or ()

        def cleared(block: Json) -> Json:
            if block["type"] == "tool_result" and block["tool_use_id"] in old:
                return block | {"content": CLEARED}
            if block["type"] == "tool_use" and block["id"] in old:
                return block | {"input": {}} if inputs is True or block["name"] in inputs else block
            return block

        edited = [m | {"content": [cleared(b) for b in m["content"]]} for m in self.messages]
        least = edit.get("clear_at_least")
        if least and estimate_tokens(self.messages) - estimate_tokens(edited) < least["value"]:
            return
        results = [b for b in all_blocks(self.messages) if b.get("tool_use_id") in old]
        # The API leaves results alone when their placeholders would save nothing.
        if old and (inputs or any(_longer_than_placeholder(result) for result in results)):
            self.messages = edited
            self._record(edit, cleared_tool_uses=len(old))


def _longer_than_placeholder(result: Json) -> bool:
    blocks = blocks_of(result)
    if any(block["type"] != "text" for block in blocks):
        return True
    return sum(len(block["text"]) for block in blocks) > len(CLEARED)


def _readable(messages: list[Json], dropped: Collection[str]) -> list[Json]:
    last_user = max((i for i, m in enumerate(messages) if m["role"] == "user"), default=-1)
    return [
        message
        | {"content": [block for j, block in blocks if f"messages.{i}.content.{j}" not in dropped]}
        for i, message, blocks in live_blocks(messages)
        if not (message.get("clear_at") == "next_user_message" and i < last_user)
    ]
