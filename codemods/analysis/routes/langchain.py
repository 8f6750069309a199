"""Follows a LangChain chat model from where it is made to where it is run."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from codemods.analysis.flow import Value, aliases, next_aliases, origins
from codemods.analysis.handing import INSPECTORS, call_given, call_of, calls_of, given
from codemods.analysis.libraries import imported_as, package_of
from codemods.analysis.memo import remembered
from codemods.analysis.syntax import (
    Function,
    called_name,
    children,
    method_call,
    parent,
    receiver_of,
    results,
)
from codemods.analysis.transports import Request, Transport

# Each takes one history as its first argument.
RUNS = ("invoke", "ainvoke", "stream", "astream", "astream_events", "predict_messages")
OTHER_RUNS = ("batch", "abatch", "generate", "agenerate", "predict", "apredict")
# Each gives back a model that sends its input as it is.
BINDERS = (
    *("bind", "bind_tools", "with_config", "with_retry", "with_fallbacks"),
    *("with_structured_output", "configurable_fields", "configurable_alternatives"),
)
SUMMARIZERS = (
    *("SummarizationMiddleware", "SummarizationNode", "summarize_messages"),
    "ConversationSummaryBufferMemory",
)
TRIMMERS = (
    *("trim_messages", "RemoveMessage"),
    *("ConversationBufferWindowMemory", "ConversationTokenBufferMemory"),
)
MAX_PARTS = 200  # of one call's arguments


class _Runnable(NamedTuple):
    node: ast.AST
    is_bare: bool  # False once a prompt template, or the like, stands before the model


def is_chat_model(dotted: str) -> bool:
    name = dotted.rpartition(".")[2]
    return package_of(dotted).startswith("langchain") and "chat" in name.lower()


def requests_of(model: ast.Call) -> list[Request]:
    """A model that is never seen to run is taken to run out of sight."""
    return list(_runs_of(model)) or [hidden_request(model)]


def _runs_of(model: ast.Call) -> Iterator[Request]:
    queue = [_Runnable(model, is_bare=True)]
    for runnable in queue:
        for use in aliases(runnable.node):
            built = _built_from(use, runnable.is_bare)
            if built is None:
                yield from _requests_at(use, runnable.is_bare)
            elif built not in queue:
                queue.append(built)


def _built_from(use: ast.AST, is_bare: bool) -> _Runnable | None:
    outer, call = parent(use), method_call(use)
    if call and called_name(call) in BINDERS:
        return _Runnable(call, is_bare)
    if isinstance(outer, ast.BinOp) and isinstance(outer.op, ast.BitOr):
        return _Runnable(outer, is_bare and use is outer.left)
    if isinstance(outer, ast.List):
        return _Runnable(outer, is_bare=False)
    receiving = call_given(use)
    if receiving and called_name(receiving) == "with_fallbacks":
        return _Runnable(receiving, is_bare=False)
    return None


def _requests_at(use: ast.AST, is_bare: bool) -> Iterator[Request]:
    member = parent(use)
    if isinstance(member, ast.Attribute) and member.attr in (*RUNS, *OTHER_RUNS):
        for call in calls_of(member):
            is_plain = is_bare and member.attr in RUNS
            yield _plain_request(call, member, use) if is_plain else hidden_request(call)
    elif direct := call_of(use):
        yield _plain_request(direct, direct.func, use) if is_bare else hidden_request(direct)
    elif (taker := call_given(use)) and not next_aliases(use):
        is_editor = _library_name(taker) in (*SUMMARIZERS, *TRIMMERS)
        if not is_editor and called_name(taker) not in INSPECTORS:
            yield hidden_request(taker)


def _plain_request(call: ast.Call, method: ast.expr, model: ast.AST) -> Request:
    return Request(
        call,
        Transport.LANGCHAIN,
        method,
        bound_tools=_bound_tools(model),
        trimmers=_calls_among_arguments(call, TRIMMERS),
        summarizers=_calls_among_arguments(call, SUMMARIZERS),
    )


def hidden_request(call: ast.Call) -> Request:
    """A call after which a library makes the messages and sends them."""
    return Request(
        call,
        Transport.FRAMEWORK,
        call.func,
        trimmers=_calls_among_arguments(call, TRIMMERS),
        summarizers=_calls_among_arguments(call, SUMMARIZERS),
    )


@remembered
def _bound_tools(model: ast.AST) -> Iterator[ast.expr]:
    for origin in origins(Value(model)):
        made = origin.node
        if called_name(made) == "bind_tools":
            lists = (tools.node for tools in given(origin, "tools", position=0))
            yield from (tools for tools in lists if isinstance(tools, ast.expr))
        elif called_name(made) in BINDERS and (inner := receiver_of(made)):
            yield from _bound_tools(inner)
        elif isinstance(made, ast.BinOp):
            yield from _bound_tools(made.left)


def _calls_among_arguments(call: ast.Call, names: tuple[str, ...]) -> tuple[ast.Call, ...]:
    return tuple(part for part in _parts_of(call) if _library_name(part) in names)


@remembered
def _parts_of(call: ast.Call) -> Iterator[ast.Call]:
    """The calls that make its receiver and arguments, or that a hook among them runs."""
    queue = [*filter(None, [receiver_of(call)]), *call.args, *(k.value for k in call.keywords)]
    seen: set[ast.AST] = set(queue)
    for expression in queue:
        for made in (origin.node for origin in origins(Value(expression))):
            if isinstance(made, ast.Call):
                yield made
            parts = [part for part in _inside(made) if part not in seen]
            if len(seen) < MAX_PARTS:
                seen.update(parts)
                queue += parts


def _inside(made: ast.AST) -> list[ast.expr]:
    if isinstance(made, Function):
        return list(results(made))
    if isinstance(made, ast.List | ast.Tuple | ast.Dict | ast.BinOp | ast.Starred | ast.ListComp):
        return [part for part in children(made) if isinstance(part, ast.expr)]
    return []


def _library_name(call: ast.Call) -> str:
    """What the called function is named where it comes from."""
    return next((dotted.rpartition(".")[2] for dotted in imported_as(call.func)), "")
