"""Lines the program's messages up with the request that its newest reply answered.

If every difference is marked, all that was sent is sent again. If not, the draft takes
the floor: the program's own version, less the thinking that its edit spoils.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from .content import THINKING, blocks
from .transcript import Draft, Entry, Policy, Whereabouts
from .turns import Turn


def replay(draft: Draft, reply_at: int, policies: Sequence[Policy]) -> None:
    """Fills the draft. `reply_at` is where that reply stands among the turns."""
    assert draft.previous
    earlier, later = draft.turns[:reply_at], draft.turns[reply_at:]
    entries = draft.previous.entries
    if later[0].is_summary:  # the program's own compaction rule has replaced the rest
        entries = []
    if policies or not [entry for entry in entries if entry.instead]:
        explained = _explained(entries, earlier, later[0], draft, policies)
    else:  # no policy would ever take these earlier forms out of view
        explained, entries = None, list(takewhile(lambda e: not e.instead, entries))
    if explained is not None:
        # Thinking is also bound to what stands ahead of it in its own message.
        is_spoiled = draft.previous.thinks_first and _thinks_late(later[0])
        draft.entries = explained + [Entry(turn, is_bare=is_spoiled) for turn in later]
        if is_spoiled:
            draft.warn("a block was put ahead of a reply's thinking")
        return
    kept, count = _untouched(entries, earlier)
    draft.entries = kept + [Entry(turn, is_bare=True) for turn in draft.turns[count:]]
    draft.warn(f"the history was changed from messages[{count}] on, after it was sent")


def _thinks_late(reply: Turn) -> bool:
    return bool(reply.thinking) and blocks(reply.message)[0]["type"] not in THINKING


def _explained(
    entries: list[Entry],
    turns: list[Turn],
    reply: Turn,
    draft: Draft,
    policies: Sequence[Policy],
) -> list[Entry] | None:
    """Works backwards from the reply, which takes the latest of equal messages."""
    if [entry.turn for entry in entries if entry.turn] == turns:
        return entries  # the usual case: `read` found each message as it was
    result: list[Entry] = []
    waiting = len(turns)  # how many of the program's messages have no entry yet
    anchor = reply.thinking
    is_pruned = False  # thinking may go from the oldest on, but never from the middle
    for at in reversed(range(len(entries))):
        entry: Entry | None = entries[at]
        old = entries[at].turn
        if old is not None:
            anchor = old.thinking or anchor
            turn = turns[waiting - 1] if waiting else None
            if turn is not old or entries[at].whereabouts is not Whereabouts.SHOWN:
                if turn and _follows_own_summary(turn, entries[: at + 1]):
                    return [Entry(turn), *reversed(result)]
                entry = _current(entries[at], turn, anchor, draft, policies)
            if entry is None:
                return None
            if entry.whereabouts is Whereabouts.SHOWN:
                waiting -= 1
            if is_pruned and entry.has_thinking:
                entry = replace(entry, is_bare=True)
            is_pruned |= entry is not entries[at] and (
                entries[at].has_thinking and not entry.has_thinking
            )
        result.append(entry or entries[at])
    return None if waiting else result[::-1]


def _current(
    entry: Entry,
    turn: Turn | None,
    anchor: str,
    draft: Draft,
    policies: Sequence[Policy],
) -> Entry | None:
    """The entry as things stand, given the program's message that may be it."""
    old = entry.turn
    assert old
    is_same = turn is not None and _is_same(old, turn)
    if is_same and entry.is_summarised:
        return None  # the program shows it again, and the summary cannot
    is_changed = turn and not (is_same and turn.thinking == old.thinking)
    if turn and is_changed and (revised := _revised(entry, turn, policies)):
        return revised
    if is_same:
        return replace(entry, turn=turn, whereabouts=Whereabouts.SHOWN)
    if entry.whereabouts is Whereabouts.DROPPED:
        return entry if policies else None
    if not (old.message or entry.is_summarised):
        return None
    if missing := _missing(entry, anchor, draft, policies):
        return missing
    # Two marks may have come since the record: one changed it, and the other cut it.
    for policy in policies:
        cut = policy.cut_ahead_of(anchor, draft)
        if cut and (revised := _revised(entry, cut, policies)):
            return _missing(revised, anchor, draft, policies)
    return None


def _revised(entry: Entry, turn: Turn, policies: Sequence[Policy]) -> Entry | None:
    for policy in policies if entry.whereabouts is Whereabouts.SHOWN else ():
        if revised := policy.revised(entry, turn):
            return revised
    return None


def _missing(
    entry: Entry, anchor: str, draft: Draft, policies: Sequence[Policy]
) -> Entry | None:
    for policy in policies:
        if missing := policy.missing(entry, anchor, draft):
            return missing
    return None


def _is_same(old: Turn, turn: Turn) -> bool:
    return old.digest == turn.digest and turn.thinking in (old.thinking, "")


def _follows_own_summary(turn: Turn, covered: list[Entry]) -> bool:
    """Whether the program had the server sign a summary of what it sent unchanged."""
    if not any(block.get("signature") for block in blocks(turn.message, "compaction")):
        return False
    return all(
        entry.turn
        and entry.turn.digest != turn.digest
        and entry.whereabouts is Whereabouts.SHOWN
        and not (entry.instead or (entry.is_bare and entry.turn.thinking))
        for entry in covered
    )


def _untouched(entries: list[Entry], turns: list[Turn]) -> tuple[list[Entry], int]:
    """The entries up to the last thinking that no edit precedes, and their turns."""
    kept: list[Entry] = []
    taken = standing = count = 0
    for entry in entries:
        if entry.addition and not entry.addition.is_summary:
            kept.append(entry)
            continue
        old, turn = entry.turn, turns[taken] if taken < len(turns) else None
        if not old or not turn or entry.whereabouts is not Whereabouts.SHOWN:
            break
        if (old.digest, old.thinking) != (turn.digest, turn.thinking):
            break
        kept.append(entry if turn is old else replace(entry, turn=turn))
        taken += 1
        if entry.has_thinking:
            standing, count = len(kept), taken
    return kept[:standing], count
