"""Follows an object and everything inside it forward, and names each use that is not a read."""

import ast
from collections.abc import Iterator
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from codemods.analysis.flow import (
    GETTERS,
    Key,
    Value,
    key_of,
    next_aliases,
    origins,
)
from codemods.analysis.helpers import helper_called, is_prefix
from codemods.analysis.memo import remembered, spend
from codemods.analysis.modules import module_of
from codemods.analysis.places import member_accesses, twins
from codemods.analysis.requests import request_at
from codemods.analysis.symbols import BUILTIN_METHODS, callees, callers
from codemods.analysis.syntax import (
    called_name,
    function_of,
    is_store,
    last_name,
    method_call,
    parent,
    receiver_of,
    string,
)
from codemods.analysis.thinking import reaches_thinking
from codemods.analysis.variables import is_augmented

MAX_WRAPS = 5
MUTATORS = {"append", "appendleft", "extend", "extendleft", "insert", "remove", "pop", "popleft"}
MUTATORS |= {"clear", "sort", "reverse", "rotate", "update", "setdefault", "add", "discard"}
# Built-in functions, and the logging module's methods, that only look at their arguments.
READERS = {"len", "print", "pprint", "pformat", "str", "repr", "bool", "type", "id", "format"}
READERS |= {"isinstance", "hasattr", "any", "all", "sum", "join", "index", "count"}
READERS |= {"debug", "info", "warning", "error", "exception", "critical"}
SHALLOW_COPIES = {"list", "tuple", "dict", "sorted", "reversed", "iter", "filter", "copy"}
SHALLOW_COPIES |= {"deque", "islice", "chain", "values", "vars"}
DEEP_COPIES = {"deepcopy", "model_dump", "model_copy", "to_dict", "to_param", "asdict"}
SERIALISERS = {"dump", "dumps", "safe_dump", "model_dump_json", "to_json"}
# The API's own fields that hold no block, and the SDK's ways to the same reply.
PLAIN_FIELDS = {"role", "type", "text", "name", "id", "tool_use_id", "is_error", "thinking"}
PLAIN_FIELDS |= {"stop_reason", "stop_sequence", "stop_details", "usage", "model", "index"}
PLAIN_FIELDS |= {"text_stream", "partial_json", "parsed_output", "headers", "status_code"}
PLAIN_METHODS = {"get_final_text", "until_done", "close", "aclose", "raise_for_status"}
SAME_REPLY = {"get_final_message", "current_message_snapshot", "message", "parse", "json"}
EVENT_BLOCKS = {"content_block", "delta"}


class Depth(IntEnum):
    LIST = 0
    MESSAGE = 1  # or a reply, its stream, or an event of that
    CONTENT = 2
    BLOCK = 3
    DETAIL = 4  # such as a tool's input


class Reach(NamedTuple):
    """An expression that is part of the object, or a container of the program's around one."""

    node: ast.AST
    depth: Depth
    wraps: tuple[Key, ...] = ()  # the keys from the outermost container in
    for_thinking: bool = False  # it follows where thinking gets to, also in copies

    def at(self, node: ast.AST) -> "Reach":
        return self._replace(node=node)

    def inside(self, node: ast.AST, key: Key) -> "Reach":
        return self._replace(node=node, wraps=(key, *self.wraps))

    def item(self, node: ast.AST) -> "Reach":
        if self.wraps:
            return self._replace(node=node, wraps=self.wraps[1:])
        return self._replace(node=node, depth=Depth(min(self.depth + 1, Depth.DETAIL)))

    def copy(self, node: ast.AST) -> "Reach":
        """A new container with the same items."""
        return self.at(node) if self.wraps else self.item(node).inside(node, None)


class Kind(Enum):
    CHANGED = auto()
    SENT = auto()  # to Claude
    SAVED = auto()  # serialised, which changes nothing
    RETURNED = auto()  # to a caller that is out of sight
    ESCAPED = auto()  # to code that cannot be followed


