"""Tells the cuts that are size limits, on structural evidence alone."""

import ast
from collections.abc import Iterator

from codemods.analysis.births import is_own
from codemods.analysis.conversations import Conversation, is_dumped
from codemods.analysis.cuts import removals_of
from codemods.analysis.edits import Target, edits_of, with_helpers
from codemods.analysis.evidence import Depends, Evidence, is_by_size, is_structural, tests_in
from codemods.analysis.flow import Value, aliases, origins
from codemods.analysis.lists import GROWERS, is_fresh
from codemods.analysis.marks import Mark
from codemods.analysis.memo import remembered
from codemods.analysis.syntax import (
    called_name,
    contains,
    function_of,
    integer,
    is_store,
    keyword,
    last_name,
    method_call,
    own_nodes,
    parent,
    receiver_of,
    statement_of,
    subscript_of,
)
from codemods.analysis.variables import is_augmented, variable_of
from codemods.analysis.ways import is_bypassed


def limit_marks(cut: ast.AST, conversation: Conversation) -> Iterator[Mark]:
    """For a cut, and the others of its function, which may repair what it leaves."""
    if isinstance(cut, ast.Call) and called_name(cut) == "deque":
        yield from _deque_marks(cut, conversation)
    beside = [each.node for each in removals_of(conversation)]
    beside = [node for node in beside if function_of(node) is function_of(cut)]
    found = {node: basis_of(node, conversation) for node in beside}
    if not any(map(is_by_size, found.values())):
        return
    for node, basis in found.items():
        if basis and is_structural(basis) and (mark := _mark(node, conversation)):
            yield mark


def basis_of(cut: ast.AST, conversation: Conversation) -> Depends:
    """What decides when and where this cuts."""
    (evidence,) = evidence_for(conversation)
    if isinstance(cut, ast.Subscript):
        span = cut.slice
        bounds = [span.lower, span.upper] if isinstance(span, ast.Slice) else [span]
        if isinstance(span, ast.Slice) and span.step:
            return Depends.OUTSIDE
    elif isinstance(cut, ast.Call) and called_name(cut) in ("pop", "popleft"):
        bounds = list(cut.args)
    else:
        return Depends.OUTSIDE
    alike = [each.node for each in removals_of(conversation) if _is_alike(each.node, cut)]
    if is_bypassed([cut, *alike], conversation):
        return Depends.OUTSIDE
    found = evidence.of_all(bounds) | evidence.occasion(cut)
    counts_from_end = any(isinstance(bound, ast.UnaryOp) for bound in bounds)
    return found | Depends.SIZE if counts_from_end else found


def _is_alike(one: ast.AST, other: ast.AST) -> bool:
    """Two methods, such as a plain and a streaming one, may each hold the same limit."""
    if isinstance(one, ast.Subscript) and isinstance(other, ast.Subscript):
        return ast.dump(one.slice) == ast.dump(other.slice)
    return ast.dump(one) == ast.dump(other)


@remembered
def evidence_for(conversation: Conversation) -> list[Evidence]:
    return [Evidence(conversation)]


def _deque_marks(made: ast.Call, conversation: Conversation) -> Iterator[Mark]:
    (evidence,) = evidence_for(conversation)
    size = keyword(made, "maxlen") or made.args[-1]
    if made.args or conversation.is_stored or not is_structural(evidence.of(size)):
        return
    if _withdraws_later(conversation):
        return
    for call in filter(None, map(method_call, aliases(made))):
        if called_name(call) == "append" and (receiver := receiver_of(call)):
            yield Mark(receiver, "size_limit", "Compaction", options=("discards=True",))


def _mark(cut: ast.AST, conversation: Conversation) -> Mark | None:
    receiver = cut.value if isinstance(cut, ast.Subscript) else receiver_of(cut)
    if receiver is None or is_store(cut):
        return None
    is_copy = isinstance(cut, ast.Subscript) and isinstance(cut.ctx, ast.Load)
    if isinstance(cut, ast.Subscript) and is_copy and getattr(cut.slice, "upper", None):
        return None  # it leaves out the newest messages too
    results = [cut] if is_copy else [origin.node for origin in origins(Value(receiver))]
    later = conversation.descendants(results)
    if not _discards(receiver, later, conversation):
        is_seen_whole = _serves_history(later, conversation) and not _is_filtered(
            later, conversation
        )
        return Mark(receiver, "size_limit", "Compaction") if is_seen_whole else None
    first = _kept_head(cut, conversation) if is_copy else 0
    if first is None or _withdraws_later(conversation):
        return None
    options = ("discards=True", *([f"keeps_first={first}"] if first else []))
    return Mark(receiver, "size_limit", "Compaction", options=options)


