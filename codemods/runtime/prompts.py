"""A system prompt: which part of it may last, and the words for a change to it.

A prompt is data unless it is marked. Data must leave the model's view when the program
withdraws it, so only the paragraphs that have never changed are sent to last.
"""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Any, NamedTuple, TypeVar

from .content import Json, blocks, hashed, text, wire
from .recent import Recent

T = TypeVar("T")
_BREAK = re.compile(r"\n\s*\n")
_HEADING = re.compile(r"(?m)^[ \t]*(#{1,6} .*|<[^/\n]*>|.{1,200}:)[ \t]*$")


class Prompt(NamedTuple):
    text: str
    is_own: bool = False  # holds nothing but the program's wording, numbers and dates
    fixed_paragraphs: int | None = None  # how many at its start are constant, if known


_marked: Recent[Prompt] = Recent()


def own_wording(system: T) -> T:
    """Marks a prompt whose earlier wording may stay in the model's view, revoked."""
    _marked.put(hashed(prompt_text(wire(system))), Prompt("", is_own=True))
    return system


def with_data(system: T, fixed_paragraphs: int) -> T:
    """Marks where a prompt's data starts, so that no thinking is spent finding out."""
    _marked.put(hashed(prompt_text(wire(system))), Prompt("", False, fixed_paragraphs))
    return system


def prompt_text(system: Any) -> str:
    if isinstance(system, str):
        return system.strip()
    return text({"content": system}).strip() if isinstance(system, list) else ""


def as_marked(system: Any) -> Prompt:
    words = prompt_text(system)
    mark = _marked.get(hashed(words)) if _marked else None
    return Prompt(words, mark.is_own, mark.fixed_paragraphs) if mark else Prompt(words)


def first_paragraphs(prompt: str, count: int) -> str:
    ends = [0, *(gap.start() for gap in _BREAK.finditer(prompt)), len(prompt)]
    return prompt[: ends[min(count, len(ends) - 1)]].rstrip()


def shared_start(earlier: str, prompt: str) -> str:
    """All of `earlier` if the prompt goes on from it, else the paragraphs that stay."""
    if prompt == earlier or prompt.startswith(earlier + "\n"):
        return earlier
    pairs = zip(_paragraphs(earlier), _paragraphs(prompt), strict=False)
    same = takewhile(lambda pair: pair[0] == pair[1], pairs)
    return first_paragraphs(prompt, len(list(same)))


def cut_to(system: Any, start: str) -> Any:
    """The `system` argument with only the text that it starts with, in its own form."""
    if isinstance(system, str):
        return start
    kept: list[Json] = []
    for block in blocks({"content": system}):
        words = block["text"].strip()
        if start and words:
            kept.append({**block, "text": words[: len(start)]})
            start = start[len(words) :].lstrip()
    return kept


def change_in_words(old: str | None, new: str) -> str:
    """`old` is None where the model may no longer see all of it."""
    before, after = _paragraphs(old or ""), _paragraphs(new)
    if not before or not (_can_be_named(before) and _can_be_named(after)):
        rest = f" It now reads:\n\n{new}" if new else ""
        return f"The system prompt has changed, and none of the old one applies.{rest}"

    revoked, added = [], []
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    for kind, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        if kind == "equal":
            continue
        for opening in map(_opening, before[old_from:old_to]):
            revoked.append(f"The passage that begins {opening} no longer applies.")
        if new_to > new_from:
            added += [f"New, {_place(after[:new_from])}:", *after[new_from:new_to]]
    # In the other order, a passage that has moved up would be revoked in both places.
    lead = "The system prompt has changed. Whatever is not named here still applies."
    return "\n\n".join([lead, *revoked, *added])


def _can_be_named(paragraphs: list[str]) -> bool:
    """A passage is named by its opening, so that must be unique."""
    return len(set(map(_opening, paragraphs))) == len(paragraphs)


def _place(ahead: list[str]) -> str:
    """Without its heading a paragraph can mean the opposite, as under "Forbidden:"."""
    if not ahead:
        return "at the start"
    place = f"after the passage that begins {_opening(ahead[-1])}"
    headings = _HEADING.findall("\n".join(ahead))
    return (
        f'{place}, where the last heading was "{headings[-1]}"' if headings else place
    )


def _paragraphs(prompt: str) -> list[str]:
    return [part.rstrip() for part in _BREAK.split(prompt)] if prompt else []


def _opening(paragraph: str) -> str:
    words = " ".join(paragraph.split())
    return f'"{words[:160]}..."' if len(words) > 160 else f'"{words}"'
