"""Finds where messages that were already sent are changed."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum

from codemods.analysis.conversations import Conversation
from codemods.analysis.flow import Value, aliases, alternatives, key_of, origins, trace
from codemods.analysis.histories import leading_to
from codemods.analysis.memo import remembered
from codemods.analysis.replies import producers_of, reply_behind
from codemods.analysis.requests import asks_claude
from codemods.analysis.symbols import callees
from codemods.analysis.syntax import (
    For,
    Loop,
    assigned,
    called_name,
    conditions_around,
    contains,
    entry,
    function_of,
    integer,
    is_store,
    last_name,
    lineage,
    method_call,
    own_nodes,
    parent,
    receiver_of,
    start,
    statement_of,
    string,
    subscript_of,
)
from codemods.analysis.thinking import excludes_thinking
from codemods.analysis.uses import moves_cache_marker
from codemods.analysis.variables import reaching
from codemods.analysis.vocabulary import mentions

# The API's own fields and types.
TEXT_FIELDS = ("content", "text", "input", "source", "data")
RESULT_TYPES = ("tool_result", "tool_use_id", "tool", "image")


class Target(Enum):
    RESULTS = "old tool results"
    THINKING = "old thinking"
    MESSAGE = "an earlier message"


@dataclass(frozen=True)
class Edit:
    node: ast.AST
    target: Target


@remembered
def edits_of(conversation: Conversation) -> list[Edit]:
    nodes = [*_changes_in_place(conversation), *_changes_in_copies(conversation)]
    by_place: dict[tuple[ast.AST, Target], Edit] = {}
    for node in nodes:
        region = region_of(node)
        if (target := _target(region)) is Target.MESSAGE and _only_marks_cache(node):
            continue
        if target is Target.MESSAGE and _is_tool_field(node, conversation):
            target = Target.RESULTS
        by_place.setdefault((region, target), Edit(node, target))
    return list(by_place.values())


def region_of(node: ast.AST) -> ast.AST:
    """A helper as a whole; in the function that sends, the outermost statement that does not."""
    function = function_of(node)
    if function and not asks_claude(function):
        return function
    statements = [outer for outer in lineage(node) if isinstance(outer, ast.stmt)]
    quiet = [s for s in statements if not asks_claude(s)]
    return quiet[-1] if quiet else node


def with_helpers(region: ast.AST) -> list[ast.AST]:
    calls = (node for node in own_nodes(region) if isinstance(node, ast.Call))
    return [region, *(function for call in calls for function in callees(call))]


def _target(region: ast.AST) -> Target:
    code = with_helpers(region)
    if any(map(excludes_thinking, (test for place in code for test in filters_in(place)))):
        return Target.THINKING
    if any(mentions(place, *RESULT_TYPES) for place in code) or _copies_inner_content(region):
        return Target.RESULTS
    return Target.MESSAGE


def _copies_inner_content(region: ast.AST) -> bool:
    """`{**message, "content": [{**block, "content": ...}]}`"""
    copies = [
        n for n in own_nodes(region) if None in getattr(n, "keys", ()) and entry(n, "content")
    ]
    return any(
        inner is not outer and contains(outer, inner) for outer in copies for inner in copies
    )


def _is_tool_field(change: ast.AST, conversation: Conversation) -> bool:
    """Of all blocks, only a tool's have `input` or a `content` of their own."""
    containers = list(containers_of(change))
    kept = {alias for made in conversation.result_lists for alias in aliases(made)}
    outer = [node for node in containers[1:] if node in kept or reply_behind(node) is not None]
    is_input = key_of(getattr(change, "slice", None)) == "input"
    return is_input or (reply_behind(change) is not None and bool(outer))


def filters_in(region: ast.AST) -> Iterator[ast.expr]:
    """The tests that an item must pass to be kept."""
    for node in own_nodes(region):
        if isinstance(node, ast.comprehension):
            yield from node.ifs
        elif isinstance(node, ast.If) and isinstance(node.body[-1], ast.Continue):
            yield ast.UnaryOp(ast.Not(), node.test)


def _only_marks_cache(node: ast.AST) -> bool:
    return mentions(region_of(node), "cache_control") and (
        mentions(statement_of(node), "cache_control")
        or any(mentions(test, "isinstance") for test in conditions_around(node))
    )


def _changes_in_place(conversation: Conversation) -> Iterator[ast.AST]:
    uses = set(conversation.uses)
    for part in conversation.parts:
        change = _change_to(part, is_history=part in uses)
        if change is None or (
            mentions(statement_of(change), "cache_control") and not _is_cut_down(change)
        ):
            continue
        if not conversation.lifetime.repeats(Value(change)) or _assembles_reply(change):
            continue
        on_copy = is_on_copy(change, conversation)
        if is_newest(change):
            if (on_copy and not _merges_neighbours(change)) or follows_request(
                change, conversation
            ):
                yield change
        elif not on_copy or _depends_on_position(region_of(change)):
            yield change


def _assembles_reply(change: ast.AST) -> bool:
    """Filling in a block from stream events happens before it is ever sent."""
    loops = (loop for loop in lineage(change) if isinstance(loop, For))
    return any(producers_of(Value(loop.iter)) for loop in loops)


def _is_cut_down(change: ast.AST) -> bool:
    is_content = key_of(getattr(change, "slice", None)) == "content"
    return is_content and not mentions(assigned(change) or change, "cache_control")


