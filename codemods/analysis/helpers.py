"""Recognises the helpers that an earlier `fix` put into the program."""

import ast

from codemods.analysis.modules import module_of
from codemods.analysis.syntax import assigned, called_name, last_name, parent
from codemods.analysis.variables import variable_of
from codemods.files.discovery import HELPER_PACKAGE

PREPARERS = ("prepare", "prepare_async")
LEDGERS = ("Ledger", "Recover")
# Helpers that hand one argument back, with its position.
HANDED_BACK = dict.fromkeys(("size_limit", "own_wording", "with_data", "sent_once"), 0)
HANDED_BACK |= {"tool_with_data": 0, "text_of": 0, "install": 0, "cleared": 1, "shortened": 1}


def helper_named(node: ast.AST) -> str:
    """The helper that a name refers to, however it was imported."""
    if isinstance(node, ast.Name | ast.alias) and module_of(node).uses_helpers:
        for binding in variable_of(node).bindings:
            origin = getattr(parent(binding), "module", None) or ""
            if isinstance(binding, ast.alias) and HELPER_PACKAGE in origin.split("."):
                return binding.name
    return ""


def helper_called(node: ast.AST | None) -> str:
    if not isinstance(node, ast.Call) or not module_of(node).uses_helpers:
        return ""
    function = node.args[0] if called_name(node) == "to_thread" and node.args else node.func
    if isinstance(function, ast.Attribute) and function.attr in PREPARERS:
        return function.attr if is_prefix(function.value) else ""
    if isinstance(function, ast.Attribute) and function.attr == "install":
        return function.attr if ledger_behind(function.value) else ""
    return helper_named(function)


def ledger_behind(node: ast.AST) -> ast.Call | None:
    """The `Ledger(...)` that this is, or that it names in its own module."""
    bindings = variable_of(node).bindings if isinstance(node, ast.Name) else []
    for made in (node, *map(assigned, bindings)):
        if isinstance(made, ast.Call) and helper_named(made.func) in LEDGERS:
            return made
    return None


def is_prefix(node: ast.AST) -> bool:
    """Whether this names a `Prefix`, which `fix` always assigns in the module that uses it."""
    module = module_of(node)
    classes = (alias for alias in module.imports if helper_named(alias) == "Prefix")
    made = (parent(use) for alias in classes for use in variable_of(alias).uses)
    targets = (target for call in made for target in getattr(parent(call), "targets", ()))
    return last_name(node) in map(last_name, targets)


def is_prefix_updates(node: ast.AST) -> bool:
    """`prefix.updates` or `prefix.updates_before(reply)`."""
    member = node.func if isinstance(node, ast.Call) else node
    if not isinstance(member, ast.Attribute) or not module_of(node).uses_helpers:
        return False
    return member.attr in ("updates", "updates_before") and is_prefix(member.value)


def wrapped_by_helper(node: ast.AST) -> list[ast.expr]:
    """The program's own expression inside a helper call that stands for it."""
    position = HANDED_BACK.get(helper_called(node))
    if isinstance(node, ast.Call) and position is not None:
        return node.args[position : position + 1]
    return []


def is_wrapped(node: ast.AST) -> bool:
    """Whether this is such a helper call, or the expression inside one."""
    return bool(wrapped_by_helper(node)) or node in wrapped_by_helper(parent(node))
