"""Turns drafts into the bytes of each file."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from codemods.analysis.grouping import connected
from codemods.analysis.helper_imports import helper_imports
from codemods.analysis.modules import Module, module_of
from codemods.analysis.syntax import distinct
from codemods.files.changes import ChangeGroup, Changes, FileChange
from codemods.files.copies import State
from codemods.files.source import Unreadable
from codemods.findings import Finding, Skipped, in_order
from codemods.rewrite.completing import complete
from codemods.rewrite.dependencies import Dependencies
from codemods.rewrite.draft import Draft, LedgerSetup
from codemods.rewrite.header import add_header, drop_orphans
from codemods.rewrite.imports import Home, import_lines
from codemods.rewrite.style import style_of
from codemods.rewrite.supply import Supply
from codemods.rewrite.vendoring import helper_files


@dataclass
class Plan:
    """The fix of one conversation or one copy of the helpers. It is accepted or skipped whole."""

    title: str
    findings: list[Finding]
    draft: Draft
    refreshes: Path | None = None  # the copy


def render(plans: Sequence[Plan], supply: Supply, within: Sequence[Path]) -> Changes:
    changes, dependencies = Changes(), Dependencies()
    used: dict[Module, Collection[str]] = {}
    drafts = [(group, _merged([plan.draft for plan in group])) for group in _overlapping(plans)]
    homes = supply.homes([module for _, draft in drafts for module in draft.helpers])
    for group, draft in drafts:
        files = []
        for module in sorted(draft.modules, key=lambda module: module.path):
            try:
                files.append(
                    FileChange(module.source.path, module.source.raw, _edited(draft, module, homes))
                )
            except Unreadable as error:
                changes.skipped.append(Skipped(module.source.path, error.reason))
                break
        else:
            changes.groups.append(
                ChangeGroup(files, in_order(f for plan in group for f in plan.findings))
            )
            used |= draft.helpers
            for module in (*draft.helpers, *draft.ledgers):
                dependencies.add(module, draft.helpers.get(module, ()), draft.ledgers.get(module))
                if supply.requirement:
                    dependencies.require(module, supply.requirement)

    refreshed = [plan.refreshes for plan in plans if plan.refreshes]
    changes.shared += helper_files(supply, used, homes, refreshed)
    for folder in changes.copies:
        _add_needs_of_upgrade(dependencies, supply, folder)
    for edits, notes in (dependencies.pin(within), _shipped(used, homes, within)):
        changes.shared += edits
        changes.notes += notes
    return changes


def obstacle_to(draft: Draft, supply: Supply) -> str | None:
    """Why the draft cannot have the helpers that it needs."""
    modules = sorted(draft.modules, key=lambda module: module.path)
    obstacles = {module: reason for module in modules if (reason := supply.obstacle(module))}
    if not obstacles:
        return None
    needy = _merged([draft]).helpers
    return next((why for m, why in obstacles.items() if m in needy or helper_imports(m)), None)


def _merged(drafts: Sequence[Draft]) -> Draft:
    merged = Draft()
    for draft in drafts:
        merged.absorb(draft)
    complete(merged)
    return merged


def _edited(draft: Draft, module: Module, homes: dict[Module, Home]) -> bytes:
    helpers, constants = draft.helpers.get(module, {}), draft.constants.get(module, {})
    own = [change for change in draft.changes.values() if module_of(change.node) is module]
    text = style_of(module.tree).text.edited(own)
    if helpers or constants:
        imports = import_lines(module, helpers, homes[module]) if helpers else []
        text = add_header(draft, module, imports, constants)(text)
    return module.source.encode(drop_orphans(module, text))


def _overlapping(plans: Sequence[Plan]) -> list[list[Plan]]:
    """Plans that edit one file are written together."""
    return connected(plans, lambda plan: plan.draft.modules)


def _add_needs_of_upgrade(dependencies: Dependencies, supply: Supply, folder: Path) -> None:
    """A ledger that an earlier release installed may have any store, so it counts as lasting."""
    if supply.copy(folder).state not in (State.UNSAFE, State.ABSENT):
        return
    imports = supply.imports.get(folder, [])
    helpers = {each.name for each in imports}
    ledger = LedgerSetup(is_lasting=True) if "Ledger" in helpers else None
    for module in distinct(each.module for each in imports):
        dependencies.add(module, helpers, ledger)


def _shipped(
    used: Collection[Module], homes: dict[Module, Home], within: Sequence[Path]
) -> tuple[list[FileChange], list[str]]:
    from codemods.files.containers import ship_copies

    users: dict[Path, list[Path]] = defaultdict(list)
    for module in used:
        if not homes[module].is_installed:
            users[homes[module].copy].append(module.source.path)
    return ship_copies(users, within)
