"""How `system` or `tools` comes to differ within one conversation."""

import ast
from collections.abc import Iterator
from itertools import islice

from codemods.analysis.conversations import Conversation
from codemods.analysis.fingerprints import fingerprint, is_blank
from codemods.analysis.flow import Value, origins, trace
from codemods.analysis.histories import Send
from codemods.analysis.overrides import removals_from
from codemods.analysis.restarts import read_at_start
from codemods.analysis.syntax import (
    conditions_around,
    contains,
    function_of,
    is_store,
    parent,
)
from codemods.analysis.variables import are_exclusive
from codemods.analysis.variation import Variation, varying
from codemods.rules.rule import Cause, Need

NEEDS = {"system": Need.PROMPT_UPDATES, "tools": Need.TOOL_UPDATES}


def changes_of(conversation: Conversation, name: str, changed: str) -> Iterator[Cause]:
    replay = conversation.replay
    # An unknown call in a prompt is usually a lookup; in a tool list, a mere conversion.
    is_strict = name == "system"
    overall = conversation.variation if is_strict else Variation(conversation.lifetime, is_strict)
    in_replay = Variation(replay, is_strict) if replay and replay.one_turn else overall
    found: dict[ast.AST, bool] = {}
    for send in conversation.sends:
        if conversation.is_received and _is_passed_through(send, name):
            continue  # whether it changes is as unknown as the history that comes with it
        if node := varying(send, name, overall):
            urgent = replay and varying(send, name, in_replay)
            found[urgent or node] = found.get(urgent or node, False) or bool(urgent)
        for removal in _removals(send, name):
            found[removal] = replay is not None
    if not found and conversation.is_saved and replay and not replay.one_turn:
        given = (value for send in conversation.sends for value in send.argument(name))
        found = dict.fromkeys(islice(read_at_start(*given), 1), True)
    for node, fails in found.items():
        yield Cause(node, changed, NEEDS[name], fails, conversation.sends)
    if not any(found.values()):
        differing = list(_differing(conversation, name))
        yield from (cause for cause in differing if cause.fails or not found)


def _is_passed_through(send: Send, name: str) -> bool:
    made = (origin.node for value in send.argument(name) for origin in origins(value))
    return all(isinstance(node, ast.arg | ast.Constant) or is_blank(node) for node in made)


def _removals(send: Send, name: str) -> Iterator[ast.AST]:
    """`arguments.pop("tools")`, on a dict that is spread into the request."""
    spreads = (given.value for given in send.request.call.keywords if given.arg is None)
    for step, _ in (pair for spread in spreads for pair in trace(Value(spread, send.frames))):
        for removal in removals_from(step.node, name) if is_store(step.node) else ():
            if isinstance(parent(removal), ast.Expr | ast.Delete):  # the value goes nowhere else
                yield removal


def _differing(conversation: Conversation, name: str) -> Iterator[Cause]:
    """Requests that replay the history with another value than most of them use."""
    sends = [*conversation.openers, *conversation.sends]
    prints = {send: fingerprint(send.argument(name)) for send in sends}
    usual = max(sends, key=lambda s: (bool(prints[s]), list(prints.values()).count(prints[s])))
    for send in sends:
        if prints[send] != prints[usual] and not _are_alternatives(send, usual, conversation):
            given = send.argument(name)
            node = given[0].node if given else send.request.call
            what = f"another `{name}`" if prints[send] else f"no `{name}`"
            replay = conversation.replay
            fails = replay is not None and (
                not replay.one_turn or _share_turn(send, usual, conversation)
            )
            message = f"this request replays the history with {what}"
            reached = [other for other in conversation.sends if other.calls[-1] is send.calls[-1]]
            yield Cause(node, message, NEEDS[name], fails, reached or conversation.sends)


def _share_turn(first: Send, second: Send, conversation: Conversation) -> bool:
    spans = conversation.replay.roots if conversation.replay else []
    users = [send for send in (first, second) if any(span in send.lists for span in spans)]
    return len(users) == 2 or (
        len(users) == 1 and function_of(first.calls[-1]) is function_of(second.calls[-1])
    )


def _are_alternatives(first: Send, second: Send, conversation: Conversation) -> bool:
    """Two branches of one `if`, chosen by a setting that does not change."""
    one, other = sorted((first.request.call, second.request.call), key=lambda call: call.lineno)
    if one is other or function_of(one) is not function_of(other) or not are_exclusive(one, other):
        return False
    tests = [
        t for t in conditions_around(one) if not any(contains(s, other) for s in parent(t).body)
    ]
    return not any(conversation.variation.cause(Value(test, first.frames)) for test in tests)
