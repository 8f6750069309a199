"""Reports for a terminal. Everything is added as literal text, never as markup."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from rich.console import Console
from rich.text import Text

from codemods.files.paths import relative
from codemods.findings import Finding, Report
from codemods.report import wording
from codemods.report.wording import Cause, place, plural, printable

if TYPE_CHECKING:
    from codemods.files.changes import Changes

_WIDEST = 100
_NARROWEST = 20  # for wrapped text, however long its labels
_SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow"}


class Page:
    """Lines gathered for one print."""

    def __init__(self, *, stderr: bool = False) -> None:
        self.console = Console(stderr=stderr)
        self._width = max(40, min(self.console.width, _WIDEST))
        self._text = Text()

    def print(self) -> None:
        self.console.print(self._text, soft_wrap=True, end="")

    def line(self, *parts: tuple[str, str]) -> Self:
        """Add (text, style) parts, unwrapped."""
        for text, style in parts:
            self._text.append(printable(text), style)
        self._text.append("\n")
        return self

    def blank(self) -> Self:
        return self.line()

    def heading(self, title: str, style: str = "bold") -> Self:
        bar = "-" if self.console.options.ascii_only else "─"
        return self.line((title, style), (" " + bar * (self._width - len(title) - 1), "dim"))

    def paragraph(self, text: str, style: str = "", label: str = "", label_style: str = "") -> Self:
        return self.hanging([(label, label_style)], text, style)

    def hanging(self, labels: Sequence[tuple[str, str]], text: str, style: str = "") -> Self:
        """Add wrapped text that hangs from its (text, style) labels."""
        indent = sum(len(label) for label, _ in labels)
        width = max(self._width - indent, _NARROWEST)
        words = printable(text)
        for row in textwrap.wrap(words, width, break_long_words=False, break_on_hyphens=False):
            self.line(*labels, (row, style))
            labels = [(" " * indent, "")]
        return self

    def error(self, message: str) -> Self:
        label = ("Error: ", "bold red")
        if self.console.is_terminal:
            return self.hanging([label], message)
        return self.line(label, (message, ""))  # a log is searched by line

    def report(self, report: Report) -> Self:
        self.findings(report.findings)._unchecked(report)
        clean = wording.is_complete(report) and report.requests and not report.findings
        return self.paragraph(wording.verdict(report), "bold green" if clean else "bold")

    def migration(self, changes: "Changes", left: Report, *, written: bool) -> Self:
        """What `fix` changed, or would change, and what is left."""
        if changes.groups:
            self._changes(changes, left, written=written)
        elif left.due or not left.optional:
            self.report(replace(left, findings=left.due))
        else:
            files = plural(left.files, "Python file")
            scope = files if wording.is_complete(left) else "what was read"
            self._unchecked(left)
            self.paragraph(f"No errors in {scope}, so nothing to change.", "bold")
        if left.optional:
            kinds = [cause.finding.fix for cause in wording.causes(left.optional)]
            self.line((wording.warnings_left(kinds), ""))
        return self

    def _changes(self, changes: "Changes", left: Report, *, written: bool) -> None:
        fixed = changes.fixed
        self.findings(fixed, "fixed" if written else "would fix")
        self.findings(left.due)._unchecked(left)
        if written:
            for file in changes.own_files:
                verb = "Created " if file.before is None else "Changed "
                self.line((verb, "dim"), (relative(file.path), ""))
            self.helpers(changes, written=True).blank()
        for note in changes.notes:
            self.paragraph(note, label="Note  ", label_style="bold yellow").blank()
        summary = f"{'Fixed' if written else 'Would fix'} {wording.tally(fixed)}"
        edited = sum(len(group.files) for group in changes.groups)
        summary += f" in {plural(edited, 'file')}." if edited else "."
        if left.due:
            summary += f" Left: {wording.tally(left.due)}."
        if missed := len(wording.unchecked(left)):
            summary += f" {plural(missed, 'file')} skipped."
        self.paragraph(summary, "bold")

    def helpers(self, changes: "Changes", *, written: bool) -> Self:
        for folder, files in changes.copies.items():
            is_new = any(file.path.name == "__init__.py" and file.before is None for file in files)
            verb = ("Create" if is_new else "Update") + ("d " if written else "s ")
            deleted = sum(file.after is None for file in files)
            counts = plural(len(files) - deleted, "helper file")
            if deleted:
                counts += f", {deleted} deleted"
            self.line((verb, "dim"), (f"{relative(folder)}/ ({counts})", ""))
        return self

    def findings(self, findings: Sequence[Finding], outcome: str = "") -> Self:
        for section in wording.sections(findings):
            first = section[0][0].finding
            style = "bold green" if outcome else _SEVERITY_STYLES[first.severity]
            self.heading(f"{outcome or first.severity}: {first.rule}", style)
            costs_given: set[str] = set()
            for alike in section:
                self._causes(alike)
                self._advice(alike[0].finding, costs_given)
        return self

    def _causes(self, causes: list[Cause]) -> None:
        for cause, following in zip(causes, [*causes[1:], None], strict=True):
            finding, at = cause.finding, cause.finding.cause
            self.line(("  " + place(at), "cyan"))
            gutter = f"  {'' if at.cell else at.line:>5} | "
            code = Text(printable(at.code.strip()))
            code.truncate(self._width - len(gutter), overflow="ellipsis")
            self.line((gutter, "dim"), (code.plain, "bold"))
            if finding.trail:
                self._field("Via", " -> ".join(map(place, finding.trail)), "dim")
            if cause.requests != [at]:
                self._field("Sent at", ", ".join(map(place, cause.requests)), "dim")
            if following is None or following.finding.message != finding.message:
                self._field("Why", finding.message)

    def _advice(self, finding: Finding, costs_given: set[str]) -> None:
        self._field(wording.REMEDY_LABELS[finding.fix], finding.remedy)
        for number, step in enumerate(finding.steps, 1):
            self.paragraph(step, label=f"{number:>11}. ")
        if finding.cost not in costs_given:
            costs_given.add(finding.cost)
            self._field("Cost", finding.cost)
        self.blank()

    def _field(self, label: str, text: str, style: str = "") -> None:
        self.paragraph(text, style, f"  {label:<8}", "dim")

    def _unchecked(self, report: Report) -> None:
        if files := wording.unchecked(report):
            self.heading("skipped", "bold yellow")
            for path, reason in files:
                self.paragraph(f"{path}: {reason}", label="  ")
            self.blank()