class Use(NamedTuple):
    node: ast.AST
    kind: Kind
    depth: Depth


Step = Reach | Use


def uses_of(*starts: Reach) -> list[Use]:
    queue, seen = list(starts), set(starts)
    found: dict[Use, None] = {}
    for reach in queue:
        spend()
        for step in _steps(reach):
            if isinstance(step, Use):
                found[step] = None
            elif len(step.wraps) > MAX_WRAPS:
                found[Use(step.node, Kind.ESCAPED, step.depth)] = None
            elif step not in seen:
                seen.add(step)
                queue.append(step)
    # Nothing inside a tool's input is thinking, and no library is taken to edit one.
    return [use for use in found if use.kind is Kind.CHANGED or use.depth < Depth.DETAIL]


def moves_cache_marker(change: ast.AST) -> bool:
    key = change.args[0] if isinstance(change, ast.Call) and change.args else None
    key = change.slice if isinstance(change, ast.Subscript) else key
    return "cache_control" in (string(key), getattr(change, "attr", None))


def holders_of(item: ast.AST, reach: Reach) -> Iterator[Step]:
    """The containers that `chats[user]` or `chats.get(user)` is a place in."""
    if isinstance(item, ast.Subscript) and not isinstance(item.slice, ast.Slice):
        yield from _put_into(item.value, reach, key_of(item.slice))
    elif isinstance(item, ast.Call) and called_name(item) in GETTERS and item.args:
        yield from _put_into(receiver_of(item) or item, reach, key_of(item.args[0]))


@remembered
def _steps(reach: Reach) -> Iterator[Step]:
    node = reach.node
    if reach.for_thinking and not _may_be_thinking(reach):
        return
    yield from map(reach.at, twins(node))
    if is_store(node) or isinstance(node, ast.arg | ast.alias):
        yield from _from_binding(reach)
    elif call := method_call(node):
        yield from _through_method(reach, call)
    else:
        yield from _through_parent(reach, parent(node))


def _may_be_thinking(reach: Reach) -> bool:
    if reach.depth is Depth.DETAIL:
        return False
    is_block = reach.depth is Depth.BLOCK and not reach.wraps and not is_store(reach.node)
    is_block = is_block and not isinstance(reach.node, ast.arg)
    return not is_block or reaches_thinking(reach.node, reach.node) is not False


def _from_binding(reach: Reach) -> Iterator[Step]:
    target = reach.node
    if isinstance(target, ast.Tuple | ast.List):
        for position, element in enumerate(target.elts):
            if isinstance(element, ast.Starred):
                yield reach.copy(element.value)
            elif not reach.wraps or reach.wraps[0] in (None, position):
                yield reach.item(element)
        return
    if is_augmented(target) and not reach.wraps:
        yield Use(target, Kind.CHANGED, reach.depth)
    yield from map(reach.at, next_aliases(target))
    if isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Slice):
        yield from _extend(target.value, reach)
    elif isinstance(target, ast.Subscript):
        yield from holders_of(target, reach)
    elif isinstance(target, ast.Attribute) and not (member_accesses(target) or twins(target.value)):
        yield Use(target, Kind.ESCAPED, reach.depth)


