"""Follows one object through the program: back to where it is made, forward to where it is used."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from codemods.analysis.helpers import PREPARERS, helper_called, helper_named, wrapped_by_helper
from codemods.analysis.memo import remembered, spend
from codemods.analysis.places import (
    field_arguments,
    field_values,
    foreign_accesses,
    member_accesses,
    module_variables,
    twins,
)
from codemods.analysis.symbols import (
    argument,
    callees,
    callers,
    definitions,
    imported_variable,
    is_self,
    passed,
)
from codemods.analysis.syntax import (
    Def,
    For,
    Function,
    assigned,
    called_name,
    default_of,
    function_of,
    integer,
    is_decorated,
    is_store,
    last_name,
    method_call,
    parent,
    receiver_of,
    results,
    string,
)
from codemods.analysis.variables import is_augmented, reaching, variable_of

# The calls that a value is being followed through, so that a shared helper's callers stay apart.
Frames = tuple[tuple[Function, ast.Call], ...]
Key = str | int | None  # None: any item

MAX_FRAMES = 8
MAX_VISITS = 4  # of one node, under different frames
COPIERS = ("list", "tuple", "dict", "reversed", "sorted", "copy", "deepcopy", "deque", "values")
GETTERS = ("get", "setdefault", "pop", "popleft")


class Value(NamedTuple):
    node: ast.AST
    frames: Frames = ()

    def at(self, node: ast.AST) -> "Value":
        return Value(node, self.frames)

    def entering(self, function: Function, call: ast.Call) -> "Value":
        others = (frame for frame in self.frames if frame[0] is not function)
        return Value(self.node, (*others, (function, call))[-MAX_FRAMES:])

    def calls_of(self, function: Function) -> tuple[ast.Call, ...]:
        chosen = tuple(call for entered, call in self.frames if entered is function)
        return chosen or callers(function)


def origins(value: Value) -> list[Value]:
    """The expressions that make this object, or past which it cannot be followed."""
    return [step for step, is_origin in trace(value) if is_origin]


@remembered
def trace(value: Value) -> Iterator[tuple[Value, bool]]:
    """Every step back from a value, and whether it is an origin."""
    queue, seen, visits = [value], {value}, Counter[ast.AST]()
    for step in queue:
        spend()
        earlier = sources(step)
        yield step, not earlier or step in earlier
        for source in earlier:
            # Without its frames, a value stands for every way of reaching it.
            source = source if visits[source.node] < MAX_VISITS else Value(source.node)
            if source not in seen:
                seen.add(source)
                visits[source.node] += 1
                queue.append(source)


@remembered
def sources(value: Value) -> list[Value]:
    """One step back. It includes the value itself when part of it comes from outside."""
    node = value.node
    match node:
        case ast.arg():
            return [] if is_self(node) else _arguments(value, node)
        case ast.alias():
            variable = imported_variable(node)
            return list(map(value.at, variable.bindings if variable else ()))
        case _ if is_store(node):
            return _bound(value)
        case ast.Name() if not helper_named(node):
            found = [*definitions(node), *_foreign_stores(node)]
            return list(map(value.at, found))
        case ast.Attribute() if last_name(node.value) == "session_state":
            return items(value.at(node.value), node.attr, outside=())
        case ast.Attribute():
            return list(map(value.at, _attribute_stores(node)))
        case ast.Subscript() if not isinstance(node.slice, ast.Slice):
            return items(value.at(node.value), key_of(node.slice), outside=[value])
        case ast.Call():
            return _call_results(value, node)
    return list(map(value.at, alternatives(node)))


def alternatives(node: ast.AST) -> list[ast.expr]:
    """The operands that an expression hands on unchanged."""
    match node:
        case ast.IfExp():
            return [node.body, node.orelse]
        case ast.BoolOp():
            return node.values
        case ast.Await() | ast.NamedExpr():
            return [node.value]
        case ast.Call(args=[_, operand]) if called_name(node) == "cast":
            return [operand]
    return wrapped_by_helper(node)


def key_of(index: ast.AST | None) -> Key:
    return string(index) or integer(index)


def _foreign_stores(use: ast.Name) -> Iterator[ast.AST]:
    variable = variable_of(use)
    if any(isinstance(binding, ast.Name) for binding in variable.bindings):
        yield from filter(is_store, foreign_accesses(variable))


def _attribute_stores(node: ast.Attribute) -> Iterator[ast.AST]:
    for variable in module_variables(node):
        yield from variable.bindings
        yield from filter(is_store, foreign_accesses(variable))
    for member in member_accesses(node):
        if is_store(member):
            yield member
        elif isinstance(member, Def) and is_decorated(member, "property", "cached_property"):
            yield from results(member)


def _arguments(value: Value, parameter: ast.arg) -> list[Value]:
    function = parent(parent(parameter))
    if parameter in (function.args.kwarg, function.args.vararg):
        return []
    found = []
    for call in value.calls_of(function):
        inside = value.entering(function, call)
        if given := argument(call, parameter):
            found.append(inside.at(given))
        if given is default_of(parameter):
            for spread in (k.value for k in call.keywords if k.arg is None):
                found += items(inside.at(spread), parameter.arg, outside=[value])
    default = default_of(parameter)
    return found or [value, *([value.at(default)] if default else [])]


def _bound(target: Value) -> list[Value]:
    node, outer = target.node, parent(target.node)
    if isinstance(parent(outer), ast.ClassDef):
        return list(map(target.at, field_values(node)))
    if (given := assigned(node)) is not None:
        return [target.at(given)]
    if isinstance(outer, For | ast.comprehension):
        return items(target.at(outer.iter), None, outside=[target])
    if isinstance(outer, ast.Tuple | ast.List) and isinstance(node, ast.expr):
        position = outer.elts.index(node)
        loop = parent(outer)
        if isinstance(loop, For | ast.comprehension) and (paired := _paired(loop.iter, position)):
            return items(target.at(paired), None, outside=[target])
        return items(target.at(outer), position, outside=[target])
    return []


def _paired(iterable: ast.expr, position: int) -> ast.expr | None:
    """The container behind one name of `for i, x in enumerate(xs)` and the like."""
    match called_name(iterable), iterable:
        case "enumerate", ast.Call(args=[inner, *_]) if position == 1:
            return inner
        case "items", _ if position == 1:
            return receiver_of(iterable)
        case "zip", ast.Call(args=inner_ones) if position < len(inner_ones):
            return inner_ones[position]
    return None


def _call_results(value: Value, call: ast.Call) -> list[Value]:
    if functions := [f for f in callees(call) if last_name(f) != "__init__"]:
        return [value.entering(f, call).at(result) for f in functions for result in results(f)]
    receiver = receiver_of(call)
    if receiver and called_name(call) in GETTERS and call.args:
        outside = [] if twins(receiver) else [value]
        found = items(value.at(receiver), key_of(call.args[0]), outside=outside)
        return found + list(map(value.at, call.args[1:2]))
    if called_name(call) in ("run", "wait_for", "run_until_complete", "create_task"):
        return [value.at(a) for a in call.args[:1] if isinstance(a, ast.Call) and callees(a)]
    wrapped = [a for a in call.args if isinstance(a, ast.Lambda)]
    if wrapped and called_name(call) in ("to_thread", "run_in_executor"):
        return [value.at(wrapped[0].body)]
    return list(map(value.at, alternatives(call)))


def copied(node: ast.AST) -> ast.expr | None:
    """The container that this expression is a copy or slice of."""
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        return node.value
    if isinstance(node, ast.Call) and called_name(node) in COPIERS:
        return node.args[0] if node.args else receiver_of(node)
    if is_store(node) and isinstance(parent(node), ast.Starred):
        return assigned(parent(parent(node)))
    return None


def _matches(wanted: Key, stored: Key) -> bool:
    return wanted is None or stored is None or wanted == stored


def items(container: Value, key: Key, *, outside: Iterable[Value]) -> list[Value]:
    """What a container holds under a key; and `outside`, if the program does not fill it alone."""
    found: list[Value] = []
    for item in _items(container, key):
        found += outside if item is None else [item]
    return list(dict.fromkeys(found))


@remembered
def _items(container: Value, key: Key) -> Iterator[Value | None]:
    """None stands for items that come from outside."""
    for origin in origins(container):
        spend()
        held = _initial_items(origin, key)
        yield from [None] if held is None else held
        for stored_key, item in stored_items(origin.node):
            if _matches(key, stored_key) or (isinstance(key, int) and stored_key is None):
                yield origin.at(item)
        for other in merged_into(origin.node) if isinstance(key, str) else ():
            yield from filter(None, _items(origin.at(other), key))


def _initial_items(origin: Value, key: Key) -> Sequence[Value | None] | None:
    def within(*inner: ast.AST) -> list[Value | None]:
        return [item for node in inner for item in _items(origin.at(node), key)]

    match node := origin.node:
        case ast.Dict():
            pairs = list(zip(node.keys, node.values, strict=True))
            own = [origin.at(v) for k, v in pairs if k and _matches(key, key_of(k))]
            return [*own, *within(*(v for k, v in pairs if k is None))]
        case ast.Tuple(elts=elements) if isinstance(key, int):
            return list(map(origin.at, elements[key:][:1]))
        case ast.List(elts=elements) | ast.Tuple(elts=elements):
            own = [origin.at(e) for e in elements if not isinstance(e, ast.Starred)]
            spread = within(*(e.value for e in elements if isinstance(e, ast.Starred)))
            return [] if isinstance(key, str) else [*own, *spread]
        case ast.ListComp(elt=item) | ast.GeneratorExp(elt=item) | ast.DictComp(value=item):
            return [origin.at(item)]
        case ast.BinOp():
            return within(node.left, node.right)
        case ast.arg() if node is parent(node).kwarg:
            function = parent(parent(node))
            calls = [origin.entering(function, c).at(c) for c in origin.calls_of(function)]
            return [v for call in calls for v in keywords(call, key)] if calls else None
        case ast.Call(args=[factory, *_]) if called_name(node) == "defaultdict":
            return [origin.at(factory.body if isinstance(factory, ast.Lambda) else factory)]
        case ast.Call() if called_name(node) in ("dict", "OrderedDict"):
            return [*within(*node.args), *keywords(origin, key)]
        case ast.Call() if helper_called(node) in PREPARERS:
            return keywords(origin, key)
        case ast.Constant() | ast.Name(id="dict" | "list"):
            return []
    if (original := copied(node)) is not None:
        return within(original)
    return [] if is_augmented(node) or twins(node) else None


def keywords(call: Value, key: Key) -> list[Value]:
    """A call's keyword argument, whether written out or passed by `**`."""
    assert isinstance(call.node, ast.Call)
    found = []
    for given in call.node.keywords:
        if given.arg is None:
            found += items(call.at(given.value), key, outside=())
        elif _matches(key, given.arg):
            found.append(call.at(given.value))
    return found


