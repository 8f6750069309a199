"""Finds what makes a value differ between two requests of one history."""

import ast
from collections.abc import Iterable, Iterator

from codemods.analysis.births import is_own
from codemods.analysis.changes import changes_to, is_held
from codemods.analysis.decorators import is_cached
from codemods.analysis.fingerprints import fingerprint
from codemods.analysis.flow import Value, aliases, origins, sources
from codemods.analysis.helpers import wrapped_by_helper
from codemods.analysis.histories import Send
from codemods.analysis.holders import kinds_of
from codemods.analysis.libraries import external_names
from codemods.analysis.lifetime import CONSTRUCTORS, Lifetime, first_time_tests
from codemods.analysis.memo import remembered, settled, spend
from codemods.analysis.modules import Module, module_of
from codemods.analysis.outside import is_library_state, reads_outside, widget_for
from codemods.analysis.places import constructions
from codemods.analysis.surroundings import (
    DIRECTORY_READERS,
    directory_changes,
    environment_changes,
)
from codemods.analysis.symbols import (
    External,
    argument,
    callees,
    callers,
    is_self,
    resolve,
)
from codemods.analysis.syntax import (
    Def,
    For,
    Function,
    assigned,
    called_name,
    conditions_around,
    contains,
    default_of,
    distinct,
    function_of,
    is_store,
    last_name,
    lineage,
    loops_around,
    method_call,
    own_nodes,
    parent,
    receiver_of,
    results,
    start,
    string,
    subscript_of,
)
from codemods.analysis.variables import is_augmented, variable_of

# Built-in and library functions that call a function which they are given.
MAPPERS = {"map", "filter", "sorted", "min", "max", "sub", "subn", "reduce", "starmap", "groupby"}