def _through_parent(reach: Reach, outer: ast.AST) -> Iterator[Step]:
    node = reach.node
    match outer:
        case ast.Subscript() | ast.Attribute() if outer.value is node:
            yield from _through_field(reach, outer)
        case ast.For() | ast.AsyncFor() | ast.comprehension() if outer.iter is node:
            is_stream = reach.depth is Depth.MESSAGE and not reach.wraps
            yield reach.at(outer.target) if is_stream else reach.item(outer.target)
        case ast.Dict() if node in outer.values:
            key = outer.keys[outer.values.index(node)]
            yield reach.inside(outer, key_of(key)) if key else reach.copy(outer)
        case ast.Tuple():
            yield reach.inside(outer, outer.elts.index(node))  # type: ignore[arg-type]
        case ast.List() | ast.ListComp() | ast.GeneratorExp() | ast.DictComp():
            yield reach.inside(outer, None)
        case ast.Starred() if not isinstance(parent(outer), ast.Call):
            yield reach.copy(parent(outer))
        case ast.BinOp(op=ast.Add() | ast.BitOr() | ast.Mult()):
            yield reach.copy(outer)
        case ast.AugAssign():
            yield from _extend(outer.target, reach)
        case ast.Call() if node is not outer.func:
            yield from _through_call(reach, outer, None)
        case ast.keyword() | ast.Starred() if isinstance(parent(outer), ast.Call):
            yield from _through_call(reach, parent(outer), outer)
        case ast.Return() | ast.Yield() | ast.YieldFrom() | ast.Lambda():
            yield from _to_callers(reach, outer)
        case ast.Match():
            yield Use(node, Kind.ESCAPED, reach.depth)
        case _:
            yield from map(reach.at, next_aliases(node))


def _through_field(reach: Reach, field: ast.Subscript | ast.Attribute) -> Iterator[Step]:
    if not isinstance(field.ctx, ast.Load):
        if not reach.wraps:
            yield Use(field, Kind.CHANGED, reach.depth)
    elif isinstance(field, ast.Attribute):
        yield from _read(reach, field, field.attr)
    elif isinstance(field.slice, ast.Slice):
        yield reach.copy(field)
    else:
        yield from _read(reach, field, key_of(field.slice))


def _read(reach: Reach, item: ast.AST, key: Key) -> Iterator[Step]:
    if reach.wraps:
        held = reach.wraps[0]
        is_plain = held is None and key in PLAIN_FIELDS
        if not is_plain and (None in (held, key) or held == key):
            yield reach.item(item)
    elif key in ("signature", "data") and reach.for_thinking:
        yield Use(item, Kind.ESCAPED, Depth.BLOCK)  # a thinking block is being rebuilt
    elif reach.depth is Depth.MESSAGE and key in SAME_REPLY:
        yield reach.at(item)
    elif reach.depth is Depth.MESSAGE and key in EVENT_BLOCKS:
        yield reach._replace(node=item, depth=Depth.BLOCK)
    elif key not in PLAIN_FIELDS or reach.depth is Depth.DETAIL:
        yield reach.item(item)


def _through_method(reach: Reach, call: ast.Call) -> Iterator[Step]:
    name = called_name(call)
    if name in MUTATORS and not reach.wraps:
        yield Use(call, Kind.CHANGED, reach.depth)
    if name in GETTERS:
        yield from _read(reach, call, key_of(call.args[0]) if call.args else None)
    elif name == "items":
        yield reach.item(call).inside(call, 1).inside(call, None)
    elif name in SAME_REPLY and not reach.wraps:
        yield reach.at(call)
    elif name in ("copy", "values"):
        yield reach.copy(call)
    elif name in DEEP_COPIES or name == "dict":
        yield from [reach.at(call)] if reach.for_thinking else []
    elif name in SERIALISERS:
        yield Use(call, Kind.SAVED, reach.depth)
    elif name not in {*MUTATORS, *BUILTIN_METHODS, *PLAIN_METHODS}:
        yield Use(call, Kind.ESCAPED, reach.depth)


