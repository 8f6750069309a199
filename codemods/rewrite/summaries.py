"""Decides whether the server's summary can take the place of the program's own."""

import ast
import re
from collections.abc import Iterator

from codemods.analysis.conversations import Conversation
from codemods.analysis.evidence import is_structural
from codemods.analysis.limits import evidence_for
from codemods.analysis.requests import Request, request_at
from codemods.analysis.symbols import callees
from codemods.analysis.syntax import (
    Def,
    assigned,
    called_name,
    contains,
    end,
    entry,
    function_of,
    parent,
    start,
    string,
)
from codemods.analysis.variables import variable_of
from codemods.rewrite.draft import Obstacle

MAX_INSTRUCTIONS = 16_000
LABEL = re.compile(r"[^.!?\n]{0,60}\s*")  # such as "Summary so far:", and no sentence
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
        _require_no_filter(statement, conversation)
    _require_summary_alone(branch, conversation)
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


def _require_no_filter(statement: ast.stmt, conversation: Conversation) -> None:
    """The server would read the messages that the program keeps from its summariser."""
    (evidence,) = evidence_for(conversation)
    for loop in (node for node in ast.walk(statement) if isinstance(node, ast.comprehension)):
        for test in loop.ifs:
            if not is_structural(evidence.of_test(test)):
                raise Obstacle(test, "some messages are kept from the summariser")


def _require_summary_alone(branch: ast.If, conversation: Conversation) -> None:
    """Besides the summary, a new user turn may hold one short label and nothing else."""
    code = summariser_code(branch)
    for added in conversation.entries:
        message = added.message.node
        if not any(contains(each, message) for each in code):
            continue
        content = entry(message, "content")
        if content is None:
            raise Obstacle(message, "the summary's message cannot be read")
        if string(entry(message, "role")) == "assistant" and string(content):
            continue
        *label, last = _pieces(content)
        if isinstance(last, ast.Constant) or not LABEL.fullmatch(
            "".join(string(piece) or "." for piece in label)
        ):
            raise Obstacle(content, "the summary's message says more than the summary")


def _pieces(text: ast.expr) -> list[ast.expr]:
    match text:
        case ast.BinOp(op=ast.Add()):
            return [*_pieces(text.left), *_pieces(text.right)]
        case ast.JoinedStr() if text.values:
            return text.values
    return [text]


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
