"""The lists behind a request's `messages`: where they start, and what is done to them."""

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from codemods.analysis.flow import MAX_VISITS, Frames, Value, aliases, copied, trace
from codemods.analysis.helpers import is_prefix_updates
from codemods.analysis.lists import is_kept, is_template, starts_from_template
from codemods.analysis.memo import remembered, spend
from codemods.analysis.requests import Request, asks_claude, request_at
from codemods.analysis.symbols import callers, is_self, mapped_by
from codemods.analysis.syntax import (
    For,
    Function,
    ancestors,
    assigned,
    called_name,
    contains,
    entry,
    function_of,
    last_name,
    loops_around,
    method_call,
    own_nodes,
    parent,
    string,
    subscript_of,
)
from codemods.analysis.variables import is_augmented
from codemods.analysis.vocabulary import mentions

MAX_CHAIN = 6
MAX_SENDS = 40  # of one request
ITERATORS = ("enumerate", "reversed", "iter", "zip", "islice")


@dataclass(frozen=True)
class Derivation:
    """A list made from another."""

    made: ast.AST
    source: Value
    loop: ast.AST | None = None  # the loop or comprehension that converts each message


@dataclass(frozen=True)
class Entry:
    """A message that is put into a list."""

    message: Value
    into: ast.AST
    converted: bool = False  # made from a message of another list


@remembered
def leading_to(call: ast.AST) -> Iterator[ast.AST]:
    """Every node that makes this call when it runs, through callers too."""
    calls = [call]
    for current in calls:
        spend()
        yield current
        for outer in ancestors(current):
            yield outer
            if isinstance(outer, Function):
                calls += (caller for caller in callers(outer) if caller not in calls)


class Send:
    """One way that a request gets its messages: the request, and the calls that bring them."""

    def __init__(self, request: Request, frames: Frames = (), is_followed: bool = True) -> None:
        self.request = request
        self.is_followed = is_followed
        self.frames = frames
        self.lists: dict[ast.AST, Value] = {}
        self.steps: set[ast.AST] = set()
        self.derivations: list[Derivation] = []
        self.entries: list[Entry] = []
        self._walked: set[Value] = set()
        self._visits = Counter[ast.AST]()
        for messages in self.argument("messages") if is_followed else ():
            self._walk(messages)

    def argument(self, name: str) -> list[Value]:
        return self.request.argument(name, self.frames)

    @property
    def calls(self) -> list[ast.Call]:
        """The request, then each call above it."""
        return [self.request.call, *(call for _, call in self.frames)]

    @cached_property
    def roots(self) -> list[ast.AST]:
        """The lists that a conversation starts from, as opposed to views of them."""
        views = {d.made for d in self.derivations if _is_view(d)}
        own = (node for node in self.lists if node not in views or starts_from_template(node))
        return [node for node in own if _accumulates(node) and not is_template(node)]

    def _walk(self, value: Value) -> None:
        for step, is_origin in trace(value):
            spend()
            self.steps.add(step.node)
            # Past a few, the ways to one list are walked together, without their frames.
            step = step if self._visits[step.node] < MAX_VISITS else Value(step.node)
            if not is_origin or step in self._walked:
                continue
            self._walked.add(step)
            self._visits[step.node] += 1
            if not (isinstance(step.node, ast.Constant) or is_augmented(step.node)):
                self.lists.setdefault(step.node, step)
                self._read_maker(step)
                self._read_additions(step)

    def _derive(self, made: Value, source: ast.AST, loop: ast.AST | None = None) -> None:
        if is_prefix_updates(source):
            return
        if called_name(source) == "range":
            source = _measured(source)
        while isinstance(source, ast.Call) and called_name(source) in ITERATORS and source.args:
            source = source.args[0]
        self.derivations.append(Derivation(made.node, made.at(source), loop))
        self._walk(made.at(source))

    def _read_maker(self, made: Value) -> None:
        match node := made.node:
            case ast.List() | ast.Tuple():
                for element in node.elts:
                    if isinstance(element, ast.Starred):
                        self._derive(made, element.value)
                    else:
                        self.entries.append(Entry(made.at(element), node))
            case ast.BinOp(op=ast.Add()):
                self._derive(made, node.left)
                self._derive(made, node.right)
            case ast.ListComp() | ast.GeneratorExp():
                self.entries.append(Entry(made.at(node.elt), node, converted=True))
                self._derive(made, node.generators[0].iter, node)
            case ast.Call(args=[_, source]) if called_name(node) in ("map", "filter"):
                converted = (Entry(made.at(m), node, converted=True) for m in mapped_by(node))
                self.entries += converted
                self._derive(made, source, node)
            case ast.Call(args=[source, *_]) if called_name(node) in ITERATORS:
                self._derive(made, source)
            case _ if (original := copied(node)) is not None:
                self._derive(made, original)

    def _read_additions(self, made: Value) -> None:
        for alias in aliases(made.node):
            call, item = method_call(alias), subscript_of(alias)
            if call and call.args and called_name(call) in ("append", "insert", "appendleft"):
                loop = self._conversion_around(call, made.node)
                self.entries.append(Entry(made.at(call.args[-1]), made.node, loop is not None))
                if loop is not None:
                    self._derive(made, loop.iter, loop)
            elif call and call.args and called_name(call) == "extend":
                self._derive(made, call.args[0])
            elif is_augmented(alias):
                self._derive(made, parent(alias).value)
            elif item and isinstance(item.slice, ast.Slice) and (given := assigned(item)):
                self._derive(made, given)

    def _conversion_around(self, append: ast.Call, made: ast.AST) -> For | None:
        """The loop in which this `append` copies another list's messages, one by one."""
        sending = leading_to(self.request.call)
        loops = [loop for loop in loops_around(append) if not contains(loop, made)]
        if not loops or any(loop in sending or asks_claude(loop, wrappers=0) for loop in loops):
            return None
        loop = loops[-1]
        if (
            not isinstance(loop, For)
            or last_name(loop.iter) == "content"
            or any(request_at(step.node) for step, _ in trace(Value(loop.iter)))
        ):
            return None
        if called_name(loop.iter) == "range" and not mentions(loop.iter, "len"):
            return None
        message, role = append.args[-1], entry(append.args[-1], "role")
        if function_of(made) is not function_of(loop):
            return loop if role is not None and string(role) is None else None
        only_user = role is not None and string(role) == "user"
        if only_user and not {"role", "assistant"} & _words_beside(loop, message):
            return None
        return loop


