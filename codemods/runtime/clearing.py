"""Puts off a marked blanking of old results, and has the server do it where it can."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeVar

from .content import THINKING, Json, blocks, digest, unmarked, wire, without
from .recent import Recent
from .sending import CONTEXT_EDITING_BETA, edits_in, with_edit
from .sizes import size_of
from .transcript import Draft, Entry, Policy, Whereabouts
from .turns import Turn

T = TypeVar("T")
CLEAR_RESULTS = "clear_tool_uses_20250919"
MAX_STEPS = 50  # that one result may be shortened in between two requests

# By a call's id and its result's new digest: the digest before, and if nothing is left.
_made_from: Recent[tuple[str, bool]] = Recent()


def cleared(result: Any, placeholder: T) -> T:
    """Marks a tool result's new content as a mere placeholder, put there for size."""
    _note(result, placeholder, is_blank=True)
    return placeholder


def shortened(result: Any, content: T) -> T:
    """Marks a tool result's new content as a part of the old, cut down for size."""
    _note(result, content, is_blank=not content)
    return content


def _note(result: Any, content: object, is_blank: bool) -> None:
    if isinstance(result, dict) and result.get("type") == "tool_result":
        old, new = (_digest(wire(each)) for each in (result.get("content"), content))
        if old != new:
            _made_from.put((result.get("tool_use_id"), new), (old, is_blank))


def _digest(content: Any) -> str:
    return digest(unmarked(content))


class ClearToolResults(Policy):
    """Honours `cleared` and `shortened`: the results are sent as they first were.

    The server clears placeholders, in batches. It cannot shorten a result, so that is
    left to the program's own version, in large steps.
    """

    def revised(self, entry: Entry, turn: Turn) -> Entry | None:
        assert entry.turn
        first = entry.instead or entry.turn.message
        forms = [
            blocks(message) for message in (first, entry.turn.message, turn.message)
        ]
        if turn.message["role"] != "user" or len(set(map(len, forms))) > 1:
            return None
        notes = set(entry.notes)
        for sent, old, new in zip(*forms, strict=True):
            if new == old:
                continue
            is_blank = _is_blanked(sent, old, new)
            if is_blank is None:
                return None
            notes -= {f"{note} {new['tool_use_id']}" for note in ("blank", "cleared")}
            notes |= {f"blank {new['tool_use_id']}"} if is_blank else set()
        return replace(entry, turn=turn, instead=first, notes=frozenset(notes))

    async def prepare(self, draft: Draft) -> None:
        draft.cleared = {
            result["tool_use_id"]: size_of(result.get("content")).tokens
            for result in _rule(draft)[1]
        }

    async def shrink(self, draft: Draft) -> None:
        """Each clearing rewrites the cache, so all that is due goes in one batch."""
        for at, entry in enumerate(draft.entries):
            calls = [n.split()[1] for n in entry.notes if n.startswith("blank ")]
            if calls:
                draft.entries[at] = entry.noting(*(f"cleared {call}" for call in calls))
        await self.prepare(draft)

    def conclude(self, draft: Draft) -> None:
        if rule := _rule(draft)[0]:
            draft.body = with_edit(draft.body, rule)
            draft.add_betas(CONTEXT_EDITING_BETA)


def _is_blanked(sent: Json, old: Json, new: Json) -> bool | None:
    """Whether marks made it a placeholder, or only shorter. None if neither."""
    if new["type"] != "tool_result" or without(new, "content") != without(
        old, "content"
    ):
        return None
    origins = {_digest(sent.get("content")), _digest(old.get("content"))}
    step = last = _made_from.get((new["tool_use_id"], _digest(new.get("content"))))
    for _ in range(MAX_STEPS):
        if step is None or last is None:
            break
        if step[0] in origins:
            return last[1]
        step = _made_from.get((new["tool_use_id"], step[0]))
    return None


def _rule(draft: Draft) -> tuple[Json | None, list[Json]]:
    """The rule that clears no more than the program has, and the results it clears."""
    due = {
        n.split()[1] for e in draft.entries for n in e.notes if n.startswith("cleared ")
    }
    if not due or any(edit["type"] == CLEAR_RESULTS for edit in edits_in(draft.body)):
        return None, []
    calls, results, dropped = [], {}, set()
    for entry in draft.entries:
        calls += blocks(entry.message, "tool_use")
        for result in blocks(entry.message, "tool_result"):
            results[result["tool_use_id"]] = result
            if entry.whereabouts is not Whereabouts.SHOWN:
                dropped.add(result["tool_use_id"])
    # The server goes by age and by tool, so one result that stays spares its tool.
    count = max(
        (at + 1 for at, call in enumerate(calls) if call["id"] in due), default=0
    )
    older = calls[: min(count, len(calls) - 1)]
    spared = {call["name"] for call in older if call["id"] not in due | dropped}
    going = [
        results[c["id"]] for c in older if c["name"] not in spared and c["id"] in due
    ]
    if not going:
        return None, []
    keep = {"type": "tool_uses", "value": len(calls) - len(older)}
    # Without a trigger the server would wait for 100,000 tokens.
    rule: Json = {"type": CLEAR_RESULTS, "trigger": keep, "keep": keep}
    return rule | ({"exclude_tools": sorted(spared)} if spared else {}), going


class ClearThinking(Policy):
    """Thinking that the program pruned is still sent, and cleared on the server."""

    def revised(self, entry: Entry, turn: Turn) -> Entry | None:
        old = entry.turn
        is_pruned = old and old.digest == turn.digest and not turn.thinking
        return entry.noting("pruned") if is_pruned and entry.message else None

    def conclude(self, draft: Draft) -> None:
        pruned = [
            at for at, entry in enumerate(draft.entries) if "pruned" in entry.notes
        ]
        if not pruned or not blocks(draft.entries[pruned[-1]].message, *THINKING):
            return
        # The server counts replies without thinking too.
        later = [entry.message for entry in draft.entries[pruned[-1] + 1 :]]
        replies = sum(message["role"] == "assistant" for message in later if message)
        keep = {"type": "thinking_turns", "value": max(replies, 1)}
        draft.body = with_edit(
            draft.body, {"type": "clear_thinking_20251015", "keep": keep}
        )
        draft.body.setdefault("thinking", {"type": "adaptive"})
        draft.add_betas(CONTEXT_EDITING_BETA)
