"""The verdict on the requests that a stand-in received."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum

from codemods.proof.compare import Edit
from codemods.proof.snapshot import Snapshot
from codemods.proof.tracker import FirstEdits, Step, Tracker
from codemods.report.wording import plural
from codemods.standin import Exchange, View
from codemods.standin.blocks import THINKING
from codemods.standin.errors import StandInError

_NO_REPLAY = "No thinking was replayed, so the check had nothing to judge."


class Outcome(IntEnum):
    """The values are exit codes."""

    APPEND_ONLY = 0
    NOT_APPEND_ONLY = 1
    NOTHING_PROVED = 2


@dataclass
class Entry:
    number: int
    exchange: Exchange
    model: str
    messages: int | None
    conversation: int | None = None
    """None for a request too malformed to place."""
    edits: list[Edit] = field(default_factory=list)

    @property
    def broke(self) -> bool:
        return bool(self.exchange.spoiled) or self.exchange.tampered


@dataclass
class Ending:
    """How the program under test ended."""

    failure: str | None = None
    read_text_of_thinking: bool = False


@dataclass
class Verdict:
    outcome: Outcome
    reasons: list[str]


class Judge:
    """Give `add` or `consume` to a stand-in as its `on_exchange`."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._tracker = Tracker()
        self._lock = threading.Lock()
        self._first = FirstEdits()
        self._broken: set[int] = set()
        self._lost: dict[int, int] = {}

    def close(self) -> None:
        with self._lock:
            self._tracker.close()

    def add(self, exchange: Exchange) -> Entry:
        with self._lock:
            messages = len(exchange.body["messages"]) if exchange.well_formed else None
            model = str(exchange.body.get("model", ""))
            entry = Entry(len(self.entries) + 1, exchange, model, messages)
            if entry.broke or _is_turn(exchange):
                snapshot = Snapshot(exchange.body, exchange.fetched)
                step = self._tracker.add(snapshot, exchange.reply)
                entry.conversation = step.conversation
                entry.edits = list(self._new_edits(entry, step, snapshot))
            self.entries.append(entry)
            return entry

    def consume(self, exchange: Exchange) -> Entry:
        """Add an exchange and let go of its history, of which every request holds a copy."""
        entry = self.add(exchange)
        exchange.body, exchange.view, exchange.summarized = {}, View(), None
        return entry

    def _new_edits(self, entry: Entry, step: Step, snapshot: Snapshot) -> Iterator[Edit]:
        edits = step.edits
        if entry.broke and step.conversation not in self._broken:
            self._broken.add(step.conversation)
            if all(edit.severity != "error" for edit in edits):
                edits = [*edits, _unexplained(entry.exchange, snapshot)]
        if step.lost_thinking and step.continues:
            self._lost[step.continues] = step.lost_thinking
            message = "The thinking in the last reply was not sent back."
            edits = [*edits, Edit("reply-altered", "messages", message, "warning")]
        for edit in edits:
            edit = edit if entry.broke else replace(edit, severity="warning")
            if self._first.is_new(step.conversation, edit):
                yield edit

    def verdict(self, ending: Ending | None = None) -> Verdict:
        ending = ending or Ending()
        exchanges = [entry.exchange for entry in self.entries]
        breaks, doubts = list(self._breaks(ending)), list(self._doubts(ending))
        losses = list(self._losses())
        replayed = sum(exchange.thinking_replayed for exchange in exchanges)
        if breaks or (losses and replayed):
            return Verdict(Outcome.NOT_APPEND_ONLY, breaks + losses + doubts)
        if not replayed:
            why = _NO_REPLAY if self._lost else _why_no_replay(exchanges)
            return Verdict(Outcome.NOTHING_PROVED, [*doubts, why, *losses])
        if doubts:
            return Verdict(Outcome.NOTHING_PROVED, doubts)
        requests = plural(len(exchanges), "request")
        conversations = plural(self._tracker.conversations, "conversation")
        blocks = plural(replayed, "thinking block")
        return Verdict(Outcome.APPEND_ONLY, [f"{requests} in {conversations} replayed {blocks}."])

    def _breaks(self, ending: Ending) -> Iterator[str]:
        broken = [entry.exchange for entry in self.entries if entry.broke]
        if refused := sum(not exchange.accepted for exchange in broken):
            yield f"The prefix check refused {plural(refused, 'request')}."
        accepted = [exchange for exchange in broken if exchange.accepted]
        if passed := sum(bool(exchange.spoiled) for exchange in accepted):
            requests = plural(passed, "request")
            yield f"{requests} passed only through drop_block, which discards the thinking."
        if altered := sum(exchange.tampered for exchange in accepted):
            requests = plural(altered, "request")
            yield f"{requests} sent back thinking whose text had been altered."
        if ending.read_text_of_thinking:
            yield "first-block-text: the program read `.text` of a thinking block."

    def _losses(self) -> Iterator[str]:
        if lost := sum(self._lost.values()):
            yield f"The program got {plural(lost, 'thinking block')} that it never sent back."
        edits = [edit for entry in self.entries for edit in entry.edits]
        if rules := sorted({edit.rule for edit in edits}):
            yield f"Found {', '.join(rules)}. See `appendonly explain {edits[0].rule}`."

    def _doubts(self, ending: Ending) -> Iterator[str]:
        if ending.failure:
            yield ending.failure
        refused = [e.exchange for e in self.entries if not e.broke and e.exchange.refused]
        if refused:
            yield f"{plural(len(refused), 'request')} failed for another reason than the check."
        if any(exchange.well_formed and exchange.model is None for exchange in refused):
            yield "The model is unknown. Name the one to judge on with --model."


def _is_turn(exchange: Exchange) -> bool:
    readable = exchange.accepted or (
        exchange.well_formed and exchange.status != StandInError.STATUS
    )
    return readable and exchange.kind != "count_tokens"


def _unexplained(exchange: Exchange, snapshot: Snapshot) -> Edit:
    """A break that shows in no comparison of requests lies in a reply or a summary."""
    if exchange.tampered:
        return Edit("reply-altered", "messages", "A thinking block was modified.")
    if snapshot.summary:
        message = "This thinking does not follow on from the summary."
        return Edit("history-summarized", exchange.spoiled[0], message)
    message = "What stood ahead of this thinking has changed, in its own reply or before this run."
    return Edit("reply-altered", exchange.spoiled[0], message)


def _why_no_replay(exchanges: list[Exchange]) -> str:
    if not exchanges:
        return "No request reached the stand-in. Does the program honour ANTHROPIC_BASE_URL?"
    replies = [exchange.reply for exchange in exchanges if exchange.reply]
    if any(block["type"] in THINKING for reply in replies for block in reply["content"]):
        return (
            f"{_NO_REPLAY} That takes a second turn, from more input or a tool call in --script, "
            "with the reply sent back whole."
        )
    if replies:
        return (
            "No reply held thinking, so there was none to replay. Run the program on a model that "
            "runs the check, or judge it as if on one with --model."
        )
    return "No request was answered."
