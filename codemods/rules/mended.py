"""Tells the causes that an earlier `fix` has dealt with from those that are still open."""

import ast
from dataclasses import replace

from codemods.analysis.conversations import Conversation
from codemods.analysis.migrated import has_prefix, is_guarded, ledgers_of
from codemods.rules.marking import missing_marks
from codemods.rules.rule import Cause, Need


def still_open(cause: Cause, conversation: Conversation) -> Cause | None:
    if cause.need is Need.TEXT_BLOCKS:
        return cause
    requests = conversation.requests
    if cause.need is Need.LEDGER:
        return None if all(map(ledgers_of, requests)) else cause
    is_prefixed = all(map(has_prefix, requests))
    if is_prefixed and (
        cause.need in (Need.PROMPT_UPDATES, Need.TOOL_UPDATES) or is_guarded(cause.node)
    ):
        return None
    if not all(map(ledgers_of, requests)):
        return cause
    # Nothing fails under the ledger. What is left are ways to keep more thinking.
    if cause.need is Need.WHOLE_REPLY or not cause.fails:
        return replace(cause, fails=False)
    is_update = cause.need in (Need.PROMPT_UPDATES, Need.TOOL_UPDATES)
    if is_prefixed or is_update or not missing_marks(cause, conversation):
        return None
    return None if _is_reminder(cause, conversation) else replace(cause, fails=False)


def _is_reminder(cause: Cause, conversation: Conversation) -> bool:
    """Whether a ledger names this text among its `reminders`."""
    ledgers = (ledger for request in conversation.requests for ledger in ledgers_of(request))
    named = {ast.dump(node) for ledger in ledgers for node in ast.walk(ledger)}
    return cause.detail is not None and ast.dump(cause.detail) in named
