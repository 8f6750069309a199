"""Reads the plain JSON Lines records that release 0.1.0 stored."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace

from .content import Json
from .prompts import prompt_text
from .transcript import Entry, Transcript, Whereabouts
from .turns import Turn
from .updates import Addition, Opening, Standing

_SPLICED = "enriched"  # the note by which `KeepContext` knows a turn


def read(key: str | None, rows: Mapping[str, bytes]) -> Transcript:
    chain: dict[str, list[Json]] = {}
    while key and key not in chain:
        chain[key] = [json.loads(line) for line in rows[key].splitlines()]
        if chain[key][0]["version"] != 1:
            raise ValueError("its format is unknown")
        key = chain[key][0]["parent"]
    prefix: Json = {}
    items: list[Json] = []
    for header, *parts in reversed(chain.values()):
        prefix, betas, earlier, items = (
            header.get("prefix", prefix),
            header["betas"],
            items,
            [],
        )
        for part in parts:
            items += earlier[slice(*part)] if isinstance(part, list) else [part]

    changes = [item.get("change", {}) for item in items]
    declared = tuple(tool for change in changes for tool in change.get("declared", ()))
    is_changed = any("added" in change or "withdrawn" in change for change in changes)
    # Thinking is bound to what 0.1.0 showed, so that stays, revoked. New data does not.
    standing = Standing(None if is_changed else prompt_text(prefix.get("system")), True)
    entries = [entry for item in items if (entry := _entry(item))]
    if any("cut" in item.get("tags", ()) for item in items):
        # Its window was full, so the next exchange pushes out the two oldest messages.
        shown = [e for e in entries if e.turn and e.whereabouts is Whereabouts.SHOWN]
        leaving = [entry for entry in shown[:2] if entry.message]
        dropped = {e: replace(e, whereabouts=Whereabouts.DROPPED) for e in leaving}
        entries = [dropped.get(entry, entry) for entry in entries]
    return Transcript(Opening(prefix, standing, declared, frozenset(betas)), entries)


def _entry(item: Json) -> Entry | None:
    tags, sent = item.get("tags", ()), item.get("sent")
    if "summary" in tags or not ("turn" in item or "digests" in item):
        return Entry(addition=Addition(sent)) if sent else None
    if (
        "sent" in item and sent is None
    ):  # summarised or hidden: a deletion would not show
        return None
    if "turn" in item:
        turn = Turn.of(item["turn"])
    else:
        turn = Turn(item["digests"][1], item["digests"][2], {}, {})
    whereabouts = Whereabouts.DROPPED if "missing" in tags else Whereabouts.SHOWN
    is_spliced = sent is None and turn.message.get("role") == "user"
    notes = frozenset([_SPLICED] if is_spliced else [])
    return Entry(turn, None, whereabouts, sent, "bare" in tags, notes=notes)
