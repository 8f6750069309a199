"""The phrases and grouping that every format for people shares."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from codemods.files.paths import relative
from codemods.findings import Finding, Location, Report, Search

NOT_COVERED = "calls Claude, but only Python is checked"
REMEDY_LABELS = {"rewrite": "Fix", "ledger": "Ledger", "manual": "Manual"}

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line, with control and text-direction characters spelled out so that they do nothing."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.expandtabs(4))


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def place(location: Location) -> str:
    path = relative(location.path)
    return f"{path} cell {location.cell}" if location.cell else f"{path}:{location.line}"


def in_one_paragraph(finding: Finding) -> str:
    """A finding for tools that show a single message beside the line."""
    parts = [
        f"In cell {finding.cause.cell}:" if finding.cause.cell else "",
        _sentence(finding.message),
        f"{REMEDY_LABELS[finding.fix]}: {_sentence(finding.remedy)}",
        *map(_sentence, finding.steps),
        f"Cost: {_sentence(finding.cost)}" if finding.cost else "",
    ]
    return printable(" ".join(filter(None, parts)))


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


@dataclass
class Cause:
    """A line at fault, once however many requests it reaches."""

    finding: Finding
    requests: list[Location] = field(default_factory=list)


def causes(findings: Iterable[Finding]) -> list[Cause]:
    merged: dict[object, Cause] = {}
    for each in sorted(findings, key=lambda finding: (finding.cause, finding.request)):
        key = (each.rule, each.cause, each.severity, each.fix, each.message, each.remedy)
        merged.setdefault(key, Cause(each)).requests.append(each.request)
    return list(merged.values())


def sections(findings: Iterable[Finding]) -> list[list[list[Cause]]]:
    """Causes by rule, errors first, and within a rule by the advice that they share."""
    by_rule: dict[tuple[str, str], dict[object, list[Cause]]] = {}
    for cause in sorted(causes(findings), key=lambda cause: cause.finding.severity):
        each = cause.finding
        by_advice = by_rule.setdefault((each.severity, each.rule), {})
        by_advice.setdefault((each.fix, each.remedy, each.cost, each.steps), []).append(cause)
    return [list(by_advice.values()) for by_advice in by_rule.values()]


def unchecked(report: Report) -> list[tuple[str, str]]:
    """Each file that keeps the run from being called clean, with the reason."""
    skipped = [(relative(each.path), each.reason) for each in report.skipped]
    return skipped + [(relative(path), NOT_COVERED) for path in report.not_covered]


def is_complete(report: Report) -> bool:
    return not report.skipped and not report.not_covered


def tally(findings: Iterable[Finding]) -> str:
    counts = Counter(cause.finding.severity for cause in causes(findings))
    return " and ".join(plural(counts[severity], severity) for severity in sorted(counts))


def verdict(report: Report) -> str:
    files = plural(report.files, "Python file")
    if report.findings:
        return f"Found {tally(report.findings)} in {files}. {_what_fix_can_do(report.findings)}"
    if not is_complete(report):
        missed = len(report.skipped) + len(report.not_covered)
        return f"No findings in what was read, but {plural(missed, 'file')} went unchecked."
    if report.hides_warnings:
        return f"No errors in {files}. Warnings are not shown."
    if not report.files:
        return "No Python files found."
    if not report.requests:
        return f"No Claude calls found in {files}."
    return f"Already append-only: {plural(len(report.requests), 'Claude call')} in {files}."


def where_it_looked(search: Search) -> str:
    """Why a run may have found no Python file."""
    searched = f"Searched {', '.join(map(str, search.folders))}."
    hiders = [f"`{relative(by)}`" if isinstance(by, Path) else by for by in search.hidden_by]
    if not hiders:
        return f"{searched} Tests and installed code are not counted."
    return f"{searched} Python files there are hidden by {' and by '.join(hiders)}."


def _what_fix_can_do(findings: list[Finding]) -> str:
    found = [cause.finding for cause in causes(findings)]
    mendable = [finding for finding in found if finding.fix != "manual"]
    on_request = sum(finding.is_optional for finding in mendable)
    by_default = len(mendable) - on_request
    by_hand = len(found) - len(mendable)

    def amount(count: int) -> str:
        if count < len(found):
            return f"{count:,}"
        return "it" if count == 1 else "them all"

    parts = []
    if by_default:
        parts.append(f"`appendonly fix` can fix {amount(by_default)}")
    if on_request and by_default:
        parts.append(f"with `--no-errors-only`, {on_request:,} more")
    elif on_request:
        parts.append(
            f"`appendonly fix` leaves warnings; with `--no-errors-only` it can fix "
            f"{amount(on_request)}"
        )
    if by_hand:
        parts.append(f"{by_hand:,} must be fixed by hand")
    return "; ".join(parts) + "."


def warnings_left(fix_kinds: Sequence[str]) -> str:
    """The one line on the warnings that were left by choice, given the kind of fix for each."""
    left = f"Left {plural(len(fix_kinds), 'warning')}"
    mendable = sum(kind != "manual" for kind in fix_kinds)
    if not mendable:
        return f"{left} that `--no-errors-only` could not mend either; see `appendonly check`."
    return (
        f"{left}. `--no-errors-only` would mend {mendable:,}, but more thinking is then "
        "replayed, which can double the input bill of a text-only chat."
    )
