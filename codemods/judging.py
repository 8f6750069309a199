"""From a run's requests to a verdict on each cause, within a budget."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from codemods.analysis.conversations import Conversation, conversations_of
from codemods.analysis.histories import Send, sends_of
from codemods.analysis.lists import is_fresh
from codemods.analysis.memo import BudgetSpent
from codemods.analysis.modules import Module, module_of
from codemods.analysis.project import LEAST_SHARE
from codemods.analysis.requests import Request, requests_in
from codemods.analysis.syntax import distinct, start, statement_of
from codemods.findings import FixKind
from codemods.rewrite.planning import Decision, decide
from codemods.rules import RULES, first_block_text, unproved
from codemods.rules.mended import still_open
from codemods.rules.rule import Cause, Rule
from codemods.settings import Settings

T = TypeVar("T")
IGNORE_COMMENT = re.compile(r"#\s*appendonly:\s*ignore\[([^\]]*)\]")
FIRST_LOOK = 1000  # steps

Place = tuple[str, int]  # a request's file, and which of that file's requests it is
RuledOut = Mapping[Place, Collection[FixKind]]  # fixes whose result did not pass


@dataclass(frozen=True)
class Verdict:
    rule: Rule
    cause: Cause
    decision: Decision
    is_optional: bool = False  # only reported: the decision is what `--no-errors-only` would do


def conversations_in(modules: Iterable[Module]) -> list[Conversation]:
    sends: list[Send] = []
    for request in distinct(request for module in modules for request in requests_in(module)):
        followed = within_budget(request, partial(_worth_following, request))
        sends += followed or [Send(request, is_followed=False)]
    return conversations_of(sends)


def _worth_following(request: Request) -> list[Send]:
    """In a framework, messages from afar end as unproved however far they are followed."""
    module = module_of(request.call)
    if module.project.is_crowded(module):
        with module.project.nearby(module, FIRST_LOOK):
            send = Send(request)
            is_from_afar = send.roots and not any(map(is_fresh, send.roots))
            if is_from_afar or not send.lists:
                return []
    return sends_of(request)


def place_of(request: Request) -> Place:
    module = module_of(request.method)
    found = requests_in(module)
    return module.path, found.index(request) if request in found else len(found)


def within_budget(request: Request, work: Callable[[], T]) -> T | None:
    """None if the work is too much, or the code nests too deeply for it."""
    module = module_of(request.call)
    with suppress(BudgetSpent, RecursionError), module.project.budget(module):
        return work()
    return None


def verdicts_on(
    conversation: Conversation, settings: Settings, ruled_out: RuledOut
) -> list[Verdict]:
    first = conversation.requests[0]
    kinds = {kind for each in conversation.requests for kind in ruled_out.get(place_of(each), ())}
    read_first = partial(_decided, conversation, _first_blocks, settings, kinds)
    module = module_of(first.call)
    is_given_up = not conversation.is_followed and module.project.is_crowded(module)
    with module.project.nearby(module, LEAST_SHARE) if is_given_up else nullcontext():
        verdicts = within_budget(first, read_first) or []
    return verdicts + _at_best(conversation, lambda c: _decided(c, _causes, settings, kinds))


def has_errors(conversation: Conversation, settings: Settings) -> bool:
    """Whether a request can fail the prefix check, for a reason that the user has not ruled out."""
    found = _at_best(conversation, lambda c: list(_causes(c).items()))
    return any(cause.fails and is_wanted(rule, cause.node, settings) for cause, rule in found)


def _at_best(conversation: Conversation, judge: Callable[[Conversation], list[T]]) -> list[T]:
    """A spent budget leaves the messages unfollowed, and then the client too."""
    first = conversation.requests[0]
    unfollowed = Conversation([Send(each, is_followed=False) for each in conversation.requests])
    for attempt in (conversation, unfollowed):
        if (result := within_budget(first, partial(judge, attempt))) is not None:
            return result
    module = module_of(first.call)
    with module.project.nearby(module):
        return judge(unfollowed)


def _first_blocks(conversation: Conversation) -> dict[Cause, Rule]:
    return dict.fromkeys(first_block_text.find(conversation), first_block_text.RULE)


def _causes(conversation: Conversation) -> dict[Cause, Rule]:
    """Those that are still open. `unproved` speaks only where no error is named."""
    if not conversation.is_multi_turn:
        return {}
    found: dict[Cause, Rule] = {}
    is_opaque = conversation.is_provider_layer and conversation.replay is not None
    for rule in RULES.values() if conversation.is_followed and not is_opaque else ():
        if rule.find and rule is not first_block_text.RULE:
            found |= dict.fromkeys(rule.find(conversation), rule)
    opened = _still_open(found, conversation)
    if not any(cause.fails for cause in opened):
        doubts = dict.fromkeys(unproved.find_unproved(conversation), unproved.RULE)
        opened |= _still_open(doubts, conversation)
    return opened


def _still_open(found: dict[Cause, Rule], conversation: Conversation) -> dict[Cause, Rule]:
    return {
        left: rule for cause, rule in found.items() if (left := still_open(cause, conversation))
    }


def _decided(
    conversation: Conversation,
    find: Callable[[Conversation], dict[Cause, Rule]],
    settings: Settings,
    ruled_out: Collection[FixKind],
) -> list[Verdict]:
    rules = find(conversation)
    wanted = [cause for cause, rule in rules.items() if is_wanted(rule, cause.node, settings)]
    due = [cause for cause in wanted if cause.fails or settings.mends_warnings]

    def planned(causes: list[Cause]) -> Iterator[Verdict]:
        for decision in decide(conversation, causes, list(rules), settings, ruled_out):
            for cause in decision.causes:
                yield Verdict(rules[cause], cause, decision)

    verdicts = list(planned(due))
    if due != wanted:
        # Mending the warnings too may take another kind of fix, so it is planned on its own.
        warnings = (each for each in planned(wanted) if each.cause not in due)
        verdicts += (replace(each, is_optional=True) for each in warnings)
    return verdicts


def is_wanted(rule: Rule, node: ast.AST, settings: Settings) -> bool:
    if rule.name in settings.ignore or (settings.select and rule.name not in settings.select):
        return False
    return not _is_ignored(rule, node)


def _is_ignored(rule: Rule, node: ast.AST) -> bool:
    """By a comment on the cause's line, on its statement's first line, or on the line above."""
    lines, first = module_of(node).source.lines, start(statement_of(node))[0]
    above = lines[first - 2] if first > 1 and lines[first - 2].lstrip().startswith("#") else ""
    comments = IGNORE_COMMENT.findall(
        "\n".join([lines[start(node)[0] - 1], lines[first - 1], above])
    )
    return rule.name in re.findall(r"[\w-]+", " ".join(comments))
