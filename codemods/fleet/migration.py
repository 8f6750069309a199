"""Migrates and tests one service in a throwaway work tree. These steps run in workers."""

import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from codemods import engine
from codemods.config import load_settings
from codemods.files.changes import Changes
from codemods.files.paths import relative
from codemods.files.writing import write
from codemods.findings import Finding, Report
from codemods.fleet.clone import Snapshot, check_out, has_uncommitted_work, snapshot
from codemods.fleet.commands import Failure, environment
from codemods.fleet.model import Service
from codemods.fleet.results import Json, Result, Status, distinct
from codemods.report import wording
from codemods.report.json_form import finding_json
from codemods.report.wording import plural


@dataclass(frozen=True)
class Attempt:
    result: Result
    snapshot: Snapshot | None = None  # None: nothing changed
    patch: bytes = b""


def migrate(service: Service, work_tree: Path, base: str) -> Attempt:
    check_out(work_tree, base, large_files=service.test is not None)
    os.chdir(work_tree)  # so that every path in a message starts at the repository's root
    folder = work_tree / service.folder
    if not folder.is_dir() or folder.resolve() != folder:
        raise Failure(f"HEAD has no folder {service.folder}; is it committed?")

    settings = load_settings(folder, **service.settings)
    migration = engine.examine([folder], settings)
    changes = migration.changes()
    left = changes.left_of(migration.report)
    result = replace(Result.of(service), base=base, notes=list(changes.notes))
    state, patch = None, b""
    if changes.groups:
        state, patch = snapshot(work_tree, base, _write_inside(work_tree, changes))
        result.fixed = _records(changes.fixed)
        result.diff = patch.decode(errors="replace")
        if left.findings:
            left = engine.examine([folder], settings).report  # with the branch's line numbers
    _judge(result, replace(left, skipped=[*left.skipped, *changes.skipped]))
    if has_uncommitted_work(service.repository, service.folder):
        result.reason += "; uncommitted work was not examined"
    return Attempt(result, state, patch)


def run_tests(command: str, folder: Path, log: Path) -> int:
    with open(log, "wb") as output:
        return subprocess.call(
            command,
            shell=True,
            cwd=folder,
            env=environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )


def _records(findings: Iterable[Finding]) -> list[Json]:
    return [finding_json(each) | {"code": each.cause.code.strip()} for each in findings]


def _write_inside(work_tree: Path, changes: Changes) -> list[Path]:
    # A committed link may point anywhere, the user's own checkout included.
    for file in changes.files:
        if not file.path.resolve().is_relative_to(work_tree):
            raise Failure(f"{relative(file.path)} links to a file outside the repository")
    if refused := write(changes):
        raise Failure(f"{relative(refused[0].path)}: {refused[0].reason}")
    return [file.path.resolve() for file in changes.files]


def _judge(result: Result, left: Report) -> None:
    result.left = _records(left.due)
    result.warnings = _records(left.optional)
    result.unchecked = [{"path": path, "reason": why} for path, why in wording.unchecked(left)]
    fixed = distinct(result.fixed)
    rules = ", ".join(sorted({finding["rule"] for finding in fixed}))
    reasons = [f"fixed {plural(len(fixed), 'finding')} ({rules})" if fixed else "nothing changed"]
    if result.left:
        reasons.append(f"{plural(len(distinct(result.left)), 'finding')} left to fix by hand")
    if result.unchecked:
        first = result.unchecked[0]
        count = plural(len(result.unchecked), "file")
        reasons.append(f"{count} unchecked ({first['path']}: {first['reason']})")
    result.reason = "; ".join(reasons)

    if left.skipped and not left.requests and not fixed:
        result.status = Status.FAILED  # whatever calls Claude here could not be read
    elif result.left or result.unchecked:
        result.status = Status.PARTLY
    elif fixed:
        result.status = Status.MIGRATED
    else:
        result.status = Status.ALREADY_FINE if left.requests else Status.NO_CLAUDE_CALLS
        calls = f"{plural(len(left.requests), 'Claude call')} in " if left.requests else ""
        result.reason = f"examined {calls}{plural(left.files, 'Python file')}"
    if result.warnings:
        result.reason += f"; {plural(len(distinct(result.warnings)), 'warning')} left by choice"
