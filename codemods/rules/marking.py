"""The marks that let the ledger keep thinking across a cause. With none, it takes the floor."""

import ast
from collections.abc import Iterator

from codemods.analysis.blanking import blanking_marks
from codemods.analysis.conversations import Conversation
from codemods.analysis.flow import Value, items, origins
from codemods.analysis.helpers import is_wrapped
from codemods.analysis.limits import limit_marks
from codemods.analysis.marks import Mark
from codemods.analysis.requests import Request
from codemods.analysis.splices import only_passes
from codemods.analysis.syntax import assigned, entry, function_of, is_store, string
from codemods.analysis.wording import fixed_paragraphs, is_own_wording
from codemods.rules.rule import Cause, Need


def missing_marks(cause: Cause, conversation: Conversation) -> list[Mark]:
    return [mark for mark in _marks(cause, conversation) if not is_wrapped(mark.node)]


def _marks(cause: Cause, conversation: Conversation) -> Iterator[Mark]:
    if cause.need is Need.COMPACTION:
        yield from limit_marks(cause.node, conversation)
    elif cause.need is Need.CLEAR_RESULTS:
        yield from blanking_marks(cause.node, conversation)
    elif cause.need is Need.CONTEXT and cause.detail is not None:
        if _adds_own_wording(cause.detail, conversation):
            yield Mark(cause.detail, "sent_once", "KeepContext")
    elif cause.need is Need.PROMPT_UPDATES:
        for request in conversation.requests:
            yield from _prompt_marks(request, conversation)
    elif cause.need is Need.TOOL_UPDATES:
        yield from _tool_marks(cause.node, conversation)


def _tool_marks(change: ast.AST, conversation: Conversation) -> Iterator[Mark]:
    """For one tool whose definition is filled in anew with data, such as a user's file names."""
    key = string(getattr(change, "slice", None))
    field = assigned(change) if key not in (None, "tools") else None
    sets_data = field is not None and _is_changing_data(Value(field), conversation)
    lists = (given for send in conversation.sends for given in send.argument("tools"))
    listed = (item for each in lists for item in items(each, None, outside=()))
    for tool in (made for item in listed for made in origins(item)):
        written = filter(None, [entry(tool.node, "name")])
        given = [*map(tool.at, written), *items(tool, "name", outside=())]
        names = [name.node for each in given for name in origins(each)]
        if not names or not all(map(string, names)):
            continue
        fields = [tool.at(each.value) for each in getattr(tool.node, "keywords", ())] or [tool]
        if sets_data or any(_is_changing_data(each, conversation) for each in fields):
            yield Mark(tool.node, "tool_with_data")


def _is_changing_data(value: Value, conversation: Conversation) -> bool:
    varies = conversation.variation.cause
    return not is_own_wording([value], lambda node: not varies(value.at(node)))


def _adds_own_wording(content: ast.AST, conversation: Conversation) -> bool:
    """Data that a turn is sent with, and that is not kept, must leave the view at once."""
    kept = (added for added in conversation.entries if not only_passes(added, conversation))
    texts = (entry(message.node, "content") for each in kept for message in origins(each.message))
    written = {ast.dump(text) for text in texts if text is not None and text is not content}

    def is_kept(node: ast.AST) -> bool:
        is_lookup = isinstance(node, ast.Subscript) and node in conversation.parts
        return is_lookup or (node is not content and ast.dump(node) in written)

    return is_own_wording([Value(content)], is_kept)


def _prompt_marks(request: Request, conversation: Conversation) -> Iterator[Mark]:
    """Judged for all of the request's callers, since they share its line."""
    for given in request.argument("system"):
        node = assigned(given.node) if is_store(given.node) else given.node
        is_beside = node is not None and function_of(node) is function_of(request.call)
        if node is None or not is_beside or request.counts_only or isinstance(node, ast.Constant):
            continue
        if is_own_wording([Value(node)]):
            yield Mark(node, "own_wording")
        elif (count := fixed_paragraphs([Value(node)], conversation)) is not None:
            yield Mark(node, "with_data", options=(f"fixed_paragraphs={count}",))
