"""Recognises the floor: an edit that is sent as it is, without the thinking that it spoils."""

import threading

from codemods.proof.judge import Outcome, Verdict
from codemods.proof.snapshot import Marks, Snapshot, marks_of
from codemods.proof.tracker import Tracker
from codemods.report.wording import plural
from codemods.standin import Exchange


class FloorVerdict(Verdict):
    """A pass that cost some reasoning."""


class Floor:
    """Give `add` every exchange of a run. It sees each edit, where a judge names only the first."""

    def __init__(self) -> None:
        self._tracker = Tracker()
        self._lock = threading.Lock()
        self._has_fault = False
        self._edited = 0  # requests
        self._thinking_of: dict[str, int] = {}  # how many blocks a reply had, by its marks
        self._due = 0  # the blocks of every reply that was sent back, at each request
        self._kept = 0  # those of them that went with it

    def close(self) -> None:
        with self._lock:
            self._tracker.close()

    def add(self, exchange: Exchange) -> None:
        with self._lock:
            if exchange.refused or exchange.spoiled or exchange.tampered:
                self._has_fault = True
            if not self._has_fault and exchange.kind != "count_tokens":
                self._follow(exchange)

    def _follow(self, exchange: Exchange) -> None:
        snapshot = Snapshot(exchange.body, exchange.fetched)
        step = self._tracker.add(snapshot, exchange.reply)
        if step.edits:
            self._edited += 1
        elif step.lost_thinking:
            self._has_fault = True  # no edit had spoiled it
        for _, marks in snapshot.replies():
            self._kept += len(marks.signatures)
            self._due += len(marks.signatures) or self._thinking_born_with(marks)
        if exchange.reply:
            marks = marks_of(exchange.reply)
            self._thinking_of |= dict.fromkeys(marks.all, len(marks.signatures))

    def _thinking_born_with(self, marks: Marks) -> int:
        return next((self._thinking_of[mark] for mark in marks.all if mark in self._thinking_of), 0)

    @property
    def was_taken(self) -> bool:
        """Whether there were edits, nothing was refused, and thinking was lost only at an edit."""
        return bool(self._edited and self._kept) and not self._has_fault

    def verdict(self) -> FloorVerdict:
        share = 100 * self._kept // self._due
        reasons = [
            f"The check refused nothing. {plural(self._edited, 'request')} changed the past and "
            "left out the thinking that this spoils.",
            f"Reasoning kept: {share}% ({self._kept:,} of {plural(self._due, 'thinking block')}).",
        ]
        return FloorVerdict(Outcome.APPEND_ONLY, reasons)
