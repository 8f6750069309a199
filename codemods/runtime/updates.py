"""Works out the messages that bring a request's prompt and tools into force.

`Prefix` puts them into the program's list, and the ledger into its transcript.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

from .content import Json, blocks, marked_like, unmarked, without
from .prompts import (
    Prompt,
    change_in_words,
    cut_to,
    first_paragraphs,
    prompt_text,
    shared_start,
)
from .sending import with_edit
from .support import WITHOUT_INLINE_TOOLS, resolved
from .tools import tool_update

INLINE_TOOLS_BETA = "inline-tools-2026-09-15"
TOOL_CHANGES_BETA = "mid-conversation-tool-changes-2026-07-01"
CLEAR_AT_BETA = "mid-conversation-system-clear-at-2026-08-21"
THRESHOLD_BETA = "compact-2026-01-12"
_CONTINUES = "The system prompt continues, as it stands now:\n\n"


class Standing(NamedTuple):
    """The prompt text that the lasting messages keep in force."""

    text: str | None  # None once a summary has swallowed a change to it
    is_revocable: bool  # whether it may stay in view when the program withdraws it


@dataclass(frozen=True)
class Opening:
    """What every request of a conversation sends ahead of its messages."""

    fields: Json  # the first `system` and `tools`
    standing: Standing
    declared: tuple[Json, ...] = ()  # tools that came later, where none can be inline
    betas: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Addition:
    """A message that the program did not write."""

    message: Json
    standing: Standing | None = None  # after it, if it changes that
    data: str = ""  # the prompt data that it shows or, for a summary, was written from

    @property
    def is_summary(self) -> bool:
        return bool(self.message["role"] == "assistant")


class Slot(Enum):
    """What may follow the last message."""

    OPEN = "anything"
    AFTER_RESULTS = "anything, but Haiku heeds it only after some text"
    HELD = "only text, since a server tool still owes its result"
    PAUSED = "nothing"


class Update(NamedTuple):
    opening: Opening
    additions: list[Addition]


def open_with(request: Json, prompt: Prompt, earlier: Opening | None) -> Opening:
    """A new opening. Of data, it takes only what is not known to change."""
    fields: Json = {
        name: request[name] for name in ("system", "tools") if name in request
    }
    lasting = prompt.text
    if prompt.fixed_paragraphs is not None:
        lasting = first_paragraphs(lasting, prompt.fixed_paragraphs)
    if earlier and not prompt.is_own:
        lasting = shared_start(prompt_text(earlier.fields.get("system")), lasting)
    if lasting != prompt.text:
        system = cut_to(fields.pop("system"), lasting)
        fields |= {"system": system} if system else {}
    return Opening(fields, Standing(lasting, prompt.is_own))


def opened(request: Json, opening: Opening) -> Json:
    """The request with the opening's `system` and `tools`, and its own markers."""
    sent = without(request, "system", "tools")
    for name, value in opening.fields.items():
        current = request.get(name)
        sent[name] = (
            value if value == current else marked_like(unmarked(value), current)
        )
    if opening.declared:
        sent["tools"] = [*sent["tools"], *opening.declared]
    if sent.get("tools") and not request.get("tools"):
        sent["tool_choice"] = {"type": "none"}
    if THRESHOLD_BETA in opening.betas:
        # Its block is refused without the rule, so that gets a trigger out of reach.
        trigger = {"type": "input_tokens", "value": 1_000_000}
        sent = with_edit(sent, {"type": "compact_20260112", "trigger": trigger})
    return sent