def _discards(receiver: ast.AST, later: list[ast.AST], conversation: Conversation) -> bool:
    """Whether the shortened list takes the place of the whole one, wherever that was held."""
    earlier = [origin.node for origin in origins(Value(receiver))]
    for made in earlier:
        sources = (d.source for d in conversation.derivations if d.made is made)
        earlier += {o.node: None for s in sources for o in origins(s) if o.node not in earlier}
    reached = {alias for made in later for alias in aliases(made)}
    uses = {alias for made in earlier for alias in aliases(made)}
    if conversation.is_stored:
        loaded = (root for root in conversation.roots if not is_fresh(root))
        saved = [use for use in uses | reached if is_dumped(use)]
        is_file = all(called_name(root) in ("load", "loads") for root in loaded)
        return is_file and bool(saved) and reached.issuperset(saved)
    growing = [u for u in uses if called_name(method_call(u)) in GROWERS or is_augmented(u)]
    is_replaced = _places_of(uses) <= _places_of(reached)
    return bool(growing) and reached.issuperset(growing) and is_replaced


def _places_of(uses: set[ast.AST]) -> set[object]:
    """The variables, attributes and entries that hold a list."""
    stores = (use for use in uses if is_store(use) and not isinstance(use, ast.Subscript))
    return {variable_of(use) if isinstance(use, ast.Name) else last_name(use) for use in stores}


def _serves_history(later: list[ast.AST], conversation: Conversation) -> bool:
    """False for a tail that is handed to another conversation, or to a request on the side."""
    asking = {send.request for send in conversation.sends if any(m in send.lists for m in later)}
    # One helper that stores each reply in whichever list it was given says nothing.
    into_tail = {echo.content.node for echo in conversation.echoes if echo.into in later}
    for echo in conversation.echoes:
        goes_back = conversation.is_stored or echo.content.node not in into_tail
        if goes_back and asking.intersection(echo.producers):
            return True
    return False


def _is_filtered(later: list[ast.AST], conversation: Conversation) -> bool:
    """A message that is hidden or masked after the cut would not be missed behind it."""
    (evidence,) = evidence_for(conversation)
    loops = [d.loop for d in conversation.derivations if d.loop and d.made in later]
    tests = (test for loop in loops for test in tests_in(loop))
    return not all(is_structural(evidence.of_test(test)) for test in tests) or any(
        _reads_changing_state(loop, conversation) for loop in loops
    )


def _reads_changing_state(converter: ast.AST, conversation: Conversation) -> bool:
    """Such as a list of words to mask, so that one message may be sent in two ways."""
    loop = getattr(converter, "generators", [converter])[0]
    source = set(ast.walk(loop.iter)) if hasattr(loop, "iter") else set()
    for place in with_helpers(converter):
        for node in own_nodes(place):
            is_own_field = isinstance(node, ast.Attribute) and is_own(node.value)
            is_free = isinstance(node, ast.Name) and not any(
                contains(place, binding) for binding in variable_of(node).bindings
            )
            is_state = (is_free or is_own_field) and node not in conversation.parts
            if is_state and node not in source and conversation.variation.cause(Value(node)):
                return True
    return False


def _withdraws_later(conversation: Conversation) -> bool:
    """A deletion or mask could not reach what the limit has discarded, which stays in view."""
    (evidence,) = evidence_for(conversation)
    for edit in edits_of(conversation):
        if edit.target is Target.MESSAGE or Depends.OUTSIDE in evidence.occasion(edit.node):
            return True
    kept = (d for d in conversation.derivations if d.loop and not conversation.is_view(d.made))
    tests = (test for each in kept for test in tests_in(each.loop or each.made))
    return any(Depends.WORDS in evidence.of_test(test) for test in tests) or any(
        called_name(method_call(use)) == "remove" for use in conversation.uses
    )


def _kept_head(cut: ast.AST, conversation: Conversation) -> int | None:
    """How many of the first messages go back in front of the tail. None if that varies."""
    put_back = {o.node for added in conversation.entries for o in origins(added.message)}
    put_back |= {added.message.node for added in conversation.entries}
    count = 0
    for item in filter(None, map(subscript_of, conversation.uses)):
        if item is cut or function_of(item) is not function_of(cut):
            continue
        span = item.slice
        if isinstance(span, ast.Slice) and item in conversation.lists and span.upper:
            sizes = [integer(origin.node) for origin in origins(Value(span.upper))]
        elif not isinstance(span, ast.Slice) and _is_message(item, put_back):
            position = integer(span)
            sizes = [None if position is None else max(position + 1, 0)]
        else:
            continue
        if len(sizes) != 1 or sizes[0] is None or sizes[0] < 0:
            return None
        count = max(count, sizes[0])
    return count


def _is_message(item: ast.Subscript, put_back: set[ast.AST]) -> bool:
    """Whether the item is taken whole, rather than looked into."""
    is_named = isinstance(statement_of(item), ast.Assign) and parent(item) is statement_of(item)
    return isinstance(item.ctx, ast.Load) and (item in put_back or is_named)
