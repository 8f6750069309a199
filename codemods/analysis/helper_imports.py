"""A module's imports of the helper package, and the folder that each one finds."""

import ast
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from codemods.analysis.modules import Module
from codemods.analysis.syntax import parent
from codemods.files.copies import is_taken
from codemods.files.discovery import HELPER_PACKAGE
from codemods.files.paths import upward

# On an import that a requirement satisfies, so that no copy is looked for or made.
INSTALLED_MARK = "# appendonly: installed"


@dataclass(frozen=True)
class HelperImport:
    module: Module
    statement: ast.stmt
    prefix: str  # what comes before the package's name: nothing, dots, or "app."
    file: str  # of the package; empty if only the package itself is imported
    name: str  # empty if the whole file is imported
    folder: Path | None  # None: it is imported by its bare name, and nothing local has that
    is_marked: bool

    @property
    def dotted(self) -> str:
        parts = (HELPER_PACKAGE, self.file.removesuffix(".py"), self.name)
        return ".".join(filter(None, parts))


def helper_imports(module: Module) -> list[HelperImport]:
    if not module.uses_helpers:
        return []
    kept = module.tree.__dict__
    if "helper_imports" not in kept:
        kept["helper_imports"] = list(_find(module))
    found: list[HelperImport] = kept["helper_imports"]
    return found


def _find(module: Module) -> Iterator[HelperImport]:
    for alias in module.imports:
        statement = parent(alias)
        dots = "." * getattr(statement, "level", 0)
        origin = getattr(statement, "module", None) or ""
        parts = [part for part in f"{origin}.{alias.name}".split(".") if part]
        if HELPER_PACKAGE not in parts:
            continue
        position = parts.index(HELPER_PACKAGE)
        outer, inner = parts[:position], parts[position + 1 :]
        lines = module.source.lines[statement.lineno - 1 : statement.end_lineno]
        is_marked = any(INSTALLED_MARK in line for line in lines)
        if not dots and not outer:
            folder = found_by_bare_name(module, nearby_only=is_marked)
        elif holder := folder_of(module, dots + ".".join(outer)):
            folder = Path(holder, HELPER_PACKAGE)
        else:
            continue  # a member of some module, or of a library, that has the same name
        yield HelperImport(
            module,
            statement,
            prefix=dots + "".join(f"{part}." for part in outer),
            file=f"{inner[0]}.py" if inner else "",
            name=".".join(inner[1:]).replace("*", ""),
            folder=folder,
            is_marked=is_marked,
        )


def found_by_bare_name(module: Module, *, nearby_only: bool) -> Path | None:
    """The nearest folder above the module, or else any that its service may put on the path."""
    project, here = module.project, os.path.dirname(module.path)
    candidates = [folder / HELPER_PACKAGE for folder in upward(Path(here))]
    if not nearby_only:
        service = project.imports.root_of(here)
        for folder in project.helper_folders:
            holder = str(folder.parent)
            if project.imports.root_of(holder) == service:
                candidates += [] if project.imports.is_package(holder) else [folder]
    return next(filter(is_taken, candidates), None)


def folder_of(module: Module, dotted: str) -> str | None:
    """The package that an import in this module names."""
    path = module.project.imports.find(os.path.dirname(module.path), dotted)
    folder = path and path.removesuffix(os.sep + "__init__.py")
    return folder if folder and os.path.isdir(folder) else None