def update_due(
    opening: Opening,
    additions: Sequence[Addition],
    request: Json,
    prompt: Prompt,
    platform: str,
    newest_first: Iterable[Json],
) -> Update | None:
    """None if nothing that can be appended would do, and a new opening is needed."""
    standing = opening.standing
    earlier_changes: list[Json] = []
    for addition in additions:
        standing = addition.standing or standing
        if addition.is_summary:
            if not still_holds(prompt, addition.data):
                return None
            earlier_changes += addition.message["content"][0].get("tool_changes") or ()
        elif not addition.data:
            earlier_changes += blocks(addition.message, "tool_addition", "tool_removal")

    lasting = _lasting_text(opening, standing, prompt)
    inline = platform not in WITHOUT_INLINE_TOOLS
    first_tools = opening.fields.get("tools")
    tools = tool_update(first_tools, opening.declared, earlier_changes, request, inline)
    if tools is None or (lasting != standing.text and not standing.is_revocable):
        return None
    data = prompt.text[len(lasting) :].strip()
    if tools.to_declare:
        opening = replace(opening, declared=(*opening.declared, *tools.to_declare))
    is_changed = lasting != standing.text or bool(tools.changes)
    if not (is_changed or data or any(addition.data for addition in additions[-1:])):
        return Update(opening, [])

    slot, in_view = slot_after(newest_first)
    passing = Addition(turn_scoped(_CONTINUES + data), data=data)
    if slot is Slot.PAUSED:  # no user message has cleared what was sent last
        expected = [passing.message] if data else []
        shown = [m for m in in_view if str(m["content"]).startswith(_CONTINUES)]
        return Update(opening, []) if shown == expected else None

    added, betas = [], set()
    if is_changed and slot is not Slot.HELD:
        content = list(tools.changes)
        if lasting != standing.text:
            words = change_in_words(standing.text, lasting)
            content.insert(0, {"type": "text", "text": words})
        if tools.changes:
            betas.add(INLINE_TOOLS_BETA if inline else TOOL_CHANGES_BETA)
        now = standing._replace(text=lasting) if lasting != standing.text else None
        added.append(Addition({"role": "system", "content": content}, now))
    if data:
        added.append(passing)
        betas.add(CLEAR_AT_BETA)
    opening = replace(opening, betas=opening.betas | betas)
    return Update(opening, heeded(added, request["model"], slot))


def heeded(additions: list[Addition], model: str, slot: Slot) -> list[Addition]:
    """System messages, behind whatever this model needs in order to follow them."""
    if additions and slot is Slot.AFTER_RESULTS and "haiku" in resolved(model):
        notice = {"role": "user", "content": "(A system message follows.)"}
        return [Addition(notice), *additions]
    return additions


def reopened(
    earlier: Opening | None,
    request: Json,
    prompt: Prompt,
    platform: str,
    newest_first: Iterable[Json],
) -> Update:
    """The opening and additions for a request that holds no thinking."""
    opening = open_with(request, prompt, earlier)
    update = update_due(opening, [], request, prompt, platform, newest_first)
    return update or Update(open_with(request, Prompt(prompt.text), None), [])


def turn_scoped(words: str) -> Json:
    return {"role": "system", "content": words, "clear_at": "next_user_message"}


def still_holds(prompt: Prompt, data: str) -> bool:
    """Whether the prompt has every line of this data."""
    return not data or set(data.splitlines()) <= {"", *prompt.text.splitlines()}


def _lasting_text(opening: Opening, standing: Standing, prompt: Prompt) -> str:
    if prompt.is_own and standing.is_revocable:
        return prompt.text
    first = prompt_text(opening.fields.get("system"))
    return shared_start(first if standing.text is None else standing.text, prompt.text)


def slot_after(newest_first: Iterable[Json]) -> tuple[Slot, list[Json]]:
    """Also the system messages that no user message has followed yet."""
    slot, in_view, answered, has_user = None, [], set(), False
    for message in newest_first:
        if message["role"] == "system":
            in_view += [] if has_user else [message]
        elif message["role"] == "user":
            has_user = True
            has_results = bool(blocks(message, "tool_result"))
            if slot is None:
                is_result = blocks(message)[-1]["type"] == "tool_result"
                slot = Slot.AFTER_RESULTS if is_result else Slot.OPEN
            if slot is Slot.PAUSED or not has_results:
                break  # the turn began here
        else:
            slot = slot or Slot.PAUSED
            answered |= {block.get("tool_use_id") for block in blocks(message)}
            calls = blocks(message, "server_tool_use", "mcp_tool_use")
            if has_user and any(call["id"] not in answered for call in calls):
                return Slot.HELD, in_view
    return slot or Slot.PAUSED, in_view
