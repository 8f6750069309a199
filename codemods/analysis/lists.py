"""What kind of list an expression makes: new or loaded, lasting or passing."""

import ast

from codemods.analysis.flow import Value, aliases, copied, origins
from codemods.analysis.places import twins
from codemods.analysis.syntax import (
    Function,
    called_name,
    is_store,
    last_name,
    method_call,
    parent,
    subscript_of,
)
from codemods.analysis.variables import is_augmented, variable_of

GROWERS = ("append", "appendleft", "extend", "insert")


def is_fresh(node: ast.AST) -> bool:
    """Whether the program itself makes this list, rather than loading or receiving it."""
    if starts_from_template(node):
        return True
    if isinstance(node, ast.Call):
        return is_fresh(node.func) and not node.args
    return last_name(node) in ("list", "deque") or isinstance(node, ast.List)


def is_kept(made: ast.AST) -> bool:
    """Whether the list outlives the call that makes it."""
    for alias in aliases(made):
        if isinstance(alias, ast.Attribute | ast.Subscript):
            if (alias is not made or twins(alias.value)) and not _is_argument_slot(alias):
                return True
        elif isinstance(alias, ast.Name) and is_store(alias):
            scope = variable_of(alias).scope
            if not isinstance(scope, Function):
                return True
        elif called_name(alias) == "setdefault":
            return True
    return False


def _is_argument_slot(item: ast.Attribute | ast.Subscript) -> bool:
    """`arguments["messages"]`, in a local dict that is spread into a call."""
    if not isinstance(item, ast.Subscript) or not isinstance(item.value, ast.Name):
        return False
    variable = variable_of(item.value)
    spreads = (parent(use) for use in variable.uses)
    return not variable.is_global and any(isinstance(s, ast.keyword) and not s.arg for s in spreads)


def grows(made: ast.AST) -> bool:
    """Whether anything is put into the list after it is made."""
    return any(
        called_name(method_call(alias)) in GROWERS
        or is_augmented(alias)
        or is_store(subscript_of(alias))
        for alias in aliases(made)
    )


def is_template(made: ast.AST) -> bool:
    """A constant, such as few-shot examples. It belongs to no one conversation."""
    if not isinstance(made, ast.List) or grows(made):
        return False
    if not made.elts:  # `list(seed or [])`
        return isinstance(parent(made), ast.BoolOp) and copied(parent(parent(made))) is parent(made)
    return any(isinstance(n, ast.Name) and _is_constant(n) for n in aliases(made)[1:2])


def _is_constant(name: ast.Name) -> bool:
    variable = variable_of(name)
    return variable.bindings == [name] and not isinstance(variable.scope, Function)


def starts_from_template(made: ast.AST) -> bool:
    """Whether this copies a template, or adds written messages to one, to begin a history."""
    match made:
        case ast.BinOp(op=ast.Add()):
            parts = [part for part in (made.left, made.right) if not isinstance(part, ast.List)]
        case ast.List():
            parts = [part.value for part in made.elts if isinstance(part, ast.Starred)]
        case _:
            parts = list(filter(None, [copied(made)]))
    found = [origin.node for part in parts for origin in origins(Value(part))]
    found = [node for node in found if not isinstance(node, ast.Constant)]
    return bool(found) and all(map(is_template, found)) and (grows(made) or is_kept(made))
