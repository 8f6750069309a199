"""Small questions about where a node stands in its tree."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, TypeVar

from codemods.analysis.memo import remembered

Def = ast.FunctionDef | ast.AsyncFunctionDef
Function = Def | ast.Lambda
For = ast.For | ast.AsyncFor
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
Loop = For | ast.While | Comprehension

_NAME_FIELDS: dict[type, str] = {
    ast.Name: "id",
    ast.Attribute: "attr",
    ast.arg: "arg",
    ast.keyword: "arg",
}
_NAME_FIELDS |= dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef), "name")

T = TypeVar("T")


def distinct(things: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(things))


def parent(node: ast.AST) -> Any:
    return node.__dict__.get("parent")


def children(node: ast.AST) -> list[ast.AST]:
    """Like `ast.iter_child_nodes` without operators and contexts, and twice as fast."""
    found = []
    for name in _child_fields(node._fields):
        value = getattr(node, name)
        if type(value) is list:
            for item in value:
                if isinstance(item, ast.AST):
                    found.append(item)
        elif isinstance(value, ast.AST):
            found.append(value)
    return found


@cache
def _child_fields(fields: tuple[str, ...]) -> list[str]:
    return [name for name in fields if name not in ("ctx", "op", "ops", "type_comment")]


def ancestors(node: ast.AST) -> Iterator[ast.AST]:
    while (node := node.__dict__.get("parent")) is not None:  # type: ignore[assignment]
        yield node


def lineage(node: ast.AST) -> Iterator[ast.AST]:
    """The node and what encloses it, short of its function."""
    yield node
    for outer in ancestors(node):
        if isinstance(outer, Function):
            return
        yield outer


def contains(outer: ast.AST, node: ast.AST) -> bool:
    return outer is node or outer in ancestors(node)


def function_of(node: ast.AST) -> Function | None:
    fields = node.__dict__
    if "function" not in fields:
        outer = fields.get("parent")
        fields["function"] = (
            outer if outer is None or isinstance(outer, Function) else function_of(outer)
        )
    function: Function | None = fields["function"]
    return function


def class_of(node: ast.AST) -> ast.ClassDef | None:
    return next((outer for outer in ancestors(node) if isinstance(outer, ast.ClassDef)), None)


def statement_of(node: ast.AST) -> ast.stmt:
    while not isinstance(node, ast.stmt):
        node = parent(node)
    return node


def block_of(statement: ast.AST) -> list[ast.stmt]:
    """The statement and its siblings."""
    for name in ("body", "orelse", "finalbody"):
        block = getattr(parent(statement), name, None)
        if isinstance(block, list) and statement in block:
            return block
    return []


def start(node: Any) -> tuple[int, int]:
    return node.lineno, node.col_offset


def end(node: Any) -> tuple[int, int]:
    return node.end_lineno, node.end_col_offset


def loops_around(node: ast.AST) -> list[Loop]:
    """The loops that run the node again, innermost first."""
    return [
        outer
        for inner in lineage(node)
        if isinstance(outer := parent(inner), Loop) and inner is not getattr(outer, "iter", None)
    ]


def conditions_around(node: ast.AST) -> Iterator[ast.expr]:
    """The tests within its function that decide whether the node runs."""
    for inner in lineage(node):
        outer = parent(inner)
        if isinstance(outer, ast.If | ast.IfExp) and inner is not outer.test:
            yield outer.test
        elif isinstance(outer, ast.Match) and inner is not outer.subject:
            yield outer.subject


@remembered
def own_nodes(root: ast.AST) -> Iterator[ast.AST]:
    """Everything under the root, in source order, without entering nested definitions."""
    pending = children(root)[::-1]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, Def | ast.ClassDef):
            pending.extend(children(node)[::-1])


@remembered
def results(function: Function) -> Iterator[ast.expr]:
    """What the function returns or yields."""
    if isinstance(function, ast.Lambda):
        yield function.body
        return
    for node in own_nodes(function):
        if isinstance(node, ast.Return | ast.Yield | ast.YieldFrom) and node.value:
            yield node.value


def last_name(node: ast.AST | None) -> str:
    """`c` for `a.b.c`, and the name of a definition, parameter or keyword."""
    name = _NAME_FIELDS.get(type(node))
    return (name and getattr(node, name)) or ""


def called_name(node: ast.AST | None) -> str:
    return last_name(node.func) if isinstance(node, ast.Call) else ""


def string(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def integer(node: ast.AST | None) -> int | None:
    match node:
        case ast.Constant(value=int(number)):
            return number
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number))):
            return -number
    return None


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((given.value for given in call.keywords if given.arg == name), None)


def entry(node: ast.AST, key: str) -> ast.expr | None:
    """The value under a key of a dict display, or a call's keyword of that name."""
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return next((value for name, value in pairs if string(name) == key), None)
    return keyword(node, key) if isinstance(node, ast.Call) else None


def method_call(receiver: ast.AST) -> ast.Call | None:
    """The call `receiver.method(...)`, if the node is used that way."""
    method = parent(receiver)
    if isinstance(method, ast.Attribute):
        call = parent(method)
        if isinstance(call, ast.Call) and call.func is method:
            return call
    return None


def receiver_of(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.func.value
    return None


def subscript_of(container: ast.AST) -> ast.Subscript | None:
    outer = parent(container)
    return outer if isinstance(outer, ast.Subscript) and outer.value is container else None


def is_store(node: ast.AST | None) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)


def is_decorated(node: ast.AST, *names: str) -> bool:
    return any(
        (last_name(decorator) or called_name(decorator)) in names
        for decorator in getattr(node, "decorator_list", ())
    )


def parameters(function: Function) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args]


def default_of(parameter: ast.arg) -> ast.expr | None:
    arguments: ast.arguments = parent(parameter)
    positional = reversed([*arguments.posonlyargs, *arguments.args])
    defaults: dict[ast.arg, ast.expr | None] = {
        **dict(zip(positional, reversed(arguments.defaults), strict=False)),
        **dict(zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)),
    }
    return defaults.get(parameter)


def assigned(target: ast.AST) -> ast.expr | None:
    """The value that a plain assignment or `with` gives to this target."""
    match parent(target):
        case ast.Assign(value=value) | ast.AnnAssign(value=value) | ast.NamedExpr(value=value):
            return value if value is not target else None
        case ast.withitem(context_expr=value):
            return value if value is not target else None
    return None
