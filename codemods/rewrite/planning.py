"""Chooses each conversation's fix: a rewrite if possible, else the ledger, else a person."""

import ast
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from codemods.analysis.conversations import Conversation
from codemods.analysis.flow import Value
from codemods.analysis.lists import is_fresh
from codemods.analysis.migrated import installed_on, is_migrated
from codemods.analysis.requests import Transport
from codemods.analysis.syntax import called_name, mentions
from codemods.findings import FixKind
from codemods.rewrite.draft import Draft, Obstacle
from codemods.rewrite.echoes import echo_whole
from codemods.rewrite.first_blocks import read_text_blocks
from codemods.rewrite.in_place import by_prefix
from codemods.rewrite.models import drop_argument, make_thinking_adaptive, rename_model
from codemods.rewrite.strategies import add_recovery, by_history, by_ledger
from codemods.rules.rule import Cause, Need
from codemods.settings import Settings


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
    shared: Collection[ast.AST] = (),
) -> Iterator[Decision]:
    """`wanted` are the causes to mend; `every` also holds those that the user ruled out."""
    for cause in (cause for cause in wanted if cause.need is Need.TEXT_BLOCKS):
        yield decide_alone(cause, settings)
    causes = [cause for cause in wanted if cause.need is not Need.TEXT_BLOCKS]
    if not causes:
        return
    transports = {request.transport for request in conversation.requests} - {Transport.SDK}
    if transports:
        yield Decision("manual", causes, reason=f"the request goes through {min(transports)}")
        return
    structural = [cause for cause in every if cause.need is not Need.TEXT_BLOCKS]
    only_echoes = all(cause.need is Need.WHOLE_REPLY for cause in structural)

    def in_own_list(draft: Draft) -> None:
        if only_echoes:
            echo_whole(draft, conversation)
        else:
            by_prefix(draft, conversation, causes, settings)
            add_recovery(draft, conversation, settings, shared)

    is_whole = len(causes) == len(structural) and not is_migrated(conversation)
    if is_whole and conversation.is_in_full_view and (tidy := _attempt(causes, in_own_list)).draft:
        yield tidy
        return
    if any("Prefix" in installed_on(request) for request in conversation.requests):
        yield Decision(
            "manual",
            causes,
            reason="the loop was migrated before this was added; "
            "undo that migration and run `fix` again",
        )
        return
    whole = _attempt(
        causes,
        lambda draft: by_history(
            draft, conversation, causes, _starts(conversation, every), settings, shared
        ),
    )
    if whole.draft:
        yield whole
        return
    errors = [cause for cause in causes if cause.fails]
    if errors:
        yield _mend_errors(conversation, errors, settings, shared, whole.reason)
    if warnings := [cause for cause in causes if not cause.fails]:
        yield Decision("manual", warnings, reason=whole.reason)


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


def _starts(conversation: Conversation, causes: Sequence[Cause]) -> list[ast.AST]:
    """The lists that begin the conversation, if it then stays in memory."""
    if conversation.openers:
        raise Obstacle(conversation.requests[0].call, "each request has a list of its own")
    loaded = [home for home in conversation.homes if not is_fresh(home)]
    unseen = [cause.node for cause in causes if cause.need is Need.OTHER_STORAGE]
    is_risky = conversation.replay is not None or bool(unseen)
    for home in loaded:
        if isinstance(home, ast.arg):
            raise Obstacle(home, "the history is received from code that is out of sight")
        if is_risky or not _stays_loaded(home, conversation):
            raise Obstacle(home, "the history is loaded from outside the process")
    if unseen:
        raise Obstacle(unseen[0], "a deletion could not be told from this limit")
    if not conversation.homes:
        raise Obstacle(conversation.requests[0].call, "the list is written anew for each request")
    return conversation.homes


def _stays_loaded(home: ast.AST, conversation: Conversation) -> bool:
    """Whether a saved history is read once, as a list, and then grows in memory."""
    is_list = (
        called_name(home) in ("load", "loads")
        or isinstance(home, ast.Subscript)
        or (isinstance(home, ast.Call) and called_name(home) == "get" and len(home.args) == 2)
    )
    grows = any(added.into is home for added in conversation.entries)
    is_per_request = isinstance(home, ast.Subscript | ast.Call) and conversation.lifetime.repeats(
        Value(home)
    )
    return is_list and grows and not is_per_request and not mentions(home, "pickle")


def _mend_errors(
    conversation: Conversation,
    errors: list[Cause],
    settings: Settings,
    shared: Collection[ast.AST],
    reason: str,
) -> Decision:
    replay = conversation.replay
    if replay is not None and replay.one_turn and not conversation.openers:
        turn = _attempt(
            errors,
            lambda draft: by_history(draft, conversation, errors, replay.roots, settings, shared),
        )
        if turn.draft:
            return turn
    if all("Ledger" in installed_on(request) for request in conversation.requests):
        return Decision(
            "manual", errors, reason="the ledger is installed, but not with a policy for this"
        )
    ledger = _attempt(
        errors, lambda draft: by_ledger(draft, conversation, errors, settings, shared), "ledger"
    )
    return replace(ledger, reason=reason) if ledger.draft else ledger
