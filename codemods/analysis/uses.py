"""Follows an object and everything inside it forward, and names each use that is not a read."""

import ast
from collections.abc import Iterator, Mapping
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
from codemods.analysis.known_calls import (
    MUTATORS,
    READING_METHODS,
    is_foreign,
    standard_name,
)
from codemods.analysis.library_uses import (
    DEEP_COPIES,
    SHALLOW_COPIES,
    into_callback,
    through_library,
)
from codemods.analysis.memo import remembered, spend
from codemods.analysis.modules import module_of
from codemods.analysis.places import member_accesses, twins
from codemods.analysis.reach import (
    OWN_FIELDS,
    SAME_REPLY,
    Depth,
    End,
    Kind,
    Reach,
    Step,
    through_field,
    through_key,
    through_pattern,
)
from codemods.analysis.requests import request_at
from codemods.analysis.symbols import callees, callers, is_self, references, resolve
from codemods.analysis.syntax import (
    Def,
    Function,
    called_name,
    function_of,
    is_decorated,
    is_store,
    keyword,
    last_name,
    method_call,
    parameters,
    parent,
    receiver_of,
    string,
)
from codemods.analysis.thinking import reaches_thinking
from codemods.analysis.variables import is_augmented

__all__ = [
    "SERIALISERS",
    "Depth",
    "Kind",
    "Reach",
    "Use",
    "every_use",
    "holders_of",
    "moves_cache_marker",
    "uses_of",
]

MAX_WRAPS = 5
SERIALISERS = {"dump", "dumps", "safe_dump", "model_dump_json", "to_json"}
PLAIN_METHODS = {"get_final_text", "until_done", "close", "aclose", "raise_for_status"}


class Use(NamedTuple):
    node: ast.AST
    kind: Kind
    depth: Depth
    earlier: Mapping[Step, list[Reach]]  # what leads to each step of the search that found it

    @property
    def reached_by(self) -> list[Reach]:
        return self.earlier[End(self.node, self.kind, self.depth)]


def every_use(*starts: Reach) -> list[Use]:
    earlier: dict[Step, list[Reach]] = {start: [] for start in starts}
    queue = list(dict.fromkeys(starts))
    for reach in queue:
        spend()
        for step in _steps(reach):
            if isinstance(step, Reach) and len(step.wraps) > MAX_WRAPS:
                step = End(step.node, Kind.ESCAPED, step.depth)
            if step not in earlier and isinstance(step, Reach):
                queue.append(step)
            earlier.setdefault(step, []).append(reach)
    return [Use(*step, earlier) for step in earlier if isinstance(step, End)]


def uses_of(*starts: Reach) -> list[Use]:
    """Nothing inside a tool's input is thinking, and no library is taken to edit one."""
    found = every_use(*starts)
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
        is_shifted = False
        for position, element in enumerate(target.elts):
            if isinstance(element, ast.Starred):
                is_shifted = True
                yield reach.copy(element.value)
            elif not reach.wraps or is_shifted or reach.wraps[0] in (None, OWN_FIELDS, position):
                yield reach.item(element)
        return
    if is_augmented(target) and not reach.wraps:
        yield End(target, Kind.CHANGED, reach.depth)
    yield from map(reach.at, next_aliases(target))
    if isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Slice):
        yield from _extend(target.value, reach)
    elif isinstance(target, ast.Subscript):
        yield from holders_of(target, reach)
    elif isinstance(target, ast.Attribute) and not (member_accesses(target) or twins(target.value)):
        yield End(target, Kind.ESCAPED, reach.depth)


def _through_parent(reach: Reach, outer: ast.AST) -> Iterator[Step]:
    node = reach.node
    match outer:
        case ast.Subscript() | ast.Attribute() if outer.value is node:
            yield from through_field(reach, outer)
        case ast.For() | ast.AsyncFor() | ast.comprehension() if outer.iter is node:
            is_stream = reach.depth is Depth.MESSAGE and not reach.wraps
            yield reach.at(outer.target) if is_stream else reach.item(outer.target)
        case ast.Dict() if node in outer.values:
            key = outer.keys[outer.values.index(node)]
            yield reach.inside(outer, key_of(key)) if key else reach.copy(outer)
        case ast.Tuple():
            is_shifted = any(isinstance(element, ast.Starred) for element in outer.elts)
            position = outer.elts.index(node)  # type: ignore[arg-type]
            yield reach.inside(outer, None if is_shifted else position)
        case ast.DictComp(generators=[loop]) if called_name(loop.iter) == "items":
            has_fields = not reach.wraps and reach.depth in (Depth.CONTENT, Depth.DETAIL)
            yield reach.inside(outer, OWN_FIELDS if has_fields else None)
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
            for case in outer.cases:
                yield from through_pattern(reach, case.pattern)
        case _:
            yield from map(reach.at, next_aliases(node))


