"""Timelines, edits and verdicts for a terminal."""

from collections.abc import Iterable
from typing import IO

from rich.console import Console, OverflowMethod
from rich.text import Text

from codemods.proof.audit import Audit, Found
from codemods.proof.compare import Edit
from codemods.proof.floor import FloorVerdict
from codemods.proof.judge import Entry, Outcome, Verdict
from codemods.report.wording import plural, printable
from codemods.standin import Exchange

_HEADLINES = {
    Outcome.APPEND_ONLY: ("Append-only.", "bold green"),
    Outcome.NOT_APPEND_ONLY: ("Not append-only.", "bold red"),
    Outcome.NOTHING_PROVED: ("Nothing proved.", "bold yellow"),
}
_FLOOR_HEADLINE = ("Append-only. The program's own edits cost some reasoning.", "bold green")
_SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow"}
_COLUMNS = "{:>9}  {:>8}  {:>8}  {:>8}  "
_HEADING = _COLUMNS.format("request", "messages", "replayed", "tokens") + "reply"
_CONVERSATIONS_SHOWN = 10
_ROWS_AT_EACH_END = 6
_FINDINGS_A_RULE = 5


class Terminal:
    def __init__(self, file: IO[str] | None = None) -> None:
        self._console = Console(file=file, highlight=False)

    def _print(self, *pieces: str | tuple[str, str], indent: int = 0, clip: bool = False) -> None:
        """Pieces are text, with a style or without. Nothing in them is markup or an escape code."""
        text = Text()
        for piece in pieces:
            words, style = (piece, "") if isinstance(piece, str) else piece
            text.append(printable(words), style)
        width = self._console.width - indent
        overflow: OverflowMethod = "ellipsis" if clip else "fold"
        for line in text.wrap(self._console, width, overflow=overflow, no_wrap=clip):
            line.rstrip()
            self._console.print(" " * indent, line, sep="")

    def timelines(self, entries: list[Entry]) -> None:
        groups: dict[int | None, list[Entry]] = {}
        for entry in entries:
            if entry.conversation or entry.exchange.error:
                groups.setdefault(entry.conversation, []).append(entry)
        troubled_first = sorted(groups, key=lambda key: not any(map(_notable, groups[key])))
        shown = troubled_first[:_CONVERSATIONS_SHOWN]
        for conversation, group in groups.items():
            if conversation in shown:
                self._timeline(conversation, group)
        if hidden := len(groups) - len(shown):
            self._print()
            self._print((f"… and {plural(hidden, 'more conversation')}", "dim"))

    def _timeline(self, conversation: int | None, entries: list[Entry]) -> None:
        self._print()
        title = f"Conversation {conversation}" if conversation else "Outside any conversation"
        models = dict.fromkeys(entry.model for entry in entries)
        self._print((title, "bold"), (f"  {', '.join(models)}", "dim"))
        self._print((_HEADING, "dim"))
        hidden, errors = 0, set[str | None]()
        is_long = len(entries) > 3 * _ROWS_AT_EACH_END
        for i, entry in enumerate(entries):
            new_error = entry.exchange.error not in errors
            errors.add(entry.exchange.error)
            in_middle = _ROWS_AT_EACH_END <= i < len(entries) - _ROWS_AT_EACH_END
            if is_long and in_middle and not (entry.edits or new_error):
                hidden += 1
                continue
            if hidden:
                self._print((f"… {plural(hidden, 'request')}", "dim"), indent=8)
            hidden = 0
            self._row(entry, explain=new_error)

    def listening(self, exports: list[str]) -> None:
        self._print(("The stand-in is listening. ", "bold"), "Point a program at it:")
        for line in exports:
            self._print((line, "cyan"), indent=2)
        self._print("Ctrl-C stops it and gives the verdict.")
        self._print()
        self._print((_HEADING, "dim"))

    def live(self, entry: Entry) -> None:
        with self._console:  # Buffered, so that rows from two threads do not mix.
            self._row(entry, f"  conversation {entry.conversation}" if entry.conversation else "")

    def _row(self, entry: Entry, note: str = "", explain: bool = True) -> None:
        exchange = entry.exchange
        sent = exchange.thinking_sent
        cells = _COLUMNS.format(
            entry.number,
            entry.messages or "-",
            f"{exchange.thinking_replayed}/{sent}" if sent else "-",
            f"{exchange.input_tokens:,}" if exchange.accepted else "-",
        )
        self._print(cells, _answer(exchange), (note, "dim"), clip=True)
        for edit in entry.edits:
            self._edit(edit, indent=4)
        if explain and exchange.refused and not entry.broke:
            self._print((exchange.error or "", "red"), indent=4)

    def _edit(self, edit: Edit, indent: int) -> None:
        title = (f"{edit.severity} {edit.rule}", _SEVERITY_STYLES[edit.severity])
        self._print(title, " at ", (edit.path, "cyan"), indent=indent)
        self._print(edit.message, indent=indent + 2)
        for line in edit.diff:
            self._print((line, "red" if line[0] == "-" else "green"), indent=indent + 2, clip=True)

    def verdict(self, verdict: Verdict) -> None:
        self._print()
        is_floor = isinstance(verdict, FloorVerdict)
        self._print(_FLOOR_HEADLINE if is_floor else _HEADLINES[verdict.outcome])
        for reason in verdict.reasons:
            self._print(reason, indent=2)

    def audit(self, audit: Audit, findings: Iterable[Found]) -> None:
        for capture, conversation, edit in findings:
            if audit.rules[edit.rule] <= _FINDINGS_A_RULE:
                where = Text(printable(capture.where), "bold")
                note = Text(f" conversation {conversation}", "dim")
                self._console.print(where, note, soft_wrap=True)  # a path stays in one piece
                self._edit(edit, indent=2)
                self._print()
        for capture in audit.errors[:_FINDINGS_A_RULE]:
            self._print(("Cannot read ", "bold red"), f"{capture.where}: {capture.error}")
        self._audit_totals(audit)

    def _audit_totals(self, audit: Audit) -> None:
        scope = (
            f"{plural(audit.requests, 'request')}, {plural(audit.conversations, 'conversation')}"
        )
        if not audit.requests:
            self._print(("No Messages API request was found.", "bold yellow"))
        elif audit.rules:
            self._print((plural(audit.rules.total(), "edit"), "bold red"), f" in {scope}.")
        else:
            self._print(
                ("No edits", "bold yellow" if audit.unreadable else "bold green"), f" in {scope}."
            )
        for rule, count in audit.rules.most_common():
            more = f" (first {_FINDINGS_A_RULE} shown; --format json lists all)"
            self._print(f"{rule}: {count:,}", (more * (count > _FINDINGS_A_RULE), "dim"), indent=2)
        for note in audit.caveats():
            self._print(note, indent=2)


def _notable(entry: Entry) -> bool:
    return bool(entry.edits) or entry.exchange.refused


def _answer(exchange: Exchange) -> tuple[str, str]:
    if exchange.error:
        cause = (
            "prefix check" if exchange.spoiled else "refused" if exchange.refused else "scripted"
        )
        return f"{exchange.status} {cause}", "red" if exchange.refused else "dim"
    if exchange.spoiled:
        return f"drop_block discarded {len(exchange.spoiled)}", "red"
    if exchange.reply is None:
        return "token count", "dim"
    names = {"compaction": "summary", "text": "text"}
    words = [
        f"calls {block['name']}" if block["type"] == "tool_use" else names.get(block["type"])
        for block in exchange.reply["content"]
    ]
    return ", ".join(filter(None, words)), ""
