"""What became of each service. Results wait on disk, so a larger fleet needs no more memory."""

import dataclasses
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from codemods.fleet.credentials import redact
from codemods.fleet.model import Service
from codemods.report.wording import plural, warnings_left

Json = dict[str, Any]

REPORT_VERSION = 1


class Status(StrEnum):
    MIGRATED = "migrated"
    PARTLY = "partly"
    ALREADY_FINE = "already fine"
    NO_CLAUDE_CALLS = "no Claude calls"
    FAILED = "failed"


@dataclass
class Result:
    position: int
    name: str
    source: str
    folder: str
    status: Status = Status.FAILED
    reason: str = ""
    fixed: list[Json] = field(default_factory=list)  # findings, as `check` gives them, with "code"
    left: list[Json] = field(default_factory=list)
    warnings: list[Json] = field(default_factory=list)  # findings that were left by choice
    unchecked: list[Json] = field(default_factory=list)  # "path" and "reason"
    notes: list[str] = field(default_factory=list)
    diff: str = ""
    patch: str | None = None
    tests: str | None = None  # "passed" or "failed"
    test_output: str = ""  # its end, when it failed
    base: str | None = None
    commit: str | None = None
    branch_in: str | None = None
    pushed: bool = False
    pull_request: str | None = None

    @classmethod
    def of(cls, service: Service) -> "Result":
        return cls(service.position, service.name, service.repository.address, service.folder)

    @classmethod
    def from_json(cls, record: Json) -> "Result":
        result = cls(**record)
        result.position, result.status = int(result.position), Status(result.status)
        return result

    def fail(self, reason: str, service: Service) -> "Result":
        self.status, self.reason = Status.FAILED, redact(reason, service.repository.location)
        return self

    @property
    def delivery(self) -> str:
        """The furthest that the change got."""
        if self.pull_request or not self.commit:
            return self.pull_request or self.patch or ""
        return f"{self.commit[:8]} pushed" if self.pushed else self.commit[:8]


@dataclass(frozen=True)
class Heading:
    """What a report says about the run as a whole."""

    branch: str | None  # None: a dry run
    fleet: str  # a digest of the whole list, which every shard of one run shares
    shards: list[int]  # those that the report covers
    shard_count: int
    version: int = REPORT_VERSION

    @property
    def missing_shards(self) -> list[int]:
        return sorted(set(range(1, self.shard_count + 1)).difference(self.shards))

    def describe(self) -> str:
        run = f"Branch: {self.branch}." if self.branch else "Dry run: no branch was made."
        if not self.missing_shards:
            return run
        covered = ", ".join(map(str, self.shards))
        return f"{run} This covers only shard {covered} of {self.shard_count}."


class Results:
    def __init__(self, heading: Heading, folder: Path) -> None:
        self.heading = heading
        self._folder = folder
        self._statuses: dict[int, Status] = {}
        self._warnings: dict[int, list[str]] = {}  # the kind of fix for each
        folder.mkdir()

    def save(self, result: Result) -> None:
        record = _redacted(dataclasses.asdict(result))
        (self._folder / str(result.position)).write_text(json.dumps(record))
        self._statuses[result.position] = result.status
        self._warnings[result.position] = [each["fix"] for each in distinct(result.warnings)]

    def __getitem__(self, position: int) -> Result:
        return Result.from_json(json.loads((self._folder / str(position)).read_text()))

    def __iter__(self) -> Iterator[Result]:
        return (self[position] for position in sorted(self._statuses))

    def counts(self) -> dict[Status, int]:
        counted = Counter(self._statuses.values())
        return {status: counted[status] for status in Status}

    def summary(self) -> str:
        counts = ", ".join(f"{n:,} {status}" for status, n in self.counts().items() if n)
        services = plural(len(self._statuses), "service")
        return f"{services}: {counts}." if counts else f"{services}."

    def on_warnings(self) -> str:
        """One line for the whole fleet, or nothing if no warning was left by choice."""
        kinds = [kind for of_service in self._warnings.values() for kind in of_service]
        return warnings_left(kinds) if kinds else ""

    @property
    def exit_code(self) -> int:
        return int(any(self.counts()[status] for status in (Status.PARTLY, Status.FAILED)))


def distinct(findings: Iterable[Json]) -> list[Json]:
    """One finding for each cause, however many requests the cause reaches."""
    return list({(f["rule"], place(f), f["message"]): f for f in findings}.values())


def place(finding: Json) -> str:
    if cell := finding.get("cell"):
        return f"{finding['path']} cell {cell}"
    return f"{finding['path']}:{finding['line']}"


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item) for item in value]
    return redact(value) if isinstance(value, str) else value
