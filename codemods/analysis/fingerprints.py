"""Tells whether two requests are given the same value, by how each is written."""

import ast
import hashlib
from collections.abc import Iterable, Iterator

from codemods.analysis.changes import changes_to
from codemods.analysis.flow import Value, origins
from codemods.analysis.memo import remembered
from codemods.analysis.syntax import (
    Def,
    called_name,
    is_store,
    last_name,
    own_nodes,
    parent,
)

MAX_OPERAND_DEPTH = 3


def fingerprint(values: Iterable[Value]) -> frozenset[str]:
    """Equal for values written the same way. Nothing, `None` and an empty list are alike."""
    return frozenset(text for value in values for text in _spelled(value, MAX_OPERAND_DEPTH))


@remembered
def _spelled(value: Value, depth: int) -> Iterator[str]:
    """Each way that the value is written, with what the names in that stand for."""
    for origin in origins(value):
        if not is_blank(origin.node):
            inner = own_nodes(origin.node) if depth and isinstance(origin.node, ast.expr) else ()
            names = (
                n
                for n in inner
                if isinstance(n, ast.Name)
                and not is_store(n)
                and not isinstance(parent(n), ast.Attribute)
            )
            meanings = [sorted(_spelled(origin.at(name), depth - 1)) for name in names]
            is_code = isinstance(origin.node, Def | ast.ClassDef)
            text = last_name(origin.node) if is_code else ast.dump(origin.node)
            yield hashlib.sha256(f"{text}{meanings}".encode()).hexdigest()


def is_blank(node: ast.AST) -> bool:
    match node:
        case ast.Constant(value=None | ""):
            return True
        case ast.List(elts=[]):
            return not any(changes_to(node))
        case ast.arg():
            return True
    return last_name(node) in ("NOT_GIVEN", "not_given", "omit") or called_name(node) == "Omit"
