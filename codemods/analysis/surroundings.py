"""Where the program changes its own environment variables or working directory."""

import ast
import re
from collections.abc import Iterator

from codemods.analysis.libraries import spellings
from codemods.analysis.memo import remembered
from codemods.analysis.modules import Module, module_of
from codemods.analysis.places import are_linked
from codemods.analysis.syntax import called_name, keyword, method_call, parent, string, subscript_of

# What these give depends on the working directory.
DIRECTORY_READERS = ("getcwd", "cwd", "abspath", "realpath", "relpath", "resolve", "absolute")
SETS_ENVIRONMENT = r"environ(?:\[[^\n]*\] *\+?=[^=]|\.update|\.pop|\.clear| \|=)|del os\.environ"


def _imports_of(module: Module) -> Iterator[ast.alias]:
    """The program's imports that load this module."""
    name = (
        module.source.path.parent.name
        if module.path.endswith("__init__.py")
        else module.source.path.stem
    )
    for user in module.project.users(module, rf"{re.escape(name)}\b", imported=True):
        for alias in user.imports if user is not module else ():
            written = f"{getattr(parent(alias), 'module', None) or ''}.{alias.name}"
            if name in written.split("."):
                yield alias


def _in_process(near: Module, pattern: str) -> Iterator[Module]:
    """Another script, which nothing imports, has a process of its own."""
    for module in near.project.users(near, pattern):
        if module is near or are_linked(module, near) or any(_imports_of(module)):
            yield module


def environment_changes(read: ast.AST, name: str | None) -> Iterator[ast.AST]:
    """Those that may touch the variable of this name, or any if it has none."""
    for change, changed in _environment_changes(module_of(read)):
        if None in (name, changed) or name == changed:
            yield change


@remembered
def _environment_changes(near: Module) -> Iterator[tuple[ast.AST, str | None]]:
    for module in _in_process(near, SETS_ENVIRONMENT):
        for use in spellings(module, "environ"):
            item, call = subscript_of(use), method_call(use)
            if item and not isinstance(item.ctx, ast.Load):
                yield item, string(item.slice)
            elif call and called_name(call) == "pop" and call.args:
                yield call, string(call.args[0])
            elif called_name(call) in ("update", "clear") or isinstance(parent(use), ast.AugAssign):
                yield use, None
        for call in map(parent, spellings(module, "load_dotenv")):
            if isinstance(call, ast.Call) and keyword(call, "override"):
                yield call, None


@remembered
def directory_changes(near: Module) -> Iterator[ast.AST]:
    for module in _in_process(near, r"chdir\b"):
        yield from spellings(module, "chdir")
