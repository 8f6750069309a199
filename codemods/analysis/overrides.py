"""Ways to give a request other arguments than those that are seen to be passed to it."""

import ast
from collections.abc import Iterator

from codemods.analysis.changes import handovers_of, is_held, refills_of
from codemods.analysis.clients import client_makers, sdk_classes
from codemods.analysis.flow import Value, aliases, items, key_of, merged_into, origins, trace
from codemods.analysis.histories import Send
from codemods.analysis.known_calls import is_container
from codemods.analysis.lifetime import Lifetime
from codemods.analysis.memo import spend
from codemods.analysis.symbols import inheritance, resolve
from codemods.analysis.syntax import (
    Def,
    called_name,
    children,
    conditions_around,
    last_name,
    method_call,
    parent,
    receiver_of,
    subscript_of,
)
from codemods.analysis.transports import Transport
from codemods.analysis.variation import Variation

OPENING = ("system", "tools")
# The members of the SDK's clients that a request's body passes through.
SENDING_MEMBERS = {"messages", "beta", "post", "request", "_request", "_build_request"}
SENDING_MEMBERS |= {"_prepare_options", "_prepare_request"}


def overrides(send: Send, span: Lifetime) -> Iterator[ast.AST]:
    """What may replace the request's messages, prompt or tools on their way out."""
    if send.request.transport not in (Transport.SDK, Transport.RUNNER):
        return
    variation = Variation(span, is_strict=True)
    for body in send.argument("extra_body"):
        yield from (given.node for given in _spelled_out(body, "messages"))
        for name in OPENING:
            if cause := variation.among(_spelled_out(body, name), optional=True):
                yield cause
    for maker in client_makers(send.request):
        kinds = resolve(maker.func) if isinstance(maker, ast.Call) and sdk_classes(maker) else ()
        for kind in (b for k in kinds if isinstance(k, ast.ClassDef) for b in inheritance(k)):
            yield from (m for m in kind.body if isinstance(m, Def) and m.name in SENDING_MEMBERS)


def _spelled_out(body: Value, name: str) -> list[Value]:
    """What is stored under a computed key may be anything."""
    computed = items(body, f"not {name}", outside=())
    return [given for given in items(body, name, outside=()) if given not in computed]


def optional_arguments(send: Send, span: Lifetime) -> Iterator[ast.AST]:
    """The places that decide anew whether `**options` holds the prompt or the tools."""
    variation = Variation(span, is_strict=True)
    for given in send.request.call.keywords:
        spread = Value(given.value, send.frames)
        held = [name for name in OPENING if given.arg is None and _spelled_out(spread, name)]
        for name in held:
            for place in _deciding(spread, name):
                tests = [
                    t for t in conditions_around(place.node) if not span.sends_within(parent(t))
                ]
                if span.repeats(place) and any(variation.cause(place.at(test)) for test in tests):
                    yield place.node


def _deciding(spread: Value, name: str) -> Iterator[Value]:
    made = origins(spread)
    is_in_each = all(_spelled_out(each, name) for each in made)
    for origin in made:
        if not is_in_each:
            yield origin
        yield from map(origin.at, removals_from(origin.node, name))
        for other in map(origin.at, merged_into(origin.node)):
            yield from [other] if _spelled_out(other, name) else []
        for alias in aliases(origin.node):
            call = method_call(alias)
            is_added = called_name(call) in ("update", "setdefault")
            if call and is_added and _names(call, name):
                yield origin.at(call)


def unseen_changes(send: Send, span: Lifetime) -> Iterator[ast.AST]:
    """What may change a lasting list or dict from which the prompt or the tools are made."""
    changes: list[ast.AST] = []
    for step in _read_for(send, span):
        node = step.node
        if is_container(node) and not is_held(node) and not span.repeats(step):
            changes += handovers_of(node)
        elif table := _table_behind(node):
            for made in origins(step.at(table)):
                if is_container(made.node) and not span.repeats(made):
                    changes += (*refills_of(made.node), *handovers_of(made.node))
    return (change for change in changes if span.repeats(Value(change)))


def _read_for(send: Send, span: Lifetime) -> Iterator[Value]:
    """What each request reads anew to make them, and what the lasting displays among that hold."""
    queue = [value for name in OPENING for value in send.argument(name)]
    seen: set[ast.AST] = set()
    for value in queue:
        for step, is_origin in trace(value):
            spend()
            node = step.node
            if node in seen:
                continue
            seen.add(node)
            yield step
            is_display = isinstance(node, ast.List | ast.Tuple | ast.Dict)
            if is_origin and (is_display or span.repeats(step)):
                parts = (part for part in children(node) if not isinstance(part, ast.Constant))
                queue += map(step.at, parts) if not isinstance(node, ast.stmt | ast.arg) else ()


def _table_behind(item: ast.AST) -> ast.expr | None:
    if isinstance(item, ast.Subscript):
        return item.value
    return receiver_of(item) if called_name(item) == "get" else None


def _names(call: ast.Call, name: str) -> bool:
    return name in (*map(last_name, call.keywords), *map(key_of, call.args[:1]))


def removals_from(options: ast.AST, name: str) -> Iterator[ast.AST]:
    for alias in aliases(options):
        call, item = method_call(alias), subscript_of(alias)
        if call and called_name(call) == "pop" and _names(call, name):
            yield call
        elif item and isinstance(item.ctx, ast.Del) and key_of(item.slice) == name:
            yield item
