"""Chooses each conversation's fix: a rewrite if possible, else the ledger, else a person."""

import ast
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from codemods.analysis.conversations import Conversation
from codemods.analysis.migrated import has_prefix, ledgers_of
from codemods.analysis.requests import Transport
from codemods.findings import FixKind
from codemods.rewrite.draft import Draft, Obstacle
from codemods.rewrite.echoes import keep_thinking
from codemods.rewrite.first_blocks import read_text_blocks
from codemods.rewrite.in_place import by_prefix
from codemods.rewrite.ledgers import add_recovery, by_ledger
from codemods.rewrite.models import drop_argument, make_thinking_adaptive, rename_model
from codemods.rules.rule import Cause, Need
from codemods.settings import Settings

MENDED_ALONE = (Need.TEXT_BLOCKS, Need.NEW_MODEL, Need.NO_ARGUMENT, Need.ADAPTIVE_THINKING)


@dataclass
class Decision:
    fix: FixKind
    causes: list[Cause]
    draft: Draft | None = None
    reason: str = ""  # why it is not a rewrite


def decide(
    conversation: Conversation,
    wanted: Sequence[Cause],
    every: Sequence[Cause],
    settings: Settings,
    ruled_out: Collection[FixKind],
) -> Iterator[Decision]:
    """`wanted` are the causes to mend; `every` also holds those that are to be left.

    `ruled_out` are the fixes that were tried, and whose result did not pass.
    """
    for cause in (cause for cause in wanted if cause.need is Need.TEXT_BLOCKS):
        yield decide_alone(cause, settings)
    causes = [cause for cause in wanted if cause.need is not Need.TEXT_BLOCKS]
    if not causes:
        return
    transports = {request.transport for request in conversation.requests} - {Transport.SDK}
    if transports:
        yield Decision("manual", causes, reason=f"the request goes through {min(transports)}")
        return

    def in_own_list(draft: Draft) -> None:
        if "rewrite" in ruled_out:
            raise Obstacle(conversation.requests[0].call, "the rewritten loop could not be proved")
        _require_whole_picture(conversation, causes, every)
        by_prefix(draft, conversation, causes, settings)
        add_recovery(draft, conversation, settings)

    rewrite = _attempt(causes, in_own_list)
    if rewrite.draft:
        yield rewrite
    elif "ledger" in ruled_out:
        yield Decision("manual", causes, reason="the ledger would not reach each of its clients")
    else:
        yield from _with_ledger(conversation, causes, settings, rewrite.reason)


def _require_whole_picture(
    conversation: Conversation, causes: Sequence[Cause], every: Sequence[Cause]
) -> None:
    """A `Prefix` has no floor to fall back on, so no edit may be left or out of sight."""
    call = conversation.requests[0].call
    left = [c for c in every if c not in causes and c.need is not Need.TEXT_BLOCKS]
    if left:
        raise Obstacle(left[0].node, "another edit of this history is left as it is")
    if any(has_prefix(request) or ledgers_of(request) for request in conversation.requests):
        raise Obstacle(call, "the loop was migrated before this was added")
    if conversation.is_stored:
        raise Obstacle(call, "the history is loaded or received from outside")


def _with_ledger(
    conversation: Conversation, causes: list[Cause], settings: Settings, reason: str
) -> Iterator[Decision]:
    """Thinking is sent back only under the ledger, so no unseen edit can then cause a 400."""

    def with_echo(draft: Draft) -> None:
        keep_thinking(draft, conversation)
        by_ledger(draft, conversation, causes, settings)

    if any(cause.need is Need.WHOLE_REPLY for cause in causes):
        whole = _attempt(causes, with_echo, "ledger")
        if whole.draft:
            whole.draft.floored -= {c.node for c in causes if c.need is Need.WHOLE_REPLY}
            yield replace(whole, reason=reason)
            return
        if warnings := [cause for cause in causes if not cause.fails]:
            yield Decision("manual", warnings, reason=whole.reason)
        causes = [cause for cause in causes if cause.fails]
    if causes:
        strategy = partial(by_ledger, conversation=conversation, causes=causes, settings=settings)
        ledger = _attempt(causes, strategy, "ledger")
        yield replace(ledger, reason=reason) if ledger.draft else ledger


def decide_alone(cause: Cause, settings: Settings) -> Decision:
    """For a cause that is mended where it stands, whatever becomes of its conversation."""
    edits: dict[Need, Callable[[Draft, ast.AST], None]] = {
        Need.TEXT_BLOCKS: read_text_blocks,
        Need.NEW_MODEL: partial(rename_model, model=settings.model or ""),
        Need.NO_ARGUMENT: drop_argument,
        Need.ADAPTIVE_THINKING: make_thinking_adaptive,
    }
    if cause.need not in edits:
        return Decision("manual", [cause], reason="no edit keeps what the program means")
    return _attempt([cause], lambda draft: edits[cause.need](draft, cause.node))


def _attempt(
    causes: list[Cause], strategy: Callable[[Draft], None], fix: FixKind = "rewrite"
) -> Decision:
    draft = Draft()
    try:
        strategy(draft)
    except Obstacle as obstacle:
        return Decision("manual", causes, reason=str(obstacle))
    return Decision(fix, causes, draft)
