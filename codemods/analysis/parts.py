"""Every expression that may be a message of a history, or something inside one."""

import ast
from collections.abc import Collection, Iterator

from codemods.analysis.flow import COPIERS, Value, next_aliases, origins
from codemods.analysis.histories import ITERATORS
from codemods.analysis.memo import spend
from codemods.analysis.places import twins
from codemods.analysis.symbols import callers
from codemods.analysis.syntax import (
    For,
    called_name,
    function_of,
    is_store,
    method_call,
    parent,
    receiver_of,
)

NEW_OBJECT = ("dict", "copy", "deepcopy", "model_copy")


def parts_of(lists: Collection[ast.AST], converters: Collection[ast.AST | None]) -> list[ast.AST]:
    """A copy of a message counts only in `converters`, the functions that build what is sent."""
    queue, seen = list(lists), set(lists)
    for node in queue:
        spend()
        for following in (*next_aliases(node), *twins(node), *_inside(node, converters)):
            if following not in seen:
                seen.add(following)
                queue.append(following)
    return queue


def _inside(node: ast.AST, converters: Collection[ast.AST | None]) -> Iterator[ast.AST]:
    outer, call = parent(node), method_call(node)
    if call is not None:
        name = called_name(call)
        if name in ("get", "values", "items") or (
            name in NEW_OBJECT and function_of(node) in converters
        ):
            yield call
    elif isinstance(outer, ast.Subscript | ast.Attribute):
        if outer.value is node and isinstance(outer.ctx, ast.Load):
            yield outer
    elif isinstance(node, ast.Tuple) and is_store(node):
        yield from node.elts
    elif isinstance(outer, For | ast.comprehension) and outer.iter is node:
        yield outer.target
    elif isinstance(outer, ast.ListComp | ast.GeneratorExp | ast.Tuple | ast.List | ast.Starred):
        yield outer
    elif isinstance(outer, ast.AugAssign) and outer.value is node:
        yield outer.target
    elif isinstance(outer, ast.BinOp):
        yield outer
    elif isinstance(outer, ast.Yield) and (function := function_of(node)):
        yield from callers(function)
    elif isinstance(outer, ast.Dict) and function_of(node) in converters:
        if any(
            key is None and value is node
            for key, value in zip(outer.keys, outer.values, strict=True)
        ):
            yield outer
    elif isinstance(outer, ast.Call) and node is not outer.func:
        yield from _through_call(outer, converters)


def _through_call(call: ast.Call, converters: Collection[ast.AST | None]) -> Iterator[ast.AST]:
    name, receiver = called_name(call), receiver_of(call)
    if name in NEW_OBJECT:
        yield from [call] if function_of(call) in converters else ()
    elif name in (*COPIERS, *ITERATORS, "cast", "next"):
        yield call
    elif name in ("append", "extend") and receiver is not None:
        yield from (origin.node for origin in origins(Value(receiver)))
