"""Where a run's programs get the helpers from, and what keeps `fix` from giving them more."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from codemods.analysis.helper_imports import HelperImport, found_by_bare_name, helper_imports
from codemods.analysis.modules import Module, locate
from codemods.analysis.project import Project
from codemods.files import release
from codemods.files.copies import Copy, State, is_taken, read_copy
from codemods.files.discovery import HELPER_PACKAGE, discover
from codemods.files.first_release import FIRST_RELEASE
from codemods.files.paths import relative, repository_root, upward
from codemods.files.pythons import OLDEST_PYTHON, older_python_declared
from codemods.files.source import Unreadable, read_bytes
from codemods.rewrite.imports import (
    HELPER_MODULES,
    INSTALLED,
    Home,
    copy_behind,
    home_for,
    homes_for,
)
from codemods.rules.stale_helpers import MOVE_EDITS, START_OVER

_NAME = HELPER_PACKAGE.encode()


@dataclass(frozen=True)
class Hindrance:
    """Why a copy has to stay as it is."""

    reason: str
    steps: tuple[str, ...]


class Supply:
    def __init__(self, project: Project, requirement: str | None) -> None:
        self.requirement = requirement  # what gives the helpers, if they are not copied
        self.imports: dict[Path, list[HelperImport]] = defaultdict(list)  # the program's, by copy
        self._project = project
        # Caches live and die with the run.
        self.copy = cache(self._read)
        self.all_imports = cache(self._all_imports)
        self._own_hindrance = cache(self._find_hindrance)
        self._imports_under = cache(self._search)
        self._older_python = cache(older_python_declared)

        paths = [path for path, content in project.contents.items() if _NAME in content]
        modules = filter(None, map(project.module, paths))
        found = [each for module in modules for each in helper_imports(module)]
        self._installed = {self.service(each.module.path) for each in found if each.is_marked}
        for each in found:
            if folder := self._copy_behind(each):
                self.imports[folder].append(each)

    def is_installed_for(self, module: Module) -> bool:
        return self.requirement is not None or self.service(module.path) in self._installed

    def homes(self, modules: Collection[Module]) -> dict[Module, Home]:
        installed = {module: INSTALLED for module in modules if self.is_installed_for(module)}
        return homes_for(module for module in modules if module not in installed) | installed

    def rivals(self, folder: Path) -> list[Path]:
        """The copies that this one's service imports by the bare name. One can hide another."""
        service = self.service(folder)
        return [
            other
            for other, imports in self.imports.items()
            if self.service(other) == service and any(not each.prefix for each in imports)
        ]

    def hindrance(self, folder: Path, *, is_top_level: bool = False) -> Hindrance | None:
        rivals = self.rivals(folder)
        affected = [folder, *rivals] if is_top_level or folder in rivals else [folder]
        return next(filter(None, map(self._own_hindrance, affected)), None)

    def obstacle(self, module: Module) -> str | None:
        """Why this module cannot be given helpers."""
        folder = module.source.path.parent
        if not helper_imports(module) and (declared := self._older_python(folder)):
            return f"the helpers need Python {OLDEST_PYTHON}, but {declared}; raise that first"
        if self.is_installed_for(module):
            return self._in_place_of_installed(module)
        nearby = (above / HELPER_PACKAGE for above in upward(folder))
        if not self.imports and not any(map(_exists, nearby)):
            return None
        home = home_for(module)
        hindrance = self.hindrance(home.copy, is_top_level=home.is_top_level)
        return f"it needs the helpers, but {hindrance.reason}" if hindrance else None

    def _in_place_of_installed(self, module: Module) -> str | None:
        service = self.service(module.path)
        copies = [folder for folder in self.imports if self.service(folder) == service]
        local = copies[0] if copies else found_by_bare_name(module, nearby_only=True)
        if local is None:
            return None
        return (
            f"the helpers are to be installed, but {relative(local)} would be used beside or "
            f"instead of them; remove it, and import `{HELPER_PACKAGE}` by that name alone"
        )

    def service(self, member: str | Path) -> str:
        return self._project.imports.root_of(os.path.dirname(member))

    def _copy_behind(self, found: HelperImport) -> Path | None:
        if found.folder is None and (found.is_marked or self.is_installed_for(found.module)):
            return None
        return copy_behind(found)

    def _read(self, folder: Path) -> Copy:
        copy = read_copy(folder)
        imported = {each.file for each in self.imports.get(folder, ())}
        if copy.state is State.ABSENT and imported:
            ours = FIRST_RELEASE.digests.keys() | release.sources().keys()
            if ours.isdisjoint(imported):
                return replace(copy, state=State.FOREIGN)  # a library of the same name
        return copy

    def _all_imports(self, folder: Path) -> list[HelperImport]:
        """Replacing a copy also affects tests, excluded files and those outside the given paths."""
        own = self.imports.get(folder, [])
        if not self.copy(folder).is_stale:
            return own
        root = repository_root(folder) or Path(self.service(folder))
        others = [each for each in self._imports_under(root) if each.folder == folder]
        return [*own, *(each for each in others if each not in own)]

    def _search(self, root: Path) -> list[HelperImport]:
        tree = discover([root])
        found: list[HelperImport] = []
        for path in (*tree.python, *tree.tests):
            with suppress(Unreadable):
                if _NAME in read_bytes(path) and (module := self._project.module(str(path))):
                    found += helper_imports(module)
        return found

    def _find_hindrance(self, folder: Path) -> Hindrance | None:
        copy, shown = self.copy(folder), relative(folder)
        if copy.state is State.CURRENT:
            return None
        if copy.state is State.FOREIGN:
            reason = f"the name `{HELPER_PACKAGE}` belongs to other code at {shown}"
            return Hindrance(reason, ("Rename that code, then run `fix` again.",))
        if copy.state is State.NEWER:
            reason = f"{shown} is of release {copy.version}, which is newer than this appendonly"
            return Hindrance(reason, ("Upgrade appendonly, then run `fix` again.",))
        if gone := list(_not_offered(self.all_imports(folder), copy)):
            place = locate(gone[0].statement)
            reason = (
                f"{relative(place.path)}:{place.line} imports `{gone[0].dotted}` from {shown}, "
                f"and release {release.VERSION} has nothing that is sure to replace it"
            )
            return Hindrance(reason, START_OVER)
        if copy.edited:
            names = ", ".join(f"{shown}/{name}" for name in copy.edited)
            return Hindrance(f"a refresh would lose the edits in {names}", MOVE_EDITS)
        if copy.is_stale and _has_links(folder, copy):
            reason = f"{shown} links to files that other programs may use"
            return Hindrance(reason, ("Replace the links with files, then run `fix` again.",))
        return None


def _exists(folder: Path) -> bool:
    return os.path.lexists(folder) or is_taken(folder)


def _has_links(folder: Path, copy: Copy) -> bool:
    return folder.is_symlink() or any((folder / name).is_symlink() for name in copy.files)


def _not_offered(imports: Sequence[HelperImport], copy: Copy) -> Iterator[HelperImport]:
    for each in imports:
        if each.name in HELPER_MODULES.get(each.file.removesuffix(".py"), ()):
            continue
        has_file = not each.file or each.file in release.sources()
        has_name = not each.name or each.name in release.names_in(each.file)
        # Of release 0.1.0, any other name that is still there may no longer mean the same.
        if copy.state is State.UNSAFE or not (has_file and has_name):
            yield each
