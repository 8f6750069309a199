"""Reminders and context that are in one request and gone from the next."""

import ast
from collections.abc import Iterator

from codemods.analysis.conversations import Conversation
from codemods.analysis.edits import Target, edits_of, is_on_copy
from codemods.analysis.splices import splices_of
from codemods.analysis.syntax import assigned, entry, function_of, string
from codemods.rules.rule import Cause, Need, Rule, edit_cause


def find(conversation: Conversation) -> Iterator[Cause]:
    splices = splices_of(conversation)
    for splice in splices:
        need = Need.CONTEXT if splice.content else Need.FLOOR
        yield edit_cause(conversation, splice.node, splice.how, need, splice.content)
    spliced_in = {function_of(splice.node) for splice in splices}
    for edit in edits_of(conversation):
        if edit.target is Target.MESSAGE and function_of(edit.node) not in spliced_in:
            message = "a message is not sent again as it was first sent"
            content = _added_to_copy(edit.node, conversation)
            need = Need.CONTEXT if content else Need.FLOOR
            yield edit_cause(conversation, edit.node, message, need, content)


def _added_to_copy(change: ast.AST, conversation: Conversation) -> ast.expr | None:
    """The content that a copy of a turn is sent with, if it is the turn's own and more."""
    given = assigned(change)
    if given is None or not is_on_copy(change, conversation):
        return None
    is_content = string(getattr(change, "slice", None)) == "content"
    content = given if is_content else entry(given, "content")
    return content if isinstance(content, ast.BinOp | ast.JoinedStr | ast.List) else None


RULE = Rule(
    name="message-edited",
    summary="Text is in a message for one request and gone or changed in the next",
    why=(
        "A reminder that is added and removed, context spliced into a copy, or a first message "
        "that is rendered anew all change what later thinking blocks are bound to."
    ),
    becomes=(
        "The operator's fixed reminder becomes a system message with `clear_at`. Other wording "
        "of the program's own stays in its user turn, marked `sent_once`, and is replayed until "
        "it doubles the context. Spliced data, a mask or a deletion leaves the view at once, "
        "with the thinking that saw it. Wrap data in `sent_once` yourself if it may stay."
    ),
    remedy="replays each message as it was first sent",
    cost="spliced text stays in view until it doubles the context; a reminder costs nothing",
    steps=(
        "Store each turn exactly as {request} sent it, with what `{code}` adds; keep a plain copy "
        "beside it for display.",
    ),
    example="reminder",
    find=find,
)
