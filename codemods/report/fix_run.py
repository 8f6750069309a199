"""The steps of `fix`: examine, choose, then preview or write."""

import sys
from dataclasses import replace
from pathlib import Path

from codemods.engine import Migration, examine
from codemods.files.changes import Changes
from codemods.files.discovery import HELPER_PACKAGE, discover
from codemods.files.patch import file_patches
from codemods.files.paths import common_parent, project_root
from codemods.files.scratch import clear_leftovers
from codemods.files.writing import write
from codemods.findings import Report
from codemods.report import diffs, terminal
from codemods.report.formats import explain_empty_search
from codemods.report.progress import progress_line
from codemods.report.wording import is_complete
from codemods.rewrite.rendering import Plan
from codemods.settings import Settings, UsageError


def run_fix(paths: list[Path], settings: Settings, *, diff: bool, interactive: bool) -> int:
    if interactive and not sys.stdin.isatty():
        raise UsageError("--interactive needs a terminal; use --diff to review without one")
    migration = _examine(paths, settings)
    explain_empty_search(migration.report)
    changes = _review(migration) if interactive else _rewritten(migration, migration.plans)
    if diff:
        return _preview(migration.report, changes)

    with progress_line("Writing"):
        clear_leftovers(_folders_in_reach(paths, settings, changes))
        refused = write(changes)
    unwritten = {each.path for each in refused}
    groups = [g for g in changes.groups if unwritten.isdisjoint(file.path for file in g.files)]
    if not unwritten.isdisjoint(file.path for file in changes.shared):
        groups = []  # a refresh has no files of its own
    written = replace(changes, groups=groups) if groups else Changes()
    left = written.left_of(migration.report)
    if groups and left.findings:
        left = _examine(paths, settings).report  # their lines have moved
    left = replace(left, skipped=[*left.skipped, *changes.skipped, *refused])
    terminal.Page().migration(written, left, written=True).print()
    if refused or changes.skipped:
        return 2
    return 0 if is_complete(left) and not left.due else 1


def _examine(paths: list[Path], settings: Settings) -> Migration:
    with progress_line() as progress:
        return examine(paths, settings, progress)


def _rewritten(migration: Migration, plans: list[Plan]) -> Changes:
    with progress_line("Rewriting"):
        return migration.changes(plans)


def _folders_in_reach(paths: list[Path], settings: Settings, changes: Changes) -> set[Path]:
    """Where an earlier `fix` of these paths can have written."""
    tree = discover(paths, settings.exclude)
    folders = {*map(Path, tree.folders), *tree.helper_folders}
    for path in paths:
        if path.is_file():
            beside = path.resolve().parent
            folders |= {beside, beside / HELPER_PACKAGE}
    return folders | {file.path.resolve().parent for file in changes.files}


def _preview(report: Report, changes: Changes) -> int:
    if sys.stdout.isatty():
        diffs.add_changes(terminal.Page(), changes).print()
    elif changes.files:
        folders = [file.path.parent for file in changes.files]
        root = project_root(Path.cwd())
        if not common_parent(folders).is_relative_to(root):
            root = project_root(common_parent(folders))
            changes = replace(changes, notes=[*changes.notes, f"Apply the patch in {root}."])
        sys.stdout.buffer.writelines(file_patches(changes, root))
        sys.stdout.buffer.flush()
    left = changes.left_of(report)
    left = replace(left, skipped=[*left.skipped, *changes.skipped])
    terminal.Page(stderr=True).migration(changes, left, written=False).print()
    if changes.skipped:
        return 2
    return 0 if is_complete(left) and not changes.files else 1


def _review(migration: Migration) -> Changes:
    from rich.prompt import Prompt
    from rich.text import Text

    question = Text("Apply? (y)es, (n)o, (a)ll that remain, (q)uit and keep my answers", "bold")
    accepted = []
    for index, plan in enumerate(migration.plans):
        page = terminal.Page(stderr=True)
        page.heading(f"{index + 1} of {len(migration.plans)}: {plan.title}").blank()
        diffs.add_changes(page.findings(plan.findings), migration.changes([plan])).print()
        answer = Prompt.ask(
            question,
            console=page.console,
            choices=list("ynaq"),
            case_sensitive=False,
            show_choices=False,
        )
        page.console.line()
        if answer == "y":
            accepted.append(plan)
        elif answer == "a":
            accepted += migration.plans[index:]
        if answer in "aq":
            break
    return _rewritten(migration, accepted) if accepted else Changes()
