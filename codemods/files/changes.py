"""Edits that are ready to be shown or written."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from codemods.files.discovery import HELPER_PACKAGE
from codemods.findings import Finding, Report, Skipped


@dataclass(frozen=True)
class FileChange:
    path: Path
    before: bytes | None  # None: a new file
    after: bytes | None  # None: the file is deleted


@dataclass
class ChangeGroup:
    """Files that are written all or none."""

    files: list[FileChange]
    findings: list[Finding] = field(default_factory=list)  # those it fixes


@dataclass
class Changes:
    groups: list[ChangeGroup] = field(default_factory=list)  # no two edit the same file
    shared: list[FileChange] = field(default_factory=list)  # helper copies and SDK pins
    notes: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def files(self) -> list[FileChange]:
        return [*(file for group in self.groups for file in group.files), *self.shared]

    @property
    def fixed(self) -> list[Finding]:
        return [finding for group in self.groups for finding in group.findings]

    def left_of(self, report: Report) -> Report:
        """The report without the findings that these changes fix."""
        fixed = set(self.fixed)
        return replace(report, findings=[each for each in report.findings if each not in fixed])

    @property
    def own_files(self) -> list[FileChange]:
        """The user's files, without the copied helpers."""
        return [file for file in self.files if file.path.parent.name != HELPER_PACKAGE]

    @property
    def copies(self) -> dict[Path, list[FileChange]]:
        """The changes to each copy of the helpers."""
        by_folder = defaultdict(list)
        for file in self.shared:
            if file.path.parent.name == HELPER_PACKAGE:
                by_folder[file.path.parent].append(file)
        return by_folder
