"""Reads the plain JSON Lines records that release 0.1.0 stored.

Thinking is bound to what that release sent, so the conversation goes on from there.
It knew no marks, so its own notes stand in for those of the last request.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace

from .content import THINKING, Json, blocks
from .prompts import prompt_text
from .sending import BINDING_BETA
from .transcript import Entry, Transcript, Whereabouts
from .turns import Turn
from .updates import Addition, Opening, Standing


def read(key: str, rows: Mapping[str, bytes]) -> Transcript:
    prefix, betas, items = _request(key, rows)
    entries = [entry for item in items if (entry := _entry(item))]
    _allow_for_splice(entries)
    if any("cut" in item.get("tags", ()) for item in items):
        _allow_for_slide(entries)

    changes = [item.get("change", {}) for item in items]
    declared = tuple(tool for change in changes for tool in change.get("declared", ()))
    if any("added" in change or "withdrawn" in change for change in changes):
        # The wording that 0.1.0 showed stays in view, revoked. New data does not.
        standing = Standing(None, is_revocable=True)
    else:
        standing = Standing(prompt_text(prefix.get("system")), is_revocable=False)
    # That release sent this beta with every request, and did not record it.
    opening = Opening(prefix, standing, declared, frozenset([*betas, BINDING_BETA]))
    return Transcript(opening, entries)


def _request(key: str, rows: Mapping[str, bytes]) -> tuple[Json, list[str], list[Json]]:
    """The prefix, betas and items of a record, with what its ancestors supply."""
    chain: dict[str, list[Json]] = {}
    while key and key not in chain:
        chain[key] = [json.loads(line) for line in rows[key].splitlines()]
        if chain[key][0]["version"] != 1:
            raise ValueError("its format is unknown")
        key = chain[key][0]["parent"]
    prefix: Json = {}
    items: list[Json] = []
    for header, *parts in reversed(chain.values()):
        prefix = header.get("prefix", prefix)
        earlier, items = items, []
        for part in parts:
            items += earlier[slice(*part)] if isinstance(part, list) else [part]
    return prefix, header["betas"], items


def _entry(item: Json) -> Entry | None:
    """None for what cannot be carried over. The program's version then wins."""
    tags, sent = item.get("tags", ()), item.get("sent")
    if "summary" in tags or not ("turn" in item or "digests" in item):
        return Entry(addition=Addition(sent)) if sent else None
    if "digests" in item:
        turn = Turn(item["digests"][1], item["digests"][2], {}, {})
    elif sent and "reminded" in tags and "unspliced" not in tags:
        turn, sent = Turn.of(sent), None  # `KeepContext` reads it without the reminder
    else:
        turn = Turn.of(item["turn"])

    # Held, so that a marked limit lets a later deletion be noticed.
    whereabouts = Whereabouts.SHOWN
    if "missing" in tags:
        whereabouts = Whereabouts.HELD if "cut" in tags else Whereabouts.DROPPED
    if "sent" in item and item["sent"] is None:
        if whereabouts is not Whereabouts.HELD:
            return None
        return Entry(turn, whereabouts=whereabouts, is_summarised=True)
    if any(tag.startswith("tool_use:") for tag in tags):
        return None  # the server cleared its input, which no policy does any more

    notes = set()
    for tag in tags:
        kind, _, call = tag.partition(":")
        if kind == "tool_result":  # the server cleared it, and must go on doing so
            notes |= {f"blank {call}", f"cleared {call}"}
    is_stripped = bool(sent and turn.thinking and not blocks(sent, *THINKING))
    is_bare = "bare" in tags or is_stripped
    return Entry(turn, None, whereabouts, sent, is_bare, notes=frozenset(notes))


def _allow_for_splice(entries: list[Entry]) -> None:
    """Only the newest question can still hold context that the history lacks."""
    for at in reversed(range(len(entries))):
        entry = entries[at]
        message = entry.turn.message if entry.turn else {}
        if message.get("role") == "user" and not blocks(message, "tool_result"):
            if not entry.instead:
                entries[at] = entry.noting("enriched")
            return


def _allow_for_slide(entries: list[Entry]) -> None:
    """The window was full, so the next exchange pushes out its two oldest messages."""
    shown = [e for e in entries if e.turn and e.whereabouts is Whereabouts.SHOWN]
    for entry in shown[:2]:
        if entry.message:
            entries[entries.index(entry)] = replace(entry, whereabouts=Whereabouts.HELD)
