"""Where the helpers are copied for a module, and how it imports them."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from codemods.analysis.modules import Module
from codemods.analysis.project import used
from codemods.analysis.syntax import distinct, parent
from codemods.files.discovery import HELPER_PACKAGE
from codemods.rewrite.style import style_of

HELPER_MODULES = {
    "clearing": ("ClearThinking", "ClearToolResults", "cleared", "shortened"),
    "compaction": ("Compaction", "size_limit"),
    "context": ("KeepContext", "sent_once"),
    "files": ("UploadUrls",),
    "ledger": ("Ledger",),
    "mismatch": ("Recover",),
    "prefix": ("Prefix",),
    "prompts": ("own_wording", "with_data"),
    "replies": ("text_of", "with_thinking"),
    "uploads": ("upload_url", "upload_url_async"),
}


@dataclass(frozen=True)
class Home:
    folder: str  # the helper package goes in here
    prefix: str  # what comes before its name in an import
    is_uncertain: bool = False  # the module may run as a script or as part of a package


def homes_for(modules: Iterable[Module]) -> dict[Module, Home]:
    """A package shares the copy that is imported by an absolute name above it."""
    homes = {module: _home_for(module) for module in modules}
    absolute = {home.folder: home for home in homes.values() if not home.prefix.startswith(".")}
    for module, home in homes.items():
        if home.prefix and not home.is_uncertain and not module.uses_helpers:
            folder, is_package = os.path.dirname(home.folder), module.project.imports.is_package
            while folder not in absolute and is_package(folder):
                folder = os.path.dirname(folder)
            if folder in absolute and bool(absolute[folder].prefix) == is_package(folder):
                homes[module] = absolute[folder]
    return homes


def _home_for(module: Module) -> Home:
    """Imports the helpers the way the module imports, or is imported by, its neighbours."""
    project, folder = module.project, os.path.dirname(module.path)
    statements = distinct(map(parent, module.imports))
    for statement in (s for s in statements if isinstance(s, ast.ImportFrom)):
        prefix, found, _ = (statement.module or "").partition(HELPER_PACKAGE)
        if found and not isinstance(parent(statement), ast.If):
            dots = "." * statement.level
            return Home(_folder_of(module, dots + prefix.rstrip(".")) or folder, dots + prefix)
    if any(getattr(statement, "level", 0) for statement in statements):
        depth = max(_package_depth(module) - 1, 0)
        return Home(_up(folder, depth), "." * (depth + 1))
    for dotted in _absolute_imports(statements):
        top = dotted.partition(".")[0]
        path = _folder_of(module, top)
        if path and os.path.basename(path) == top and _is_within(folder, path):
            return Home(path, top + ".")
        if (path := project.imports.find(folder, top)) is not None:
            base = os.path.dirname(path.removesuffix(os.sep + "__init__.py"))
            if _is_within(folder, base) and len(base) >= len(project.imports.root_of(folder)):
                return Home(base, "")
    is_member = project.imports.is_package(folder) or _is_imported_by_path(module)
    # A plain subfolder can be a package too, as in `python -m scripts.chat`.
    below_root = os.path.relpath(folder, project.imports.root_of(folder))
    may_be_member = all(part.isidentifier() for part in below_root.split(os.sep))
    if not (is_member or may_be_member) or module.source.is_notebook:
        return Home(folder, "")
    if (
        "__name__" in module.names and "__main__" in module.source.text
    ) or not _is_imported_by_path(module):
        return Home(folder, ".", is_uncertain=True)
    depth = max(_package_depth(module) - 1, 0)
    return Home(_up(folder, depth), "." * (depth + 1))


def _is_within(folder: str, outer: str) -> bool:
    return (folder + os.sep).startswith(outer + os.sep)


def _up(folder: str, levels: int) -> str:
    return os.path.normpath(os.path.join(folder, "../" * levels))


def _package_depth(module: Module) -> int:
    """How far up the module's own relative imports prove its package to reach."""
    levels = (getattr(parent(alias), "level", 0) for alias in module.imports)
    return max(levels, default=0)


def _folder_of(module: Module, dotted: str) -> str | None:
    path = module.project.imports.find(os.path.dirname(module.path), dotted) if dotted else None
    folder = path and path.removesuffix(os.sep + "__init__.py")
    return folder if folder and os.path.isdir(folder) else None


def _absolute_imports(statements: Iterable[ast.AST]) -> Iterator[str]:
    for statement in statements:
        if isinstance(statement, ast.ImportFrom):
            yield statement.module or ""
        elif isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)


def _is_imported_by_path(module: Module) -> bool:
    """Whether another module imports this one as part of a package."""
    stem = os.path.basename(module.path).removesuffix(".py")
    if stem == "__init__":
        return True
    folder = os.path.basename(os.path.dirname(module.path))
    spelled = re.compile(
        rf"(?:{re.escape(folder)}|from )\.+{re.escape(stem)}\b"
        rf"|from (?:[\w.]*{re.escape(folder)}|\.+) import [^\n]*\b{re.escape(stem)}\b"
    )
    users = module.project.users(module, used(stem), imported=True)
    return any(spelled.search(user.source.text) for user in users if user is not module)


def import_lines(module: Module, helpers: dict[str, str], home: Home) -> list[str]:
    style = style_of(module.tree)

    def lines(prefix: str, indent: str = "") -> Iterator[str]:
        for submodule, offered in HELPER_MODULES.items():
            names = [
                h if helpers[h] == h else f"{h} as {helpers[h]}" for h in offered if h in helpers
            ]
            if names:
                head = f"{indent}from {prefix}{HELPER_PACKAGE}.{submodule} import "
                fits = len(head + ", ".join(names)) <= style.width
                yield head + (", ".join(names) if fits else style.call("", names, indent, 0))

    if home.is_uncertain:
        return [
            "if __package__:",
            *lines(".", style.step),
            "else:  # run as a script",
            *(line + "  # type: ignore" for line in lines("", style.step)),
        ]
    return list(lines(home.prefix))
