"""Keeps sending what the program marked as added to a user turn for one request."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from .content import Json, blocks, text
from .recent import Recent
from .transcript import Draft, Entry, Policy, Whereabouts
from .turns import Turn
from .updates import CLEAR_AT_BETA, Addition, heeded, slot_after, turn_scoped

T = TypeVar("T")
_NOTES = frozenset({"enriched", "extra"})
_marked: Recent[bool] = Recent()


def sent_once(content: T) -> T:
    """Marks a user turn's content as holding more than the history will keep of it."""
    with suppress(AttributeError, LookupError, TypeError):
        if isinstance(content, (str, list)):
            _marked.put(Turn.of({"role": "user", "content": content}).digest, True)
    return content


class KeepContext(Policy):
    """Honours `sent_once`: a turn is sent as it first was, until the size doubles.

    `reminders` are the operator's fixed texts. A message or block that is exactly one
    of them, beside the user's own, becomes a turn-scoped system message.
    """

    def __init__(self, reminders: Iterable[str] = ()) -> None:
        self._reminders = {reminder.strip() for reminder in reminders} - {""}

    def read(self, messages: list[Json]) -> list[Json]:
        return self._without_reminders(messages)[0] if self._reminders else messages

    def missing(self, entry: Entry, anchor: str, draft: Draft) -> Entry | None:
        if "extra" in entry.notes and entry.turn and not _files(entry.turn.message):
            return replace(entry, whereabouts=Whereabouts.DROPPED)
        return None

    def revised(self, entry: Entry, turn: Turn) -> Entry | None:
        if not entry.turn or "enriched" not in entry.notes:
            return None
        if not _holds(entry.turn.message, turn.message):
            return None  # it has something new, such as a mask, which must be sent
        if _files(entry.turn.message) != _files(turn.message):
            return None
        first = entry.instead or entry.turn.message
        # The notes go, since a second change is no longer the marked one.
        return replace(entry, turn=turn, instead=first, notes=entry.notes - _NOTES)

    async def prepare(self, draft: Draft) -> None:
        entries = draft.entries
        for at in reversed(range(len(entries))):
            turn = entries[at].turn
            if entries[at].has_thinking:
                break  # what precedes it has been sent before
            if turn and not entries[at].instead and _marked.get(turn.digest):
                beside = entries[max(at - 1, 0) : at] + entries[at + 1 : at + 2]
                entries[at] = entries[at].noting(*_notes_for(turn, beside))

    def conclude(self, draft: Draft) -> None:
        if not self._reminders:
            return
        if found := self._without_reminders(draft.body["messages"])[1]:
            reminder = Addition(turn_scoped("\n\n".join(dict.fromkeys(found))))
            slot, _ = slot_after(draft.newest_first())
            for addition in heeded([reminder], draft.body["model"], slot):
                draft.entries.append(Entry(addition=addition))
            draft.add_betas(CLEAR_AT_BETA)

    def _without_reminders(self, messages: list[Json]) -> tuple[list[Json], list[str]]:
        if messages[-1]["role"] != "user":
            return messages, []  # a system message needs a user turn to follow
        kept: list[Json] = []
        found = []
        for message in messages:
            content = blocks(message)
            last = text({"content": content[-1:]}).strip()
            has_company = len(content) > 1 or bool(kept and kept[-1]["role"] == "user")
            if message["role"] == "user" and last in self._reminders and has_company:
                found.append(last)
                kept += [{**message, "content": content[:-1]}] if content[1:] else []
            else:
                kept.append(message)
        return kept, found


def _notes_for(turn: Turn, beside: list[Entry]) -> Iterable[str]:
    """A whole message may go only if the user's own stands beside it."""
    own = [
        other.message
        for other in (entry.turn for entry in beside)
        if other
        and other.message.get("role") == "user"
        and not _marked.get(other.digest)
    ]
    if any(_holds(turn.message, message) for message in own):
        return ["extra"]  # it quotes that message, and must not be taken for it
    return _NOTES if own else ["enriched"]


def _files(message: Json) -> list[Json]:
    """Those that it only names. The program may delete them once they are sent."""
    sources = [block.get("source") for block in blocks(message, "image", "document")]
    return [
        source for source in sources if source and source["type"] in ("file", "url")
    ]


def _holds(whole: Json, part: Json) -> bool:
    """Whether the model, given `whole`, misses nothing of `part`."""
    if whole.get("role") != part["role"]:
        return False
    return all(
        block["text"].strip() in text(whole)
        if block["type"] == "text"
        else block in blocks(whole)
        for block in blocks(part)
    )
