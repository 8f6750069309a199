"""Finds where an object that goes into the prompt or the tools is changed in place."""

import ast
import os
from collections.abc import Iterator

from codemods.analysis.flow import Value, aliases, origins
from codemods.analysis.known_calls import (
    DISPLAYS,
    is_container,
    is_standard,
    library_names,
    standard_name,
)
from codemods.analysis.libraries import external_names, package_of
from codemods.analysis.memo import remembered, spend
from codemods.analysis.modules import Module, module_of
from codemods.analysis.project import used
from codemods.analysis.symbols import callees, imported_module, resolve
from codemods.analysis.syntax import (
    called_name,
    function_of,
    lineage,
    method_call,
    parent,
    receiver_of,
    string,
)
from codemods.analysis.uses import Depth, Kind, Reach, Use, every_use, moves_cache_marker

# What the methods of their objects change, if anything, is not the object.
UNCHANGING = ("pathlib", "datetime", "re", "string", "logging", "decimal", "uuid", "enum", "os")
ADDERS = ("append", "extend", "add", "setdefault")  # they leave each item where it is


@remembered
def changes_to(made: ast.AST) -> Iterator[ast.AST]:
    """Each change in place to an object or to what it holds, but for cache markers."""
    home = module_of(made)
    for use in _uses(made):
        is_change = use.kind is Kind.CHANGED or _is_run_for_effect(use)
        if is_change and not moves_cache_marker(use.node):
            yield use.node
            if function_of(use.node) is None and module_of(use.node) is not home:
                yield from _late_imports(module_of(use.node))
    if function_of(made) is None:
        yield from _reloads(home)


@remembered
def handovers_of(made: ast.AST) -> Iterator[ast.AST]:
    """The calls that give a list, dict or set of the object's to code that cannot be followed."""
    for use in _uses(made):
        call = use.node
        if use.kind is not Kind.ESCAPED or not isinstance(call, ast.Call):
            continue
        libraries = library_names(call.func)
        is_known = any(is_standard(name) or package_of(name) == "anthropic" for name in libraries)
        if (callees(call) or not is_known) and _gives_container(use):
            yield call


@remembered
def refills_of(made: ast.AST) -> Iterator[ast.AST]:
    """The changes to a container that may put something else under any of its keys."""
    names = aliases(made)
    for change in changes_to(made):
        if isinstance(change, ast.Call):
            name = standard_name(change) or called_name(change)
            is_direct = any(node in names for node in (receiver_of(change), *change.args[:1]))
            is_written = all(isinstance(given, ast.Dict) for given in change.args)
            is_keyed = (name == "update" and is_written) or any(map(string, change.args[:1]))
            if name == "reload" or (is_direct and not is_keyed and name not in ADDERS):
                yield change


def is_held(made: ast.AST) -> bool:
    """Whether it is made as an item of a display, and so has no name of its own."""
    is_item = isinstance(parent(made), ast.Dict | ast.List | ast.Tuple)
    return is_item and isinstance(made, DISPLAYS | ast.Call | ast.Name)


def _uses(made: ast.AST) -> list[Use]:
    return every_use(Reach(made, Depth.DETAIL))


def _is_run_for_effect(use: Use) -> bool:
    """A method of a standard object, such as `parser.set(...)`, whose result is not wanted."""
    if use.kind is not Kind.ESCAPED or not isinstance(parent(use.node), ast.Expr):
        return False
    for reach in use.reached_by:
        if not reach.wraps and method_call(reach.node) is use.node:
            made = [name for name in external_names(reach.node) if name.endswith("()")]
            if any(is_standard(name) and package_of(name) not in UNCHANGING for name in made):
                return True
    return False


def _gives_container(use: Use) -> bool:
    """A string is safe in any hands, also inside a new list."""
    queue = [reach for reach in use.reached_by if method_call(reach.node) is not use.node]
    seen = set(queue)
    for reach in queue:
        spend()
        if reach.wraps:
            queue += (each for each in use.earlier[reach] if each not in seen)
            seen.update(use.earlier[reach])
        elif any(is_container(origin.node) for origin in origins(Value(reach.node))):
            return True
    return False


@remembered
def _late_imports(module: Module) -> Iterator[ast.AST]:
    """A module's own statements run wherever it is first imported."""
    name = os.path.splitext(os.path.basename(module.path))[0]
    for user in module.project.users(module, used(name), imported=True):
        for alias in user.imports:
            is_late = function_of(alias) or any(
                isinstance(outer, ast.For | ast.While) for outer in lineage(alias)
            )
            if is_late and module in (imported_module(alias), *resolve(alias)):
                yield alias


@remembered
def _reloads(module: Module) -> Iterator[ast.AST]:
    for user in module.project.users(module, r"reload\(", imported=True):
        for use in (*user.names.get("reload", ()), *user.attributes.get("reload", ())):
            call = parent(use)
            if standard_name(call) == "reload" and call.args and module in resolve(call.args[0]):
                yield call
