"""Where the helpers are copied for a module, and how it imports them."""

import ast
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from codemods.analysis.helper_imports import (
    INSTALLED_MARK,
    HelperImport,
    folder_of,
    helper_imports,
)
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
    "tools": ("tool_with_data",),
    "replies": ("text_of", "with_thinking"),
    "uploads": ("upload_url", "upload_url_async"),
}


@dataclass(frozen=True)
class Home:
    folder: str  # the helper package goes in here
    prefix: str  # what comes before its name in an import
    is_uncertain: bool = False  # the module may run as a script or as part of a package
    is_installed: bool = False  # a requirement gives the helpers, and nothing is copied

    @property
    def copy(self) -> Path:
        return Path(self.folder, HELPER_PACKAGE)

    @property
    def is_top_level(self) -> bool:
        """Whether the copy may be imported by its bare name."""
        return not self.prefix or self.is_uncertain


INSTALLED = Home("", "", is_installed=True)


def homes_for(modules: Iterable[Module]) -> dict[Module, Home]:
    """The modules of one program share a copy, which lies inside their package if it can."""
    homes = {module: home_for(module) for module in modules}
    for outer, members in _below_absolute_homes(homes).items():
        if outer.prefix or not _keep_own_copy(members, outer, homes):
            homes |= dict.fromkeys(members, outer)
    in_packages = {home.folder for home in homes.values() if not home.is_top_level}
    for module, home in homes.items():
        if home.is_top_level:
            homes[module] = _in_imported_package(module, in_packages) or home
    return homes


def _below_absolute_homes(homes: dict[Module, Home]) -> dict[Home, list[Module]]:
    """For each copy that is imported by an absolute name, the package modules that can share it."""
    absolute = {home.folder: home for home in homes.values() if not home.prefix.startswith(".")}
    below = defaultdict(list)
    for module, home in homes.items():
        if home.is_top_level or helper_imports(module):
            continue
        folder, is_package = os.path.dirname(home.folder), module.project.imports.is_package
        while folder not in absolute and is_package(folder):
            folder = os.path.dirname(folder)
        if folder in absolute and bool(absolute[folder].prefix) == is_package(folder):
            below[absolute[folder]].append(module)
    return below


def _keep_own_copy(members: list[Module], beside: Home, homes: dict[Module, Home]) -> bool:
    """Yes if the scripts beside their package can use that copy too, or if it ships alone."""
    folders = {homes[member].folder for member in members}
    scripts = (module for module, home in homes.items() if home == beside)
    serves_all = len(folders) == 1 and all(_in_imported_package(s, folders) for s in scripts)
    return serves_all or _builds_a_package(beside.folder)


def _in_imported_package(script: Module, folders: Collection[str]) -> Home | None:
    """The first of these homes that lies in a package which the script imports anyway."""
    if not folders or helper_imports(script):
        return None
    for dotted in _absolute_imports(script.tree.body):
        package = folder_of(script, dotted.partition(".")[0])
        for folder in sorted(folders):
            if package and _is_within(folder, package):
                parts = Path(folder).relative_to(os.path.dirname(package)).parts
                return Home(folder, ".".join(parts) + ".")
    return None


def _builds_a_package(folder: str) -> bool:
    """If so, its packages may be installed without whatever lies beside them."""
    pyproject = Path(folder, "pyproject.toml")
    has_backend = pyproject.is_file() and b"[build-system]" in pyproject.read_bytes()
    return has_backend or Path(folder, "setup.py").is_file()


def home_for(module: Module) -> Home:
    """Where the module already imports the helpers from, or else where it would."""
    imports = helper_imports(module)
    if not imports:
        return _home_among_neighbours(module)
    first = min(imports, key=lambda each: not each.prefix)
    is_uncertain = {each.prefix for each in imports} == {".", ""}
    return Home(str(copy_behind(first).parent), first.prefix, is_uncertain)


def copy_behind(found: HelperImport) -> Path:
    """The folder that an import finds, or where one has to be made for it."""
    if found.folder:
        return found.folder
    home = _home_among_neighbours(found.module)
    has_relative_twin = any(each.prefix == "." for each in helper_imports(found.module))
    if has_relative_twin:
        return found.module.source.path.with_name(HELPER_PACKAGE)
    if home.is_top_level:
        return home.copy
    folder = os.path.dirname(home.folder)
    while found.module.project.imports.is_package(folder):
        folder = os.path.dirname(folder)
    return Path(folder, HELPER_PACKAGE)


def _home_among_neighbours(module: Module) -> Home:
    """Imports the helpers the way the module imports, or is imported by, its neighbours."""
    project, folder = module.project, os.path.dirname(module.path)
    of_helpers = [each.statement for each in helper_imports(module)]
    statements = [s for s in distinct(map(parent, module.imports)) if s not in of_helpers]
    if any(getattr(statement, "level", 0) for statement in statements):
        depth = max(_package_depth(module) - 1, 0)
        return Home(_up(folder, depth), "." * (depth + 1))
    for dotted in _absolute_imports(statements):
        top = dotted.partition(".")[0]
        path = folder_of(module, top)
        if path and os.path.basename(path) == top and _is_within(folder, path):
            return Home(path, top + ".")
        # A module that is named like a library imports that library, and not itself.
        if (path := project.imports.find(folder, top)) and path != module.path:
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
    mark = f"  {INSTALLED_MARK}" if home.is_installed else ""

    def lines(prefix: str, indent: str = "") -> Iterator[str]:
        for submodule, offered in HELPER_MODULES.items():
            names = [
                h if helpers[h] == h else f"{h} as {helpers[h]}" for h in offered if h in helpers
            ]
            if names:
                head = f"{indent}from {prefix}{HELPER_PACKAGE}.{submodule} import "
                code = ", ".join(names) + mark
                if len(head + code) > style.width:
                    code = style.call("", names, indent, 0).replace("\n", f"{mark}\n", 1)
                yield head + code

    if home.is_uncertain:
        return [
            "if __package__:",
            *lines(".", style.step),
            "else:  # run as a script",
            *(line + "  # type: ignore" for line in lines("", style.step)),
        ]
    return list(lines(home.prefix))