class Variation:
    """With `is_strict`, a call that cannot be followed counts as a change."""

    def __init__(self, lifetime: Lifetime, is_strict: bool) -> None:
        self._lifetime = lifetime
        self._is_strict = is_strict
        self._blamed: dict[Value, ast.AST] = {}

    def cause(self, value: Value) -> ast.AST | None:
        """The node to blame when evaluating this again can give something else."""
        if value in self._blamed:
            return self._blamed[value]
        return self._blamed[value] if self._varies(value) else None

    @settled(False)
    def _varies(self, value: Value) -> bool:
        # The first blame stays, since the members of a cycle would pass it round for ever.
        if blamed := self._cause(value):
            self._blamed.setdefault(value, blamed)
        return value in self._blamed

    def _unknown(self, node: ast.AST) -> ast.AST | None:
        """What cannot be followed is no evident cause."""
        return None

    def _first(self, value: Value, nodes: Iterable[ast.AST]) -> ast.AST | None:
        return next(filter(None, (self.cause(value.at(node)) for node in nodes)), None)

    def _cause(self, value: Value) -> ast.AST | None:
        match node := value.node:
            case ast.Constant() | ast.Lambda() | ast.FunctionDef() | ast.ClassDef():
                return None
            case ast.arg():
                return self._parameter(value, node)
            case _ if is_store(node):
                return self.among([value])
            case ast.Name() if self._picks_history(node):
                return None
            case ast.Name() | ast.alias():
                return self.among(list(sources(value)))
            case ast.Attribute():
                return self._attribute(value, node)
            case ast.Subscript():
                return self._item(value, node.value, node.slice)
            case ast.Call():
                return node if self._call_varies(value, node) else None
            case ast.Dict():
                pairs = zip(node.keys, node.values, strict=True)
                parts = (part for pair in pairs if not _is_cache_marker(pair[0]) for part in pair)
                return self._first(value, filter(None, parts))
        return self._first(value, _operands(node))

    def among(self, choices: list[Value], *, optional: bool = False) -> ast.AST | None:
        """The cause, given every binding or expression that a value may come from."""
        repeating = [choice for choice in choices if self._is_rebound(choice)]
        lasting = [c for c in choices if c not in repeating and not isinstance(c.node, ast.arg)]
        for choice in choices:
            if choice not in repeating:
                found = self._behind(choice)
            elif any(self._replaces(choice, other) for other in lasting) or any(
                self._overwrites_each_round(choice, other) for other in repeating
            ):
                found = choice.node
            else:
                found = self._rebuilt(
                    choice, has_rivals=len(choices) > 1 or (optional and is_store(choice.node))
                )
            if found := found or self._mutation(choice, is_fresh=choice in repeating):
                return found
        return None

    def _is_rebound(self, choice: Value) -> bool:
        return (
            not isinstance(choice.node, ast.arg | ast.alias | Def)
            and self._lifetime.repeats(choice)
            and not self._comes_with_history(choice.node)
            and not (self._is_set_first(choice) and _outlives_call(choice.node))
        )

    def _comes_with_history(self, store: ast.AST) -> bool:
        """Whether a constructor sets this on the object that it makes the history for."""
        if not isinstance(store, ast.Attribute) or last_name(function_of(store)) != "__init__":
            return False
        holders = self._lifetime.holders
        return (
            is_store(store)
            and is_own(store.value)
            and holders.start_anew
            and holders.include(store.value)
        )

    def _is_set_first(self, store: Value) -> bool:
        """Whether it is set only once, and before any request reads it."""
        tests = first_time_tests(store.node)
        if not tests:
            return False
        function, name = function_of(store.node), last_name(getattr(store.node, "value", None))
        name = name if isinstance(store.node, ast.Subscript) else last_name(store.node)
        returned = (n for r in results(function) for n in ast.walk(r)) if function else ()
        is_getter = name in map(last_name, returned) and len(tests) == len(
            [*conditions_around(store.node)]
        )
        return is_getter or self._lifetime.runs_first(parent(tests[-1]))

    def _replaces(self, choice: Value, other: Value) -> bool:
        is_default = isinstance(parent(parent(other.node)), ast.ClassDef)
        if not is_store(choice.node) or (
            is_default and last_name(function_of(choice.node)) in CONSTRUCTORS
        ):
            return False
        new, old = assigned(choice.node), assigned(other.node)
        if isinstance(choice.node, ast.Attribute) and isinstance(new, ast.Call | ast.Await):
            return True  # nobody reloads what cannot have changed
        return new is None or old is None or fingerprint([choice]) != fingerprint([other])

    def _overwrites_each_round(self, choice: Value, first: Value) -> bool:
        """Whether a loop of requests gives another value to what was set ahead of it."""
        if not is_store(choice.node) or function_of(choice.node) is not function_of(first.node):
            return False
        loops = filter(self._lifetime.sends_within, loops_around(choice.node))
        return any(start(first.node) < start(loop) for loop in loops) and (
            is_augmented(choice.node)
            or (bool(fingerprint([first])) and self._replaces(choice, first))
        )

    def _behind(self, choice: Value) -> ast.AST | None:
        """A binding made once can still name something that changes."""
        if isinstance(choice.node, ast.arg | ast.alias):
            return self.cause(choice)
        if is_store(choice.node) and isinstance(parent(parent(choice.node)), ast.ClassDef):
            given = (source for source in sources(choice) if self._lifetime.repeats(source))
            return next(filter(None, map(self.cause, given)), None)
        return None

    def _rebuilt(self, choice: Value, *, has_rivals: bool) -> ast.AST | None:
        node = choice.node
        if has_rivals and self._is_steered(choice):
            return node
        if not is_store(node):
            return self.cause(choice)
        if _builds_on_itself(node):
            return node
        binder = parent(node)
        while isinstance(binder, ast.Tuple):
            binder = parent(binder)
        loop = parent(binder) if isinstance(binder, ast.comprehension) else binder
        if isinstance(binder, For | ast.comprehension) and self._lifetime.sends_within(loop):
            return node
        if isinstance(binder, For) and self._first(choice, _tests_of_jumps(binder, ast.Break)):
            return node
        if isinstance(binder, For | ast.comprehension):
            return self.cause(choice.at(binder.iter))
        given = binder.value if is_augmented(node) else assigned(node)
        parts = [choice.at(given)] if given else [s for s in sources(choice) if s != choice]
        if not parts and isinstance(binder, ast.Assign):
            parts = [choice.at(binder.value)]
        inner = next(filter(None, map(self.cause, parts)), None)
        return inner if inner is None or _only_names(given) else node

    def _is_steered(self, value: Value) -> bool:
        """Whether something that varies decides if, or how often, this runs."""
        tests = [
            t for t in conditions_around(value.node) if not self._lifetime.sends_within(parent(t))
        ]
        loops = [loop for loop in loops_around(value.node) if not self._lifetime.sends_within(loop)]
        if any(isinstance(node, ast.ExceptHandler) for node in lineage(value.node)):
            return True
        for loop in loops:
            if isinstance(loop, For | ast.While) and not self._lifetime.leads_to_request(loop):
                tests += [loop.test] if isinstance(loop, ast.While) else []
                tests += _tests_of_jumps(loop, ast.Break, ast.Continue, ast.Return)
        function = function_of(value.node)
        if function and not self._lifetime.leads_to_request(function):
            early = _tests_of_jumps(function, ast.Return)
            tests += (test for test in early if start(test) < start(value.node))
        return bool(self._first(value, [*tests, *(x.iter for x in loops if isinstance(x, For))]))

    def _mutation(self, choice: Value, *, is_fresh: bool) -> ast.AST | None:
        is_received = isinstance(choice.node, ast.arg) and not is_self(choice.node)
        if not (is_store(choice.node) or is_received or is_held(choice.node)):
            return None
        for change in changes_to(choice.node):
            at = choice.at(change)
            if not self._lifetime.repeats(at):
                continue
            if self._is_set_first(at) and not self._first(at, _put_in(change)[1:]):
                continue
            if not is_fresh or self._first(at, _put_in(change)) or self._is_steered(at):
                return change
        return None

    def _parameter(self, value: Value, parameter: ast.arg) -> ast.AST | None:
        function = parent(parent(parameter))
        if is_self(parameter):
            return None
        given = [source for source in sources(value) if source != value]
        if not given or not value.calls_of(function):
            return self._received(value, function)
        if found := self._first_spread(value, parameter):
            return found
        again = [source for source in given if self._is_passed_again(source, function)]
        rivals = [g for g in given if g in again or self._lifetime.sends_within(_call(g, function))]
        if again and len({fingerprint([rival]) for rival in rivals}) > 1:
            written = [rival for rival in rivals if function_of(rival.node) is not function]
            return (written or rivals)[-1].node
        found = next(filter(None, map(self.cause, again)), None)
        lasting = (source for source in given if source not in again)
        return found or next(filter(None, map(self._changed_in_place, lasting)), None)

    def _first_spread(self, value: Value, parameter: ast.arg) -> ast.AST | None:
        """A `*` or `**` argument that cannot be followed may stand in for the default."""
        function = parent(parent(parameter))
        for call in value.calls_of(function):
            spreads = [given.value for given in call.args if isinstance(given, ast.Starred)]
            if value in sources(value):
                spreads += (given.value for given in call.keywords if given.arg is None)
            if spreads and argument(call, parameter) is default_of(parameter):
                is_again = self._lifetime.repeats(value.at(call))
                if is_again and (found := self._first(value, spreads)):
                    return found
        return None

    def _received(self, parameter: Value, function: Function) -> ast.AST | None:
        """Code out of sight may give something else each time that it calls."""
        if isinstance(function, ast.Lambda):
            return None  # what the lambda is mapped over is judged where that is written
        return parameter.node if self._lifetime.repeats(parameter.at(function.body[0])) else None

    def _picks_history(self, name: ast.Name) -> bool:
        """What selects the conversation, as in `chats[user]`, cannot change within it."""
        variable = variable_of(name)
        keys = _keys_of(self._lifetime)
        return not variable.is_global and any(variable_of(key) is variable for key in keys)

    def _is_passed_again(self, source: Value, function: Function) -> bool:
        return self._lifetime.repeats(source.at(_call(source, function)))

    def _changed_in_place(self, value: Value) -> ast.AST | None:
        stores = (store for store in sources(value) if isinstance(value.node, ast.Name))
        return next(filter(None, (self._mutation(s, is_fresh=False) for s in stores)), None)

    def _attribute(self, value: Value, node: ast.Attribute) -> ast.AST | None:
        if last_name(node.value) == "session_state" and (widget := widget_for(node)):
            return widget
        if setter := self._set_by_name(value, node):
            return setter
        if _is_environment(node):
            return self._environment(value, None)
        stores = list(sources(value))
        if not stores and self._is_strict and is_library_state(node.value):
            return node
        if all(map(_is_filled_by_library, stores)):
            return self.cause(value.at(node.value))
        if found := self.among(stores):
            return found
        made = [origin.node for origin in origins(value)]
        is_one_constant = len(made) == 1 and isinstance(made[0], ast.Constant)
        owner = value.at(node.value)
        return None if is_one_constant and _is_constructed(owner) else self._swapped(owner)

    def _swapped(self, owner: Value) -> ast.AST | None:
        """What makes this another object than the time before, whatever happens to its fields."""
        if self._lifetime.holders.include(owner.node):
            return None  # another one has another history
        pending, seen = [owner], {owner.node}
        for value in pending:
            spend()
            blamed, earlier = self._choice(value)
            if blamed:
                return blamed
            pending += (step for step in earlier if step.node not in seen)
            seen.update(step.node for step in earlier)
        return None

    def _choice(self, value: Value) -> tuple[ast.AST | None, list[Value]]:
        """One step of `_swapped`: what is to blame, or else where the object comes from."""
        match node := value.node:
            case ast.arg():
                given = self._objects_given(value, node)
                named = [g for g in given if not is_own(g.node)]
                if len({frozenset(o.node for o in origins(g)) for g in named}) > 1:
                    return named[-1].node, []
                is_unseen = (
                    not given and not is_self(node) and self._received(value, parent(parent(node)))
                )
                return self._unknown(node) if is_unseen else None, given
            case _ if is_store(node):
                given_now = assigned(node)
                if given_now is None:
                    blamed = self._rebuilt(value, has_rivals=False)
                    is_field = isinstance(blamed, ast.Attribute) and is_store(blamed)
                    return self._unknown(node) if is_field else blamed, []
                return None, [value.at(given_now)]
            case ast.Name() if self._picks_history(node):
                return None, []
            case ast.Name() | ast.alias() | ast.Attribute():
                stores = list(sources(value))
                again = [store for store in stores if self._is_rebound(store)]
                for store in again if len(stores) > 1 else ():
                    others = (other for other in stores if other not in again)
                    if any(self._replaces(store, o) for o in others) or self._is_steered(store):
                        return store.node, []
                passed = [s for s in stores if isinstance(s.node, ast.arg | ast.alias)]
                holder = [value.at(node.value)] if isinstance(node, ast.Attribute) else []
                holder = [h for h in holder if not self._lifetime.holders.include(h.node)]
                return None, [*again, *passed, *holder]
            case ast.IfExp():
                return self.cause(value.at(node.test)), list(sources(value))
            case ast.Subscript():
                return self.cause(value.at(node.slice)), [
                    s for s in sources(value) if is_store(s.node) and self._is_rebound(s)
                ]
            case ast.Call() if any(isinstance(s, ast.ClassDef) for s in resolve(node.func)):
                return None, []  # its fields are judged where they are set
            case ast.Call() if functions := callees(node):
                if all(map(is_cached, functions)):
                    return self._first(value, operands_of(node)), []
                outcomes = list(sources(value))
                is_picked = len(outcomes) > 1 and any(map(self._is_steered, outcomes))
                return node if is_picked else None, outcomes
        return self.cause(value), []

    def _objects_given(self, value: Value, parameter: ast.arg) -> list[Value]:
        """What each call passes, of those that are made for this history."""
        function, lifetime = parent(parent(parameter)), self._lifetime
        if lifetime.sends_within(function):
            calls = [call for call in callers(function) if lifetime.sends_within(call)]
        else:
            calls = [call for call in value.calls_of(function) if lifetime.repeats(value.at(call))]
        given = (receiver_of(c) if is_self(parameter) else argument(c, parameter) for c in calls)
        return [value.at(node) for node in given if node and called_name(node) != "super"]

    def _set_by_name(self, value: Value, node: ast.Attribute) -> ast.AST | None:
        """A `setattr`, or a change to `__dict__`, that may set this attribute again."""
        kinds = kinds_of(node.value)
        for module in distinct(map(module_of, [node, *kinds])):
            for change, owner, name in _reflective_stores(module):
                if name in (None, node.attr):
                    is_same = (
                        kinds & kinds_of(owner)
                        if kinds
                        else ast.dump(owner) == ast.dump(node.value)
                    )
                    if is_same and self._lifetime.repeats(value.at(change)):
                        return change
        return None

    def _environment(self, read: Value, name: ast.AST | None) -> ast.AST | None:
        changes = environment_changes(read.node, string(name))
        return next((c for c in changes if self._lifetime.repeats(Value(c))), None)

    def _item(self, value: Value, container: ast.expr, index: ast.expr) -> ast.AST | None:
        if self.cause(value.at(index)):
            return value.node
        if _is_environment(container):
            return value.node if self._environment(value, index) else None
        held = list(sources(value))
        if held and value not in held:
            return self.among(held)
        return self.cause(value.at(container))

    def _call_varies(self, value: Value, call: ast.Call) -> bool:
        functions = [function for function in callees(call) if last_name(function) != "__init__"]
        if functions:
            called = receiver_of(call) or call.func
            is_chosen = len(functions) > 1 or self._unknown(call)
            if is_chosen and self._swapped(value.at(called)):
                return True
            return any(self._result_varies(value, call, function) for function in functions)
        receiver, name = receiver_of(call), called_name(call)
        symbols = resolve(call.func)
        libraries = [symbol.dotted for symbol in symbols if isinstance(symbol, External)]
        if name == "len" and any(a in aliases(r) for a in call.args for r in self._lifetime.roots):
            return True
        if name in DIRECTORY_READERS:
            moves = map(Value, directory_changes(module_of(call)))
            if any(map(self._lifetime.repeats, moves)):
                return True
            if name in ("getcwd", "cwd"):
                return False
        if any(library.startswith(("os.getenv", "os.environ")) for library in libraries):
            is_read = name in ("getenv", "get") and bool(call.args)
            changed = (
                self._environment(value, call.args[0] if is_read else None)
                if is_read or not receiver
                else self.cause(value.at(receiver))
            )
            return bool(changed or self._first(value, call.args))
        if name in ("get", "setdefault") and receiver and call.args and not libraries:
            return bool(self._item(value, receiver, call.args[0]))
        is_constructor = any(isinstance(symbol, ast.ClassDef) for symbol in symbols)
        if (
            not is_constructor
            and not wrapped_by_helper(call)
            and reads_outside(call, libraries, is_strict=self._is_strict)
        ):
            return True
        operands = operands_of(call)
        run = (s for operand in operands if name in MAPPERS for s in _functions_in(operand))
        return bool(self._first(value, operands)) or any(
            self._result_varies(value, call, function) for function in run
        )

    def _result_varies(self, value: Value, call: ast.Call, function: Function) -> bool:
        if is_cached(function):
            return bool(self._first(value, [*call.args, *(given.value for given in call.keywords)]))
        is_inline = isinstance(function, ast.Lambda) and contains(call, function)
        inside = value if is_inline else value.entering(function, call)
        outcomes = [inside.at(result) for result in results(function)]
        return any(self.cause(outcome) or self._is_steered(outcome) for outcome in outcomes)


