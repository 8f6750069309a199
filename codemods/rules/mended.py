"""Tells the causes that an earlier `fix` has dealt with from those that are still open."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from codemods.analysis.conversations import Conversation
from codemods.analysis.migrated import has_prefix, ledgers_of
from codemods.analysis.symbols import callers
from codemods.analysis.syntax import function_of, last_name, lineage
from codemods.rules.marking import missing_marks
from codemods.rules.rule import Cause, Need

PREFIX_GUARDS = ("compacts", "is_checked")


def still_open(cause: Cause, conversation: Conversation) -> Cause | None:
    if cause.need is Need.TEXT_BLOCKS:
        return cause
    requests = conversation.requests
    is_prefixed = all(map(has_prefix, requests))
    if is_prefixed and (
        cause.need in (Need.PROMPT_UPDATES, Need.TOOL_UPDATES) or _is_guarded(cause)
    ):
        return None
    if not all(map(ledgers_of, requests)):
        return cause
    # Nothing fails under the ledger. What is left are ways to keep more thinking.
    if cause.need is Need.WHOLE_REPLY or not cause.fails:
        return replace(cause, fails=False)
    if is_prefixed or cause.need is Need.PROMPT_UPDATES or not missing_marks(cause, conversation):
        return None
    return None if _is_reminder(cause, conversation) else replace(cause, fails=False)


def _is_reminder(cause: Cause, conversation: Conversation) -> bool:
    """Whether a ledger names this text among its `reminders`."""
    ledgers = (ledger for request in conversation.requests for ledger in ledgers_of(request))
    named = {ast.dump(node) for ledger in ledgers for node in ast.walk(ledger)}
    return cause.detail is not None and ast.dump(cause.detail) in named


def _is_guarded(cause: Cause) -> bool:
    tests = _tests_above(cause.node)
    return any(last_name(node) in PREFIX_GUARDS for test in tests for node in ast.walk(test))


def _tests_above(node: ast.AST) -> Iterator[ast.expr]:
    function = function_of(node)
    for place in (node, *(callers(function) if function else ())):
        yield from (outer.test for outer in lineage(place) if isinstance(outer, ast.If | ast.While))