def _through_call(reach: Reach, call: ast.Call, given: ast.AST | None) -> Iterator[Step]:
    """`given` is the keyword or `*` that the argument stands in, if any."""
    name, receiver = called_name(call), receiver_of(call)
    is_spread = given is not None and not last_name(given)
    if received := next_aliases(reach.node):
        yield from map(reach.at, received)
    elif request_at(call) or helper_called(call) or _asks_prefix(call):
        yield Use(call, Kind.SENT, reach.depth)
        yield from [reach.inside(call, None)] if helper_called(call) == "with_thinking" else []
    elif callees(call):
        yield from _into_parameters(reach, call, given)
    elif receiver and name in ("append", "appendleft", "insert"):
        yield from _put_into(receiver, reach, None)
    elif receiver and name in ("extend", "extendleft", "update") and not last_name(given):
        yield from _extend(receiver, reach)
    elif name == "update" and receiver:
        yield from _put_into(receiver, reach, last_name(given))
    elif name == "dict" and given and not is_spread:
        yield reach.inside(call, last_name(given))
    elif name in SHALLOW_COPIES:
        yield reach.copy(call)
    elif name in ("enumerate", "zip"):
        position = 1 if name == "enumerate" else None
        yield reach.item(call).inside(call, position).inside(call, None)
    elif name in ("next", "getattr", "min", "max"):
        yield from _read(reach, call, string(call.args[1]) if name == "getattr" else None)
    elif name in DEEP_COPIES:
        yield from [reach.at(call)] if reach.for_thinking else []
    elif name in SERIALISERS:
        yield Use(call, Kind.SAVED, reach.depth)
    elif name not in READERS:
        yield Use(call, Kind.ESCAPED, reach.item(call).depth if is_spread else reach.depth)


def _asks_prefix(call: ast.Call) -> bool:
    receiver = receiver_of(call)
    return receiver is not None and module_of(call).uses_helpers and is_prefix(receiver)


def _into_parameters(reach: Reach, call: ast.Call, given: ast.AST | None) -> Iterator[Step]:
    """An argument that no named parameter takes: it is spread, or `**kwargs` collects it."""
    for function in callees(call):
        arguments = function.args
        if isinstance(given, ast.keyword) and given.arg is None:
            for parameter in (*arguments.args, *arguments.kwonlyargs):
                yield from _read(reach, parameter, parameter.arg) if reach.wraps else ()
            yield from [reach.copy(arguments.kwarg)] if arguments.kwarg else []
        elif isinstance(given, ast.keyword) and arguments.kwarg:
            yield reach.inside(arguments.kwarg, given.arg)
        else:
            yield Use(call, Kind.ESCAPED, reach.depth)


def _to_callers(reach: Reach, outer: ast.AST) -> Iterator[Step]:
    function = function_of(reach.node)
    following = next_aliases(reach.node)
    calls = callers(function) if function else ()
    if isinstance(outer, ast.Yield):
        yield from (reach.inside(call, None) for call in calls)
    elif isinstance(outer, ast.Lambda) and not following and isinstance(parent(outer), ast.Call):
        yield reach.at(parent(outer))  # a runner hands back what its lambda gives
        return
    else:
        yield from map(reach.at, following or calls)
    if not (following or calls):
        yield Use(outer, Kind.RETURNED, reach.depth)


def _put_into(container: ast.AST, reach: Reach, key: Key) -> Iterator[Step]:
    yield from _with_container(container, reach.inside(container, key))


def _extend(container: ast.AST, reach: Reach) -> Iterator[Step]:
    yield from _with_container(container, reach.copy(container))


def _with_container(container: ast.AST, holding: Reach) -> Iterator[Step]:
    """From where the container is made, so that each of its uses is seen."""
    if is_store(container):
        yield holding
    for origin in origins(Value(container)):
        made = origin.node
        yield holding.at(made)
        if not (_is_own_container(made) or is_augmented(made)):
            yield Use(container, Kind.SAVED, holding.depth)


def _is_own_container(made: ast.AST) -> bool:
    if isinstance(made, ast.Subscript):
        return isinstance(made.slice, ast.Slice)
    makers = {*SHALLOW_COPIES, "deepcopy", "defaultdict", "OrderedDict"}
    is_display = isinstance(made, ast.List | ast.Dict | ast.ListComp | ast.DictComp | ast.BinOp)
    is_named = (called_name(made) or last_name(made)) in makers
    return is_display or is_named or isinstance(made, ast.Constant) or bool(twins(made))