def varying(send: Send, name: str, variation: Variation) -> ast.AST | None:
    """What makes one argument of a request differ from the time before."""
    choices = send.argument(name)
    return variation.among(choices, optional=True) if choices else None


def operands_of(call: ast.Call) -> list[ast.expr]:
    given = [receiver_of(call), *call.args, *(keyword.value for keyword in call.keywords)]
    return list(filter(None, given))


def _is_filled_by_library(store: Value) -> bool:
    """A field of a class that the program never constructs, such as a request body."""
    owner = parent(parent(store.node))
    return isinstance(owner, ast.ClassDef) and not constructions(owner)


def _call(source: Value, function: Function) -> ast.AST:
    return next((call for entered, call in source.frames if entered is function), source.node)


def _operands(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.comprehension):
            yield from (child.iter, *child.ifs)
        elif isinstance(child, ast.expr):
            yield child


def _only_names(value: ast.AST | None) -> bool:
    if isinstance(value, ast.BoolOp | ast.IfExp):
        return all(isinstance(part, ast.Name | ast.Attribute) for part in _operands(value))
    return value is None or isinstance(value, ast.Name | ast.Attribute)


def _builds_on_itself(target: ast.AST) -> bool:
    """A lasting counter or tally, as in `points[user] = points.get(user, 0) + 1`."""
    given = assigned(target)
    is_tally = isinstance(target, ast.Subscript) and isinstance(given, ast.BinOp)
    if is_tally and given is not None:
        tally = last_name(getattr(target, "value", None))
        return any(last_name(node) == tally for node in ast.walk(given))
    return is_augmented(target) and isinstance(target, ast.Name) and _outlives_call(target)


