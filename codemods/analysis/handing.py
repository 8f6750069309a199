"""Finds the calls of a library's function, which may be renamed, stored or wrapped on the way."""

import ast
from collections.abc import Iterator

from codemods.analysis.flow import Value, aliases, keywords
from codemods.analysis.memo import remembered
from codemods.analysis.symbols import invoked
from codemods.analysis.syntax import called_name, keyword, parent

# They look at a function or an object, and never run it.
INSPECTORS = ("print", "isinstance", "callable", "hasattr", "type", "repr", "signature", "wraps")


def given(call: Value, name: str, position: int | None = None) -> list[Value]:
    """A call's argument, by keyword or by position."""
    assert isinstance(call.node, ast.Call)
    _, positional = invoked(call.node)
    if position is not None and position < len(positional):
        leading = positional[: position + 1]
        if not any(isinstance(argument, ast.Starred) for argument in leading):
            return [call.at(positional[position])]
    return keywords(call, name)


def has_spread(call: ast.Call) -> bool:
    return any(named.arg is None for named in call.keywords)


def call_of(function: ast.AST) -> ast.Call | None:
    """The call `function(...)`, if the node is used that way."""
    outer = parent(function)
    return outer if isinstance(outer, ast.Call) and outer.func is function else None


def call_given(argument: ast.AST) -> ast.Call | None:
    """The call `other(argument)` or `other(name=argument)`, if the node is used that way."""
    outer = parent(argument)
    if isinstance(outer, ast.keyword):
        outer = parent(outer)
    return outer if isinstance(outer, ast.Call) and outer.func is not argument else None


@remembered
def calls_of(function: ast.expr) -> Iterator[ast.Call]:
    """The calls that give the function its arguments. They may be in other modules.

    A function that is handed to code out of sight is still taken to be called, with arguments
    that nobody can see.
    """
    is_read = isinstance(getattr(function, "ctx", None), ast.Load)
    is_inspected = called_name(call_given(function)) in INSPECTORS
    if is_read and not is_inspected and not isinstance(parent(function), ast.Attribute):
        yield from _visible_calls(function) or [_unseen_call(function)]


@remembered
def _visible_calls(function: ast.AST) -> Iterator[ast.Call]:
    uses = aliases(function)
    through_wrappers = [call for use in uses for call in _wrapped_calls(use)]
    yield from through_wrappers
    for call in filter(None, map(call_of, uses)):
        is_forwarded = bool(through_wrappers) and _forwards_arguments(call, uses)
        if not is_forwarded:
            yield call


def _forwards_arguments(call: ast.Call, uses: tuple[ast.AST, ...]) -> bool:
    """Whether this is a wrapper's own `function(**kwargs)`, which is the same request again."""
    received_as = {use.arg for use in uses if isinstance(use, ast.arg)}
    is_received = isinstance(call.func, ast.Name) and call.func.id in received_as
    return is_received and has_spread(call) and keyword(call, "messages") is None


def _wrapped_calls(function: ast.AST) -> Iterator[ast.Call]:
    """`retry(function, messages=...)`, or the later calls of `partial(function, ...)`."""
    wrapper = call_given(function)
    if wrapper is None or called_name(wrapper) in INSPECTORS:
        return
    later = [call for call in _visible_calls(wrapper) if _may_give_messages(call)]
    is_run_with_arguments = invoked(wrapper)[0] is function and bool(invoked(wrapper)[1])
    if later:
        yield from later
    elif _may_give_messages(wrapper) or is_run_with_arguments:
        yield wrapper


def _may_give_messages(call: ast.Call) -> bool:
    return any(named.arg in (None, "messages") for named in call.keywords)


def _unseen_call(function: ast.expr) -> ast.Call:
    """Stands where the function is last seen. It is not among its parent's children."""
    call = ast.copy_location(ast.Call(function, args=[], keywords=[]), function)
    call.__dict__["parent"] = parent(function)
    return call
