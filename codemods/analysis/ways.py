"""Whether a cut lies on every way to a request. One that does not serves some occasion."""

import ast
from collections.abc import Iterator

from codemods.analysis.conversations import Conversation
from codemods.analysis.flow import Value
from codemods.analysis.memo import spend
from codemods.analysis.symbols import callers
from codemods.analysis.syntax import Def, block_of, function_of, lineage


def is_bypassed(cuts: list[ast.AST], conversation: Conversation) -> bool:
    """Whether the history can be sent again without passing any of these."""
    passed = {statement for cut in cuts for statement in _beside(cut, conversation)}
    for send in conversation.sends:
        request = Value(send.request.call, send.frames)
        calls = [] if send.request.counts_only else [request.node]
        for call in calls:
            spend()
            if passed.intersection(lineage(call)):
                continue
            function = function_of(call)
            above = request.calls_of(function) if isinstance(function, Def) else ()
            above_or_around = [function] if isinstance(function, ast.Lambda) else above
            if not above_or_around and conversation.lifetime.repeats(request.at(call)):
                return True
            calls += (each for each in above_or_around if each not in calls)
    return False


def sending_block(node: ast.AST, conversation: Conversation) -> list[ast.stmt]:
    """The node's statement and its siblings, if one of those sends."""
    block = block_of(node) if isinstance(node, ast.stmt) else []
    running = (each for each in block if not isinstance(each, Def | ast.ClassDef))
    return block if any(map(conversation.lifetime.sends_within, running)) else []


def _beside(cut: ast.AST, conversation: Conversation) -> Iterator[ast.stmt]:
    """The statements of the nearest blocks that hold both the cut, or its call, and a request."""
    places = [cut]
    for place in places:
        spend()
        blocks = (sending_block(node, conversation) for node in lineage(place))
        if block := next(filter(None, blocks), None):
            yield from block
        elif function := function_of(place):
            above = [function] if isinstance(function, ast.Lambda) else callers(function)
            places += (each for each in above if each not in places)