@remembered
def stored_items(container: ast.AST) -> Iterator[tuple[Key, ast.AST]]:
    """What the program puts into a container after making it."""
    for alias in aliases(container):
        outer, call = parent(alias), method_call(alias)
        if call and call.args and called_name(call) in ("append", "insert", "appendleft"):
            yield -1, call.args[-1]
        elif call and len(call.args) == 2 and called_name(call) in ("setdefault", "set"):
            yield key_of(call.args[0]), call.args[1]
        elif call and called_name(call) == "update":
            yield from ((k.arg, k.value) for k in call.keywords if k.arg)
            for given in (a for a in call.args if isinstance(a, ast.Dict)):
                yield from zip(map(key_of, given.keys), given.values, strict=True)
        elif is_store(outer) and (slot := _slot(alias)):
            yield slot[0], outer


@remembered
def merged_into(container: ast.AST) -> Iterator[ast.AST]:
    """The dicts whose items the program copies into it."""
    for alias in aliases(container):
        if (call := method_call(alias)) and called_name(call) == "update":
            yield from (*call.args, *(k.value for k in call.keywords if k.arg is None))
        elif is_augmented(alias) and isinstance(parent(alias).op, ast.BitOr):
            yield parent(alias).value


def _slot(container: ast.AST) -> tuple[Key, ast.AST] | None:
    """The key and expression with which this use of a container reaches one item."""
    outer, call = parent(container), method_call(container)
    if isinstance(outer, ast.Subscript) and outer.value is container:
        return None if isinstance(outer.slice, ast.Slice) else (key_of(outer.slice), outer)
    if call:
        return (key_of(call.args[0]), call) if call.args and called_name(call) in GETTERS else None
    if isinstance(outer, ast.Attribute) and last_name(container) == "session_state":
        return outer.attr, outer
    return None


