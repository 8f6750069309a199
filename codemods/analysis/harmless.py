"""The changes to a history, and the lists made from one, that cannot spoil any thinking."""

import ast

from codemods.analysis.births import is_reset
from codemods.analysis.conversations import Conversation
from codemods.analysis.cuts import follows_server_summary
from codemods.analysis.edits import follows_request
from codemods.analysis.flow import Value, origins
from codemods.analysis.histories import Derivation, Entry
from codemods.analysis.memo import settled, spend
from codemods.analysis.replies import entry_echoes
from codemods.analysis.requests import request_at
from codemods.analysis.symbols import callers
from codemods.analysis.syntax import (
    Comprehension,
    Def,
    assigned,
    block_of,
    called_name,
    contains,
    entry,
    function_of,
    integer,
    is_store,
    last_name,
    lineage,
    loops_around,
    parent,
    start,
    statement_of,
    string,
)
from codemods.analysis.uses import Depth, Use, moves_cache_marker
from codemods.analysis.variables import is_augmented, variable_of

SAME_ORDER = ("list", "tuple", "copy", "deepcopy", "dict", "model_copy")
LEAVING = ast.Return | ast.Continue | ast.Break | ast.Raise


def is_harmless_view(derivation: Derivation) -> bool:
    """A copy, a sum, the list without its newest messages, or each message as it is."""
    made, loop = derivation.made, derivation.loop
    if isinstance(loop, ast.ListComp | ast.GeneratorExp):
        (source, *others), message = loop.generators, loop.elt
        is_in_order = not others and not isinstance(source.iter, ast.Call)
        return is_in_order and not source.ifs and _is_same_message(message, source.target)
    if loop is not None:
        return False
    if isinstance(made, ast.Subscript) and isinstance(made.slice, ast.Slice):
        span = made.slice
        is_from_start = span.lower is None or integer(span.lower) == 0
        drops_newest = span.upper is None or (integer(span.upper) or 0) < 0
        is_new_part = span.upper is None and _is_earlier_length(span.lower)
        return not span.step and ((is_from_start and drops_newest) or is_new_part)
    if isinstance(made, ast.Call) and contains(made, derivation.source.node):
        return called_name(made) in SAME_ORDER or (
            called_name(made) == "deque" and not made.keywords
        )
    return not is_store(made)


def _is_earlier_length(bound: ast.expr | None) -> bool:
    """`work[start:]`, where `start = len(work)`, is what this turn added."""
    return bound is not None and all(called_name(o.node) == "len" for o in origins(Value(bound)))


def _is_same_message(made: ast.AST, message: ast.AST) -> bool:
    if isinstance(made, ast.Call) and called_name(made) in SAME_ORDER and not made.keywords:
        made = made.args[0] if made.args else getattr(made.func, "value", made)
    if isinstance(made, ast.Dict) and len(made.keys) == 2:
        return all(_is_field(entry(made, name), message, name) for name in ("role", "content"))
    if isinstance(made, ast.Dict) and made.keys == [None]:
        made = made.values[0]
    return isinstance(made, ast.Name) and made.id == last_name(message)


def _is_field(read: ast.AST | None, message: ast.AST, name: str) -> bool:
    if not isinstance(read, ast.Subscript) or string(read.slice) != name:
        return False
    return isinstance(read.value, ast.Name) and read.value.id == last_name(message)


def is_harmless_change(use: Use, conversation: Conversation) -> bool:
    change = use.node
    if moves_cache_marker(change) or _only_adds_marker(change):
        return True
    if use.depth is Depth.LIST:
        return _only_grows_or_rewinds(change, conversation)
    return _is_unsent(use, conversation)


def _only_adds_marker(change: ast.AST) -> bool:
    """`x = {**x, "cache_control": ...}`, or a string turned into one marked text block."""
    given = assigned(change)
    if isinstance(given, ast.List) and len(given.elts) == 1:
        block = given.elts[0]
        text = entry(block, "text")
        made = [ast.unparse(origin.node) for origin in origins(Value(text))] if text else []
        is_same_text = text is not None and ast.unparse(change) in (ast.unparse(text), *made)
        return is_same_text and string(entry(block, "type")) == "text"
    if not isinstance(given, ast.Dict) or [*map(string, given.keys)] != [None, "cache_control"]:
        return False
    return given.keys[0] is None


def _only_grows_or_rewinds(change: ast.AST, conversation: Conversation) -> bool:
    name = called_name(change)
    is_added_to = is_augmented(change) and isinstance(parent(change).op, ast.Add)
    if name in ("append", "extend") or is_added_to:
        return True  # what is added is judged where it comes from
    if isinstance(change, ast.Call) and name == "clear":
        return is_reset(change) or _is_refilled_anew(change, conversation)
    if isinstance(change, ast.Call):
        takes_last = name == "pop" and (not change.args or integer(change.args[0]) == -1)
        return takes_last and _rewinds(change, conversation)
    if not isinstance(change, ast.Subscript):
        return False
    span = change.slice
    if not isinstance(span, ast.Slice):
        return not is_store(change) and integer(span) == -1 and _rewinds(change, conversation)
    if span.lower is None and span.upper is None:
        is_reset_here = not is_store(change) or getattr(assigned(change), "elts", None) == []
        return is_reset_here or change.value in conversation.uses  # it is judged as a view
    if is_store(change) or span.step:
        return False
    return follows_server_summary(change) if span.upper else _rewinds(change, conversation)


