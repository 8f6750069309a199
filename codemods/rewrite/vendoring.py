"""Picks the helper files that each copy is to hold."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from codemods.analysis.modules import Module
from codemods.files.changes import FileChange
from codemods.rewrite.imports import HELPER_MODULES, Home
from codemods.rewrite.supply import Supply


def helper_files(
    supply: Supply,
    wanted: Mapping[Module, Collection[str]],
    homes: Mapping[Module, Home],
    refreshed: Iterable[Path],
) -> Iterator[FileChange]:
    """The changes to the copies that are `refreshed`, or that the `wanted` helpers go into."""
    files: dict[Path, set[str]] = {folder: set() for folder in refreshed}
    top_level = {folder for folder in files if folder in supply.rivals(folder)}
    for module, helpers in wanted.items():
        home = homes[module]
        if home.is_installed:
            continue
        files.setdefault(home.copy, set()).update(_files_with(helpers))
        if home.is_top_level or home.copy in supply.rivals(home.copy):
            top_level.add(home.copy)
    top_level.update([rival for folder in top_level for rival in supply.rivals(folder)])
    for folder in top_level | files.keys():
        files.setdefault(folder, set()).update(each.file for each in supply.all_imports(folder))

    # One top-level copy can hide another, so all those of a service hold the same.
    by_service: dict[str, set[str]] = defaultdict(set)
    for folder in top_level:
        by_service[supply.service(folder)] |= files[folder]
    for folder in sorted(files):
        names = by_service[supply.service(folder)] if folder in top_level else files[folder]
        yield from supply.copy(folder).changes(names)


def _files_with(helpers: Collection[str]) -> Iterator[str]:
    for name, offered in HELPER_MODULES.items():
        if any(helper in helpers for helper in offered):
            yield f"{name}.py"