@remembered
def aliases(node: ast.AST) -> list[ast.AST]:
    """Every expression and target that may be this same object, from here on."""
    queue = [node, *twins(node)]
    seen = set(queue)
    for current in queue:
        spend()
        for following in next_aliases(current):
            if following not in seen:
                seen.add(following)
                queue.append(following)
    return queue


@remembered
def next_aliases(node: ast.AST) -> Iterator[ast.AST]:
    """One step forward."""
    outer = parent(node)
    if is_store(node) or isinstance(node, ast.arg | ast.alias):
        yield from _readers(node)
    elif isinstance(outer, ast.Assign):
        yield from outer.targets
    elif isinstance(outer, ast.AnnAssign | ast.NamedExpr) and node is outer.value:
        yield outer.target
        if isinstance(outer, ast.NamedExpr):
            yield outer
    elif isinstance(outer, ast.withitem) and outer.optional_vars:
        yield outer.optional_vars
    elif outer is None:
        return
    elif node in alternatives(outer):
        yield outer
    elif isinstance(outer, ast.Return) and (function := function_of(node)):
        yield from _result_uses(function)
    elif isinstance(outer, ast.Lambda):
        yield from _made_by_factory(outer)
    elif isinstance(outer, ast.Dict) and isinstance(node, ast.expr) and node in outer.values:
        if key := outer.keys[outer.values.index(node)]:
            yield from item_uses(outer, key_of(key))
    elif isinstance(outer, ast.Tuple) and isinstance(node, ast.expr):
        yield from item_uses(outer, outer.elts.index(node))
    elif isinstance(outer, ast.arguments):
        every = (*outer.posonlyargs, *outer.args, *outer.kwonlyargs)
        yield from (parameter for parameter in every if default_of(parameter) is node)
    elif isinstance(outer, ast.Call | ast.keyword):
        yield from _received(node, outer if isinstance(outer, ast.Call) else parent(outer))