def _is_refilled_anew(clear: ast.Call, conversation: Conversation) -> bool:
    sources = (
        d.source
        for d in conversation.derivations
        if function_of(d.source.node) is function_of(clear)
    )
    return all(isinstance(o.node, ast.List) and o.node.elts for s in sources for o in origins(s))


@settled(True)
def _rewinds(removal: ast.AST, conversation: Conversation) -> bool:
    """Taking the newest messages back is harmless, unless their reply is then kept."""
    function = function_of(removal)
    stored = [e.message.node for e in conversation.entries if any(entry_echoes(e))]
    statement = statement_of(removal)
    block = block_of(statement)
    rest = block[block.index(statement) + 1 :]
    if any(contains(later, echo) for later in rest for echo in stored):
        return False
    if any(isinstance(node, ast.ExceptHandler) for node in lineage(removal)):
        return True
    if isinstance(block[-1], LEAVING) and getattr(block[-1], "value", None) is None:
        return True
    before = [s for s in _statements_before(removal) if conversation.lifetime.sends_within(s)]
    if before:
        return any(start(before[0]) < start(echo) < start(removal) for echo in stored)
    is_sender = function is None or conversation.lifetime.sends_within(function)
    calls = () if is_sender or function is None else callers(function)
    return all(_rewinds(call, conversation) for call in calls)


def _statements_before(node: ast.AST) -> list[ast.stmt]:
    """Those that run ahead of it in one pass through its function, nearest first."""
    found = []
    for inner in lineage(node):
        block = block_of(inner) if isinstance(inner, ast.stmt) else []
        earlier = [s for s in block if start(s) < start(inner)]
        found += [s for s in reversed(earlier) if not isinstance(s, Def | ast.ClassDef)]
    return found


@settled(False)
def _precedes_first_send(change: ast.AST, conversation: Conversation) -> bool:
    """Whether the newest message has just been added, with no request since."""
    if follows_request(change, conversation):
        return False
    added = [each.message.node for each in conversation.entries]
    replies = [e.message.node for e in conversation.entries if _holds_thinking(e)]
    for statement in _statements_before(change):
        if conversation.lifetime.sends_within(statement):
            return False
        if not isinstance(statement, ast.If) and any(contains(statement, node) for node in added):
            return not any(contains(statement, reply) for reply in replies)
    function = function_of(change)
    calls = callers(function) if function and not _in_sending_loop(change, conversation) else ()
    return bool(calls) and all(_precedes_first_send(call, conversation) for call in calls)


def _holds_thinking(added: Entry) -> bool:
    return any(echo.replays for echo in entry_echoes(added))


def _in_sending_loop(node: ast.AST, conversation: Conversation) -> bool:
    return any(map(conversation.lifetime.sends_within, loops_around(node)))


def _is_unsent(use: Use, conversation: Conversation) -> bool:
    """Whether every way to it starts at a new message, and no request lies on the way."""
    queue = list(use.reached_by)
    seen = set(queue)
    for reach in queue:
        spend()
        node, earlier = reach.node, use.earlier[reach]
        if _is_newest(node, conversation):
            if not _precedes_first_send(node, conversation):
                return False
            continue
        if node in conversation.uses or request_at(node) or _is_put_away(node):
            return False
        if isinstance(node, ast.Name) and (not is_store(node) or is_augmented(node)):
            bindings = [each.node for each in earlier if each.node in variable_of(node).bindings]
            if not all(_is_bound_since_request(each, node, conversation) for each in bindings):
                return False
        queue += (each for each in earlier if each not in seen)
        seen.update(earlier)
    return True


def _is_newest(node: ast.AST, conversation: Conversation) -> bool:
    """`messages[-1]`, of the list that is kept."""
    if not isinstance(node, ast.Subscript) or integer(node.slice) != -1:
        return False
    made = {origin.node for origin in origins(Value(node.value))} - set(conversation.homes)
    return node.value in conversation.uses and not any(map(conversation.is_view, made))


def _is_put_away(node: ast.AST) -> bool:
    """An attribute or a default value holds it for longer than any one call."""
    is_default = isinstance(node, ast.expr) and isinstance(parent(node), ast.arguments)
    is_field = is_store(node) and isinstance(parent(parent(node)), ast.ClassDef)
    return is_default or is_field or (isinstance(node, ast.Attribute) and is_store(node))


def _is_bound_since_request(binding: ast.AST, at: ast.AST, conversation: Conversation) -> bool:
    if is_augmented(binding):
        return True  # the binding before it is judged
    if function_of(binding) is not function_of(at):
        return False
    if isinstance(variable_of(binding).scope, Comprehension):
        return True
    between = [s for s in _statements_before(at) if start(s) > start(binding)]
    loops = [loop for loop in loops_around(at) if not contains(loop, binding)]
    is_sent = any(map(conversation.lifetime.sends_within, (*between, *loops)))
    return not is_sent and start(binding) < start(at)
