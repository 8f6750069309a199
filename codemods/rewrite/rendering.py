"""Turns drafts into the bytes of each file."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from codemods.analysis.grouping import connected
from codemods.analysis.modules import Module, module_of
from codemods.analysis.syntax import distinct
from codemods.files.changes import ChangeGroup, Changes, FileChange
from codemods.files.source import Unreadable
from codemods.findings import Finding, Skipped, in_order
from codemods.rewrite.completing import complete
from codemods.rewrite.draft import Draft
from codemods.rewrite.header import add_header, drop_orphans
from codemods.rewrite.imports import Home, homes_for, import_lines
from codemods.rewrite.style import style_of
from codemods.rewrite.vendoring import CLIENT_HEADERS_FLOOR, helper_files, sdk_floor


@dataclass
class Plan:
    """One conversation's fix, which is accepted or skipped as a whole."""

    title: str
    findings: list[Finding]
    draft: Draft


def render(plans: Sequence[Plan], within: Sequence[Path]) -> Changes:
    changes = Changes()
    used: dict[Module, set[str]] = {}
    by_floor: dict[str, list[Path]] = defaultdict(list)
    drafts = [(group, _merged(group)) for group in _overlapping(plans)]
    homes = homes_for(module for _, draft in drafts for module in draft.helpers)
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
            for module, helpers in draft.helpers.items():
                used[module] = set(helpers)
                by_floor[sdk_floor(module, helpers)].append(module.source.path)
    changes.shared += helper_files(used, homes)
    _raise_pins(changes, by_floor, within)
    return changes


def _merged(plans: Sequence[Plan]) -> Draft:
    draft = Draft()
    for plan in plans:
        draft.absorb(plan.draft)
    complete(draft)
    return draft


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


def _raise_pins(changes: Changes, by_floor: dict[str, list[Path]], within: Sequence[Path]) -> None:
    from packaging.version import Version

    from codemods.files.pins import raise_pin

    pins: dict[Path, FileChange] = {}
    for floor in sorted(by_floor, key=Version):
        files, notes = raise_pin(by_floor[floor], floor, within)
        pins |= {file.path: file for file in files}
        changes.notes += notes
    if pins and CLIENT_HEADERS_FLOOR in by_floor:
        changes.notes.append("anthropic 1.0 removed `temperature`, `top_p` and `top_k`.")
    changes.shared += pins.values()
    changes.notes = distinct(changes.notes)
