"""Finds where a history loses its oldest messages."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from codemods.analysis.conversations import Conversation
from codemods.analysis.flow import Value, aliases, origins
from codemods.analysis.histories import Derivation
from codemods.analysis.lists import is_fresh
from codemods.analysis.memo import remembered, spend
from codemods.analysis.replies import makeup
from codemods.analysis.requests import Request, asks_claude, request_at
from codemods.analysis.symbols import callees
from codemods.analysis.syntax import (
    called_name,
    conditions_around,
    contains,
    entry,
    function_of,
    integer,
    is_store,
    keyword,
    lineage,
    loops_around,
    method_call,
    own_nodes,
    parent,
    statement_of,
    string,
    subscript_of,
)
from codemods.analysis.uses import SERIALISERS
from codemods.analysis.vocabulary import mentions

SQL_LIMIT = re.compile(r"\bLIMIT\s+(?!1\b)|\bLIMIT\s*$", re.IGNORECASE)
SQL_PRUNING = re.compile(r"(?is)\bDELETE\s+FROM\b.*\b(LIMIT|OFFSET)\b")


@dataclass(frozen=True)
class Cut:
    node: ast.AST
    how: str
    in_storage: bool = False  # the query or platform never hands the old messages over
    is_summarized: bool = False  # a message that is made from the old ones takes their place


@remembered
def cuts_of(conversation: Conversation) -> list[Cut]:
    """One cut for each piece of code that drops messages."""
    by_place: dict[tuple[ast.AST, bool], Cut] = {}
    for cut in removals_of(conversation) if conversation.roots else ():
        region = _region_of(cut.node, conversation)
        is_round = cut.node in (*conversation.restarts, *conversation.lone_rounds)
        if not cut.in_storage and not is_round and _summarises(region, conversation):
            cut = replace(cut, is_summarized=True)
        by_place.setdefault((function_of(cut.node) or region, cut.is_summarized), cut)
    return list(by_place.values())


def _region_of(cut: ast.AST, conversation: Conversation) -> ast.AST:
    """The code that makes up the cut: its function, or the branch of one that sends too."""
    sends = conversation.lifetime.sends_within
    function = function_of(cut)
    if function is not None and not any(map(sends, own_nodes(function))):
        return function
    branches = [node for node in lineage(cut) if isinstance(node, ast.If) and not sends(node)]
    return branches[-1] if branches else statement_of(cut)


def _summarises(region: ast.AST, conversation: Conversation) -> bool:
    """Whether it has a model read the history, or adds a message made from the old ones."""
    if not conversation.lifetime.sends_within(region) and asks_claude(region):
        return any(not request.counts_only for request in _asked_in(region))
    uses = set(conversation.uses)
    for added in conversation.entries:
        if added.converted or not contains(region, added.message.node):
            continue
        content = entry(added.message.node, "content")
        steps = makeup(added.message.at(content), through_counts=False) if content else []
        if any(request_at(step.node) or step.node in uses for step in steps):
            return True
    return False


def _asked_in(region: ast.AST) -> Iterator[Request]:
    places = [region]
    for place in places:
        for call in (node for node in own_nodes(place) if isinstance(node, ast.Call)):
            spend()
            yield from filter(None, [request_at(call)])
            places += (function for function in callees(call) if function not in places)


@remembered
def removals_of(conversation: Conversation) -> Iterator[Cut]:
    for derivation in conversation.derivations:
        yield from _derived_cuts(derivation)
    for use in conversation.uses:
        yield from _cuts_in_place(use)
    for made in conversation.lists:
        if isinstance(made, ast.Call) and _is_bounded_deque(made):
            yield Cut(made, "a bounded deque drops the oldest messages")
    for restart in conversation.restarts:
        yield Cut(restart, "each round starts a new list from the last reply")
    for latest in conversation.lone_rounds:
        yield Cut(latest, "each round is sent without the rounds before it")
    if conversation.is_stored:
        yield from _storage_cuts(conversation)


def _is_bounded_deque(call: ast.Call) -> bool:
    is_deque = called_name(call) == "deque"
    return is_deque and (keyword(call, "maxlen") is not None or len(call.args) == 2)


def _derived_cuts(derivation: Derivation) -> Iterator[Cut]:
    made, loop = derivation.made, derivation.loop
    if isinstance(made, ast.Subscript) and isinstance(made.slice, ast.Slice):
        if _drops_head(made, made.slice) or (made.slice.upper and _is_reversed(made.value)):
            yield Cut(made, "a slice drops the oldest messages")
        elif made.slice.upper and mentions(made.value, "order_by"):
            yield Cut(made, "the query loads only the newest messages", in_storage=True)
    elif loop is not None:
        if any(
            isinstance(node, ast.Break) and loops_around(node)[0] is loop
            for node in own_nodes(loop)
        ):
            yield Cut(loop, "a loop keeps only as many messages as fit")
        elif any(map(_is_ordering, _tests(loop))):
            yield Cut(loop, "messages are dropped by their age or place")


def _is_ordering(test: ast.expr) -> bool:
    """Such as `message.time > cutoff`, as opposed to a test of a role or a length."""
    match test:
        case ast.Compare(ops=[ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()]):
            return isinstance(parent(test), ast.comprehension) and not mentions(test, "len")
    return False


def _is_reversed(messages: ast.expr) -> bool:
    step = getattr(getattr(messages, "slice", None), "step", None)
    return integer(step) == -1 or mentions(messages, "reversed")


def _tests(loop: ast.AST) -> Iterator[ast.expr]:
    for node in own_nodes(loop):
        yield from getattr(node, "ifs", [node.test] if isinstance(node, ast.If) else [])


def _drops_head(sliced: ast.Subscript, span: ast.Slice) -> bool:
    if span.lower is None or integer(span.lower) in (0, -1) or follows_server_summary(sliced):
        return False
    if (integer(span.lower) or 0) > 0:
        # A fixed offset only slides when the result replaces the list.
        targets = getattr(statement_of(sliced), "targets", ())
        name = ast.unparse(sliced.value)
        replaced = any(ast.unparse(target).removesuffix("[:]") == name for target in targets)
        is_tested = any(mentions(test, "len") for test in conditions_around(sliced))
        return replaced or (isinstance(parent(sliced), ast.Return) and is_tested)
    if isinstance(span.lower, ast.BinOp) and integer(span.lower.right) == 1:
        heads = (n.upper for n in ast.walk(statement_of(sliced)) if isinstance(n, ast.Slice))
        if any(head and ast.dump(head) == ast.dump(span.lower.left) for head in heads):
            return False
    # `work[start:]`, where `start = len(work)`, is what this turn added.
    return not all(called_name(o.node) == "len" for o in origins(Value(span.lower)))


def follows_server_summary(node: ast.Subscript) -> bool:
    """Whether it cuts at a place that the program found by looking for a compaction block."""
    if any(isinstance(n, ast.UnaryOp) or called_name(n) == "len" for n in ast.walk(node.slice)):
        return False
    function = function_of(node) or statement_of(node)
    bounds = (
        o.node
        for part in ast.walk(node)
        if isinstance(part, ast.Name)
        for o in origins(Value(part))
    )
    places = (
        function,
        *conditions_around(node),
        *(function_of(bound) or bound for bound in bounds),
    )
    return any(string(part) == "compaction" for place in places for part in own_nodes(place))


def _cuts_in_place(use: ast.AST) -> Iterator[Cut]:
    call, item = method_call(use), subscript_of(use)
    if (call and called_name(call) == "popleft") or (
        call and called_name(call) == "pop" and call.args and _is_near_head(call.args[0])
    ):
        yield Cut(call, "the oldest messages are popped")
    elif called_name(parent(use)) == "islice" and len(parent(use).args) > 2:
        yield Cut(parent(use), "a slice drops the oldest messages")
    elif item and not isinstance(item.ctx, ast.Load):
        index = item.slice
        if isinstance(index, ast.Slice):
            if index.upper is not None and not follows_server_summary(item):
                yield Cut(item, "the oldest messages are deleted")
        elif not is_store(item) and _is_near_head(index):
            yield Cut(item, "the oldest messages are deleted")


def _is_near_head(index: ast.expr) -> bool:
    position = integer(index)
    return position is not None and position >= 0


def _storage_cuts(conversation: Conversation) -> Iterator[Cut]:
    for root in (root for root in conversation.roots if not is_fresh(root)):
        if not isinstance(root, ast.arg) and (limit := _query_limit(root)):
            yield Cut(limit, "the query loads only the newest messages", in_storage=True)
    for node in conversation.nodes_near_requests:
        if SQL_PRUNING.search(string(node) or "") or called_name(node) == "ltrim":
            yield Cut(node, "the store deletes all but the newest messages", in_storage=True)
    for item in filter(None, map(subscript_of, conversation.uses)):
        span = item.slice
        is_tail = isinstance(span, ast.Slice) and isinstance(span.lower, ast.UnaryOp)
        if is_tail and item not in conversation.lists and _is_saved(item):
            yield Cut(item, "only the newest messages are saved")


def _query_limit(root: ast.AST) -> ast.AST | None:
    function = function_of(root)
    steps = (step.node for step in makeup(Value(root)))
    nearby = [node for node in steps if function_of(node) in (function, None)]
    if function is not None and not asks_claude(function, wrappers=0):
        nearby[:0] = own_nodes(function)  # a loader is all about its query
    for node in nearby:
        text = string(node) or ""
        if SQL_LIMIT.search(text) and re.search(r"\b(SELECT|ORDER BY)\b", text, re.IGNORECASE):
            return node
        if isinstance(node, ast.Call) and _limits(node):
            return node
    return None


def _limits(call: ast.Call) -> bool:
    if called_name(call) == "lrange":
        return len(call.args) == 3 and (integer(call.args[1]), integer(call.args[2])) != (0, -1)
    limit = keyword(call, "limit") or keyword(call, "Limit")
    if called_name(call) in ("limit", "limit_to_last") and call.args:
        limit = call.args[0]
    return limit is not None and integer(limit) != 1 and ast.unparse(limit) != "None"


def _is_saved(tail: ast.AST) -> bool:
    statements = (statement_of(alias) for alias in aliases(tail))
    return any(
        called_name(node) in SERIALISERS
        for statement in statements
        for node in own_nodes(statement)
    ) or any(is_store(alias) and isinstance(alias, ast.Subscript) for alias in aliases(tail))
