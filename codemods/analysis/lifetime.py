"""Decides what can run again between two requests of one history."""

import ast
from collections.abc import Iterable
from functools import cached_property

from codemods.analysis.births import births_of, skips_rest, starts_anew
from codemods.analysis.decorators import is_cached
from codemods.analysis.flow import Value, aliases
from codemods.analysis.histories import Send, leading_to
from codemods.analysis.holders import Holders
from codemods.analysis.libraries import external_names
from codemods.analysis.lists import is_kept
from codemods.analysis.memo import settled, spend
from codemods.analysis.modules import module_of
from codemods.analysis.requests import asks_claude
from codemods.analysis.symbols import callees, callers, invoked, references, resolve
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
    parent,
    start,
    statement_of,
    string,
)

# Python itself calls these, once for each object.
CONSTRUCTORS = ("__init__", "__post_init__", "__new__", "__enter__", "__aenter__")
# What runs a coroutine alongside the code that goes on.
SPAWNERS = ("create_task", "ensure_future", "run_coroutine_threadsafe", "gather")


class Lifetime:
    def __init__(
        self, roots: Iterable[ast.AST], sends: Iterable[Send], *, one_turn: bool = False
    ) -> None:
        self.roots = list(roots)
        self.one_turn = one_turn  # each root is a working copy, dropped when its turn ends
        self.is_local = one_turn or all(_is_local(root) for root in self.roots)
        self._births = set(births_of(self.roots, one_turn=one_turn))
        self._sending: set[ast.AST] = set()
        self._asking: set[ast.AST] = set()  # as `_sending`, for this history or a later one
        self._every_root = dict.fromkeys(self.roots)
        for send in sends:
            self._every_root |= dict.fromkeys(send.roots)
            self._asking.update(leading_to(send.request.call))
            self._mark_sending(Value(send.request.call, send.frames))

    @cached_property
    def holders(self) -> Holders:
        uses = {use for root in self.roots for use in aliases(root)}
        return Holders([r for r in self._every_root if not uses.isdisjoint(aliases(r))])

    def _mark_sending(self, request: Value) -> None:
        calls = [request.node]
        for call in calls:
            spend()
            for node in lineage(call):
                self._sending.add(node)
                if self._is_born_in(block_of(node)):
                    break
            else:
                function = parent(node)
                self._sending.add(function)
                if isinstance(function, Function):
                    above = request.calls_of(function) or _wrapping_calls(function)
                    calls += (caller for caller in above if caller not in calls)

    def _is_born_in(self, block: list[ast.stmt]) -> bool:
        """Whether each pass through the block has a history of its own."""
        if self._births.isdisjoint(block):
            return False
        has_asked = False
        for statement in block:
            if statement in self._births:
                break
            if not isinstance(statement, Def | ast.ClassDef):
                has_asked = has_asked or statement in self._sending
                if has_asked and skips_rest(statement):
                    return False
        return True

    def leads_to_request(self, node: ast.AST) -> bool:
        return node in self._asking

    def runs_first(self, guard: ast.AST) -> bool:
        """Whether this is sure to run ahead of the first request."""
        places = [guard]
        for place in places:
            spend()
            statement = statement_of(place)
            block, outer = block_of(statement), parent(statement)
            asking = [
                s for s in block if s in self._asking and not isinstance(s, Def | ast.ClassDef)
            ]
            above: Iterable[ast.AST] = ()
            if asking and start(statement) <= start(asking[0]):
                return True
            if isinstance(outer, Def) and not asking:
                above = callers(outer)
            elif isinstance(outer, ast.With | ast.AsyncWith | ast.Try) and not asking:
                above = [outer]
            places += (node for node in above if node not in places)
        return False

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
                        is_last = self._births.intersection(block[block.index(node) :])  # type: ignore[arg-type]
                        return not (is_last and self._is_born_in(block))
                if self._is_born_in(block):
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
        if is_cached(function):
            return False
        uses = [] if isinstance(function, ast.Lambda) else references(function)
        if _is_nested(function) and any(isinstance(parent(use), ast.Return) for use in uses):
            return True  # a closure outlives the call that made it
        if uses and all(use in getattr(parent(use), "decorator_list", ()) for use in uses):
            return any(self.repeats(value.at(parent(use))) for use in uses)
        calls = value.calls_of(function) or _wrapping_calls(function)
        if any(self.repeats(value.at(call)) for call in calls):
            return True
        if function not in self._asking and any(map(_runs_alongside, calls)):
            return True
        if last_name(function) in CONSTRUCTORS or (calls and not _is_handed_out(function)):
            return False
        if is_decorated(function, "property", "cached_property"):
            return True
        # Code out of sight calls it: as a handler, a public method, or a tool run by name.
        return not self.is_local or (function not in self._sending and _may_be_tool(function))


def _is_local(root: ast.AST) -> bool:
    return starts_anew(root) and not is_kept(root)


def _runs_alongside(call: ast.AST) -> bool:
    """Whether the call starts a thread or a task, which goes on between requests."""
    if not isinstance(call, ast.Call) or isinstance(parent(call), ast.Await):
        return False
    if invoked(call)[0] is not call.func:
        return called_name(call) != "partial"
    spawn = parent(call)
    if called_name(spawn) == "gather" and isinstance(parent(spawn), ast.Await):
        return any(
            map(asks_claude, (f for a in spawn.args if isinstance(a, ast.Call) for f in callees(a)))
        )
    return called_name(spawn) in SPAWNERS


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
    is_registered = bool(getattr(function, "decorator_list", ())) or _is_handed_out(function)
    return is_looked_up or is_registered or _is_thread_body(function)


def _is_thread_body(function: Function) -> bool:
    owner = parent(function)
    bases = owner.bases if isinstance(owner, ast.ClassDef) and last_name(function) == "run" else ()
    return any("threading.Thread" in external_names(base) for base in bases)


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


def first_time_tests(target: ast.AST) -> list[ast.expr]:
    """The tests that let this store run only while it has not run yet."""
    named = target.value if isinstance(target, ast.Subscript) else target
    tests = conditions_around(target) if is_store(target) else ()
    return [test for test in tests if is_first_time_test(test, last_name(named))]