def _through_method(reach: Reach, call: ast.Call) -> Iterator[Step]:
    name = called_name(call)
    if name in MUTATORS and not reach.wraps:
        yield End(call, Kind.CHANGED, reach.depth)
    if name in GETTERS:
        yield from through_key(reach, call, key_of(call.args[0]) if call.args else None)
    elif name == "popitem":
        yield reach.item(call).inside(call, 1)
    elif name == "items":
        yield reach.item(call).inside(call, 1).inside(call, None)
    elif name in SAME_REPLY and not reach.wraps:
        yield reach.at(call)
    elif name == "values":
        yield reach.item(call).inside(call, None)
    elif name == "copy" or (name == "model_copy" and not keyword(call, "deep")):
        yield reach.copy(call) if name == "copy" or not reach.for_thinking else reach.at(call)
    elif name == "sort":
        yield from into_callback(reach, keyword(call, "key"))
    elif name in DEEP_COPIES or name == "dict":
        yield from [reach.at(call)] if reach.for_thinking else []
    elif name in SERIALISERS:
        yield End(call, Kind.SAVED, reach.depth)
    elif not (name in MUTATORS or name in READING_METHODS or name in PLAIN_METHODS):
        yield End(call, Kind.ESCAPED, reach.depth)


def _through_call(reach: Reach, call: ast.Call, given: ast.AST | None) -> Iterator[Step]:
    """`given` is the keyword or `*` that the argument stands in, if any."""
    name, receiver = called_name(call), receiver_of(call)
    if received := next_aliases(reach.node):
        yield from map(reach.at, received)
    elif request_at(call) or helper_called(call) or _asks_prefix(call):
        yield End(call, Kind.SENT, reach.depth)
        yield from [reach.inside(call, None)] if helper_called(call) == "with_thinking" else []
    elif callees(call):
        yield from _into_parameters(reach, call, given)
    elif isinstance(given, ast.Starred):
        yield from through_library(reach.item(given), call, None)
    elif standard_name(call) or receiver is None or is_foreign(receiver):
        yield from through_library(reach, call, given)
    elif name in ("append", "appendleft", "insert"):
        yield from _put_into(receiver, reach, None)
    elif name in ("extend", "extendleft", "update") and not last_name(given):
        yield from _extend(receiver, reach)
    elif name == "update":
        yield from _put_into(receiver, reach, last_name(given))
    else:
        yield from through_library(reach, call, given)


def _asks_prefix(call: ast.Call) -> bool:
    receiver = receiver_of(call)
    return receiver is not None and module_of(call).uses_helpers and is_prefix(receiver)


def _into_parameters(reach: Reach, call: ast.Call, given: ast.AST | None) -> Iterator[Step]:
    """An argument that no named parameter takes: it is spread, or `**kwargs` collects it."""
    for function in callees(call):
        arguments = function.args
        if isinstance(given, ast.keyword) and given.arg is None:
            for parameter in (*arguments.args, *arguments.kwonlyargs):
                yield from through_key(reach, parameter, parameter.arg) if reach.wraps else ()
            yield from [reach.copy(arguments.kwarg)] if arguments.kwarg else []
        elif isinstance(given, ast.keyword) and arguments.kwarg:
            yield reach.inside(arguments.kwarg, given.arg)
        elif isinstance(given, ast.Starred):
            yield from (reach.item(each) for each in parameters(function) if not is_self(each))
            yield from [reach.copy(arguments.vararg)] if arguments.vararg else []
        elif given is None and arguments.vararg:
            yield reach.inside(arguments.vararg, None)
        else:
            yield End(call, Kind.ESCAPED, reach.depth)


def _to_callers(reach: Reach, outer: ast.AST) -> Iterator[Step]:
    function = function_of(reach.node)
    following = next_aliases(reach.node)
    calls = callers(function) if function else ()
    if isinstance(outer, ast.Yield):
        is_entered = is_decorated(function or outer, "contextmanager", "asynccontextmanager")
        yield from (reach.at(call) if is_entered else reach.inside(call, None) for call in calls)
    elif isinstance(outer, ast.Lambda) and not following and isinstance(parent(outer), ast.Call):
        runner = parent(outer)  # it hands back what its lambda gives
        if standard_name(runner) != "filter":
            yield reach.inside(runner, None) if standard_name(runner) == "map" else reach.at(runner)
        return
    else:
        yield from map(reach.at, following or calls)
    mappings = _mappings(function) if isinstance(function, Def) else []
    yield from (reach.inside(call, None) for call in mappings)
    if not (following or calls or mappings):
        is_lost = function is not None and _is_called_unseen(function)
        yield End(outer, Kind.ESCAPED if is_lost else Kind.RETURNED, reach.depth)


def _mappings(function: Def) -> list[ast.AST]:
    given = (use for use in references(function) if standard_name(parent(use)) == "map")
    return [parent(use) for use in given if function in resolve(use)]


def _is_called_unseen(function: Function) -> bool:
    """Whether its result stays in the program, though no call of it can be found."""
    if not isinstance(function, Def):
        return last_name(parent(function)) != "key"
    if function.name in ("__getitem__", "__getattr__", "__iter__", "__next__", "__enter__"):
        return True
    named = (use for use in references(function) if function in resolve(use))
    return any(not isinstance(parent(use), ast.Call | ast.keyword) for use in named)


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
            yield End(container, Kind.SAVED, holding.depth)


def _is_own_container(made: ast.AST) -> bool:
    if isinstance(made, ast.Subscript):
        return isinstance(made.slice, ast.Slice)
    makers = {*SHALLOW_COPIES, "deepcopy", "defaultdict", "OrderedDict"}
    is_display = isinstance(made, ast.List | ast.Dict | ast.ListComp | ast.DictComp | ast.BinOp)
    is_named = (called_name(made) or last_name(made)) in makers
    return is_display or is_named or isinstance(made, ast.Constant) or bool(twins(made))