def _measured(indexes: ast.AST) -> ast.AST:
    """`log` in `range(len(log))`."""
    calls = (node for node in ast.walk(indexes) if isinstance(node, ast.Call) and node.args)
    return next((call.args[0] for call in calls if called_name(call) == "len"), indexes)


def _words_beside(loop: ast.AST, message: ast.AST) -> set[str]:
    nodes = [node for node in own_nodes(loop) if not contains(message, node)]
    fields = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return fields | set(filter(None, map(string, nodes)))


def _is_view(derivation: Derivation) -> bool:
    made, source = derivation.made, derivation.source.node
    if contains(made, source):
        return True
    # A local list that is filled from another before it is first sent.
    if is_kept(made) or function_of(made) is not function_of(source):
        return False
    repeated = (loop for loop in loops_around(source) if not contains(loop, made))
    return not isinstance(source, ast.List) and all(loop is derivation.loop for loop in repeated)


def _accumulates(node: ast.AST) -> bool:
    """False for a display that is only ever an operand, as in `history + [question]`."""
    return not (isinstance(node, ast.List) and len(aliases(node)) == 1)


def sends_of(request: Request) -> list[Send]:
    """Splits a shared wrapper by caller, as far up as the messages are handed down."""
    pending, finished = [Send(request)], []
    for send in pending:
        function = _receiving_function(send)
        calls = [c for c in callers(function) if c not in send.calls] if function else []
        if function and calls and len(send.frames) < MAX_CHAIN and len(pending) < MAX_SENDS:
            pending += (Send(request, (*send.frames, (function, call))) for call in calls)
        else:
            finished.append(send)
    return finished


def _receiving_function(send: Send) -> Function | None:
    entered = {function for function, _ in send.frames}
    for function in ancestors(send.calls[-1]):
        if isinstance(function, Function) and function not in entered:
            given = [node for node in own_nodes(function.args) if isinstance(node, ast.arg)]
            if function.args.kwarg and not send.frames and not _names_messages(send):
                return function
            if any(node in send.steps and not is_self(node) for node in given):
                return function
    return None


def _names_messages(send: Send) -> bool:
    here = function_of(send.request.call)
    return any(function_of(value.node) is here for value in send.argument("messages"))