def _is_cache_marker(key: ast.AST | None) -> bool:
    return string(key) == "cache_control"


def _outlives_call(target: ast.AST) -> bool:
    return not isinstance(target, ast.Name) or variable_of(target).scope is not function_of(target)


def _is_environment(node: ast.AST) -> bool:
    return last_name(node) == "environ" and "os.environ" in external_names(node)


def _functions_in(operand: ast.AST) -> list[Function]:
    """The function that an operand is. A table of functions is only handed on."""
    made = (origin.node for origin in origins(Value(operand)))
    is_table = any(isinstance(node, ast.List | ast.Dict | ast.Call) for node in made)
    return [] if is_table else [s for s in resolve(operand) if isinstance(s, Function)]


@remembered
def _tests_of_jumps(region: ast.AST, *kinds: type) -> Iterator[ast.expr]:
    """What decides whether a loop or a function is left early."""
    for jump in own_nodes(region):
        if type(jump) in kinds:
            yield from (test for test in conditions_around(jump) if contains(region, test))


def _is_constructed(owner: Value) -> bool:
    """Whether each object that this may be has the fields that its class gave it."""
    calls = (o.node for o in origins(owner) if isinstance(o.node, ast.Call))
    return all(any(isinstance(s, ast.ClassDef) for s in resolve(call.func)) for call in calls)


