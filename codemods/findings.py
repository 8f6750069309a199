"""What a run found: the one model behind every report format."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

Severity = Literal["error", "warning"]
FixKind = Literal["rewrite", "ledger", "manual"]


@dataclass(frozen=True, order=True)
class Location:
    path: Path  # absolute
    line: int  # in a notebook, counted over its code cells
    code: str = field(default="", compare=False)  # that line's text, for snippets
    cell: int | None = field(default=None, compare=False)  # a notebook's cell, from 1


@dataclass(frozen=True)
class Finding:
    rule: str
    cause: Location
    request: Location
    severity: Severity
    fix: FixKind
    message: str  # what is wrong
    remedy: str  # what `fix` changes; for a manual finding, why it cannot
    cost: str = ""  # what the change costs at run time
    steps: tuple[str, ...] = ()  # what a person should do about a manual finding
    trail: tuple[Location, ...] = ()  # the calls between the cause and the request
    is_optional: bool = False  # a warning that `fix` leaves unless it is asked to mend warnings


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str


@dataclass(frozen=True)
class Search:
    """Where a run looked, to explain one that found no Python file."""

    folders: tuple[Path, ...] = ()
    hidden_by: tuple[Path | str, ...] = ()  # ignore files, and phrases for other causes


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    not_covered: list[Path] = field(default_factory=list)  # other languages that use the SDK
    files: int = 0  # Python files and notebooks seen
    requests: list[Location] = field(default_factory=list)  # Claude calls seen
    hides_warnings: bool = False  # some were found, and left out of `findings`
    search: Search = Search()

    @property
    def due(self) -> list[Finding]:
        """The findings that `fix` mends, or that count against it if it cannot."""
        return [finding for finding in self.findings if not finding.is_optional]

    @property
    def optional(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_optional]

    def without_warnings(self) -> "Report":
        errors = [finding for finding in self.findings if finding.severity == "error"]
        return replace(self, findings=errors, hides_warnings=errors != self.findings)


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """Callers that share a cause and a request make one finding: the gravest."""
    gravest_last = sorted(findings, key=lambda f: (f.severity == "error", f.fix == "manual"))
    unique = {(f.cause, f.rule, f.request): f for f in gravest_last}
    return [unique[key] for key in sorted(unique)]
