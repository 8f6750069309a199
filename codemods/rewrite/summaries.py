"""Decides whether the server's summary can take the place of the program's own."""

import ast
from collections.abc import Iterator

from codemods.analysis.conversations import Conversation
from codemods.analysis.requests import Request, request_at
from codemods.analysis.symbols import callees
from codemods.analysis.syntax import (
    Def,
    assigned,
    called_name,
    contains,
    end,
    function_of,
    parent,
    start,
    string,
)
from codemods.analysis.variables import variable_of
from codemods.rewrite.draft import Obstacle

MAX_INSTRUCTIONS = 16_000
PURE_CALLS = ("str", "repr", "len", "join", "format", "strip", "dumps", "hasattr", "isinstance")


def summariser_code(branch: ast.If) -> list[ast.stmt]:
    """The statements of the branch, and of the functions that it calls."""
    code = list(branch.body)
    for statement in code:
        for function in (f for call in _calls_in(statement) for f in callees(call)):
            if not isinstance(function, Def):
                raise Obstacle(function, "the summariser cannot be followed")
            code += [inner for inner in function.body if inner not in code]
    return code


def instructions_of(branch: ast.If, conversation: Conversation) -> str:
    """The summariser's own wording. Raises if the branch does anything but summarise.

    It is skipped from then on, so no effect and no fact of its own may be lost with it.
    """
    code = summariser_code(branch)
    requests: list[Request] = []
    for statement in code:
        is_docstring = string(getattr(statement, "value", None)) is not None
        if not (is_docstring or isinstance(statement, ast.Assign | ast.Return)):
            raise Obstacle(statement, "the summariser does other work too")
        for call in _calls_in(statement):
            if request := request_at(call):
                requests.append(request)
            elif not callees(call) and called_name(call) not in PURE_CALLS:
                raise Obstacle(call, "the summariser does other work too")
    if len(requests) != 1:
        raise Obstacle(branch, "the summary is not written by one request")
    for statement in code:
        _require_self_contained(statement, branch, requests[0], conversation)
    wording = "\n\n".join(_wording(requests[0], code))
    if len(wording) > MAX_INSTRUCTIONS:
        raise Obstacle(requests[0].call, "the summariser's prompt is too long for the server")
    return wording


def _calls_in(statement: ast.stmt) -> Iterator[ast.Call]:
    return (node for node in ast.walk(statement) if isinstance(node, ast.Call))


def _require_self_contained(
    statement: ast.stmt, branch: ast.If, request: Request, conversation: Conversation
) -> None:
    for node in ast.walk(statement):
        is_plumbing = any(contains(client, node) for client in request.clients) or any(
            contains(value.node, node) for value in request.argument("model")
        )
        if is_plumbing or any(contains(use, node) for use in conversation.uses if _is_named(use)):
            continue
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            if getattr(node, "value", None) not in conversation.uses:
                raise Obstacle(node, "the summary is kept elsewhere too")
        elif isinstance(node, ast.Name) and not _is_local_or_fixed(node, branch):
            raise Obstacle(node, "the summary holds more than the conversation")


def _is_named(use: ast.AST) -> bool:
    return isinstance(use, ast.Name | ast.Attribute)


def _is_local_or_fixed(name: ast.Name, branch: ast.If) -> bool:
    variable = variable_of(name)
    if all(contains(branch, node) for node in (*variable.bindings, *variable.uses)):
        return True
    if not variable.is_global and variable.scope is not function_of(branch):
        return name.id not in ("self", "cls")  # a local of the summariser
    return len(variable.bindings) < 2 and all(
        isinstance(binding, Def | ast.alias) or isinstance(assigned(binding), ast.Constant)
        for binding in variable.bindings
    )


def _wording(request: Request, code: list[ast.stmt]) -> Iterator[str]:
    """The sentences of its prompt, without what they quote."""
    written = [
        node for s in code for node in ast.walk(s) if function_of(node) is function_of(request.call)
    ]
    written = [n for n in written if isinstance(n, ast.expr) and start(n) < end(request.call)]
    for node in sorted(written, key=start):
        bindings = variable_of(node).bindings if isinstance(node, ast.Name) else []
        is_constant = len(bindings) == 1 and function_of(bindings[0]) is None
        text = (string(assigned(bindings[0])) if is_constant else string(node)) or ""
        is_prose = len(text.split()) > 1 and not isinstance(parent(node), ast.Expr)
        if is_prose:
            yield text.strip()
