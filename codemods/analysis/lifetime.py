"""Decides what can run again between two requests of one history."""

import ast
from collections.abc import Iterable, Iterator

from codemods.analysis.flow import Value, aliases
from codemods.analysis.histories import Send
from codemods.analysis.lists import is_fresh, is_kept
from codemods.analysis.memo import settled, spend
from codemods.analysis.modules import module_of
from codemods.analysis.places import constructions
from codemods.analysis.symbols import callers, invoked, references, resolve
from codemods.analysis.syntax import (
    Def,
    Function,
    Loop,
    block_of,
    called_name,
    conditions_around,
    is_decorated,
    is_store,
    last_name,
    lineage,
    method_call,
    parent,
    receiver_of,
    results,
    statement_of,
    string,
)

# Python itself calls these, once for each object.
CONSTRUCTORS = ("__init__", "__post_init__", "__new__", "__enter__", "__aenter__")


class Lifetime:
    def __init__(
        self, roots: Iterable[ast.AST], sends: Iterable[Send], *, one_turn: bool = False
    ) -> None:
        self.roots = list(roots)
        self.one_turn = one_turn  # each root is a working copy, dropped when its turn ends
        self.is_local = one_turn or all(_is_local(root) for root in self.roots)
        self._births = set(self._find_births())
        self._sending: set[ast.AST] = set()
        for send in sends:
            self._mark_sending(Value(send.request.call, send.frames))

    def _find_births(self) -> Iterator[ast.AST]:
        """The statements after which the history is certainly a new one."""
        starts = [root for root in self.roots if self.one_turn or _starts_anew(root)]
        for root in self.roots:
            calls = filter(None, map(method_call, aliases(root)))
            starts += (call for call in calls if called_name(call) == "clear" and is_reset(call))
        for start in starts:
            statement = statement_of(start)
            while isinstance(parent(statement), ast.With | ast.AsyncWith | ast.Try):
                if statement not in parent(statement).body:
                    break
                statement = parent(statement)
            yield statement
            owner = parent(statement)
            if isinstance(owner, Def) and _always_runs(statement):
                starts += (call for call in callers(owner) if call not in starts)
            elif isinstance(owner, ast.ClassDef):
                starts += (call for call in constructions(owner) if call not in starts)

    def _mark_sending(self, request: Value) -> None:
        calls = [request.node]
        for call in calls:
            spend()
            for node in lineage(call):
                self._sending.add(node)
                if self._births.intersection(block_of(node)):
                    break
            else:
                function = parent(node)
                self._sending.add(function)
                if isinstance(function, Function):
                    above = request.calls_of(function) or _wrapping_calls(function)
                    calls += (caller for caller in above if caller not in calls)

    def sends_within(self, node: ast.AST) -> bool:
        return node in self._sending

    @settled(False)
    def repeats(self, value: Value) -> bool:
        """Whether the node can run after one request of a history and before another."""
        for node in lineage(value.node):
            block = block_of(node) if isinstance(node, ast.stmt) else []
            if block and not isinstance(parent(node), ast.ClassDef):
                for earlier in reversed(block[: block.index(node)]):  # type: ignore[arg-type]
                    if earlier in self._births:
                        return False
                    if earlier in self._sending and not isinstance(earlier, Def | ast.ClassDef):
                        return not self._births.intersection(block[block.index(node) :])  # type: ignore[arg-type]
                if self._births.intersection(block):
                    return False
            outer = parent(node)
            is_body = node is not getattr(outer, "iter", None)
            if isinstance(outer, Loop) and outer in self._sending and is_body:
                return True
            if isinstance(outer, ast.ClassDef):
                return False
        function = parent(node)
        if not isinstance(function, Function):
            return not self.is_local and _is_rerun_script(value.node)
        return self._is_called_again(function, value)

    def _is_called_again(self, function: Function, value: Value) -> bool:
        if is_decorated(function, "cache", "cached_property", "cache_resource", "lru_cache"):
            return False
        uses = [] if isinstance(function, ast.Lambda) else references(function)
        if _is_nested(function) and any(isinstance(parent(use), ast.Return) for use in uses):
            return True  # a closure outlives the call that made it
        if uses and all(use in getattr(parent(use), "decorator_list", ()) for use in uses):
            return any(self.repeats(value.at(parent(use))) for use in uses)
        calls = value.calls_of(function) or _wrapping_calls(function)
        if any(self.repeats(value.at(call)) for call in calls):
            return True
        if last_name(function) in CONSTRUCTORS or (calls and not _is_handed_out(function)):
            return False
        if is_decorated(function, "property"):
            return True
        # Code out of sight calls it: as a handler, a public method, or a tool run by name.
        return not self.is_local or (function not in self._sending and _may_be_tool(function))