def _result_uses(function: Function) -> Iterable[ast.AST]:
    if is_decorated(function, "property", "cached_property"):
        return [use for use in member_accesses(function) if isinstance(use, ast.Attribute)]
    return callers(function)


def _made_by_factory(factory: ast.AST) -> Iterator[ast.AST]:
    outer = parent(factory)
    if called_name(outer) == "defaultdict":
        yield from item_uses(outer, None)
    elif last_name(outer) == "default_factory" and isinstance(parent(parent(outer)), ast.AnnAssign):
        yield parent(parent(outer)).target


def _received(node: ast.AST, call: ast.AST) -> Iterator[ast.AST]:
    if not isinstance(call, ast.Call) or node is call.func:
        return
    for function in callees(call):
        yield from (parameter for parameter, given in passed(call, function) if given is node)
    yield from (target for target, given in field_arguments(call) if given is node)
    yield from _made_by_factory(node)
    receiver = receiver_of(call)
    if receiver and node in call.args[1:] and called_name(call) in (*GETTERS, "set"):
        yield call
        if called_name(call) in ("setdefault", "set"):
            yield from _items_read(receiver, key_of(call.args[0]))


def _readers(target: ast.AST) -> Iterator[ast.AST]:
    if isinstance(target, ast.Subscript):
        if not isinstance(target.slice, ast.Slice):
            yield from _items_read(target.value, key_of(target.slice))
    elif isinstance(target, ast.Attribute) and last_name(target.value) == "session_state":
        yield from _items_read(target.value, target.attr)
    elif isinstance(target, ast.Attribute) or isinstance(parent(parent(target)), ast.ClassDef):
        yield from filter(_is_read, member_accesses(target))
        for variable in module_variables(target) if isinstance(target, ast.Attribute) else ():
            yield from (*variable.uses, *filter(_is_read, foreign_accesses(variable)))
    elif isinstance(target, ast.Name | ast.arg | ast.alias):
        variable = variable_of(target)
        yield from (use for use in variable.uses if target in reaching(use))
        yield from filter(_is_read, foreign_accesses(variable))


def _is_read(node: ast.AST) -> bool:
    return not isinstance(node, Def) and (not is_store(node) or is_augmented(node))


def _items_read(container: ast.AST, key: Key) -> Iterator[ast.AST]:
    for origin in origins(Value(container)):
        yield from item_uses(origin.node, key)


def item_uses(container: ast.AST, key: Key) -> Iterator[ast.AST]:
    """The expressions and targets that take an item out of a container."""
    for alias in aliases(container):
        outer = parent(alias)
        if (slot := _slot(alias)) and _matches(key, slot[0]) and _is_read(slot[1]):
            yield slot[1]
        elif isinstance(alias, ast.Tuple) and is_store(alias) and isinstance(key, int):
            yield from alias.elts[key:][:1]
        elif isinstance(outer, ast.keyword) and outer.arg is None:
            for function in callees(parent(outer)) if isinstance(parent(outer), ast.Call) else ():
                named = (*function.args.args, *function.args.kwonlyargs)
                yield from (parameter for parameter in named if parameter.arg == key)