@remembered
def _reflective_stores(module: Module) -> Iterator[tuple[ast.AST, ast.AST, str | None]]:
    """Each store to an attribute that is not written as one, with its owner and its name."""
    for call in map(parent, module.names.get("setattr", ())):
        if isinstance(call, ast.Call) and len(call.args) == 3:
            yield call, call.args[0], string(call.args[1])
    for fields in module.attributes.get("__dict__", ()):
        item = subscript_of(fields)
        if item and is_store(item):
            yield item, fields.value, string(item.slice)
        elif called_name(method_call(fields)) == "update":
            yield fields, fields.value, None


@remembered
def _keys_of(lifetime: Lifetime) -> Iterator[ast.Name]:
    for root in lifetime.roots:
        for use in aliases(root):
            is_getter = called_name(use) in ("get", "setdefault")
            key = use.args[0] if isinstance(use, ast.Call) and is_getter and use.args else None
            key = use.slice if isinstance(use, ast.Subscript) else key
            if isinstance(key, ast.Name):
                yield key


def _put_in(change: ast.AST) -> list[ast.expr]:
    if isinstance(change, ast.Call):
        given_all = [*change.args, *(keyword.value for keyword in change.keywords)]
        return [part.body if isinstance(part, ast.Lambda) else part for part in given_all]
    given = parent(change).value if is_augmented(change) else assigned(change)
    return list(filter(None, [given, getattr(change, "slice", None)]))