def _is_local(root: ast.AST) -> bool:
    return _starts_anew(root) and not is_kept(root)


def _starts_anew(root: ast.AST) -> bool:
    """False for a list that is loaded, received, or made only when there is none yet."""
    if not is_fresh(root):
        return False
    outer = parent(root)
    if isinstance(outer, ast.keyword) and outer.arg == "default_factory":
        return True
    if isinstance(outer, ast.Dict | ast.keyword):
        return isinstance(parent(parent(outer)), ast.Module | Def)
    return isinstance(outer, ast.Assign | ast.AnnAssign | ast.Return) or (
        not is_kept(root)
        and (isinstance(outer, ast.Call) and called_name(outer) not in ("get", "setdefault"))
    )


def _always_runs(statement: ast.stmt) -> bool:
    """False after an early return of something else, such as a history that was found."""
    returned = results(parent(statement))
    return not (isinstance(statement, ast.Return) and len(returned) > 1)


def is_reset(clear: ast.Call) -> bool:
    """Tells a reset from `clear()` followed by `extend()`."""
    statement = statement_of(clear)
    block = block_of(statement)
    cleared = ast.dump(receiver_of(clear) or clear)
    for later in block[block.index(statement) + 1 :]:
        for node in ast.walk(later):
            refilled = receiver_of(node) if called_name(node) == "extend" else None
            if refilled is not None and ast.dump(refilled) == cleared:
                return False
    return True


def _wrapping_calls(function: Function) -> tuple[ast.AST, ...]:
    """Where a lambda or nested function is handed to something that runs it."""
    if isinstance(function, ast.Lambda):
        return (function,)
    return (
        references(function)
        if isinstance(parent(function), ast.stmt) and _is_nested(function)
        else ()
    )


def _is_nested(function: Function) -> bool:
    *_, outermost = lineage(function)
    return isinstance(parent(outermost), Function) and not isinstance(
        parent(function), ast.ClassDef
    )


def _is_handed_out(function: Function) -> bool:
    """Whether something is given the function itself, and may call it at any time."""
    if isinstance(function, ast.Lambda) or _is_nested(function):
        return False  # `_wrapping_calls` has those places
    called = {invoked(call)[0] for call in callers(function)}
    named = (use for use in references(function) if function in resolve(use))
    return any(use not in called for use in named)


def _may_be_tool(function: Function) -> bool:
    """Whether a loop could run it in mid-turn: it is registered, or looked up by its name."""
    names = module_of(function).names
    lookups = (parent(use) for name in ("getattr", "globals") for use in names.get(name, ()))
    is_looked_up = any(
        isinstance(call, ast.Call) and not any(map(string, call.args[1:2])) for call in lookups
    )
    return is_looked_up or bool(getattr(function, "decorator_list", ())) or _is_handed_out(function)


def _is_rerun_script(node: ast.AST) -> bool:
    """Streamlit runs the whole script again for each interaction."""
    if "session_state" not in module_of(node).attributes:
        return False
    return not any(is_first_time_test(test, "session_state") for test in conditions_around(node))


def is_first_time_test(test: ast.expr, name: str) -> bool:
    """Recognises `if x is None`, `if not x` and `if "x" not in state`."""
    match test:
        case ast.Compare(ops=[ast.Is() | ast.NotIn()]) | ast.UnaryOp(op=ast.Not()):
            return any(name in (last_name(node), string(node)) for node in ast.walk(test))
    return False


def is_lazy_store(target: ast.AST) -> bool:
    named = target.value if isinstance(target, ast.Subscript) else target
    return is_store(target) and any(
        is_first_time_test(test, last_name(named)) for test in conditions_around(target)
    )
