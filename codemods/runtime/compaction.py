"""Puts off a marked size limit, and has the server summarise what it dropped."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile
from typing import Any, Generic, TypeVar

from .content import blocks, digest
from .recent import Recent
from .summaries import (
    MAX_SUMMARISED,
    SURE_TRIGGER,
    Style,
    Summary,
    can_summarise,
    data_in_view,
    instructions_for,
    start_of_tail,
    summarise,
)
from .transcript import Draft, Entry, Policy, Whereabouts
from .turns import Turn, read

Messages = TypeVar("Messages")
_UNREADABLE = (AttributeError, LookupError, TypeError)  # then it is simply not marked


@dataclass
class _Window:
    """A limit that has just left out messages which the program still holds."""

    source: Sequence[Any]
    behind: list[Any]
    kept: Any  # the program may go on to change it
    as_cut: list[Any]
    draft: Draft | None = None  # the one that `names` was worked out for
    names: set[tuple[str, str]] = field(default_factory=set)


_window: ContextVar[_Window | None] = ContextVar("window", default=None)
_discarded: Recent[bool] = Recent()  # by the next reply's signature, and a digest
_summaries: Recent[Summary] = Recent(64)  # so that a retry does not pay again


class size_limit(Generic[Messages]):
    """Marks one cut as a size limit: `size_limit(history)[-20:]`.

    It does just what the list would, and tells the ledger which messages went.
    `discards` says that the program keeps them nowhere, so none can be deleted later.
    `keeps_first` is how many of the oldest messages the program puts back.
    """

    def __init__(
        self, messages: Messages, discards: bool = False, keeps_first: int = 0
    ):
        self._messages: Any = messages
        self._discards, self._keeps_first = discards, keeps_first

    def __getitem__(self, span: slice) -> Messages:
        kept: Messages = self._messages[span]
        if isinstance(self._messages, (list, tuple)):
            self._note(self._messages, kept)
        return kept

    def __delitem__(self, span: int | slice) -> None:
        self._change("__delitem__", span)

    def pop(self, index: int) -> Any:
        return self._change("pop", index)

    def popleft(self) -> Any:
        return self._change("popleft")

    def append(self, message: Any) -> None:
        """For a deque with a `maxlen`."""
        before = [*self._messages, message]  # its thinking may be what names the cut
        self._messages.append(message)
        self._note(before, self._messages)

    def _change(self, method: str, *arguments: Any) -> Any:
        before = list(self._messages)
        result = getattr(self._messages, method)(*arguments)
        self._note(before, self._messages)
        return result

    def _note(self, before: Any, kept: Any) -> None:
        remaining = {id(message) for message in kept}
        gone = [at for at, message in enumerate(before) if id(message) not in remaining]
        if not self._discards:
            source, behind = before, [before[at] for at in gone]
            earlier = _window.get()
            # A second cut of the same list, as when a limit repairs its first message.
            if earlier and earlier.kept is self._messages:
                source, behind = earlier.source, earlier.behind + behind
            _window.set(_Window(source, behind, kept, list(kept)))
        elif gone := [at for at in gone if at >= self._keeps_first]:
            with suppress(*_UNREADABLE):
                _discard(before, gone)


def _discard(before: Any, gone: list[int]) -> None:
    waiting, places = [], set(gone)
    for at in range(gone[0], len(before)):
        turn = Turn.of(_as_message(before[at]))
        waiting += [turn.digest] if at in places else []
        if turn.thinking:
            for each in waiting:
                _discarded.put((turn.thinking, each), True)
            if at >= gone[-1]:
                return
            waiting = []


def _as_message(row: Any) -> Any:
    return {"role": row["role"], "content": row["content"]}


def _held(draft: Draft) -> set[tuple[str, str]]:
    """What the program still holds behind the limit that this request was cut by."""
    window = _window.get()
    if window and window.draft is not draft and draft.previous:
        window.draft, window.names = draft, set()
        known = [entry.turn for entry in draft.previous.entries if entry.turn]
        with suppress(*_UNREADABLE):
            if _is_cut_by(window, draft.turns):
                present = set(map(id, window.source))
                rows = [row for row in window.behind if id(row) in present]
                behind = read(map(_as_message, rows), known)
                window.names = {(turn.digest, turn.thinking) for turn in behind}
    return window.names if window else set()


def _is_cut_by(window: _Window, turns: list[Turn]) -> bool:
    """Whether the window that was marked has this request's newest reply.

    An older mark cannot tell what has been deleted since. A tool loop that appends to
    the window itself keeps its mark, but only until the next question.
    """
    if _replies(window.kept) > _replies(window.as_cut):
        last = turns[-1].message
        is_question = last["role"] == "user" and not blocks(last, "tool_result")
        if is_question or last["role"] != window.kept[-1]["role"]:
            return False
    replies = [turn for turn in turns if turn.message["role"] == "assistant"]
    places = {turn.thinking: at for at, turn in enumerate(replies) if turn.thinking}
    rows = (row for row in reversed(window.kept) if row["role"] == "assistant")
    for count, row in enumerate(rows, 1):
        at = places.get(Turn.of(_as_message(row)).thinking)
        if at is not None:
            return at + count >= len(replies)
    return False


def _replies(rows: Iterable[Any]) -> int:
    return sum(row["role"] == "assistant" for row in rows)


@dataclass(frozen=True)
class Compaction(Policy):
    """Honours `size_limit`: what it drops is sent until a summary is worth a request.

    `cuts=False` honours no mark. `keeps_first` says that the first messages must stay
    word for word, so the limit is applied in large steps, without a summary.
    """

    style: Style = "auto"
    instructions: str | None = None
    cuts: bool = True
    keeps_first: bool = False
    asks_api = True

    def missing(self, entry: Entry, anchor: str, draft: Draft) -> Entry | None:
        turn = entry.turn
        if not self.cuts or turn is None:
            return None
        if _discarded.get((anchor, turn.digest)):
            return replace(entry, whereabouts=Whereabouts.DROPPED)
        # A version 1 record names no model, and has no marks for its earlier cuts.
        is_inherited = draft.previous is not None and not draft.previous.model
        if is_inherited and entry.whereabouts is Whereabouts.HELD and not _window.get():
            return replace(entry, whereabouts=Whereabouts.DROPPED)
        if (turn.digest, turn.thinking) not in _held(draft):
            return None
        if entry.whereabouts is Whereabouts.HELD:
            return entry
        return replace(entry, whereabouts=Whereabouts.HELD)

    def cut_ahead_of(self, anchor: str, draft: Draft) -> Turn | None:
        window = _window.get()
        if not (window and draft.previous and _held(draft)):
            return None
        known = [entry.turn for entry in draft.previous.entries if entry.turn]
        with suppress(*_UNREADABLE):
            for turn, reply in pairwise(read(map(_as_message, window.source), known)):
                # One that is known may only have moved up, after a deletion.
                if anchor and reply.thinking == anchor:
                    return None if turn.digest in {k.digest for k in known} else turn
        return None

    async def shrink(self, draft: Draft) -> None:
        # By place, since a record that was loaded may have one entry in several.
        places = [at for at, entry in enumerate(draft.entries) if entry.message]
        sent = [draft.entries[at] for at in places]
        messages = [entry.message for entry in sent if entry.message]
        dropped = len(list(takewhile(lambda entry: not _is_shown(entry), sent)))
        tail = start_of_tail([message["role"] for message in messages], dropped)
        if self.keeps_first or not any(entry.turn for entry in sent[:tail]):
            return
        load = draft.load()
        if self.style == "threshold":
            tail = len(sent)
            draft.may_overrun = load.sent.tokens < SURE_TRIGGER
            if draft.may_overrun or not load.fits(draft.channel.platform):
                return
        elif draft.load(sent[tail:]).is_outgrown:
            return  # a summary would not be enough

        covered, messages = sent[:tail], messages[:tail]
        additions = [entry.addition for entry in covered if entry.addition]
        data = data_in_view(draft.opening, messages, additions)
        is_small = sum(entry.size.tokens for entry in covered) < MAX_SUMMARISED
        if not is_small or not can_summarise(
            draft.body, draft.prompt, data, self.style
        ):
            return
        key = digest([messages, draft.opening.fields, self.style, draft.body["model"]])
        summary = _summaries.get(key) if any(e.has_thinking for e in covered) else None
        summary = summary or await summarise(
            draft.channel.ask,
            draft.body,
            draft.prompt,
            draft.opening,
            messages,
            additions,
            self.style,
            instructions_for(self.instructions, load.own.tokens),
        )
        if summary:
            _summaries.put(key, summary)
            _put_in(draft, summary, places[tail - 1] + 1)
        else:  # one failure is no reason to give up the thinking
            draft.is_overdue = True
            draft.may_overrun = not (draft.previous and draft.previous.is_overdue)


def _is_shown(entry: Entry) -> bool:
    return entry.turn is not None and entry.whereabouts is Whereabouts.SHOWN


def _put_in(draft: Draft, summary: Summary, end: int) -> None:
    covered = draft.entries[:end]
    tail: Iterable[Entry] = (
        Entry(addition=summary.followed_by(entry.addition)) if entry.addition else entry
        for entry in draft.entries[end:]
    )
    if summary.is_threshold:
        tail = [
            Entry(e.turn, is_bare=True, notes=frozenset() if e.instead else e.notes)
            for e in covered
            if _is_shown(e)
        ]
        draft.opening = summary.opening
    traces = [
        Entry(entry.turn, whereabouts=Whereabouts.HELD, is_summarised=True)
        for entry in covered
        if entry.whereabouts is Whereabouts.HELD
    ]
    draft.entries = [*traces, Entry(addition=summary.addition), *tail]
    draft.add_betas(*summary.opening.betas)