def _change_to(part: ast.AST, *, is_history: bool) -> ast.AST | None:
    outer, call, item = parent(part), method_call(part), subscript_of(part)
    if item and not isinstance(item.ctx, ast.Load):
        key, is_span = key_of(item.slice), isinstance(item.slice, ast.Slice)
        if is_history:
            return None if is_span or (not is_store(item) and key is not None) else item
        if isinstance(key, str):
            return item if key in TEXT_FIELDS else None
        return item if _is_content(part) else None
    if call is not None:
        name = called_name(call)
        if is_history:
            is_inner_pop = name == "pop" and call.args and integer(call.args[0]) is None
            return call if name == "remove" or is_inner_pop else None
        if name == "update":
            return (
                call
                if any(entry(a, key) for a in (call, *call.args) for key in TEXT_FIELDS)
                else None
            )
        is_change = name in ("append", "insert", "extend", "pop", "remove", "clear")
        return call if is_change and _is_content(part) else None
    if isinstance(outer, ast.Attribute) and is_store(outer) and not moves_cache_marker(outer):
        return outer
    return None


def _is_content(node: ast.AST) -> bool:
    return any(reply_behind(step.node) is not None for step, _ in trace(Value(node)))


def containers_of(change: ast.AST) -> Iterator[ast.AST]:
    """The expressions that the changed thing is reached through, following local names."""
    pending, function = [change], function_of(change)
    for node in pending:
        yield node
        earlier: Iterable[ast.AST | None] = alternatives(node)
        if isinstance(node, ast.Name):
            earlier = map(_given_to, () if is_store(node) else reaching(node))
        elif isinstance(node, ast.Subscript | ast.Attribute):
            earlier = [node.value]
        elif isinstance(node, ast.ListComp | ast.GeneratorExp):
            earlier = [
                node.elt if isinstance(node.elt, ast.Dict | ast.Call) else None,
                node.generators[0].iter,
            ]
        elif isinstance(node, ast.Call):
            earlier = [receiver_of(node), *node.args[:1]]
        pending += (n for n in earlier if n and function_of(n) is function and n not in pending)


def _given_to(target: ast.AST) -> ast.AST | None:
    while isinstance(parent(target), ast.Tuple):
        target = parent(target)
    return assigned(target) or getattr(parent(target), "iter", None)


def is_newest(change: ast.AST) -> bool:
    indexes = [n for n in containers_of(change) if isinstance(n, ast.Subscript)]
    return any(integer(n.slice) == -1 and not _is_content(n.value) for n in indexes)


def is_on_copy(change: ast.AST, conversation: Conversation) -> bool:
    """Whether the change reaches only what is sent, not what is kept."""
    for node in containers_of(change):
        if called_name(node) in ("deepcopy", "dict") or (
            isinstance(node, ast.Dict) and None in node.keys
        ):
            return True
        if called_name(node) == "copy" and node not in conversation.lists:
            return True
    base = change.value if isinstance(change, ast.Subscript) else None
    made = [origin.node for origin in origins(Value(base))] if base else []
    return bool(made) and all(m in conversation.lists and conversation.is_view(m) for m in made)


def _merges_neighbours(change: ast.AST) -> bool:
    return any(isinstance(outer, Loop) for outer in lineage(change)) and any(
        sum(last_name(node) == "role" or key_of(node) == "role" for node in ast.walk(test)) > 1
        or mentions(test, "tool", "tool_result")
        for test in conditions_around(change)
    )


def follows_request(change: ast.AST, conversation: Conversation) -> bool:
    """Whether the newest message is changed after it was sent, before anything is added."""
    here = function_of(change)
    calls = (
        n for r in conversation.requests for n in leading_to(r.call) if isinstance(n, ast.Call)
    )
    sent = [
        start(call) for call in calls if function_of(call) is here and start(call) < start(change)
    ]
    added = (e.message.node for e in conversation.entries if function_of(e.message.node) is here)
    return bool(sent) and not any(max(sent) < start(node) < start(change) for node in added)


def _depends_on_position(region: ast.AST) -> bool:
    """A conversion that treats every message alike gives the same result each time."""
    for node in own_nodes(region):
        if isinstance(node, ast.Slice) and any(
            isinstance(b, ast.UnaryOp) for b in (node.lower, node.upper)
        ):
            return True
        if called_name(node) in ("enumerate", "reversed", "range"):
            return True
        if isinstance(node, ast.Subscript) and is_store(node) and isinstance(node.slice, ast.Name):
            return True
    return False


def _counts(region: ast.AST) -> bool:
    return mentions(region, "sum")


def _changes_in_copies(conversation: Conversation) -> Iterator[ast.AST]:
    for derivation in conversation.derivations:
        loop = derivation.loop
        if loop is None or not conversation.lifetime.repeats(Value(loop)) or _assembles_reply(loop):
            continue
        region, target = region_of(loop), _target(region_of(loop))
        replaces = not conversation.is_view(derivation.made)
        if target is Target.MESSAGE:
            if replaces and any(filters_in(loop)):
                yield loop
        elif (replaces or _depends_on_position(region) or _counts(region)) and _alters_content(
            region, target
        ):
            yield loop


def _alters_content(region: ast.AST, target: Target) -> bool:
    if target is Target.THINKING:
        return True
    return any(map(_is_shortened, (n for place in with_helpers(region) for n in own_nodes(place))))


def _is_shortened(node: ast.AST) -> bool:
    """Whether it gives a block a placeholder, or a piece of its content, or fewer parts."""
    content = entry(node, "content") if isinstance(node, ast.Dict) else None
    if is_store(node) and key_of(getattr(node, "slice", None)) == "content":
        content = assigned(node)
    for made in origins(Value(content)) if content else ():
        is_filtered = isinstance(made.node, ast.ListComp) and bool(made.node.generators[0].ifs)
        is_cut = any(isinstance(part, ast.Slice) for part in ast.walk(made.node))
        if string(made.node) or is_filtered or is_cut or isinstance(made.node, ast.JoinedStr):
            return True
    return False
