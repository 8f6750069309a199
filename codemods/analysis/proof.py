"""Proves a conversation append-only from a short list of harmless forms, or says what is not."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from codemods.analysis.births import puts_back
from codemods.analysis.conversations import Conversation
from codemods.analysis.cuts import follows_server_summary
from codemods.analysis.fingerprints import fingerprint
from codemods.analysis.flow import Value, aliases, items, origins
from codemods.analysis.harmless import is_harmless_change, is_harmless_view
from codemods.analysis.histories import Entry, Send
from codemods.analysis.lifetime import Lifetime
from codemods.analysis.lists import grows, is_fresh, is_kept
from codemods.analysis.modules import module_of
from codemods.analysis.overrides import optional_arguments, overrides, unseen_changes
from codemods.analysis.replies import Form, entry_echoes
from codemods.analysis.splices import comes_first, is_answered_for_good, only_passes
from codemods.analysis.steadiness import Steadiness
from codemods.analysis.syntax import (
    called_name,
    contains,
    entry,
    function_of,
    method_call,
    parent,
    start,
    string,
)
from codemods.analysis.uses import Depth, Kind, Reach, Use, holders_of, uses_of
from codemods.analysis.variation import varying


class Doubt(NamedTuple):
    node: ast.AST
    why: str


def doubts_about_messages(conversation: Conversation) -> Iterator[Doubt]:
    """None means that each request's messages extend those of the one before."""
    if not conversation.is_followed:
        yield Doubt(conversation.requests[0].call, "its messages cannot be followed")
        return
    span = conversation.replay
    if span is None:
        return
    yield from _about_origin(conversation, span)
    yield from _about_replies(conversation)
    for derivation in conversation.derivations:
        place = derivation.loop or derivation.made
        if span.repeats(Value(place)) and not is_harmless_view(derivation):
            is_cut = isinstance(place, ast.Subscript) and follows_server_summary(place)
            if not is_cut:
                yield Doubt(place, "the messages are converted or picked for each request")
    for added in conversation.entries:
        if _is_sent_but_not_kept(added, conversation, span):
            yield Doubt(added.message.node, "this message is sent, and not seen to be kept")
    for use in _uses(conversation):
        if use.kind not in (Kind.ESCAPED, Kind.CHANGED) or not span.repeats(Value(use.node)):
            continue
        if use.kind is Kind.ESCAPED:
            yield Doubt(use.node, "code that cannot be followed is given part of the history")
        elif not is_harmless_change(use, conversation):
            yield Doubt(use.node, "this may change a message that was already sent")
    for call in filter(None, map(method_call, conversation.uses)):
        if called_name(call) == "clear" and puts_back(call):
            yield Doubt(call, "part of the history is put back after this")
    yield from _about_reflection(conversation)
    for send in conversation.sends:
        for node in overrides(send, span):
            yield Doubt(node, "this can change the request on its way out")


def doubts_about_opening(conversation: Conversation) -> Iterator[Doubt]:
    """None means that `system` and `tools` stay as they are for the history's life."""
    span = conversation.replay
    if span is None or not conversation.is_followed:
        return
    variation = Steadiness(span)
    for send in conversation.sends:
        for name in ("system", "tools"):
            if node := varying(send, name, variation):
                yield Doubt(node, f"`{name}` depends on something that cannot be followed")
        for node in optional_arguments(send, span):
            yield Doubt(node, "`system` or `tools` is sent only at times")
        for node in unseen_changes(send, span):
            yield Doubt(node, "this may change what `system` or `tools` is made of")
        for spread in _unseen_arguments(send):
            if variation.cause(spread):
                yield Doubt(spread.node, "some arguments come from code that is out of sight")


def _about_origin(conversation: Conversation, span: Lifetime) -> Iterator[Doubt]:
    for root in conversation.roots if not span.one_turn else ():
        if isinstance(root, ast.arg):
            yield Doubt(root, "the history comes from code that is out of sight")
        elif not is_fresh(root):
            why = "the history is loaded, so it outlives the prompt and tools that it began with"
            yield Doubt(root, why)
    for restart in conversation.restarts:
        yield Doubt(restart, "each round starts a new list from the last reply")


def _about_replies(conversation: Conversation) -> Iterator[Doubt]:
    for echo in conversation.echoes:
        if echo.form is Form.UNKNOWN:
            yield Doubt(echo.cause, "the reply goes back through code that cannot be followed")
        elif echo.replays and not conversation.answers(echo):
            yield Doubt(echo.cause, "this reply was written for another history")
    kept = {fingerprint([e.message]) for e in conversation.entries if conversation.openers}
    for opener in conversation.openers:
        for added in opener.entries:
            if fingerprint([added.message]) not in kept:
                yield Doubt(added.message.node, "the reply to this goes back after other words")
    if not conversation.has_unseen_thinking:
        return
    for added in conversation.opaque_entries:
        yield Doubt(added.message.node, "this may be a reply, in a form that cannot be followed")
    if not conversation.is_stored and not conversation.opaque_entries:
        yield Doubt(conversation.requests[0].call, "its reply's thinking may find a way back")


def _is_sent_but_not_kept(added: Entry, conversation: Conversation, span: Lifetime) -> bool:
    """Whether a message stands only in a list that is built for one request."""
    made = added.into
    is_own = made in conversation.roots and (made in conversation.homes or grows(made))
    is_lasting = is_own or made in span.roots
    if added.converted or is_lasting or not span.repeats(added.message):
        return False
    if not only_passes(added, conversation) or not is_answered_for_good(added, conversation):
        return False
    if any(entry_echoes(added)):
        return not span.one_turn
    if comes_first(added, conversation) or _is_head(made, conversation):
        return Steadiness(span).cause(added.message) is not None
    kept = [e for e in conversation.entries if not only_passes(e, conversation)]
    return _written(added) not in map(_written, kept) and not _only_marks(added.message.node)


def _is_head(made: ast.AST, conversation: Conversation) -> bool:
    """Whether a list that is made elsewhere stands ahead of another, as in `head() + log`."""
    joined = conversation.derivations
    return any(
        first.made is later.made and start(first.source.node) < start(later.source.node)
        for first in joined
        if function_of(first.source.node) is not function_of(made)
        and first.source.node in aliases(made)
        and contains(first.made, first.source.node)
        for later in joined
        if later.source.node in conversation.uses and not isinstance(later.source.node, ast.List)
    )


def _written(added: Entry) -> list[str]:
    return [ast.dump(origin.node) for origin in origins(added.message)]


def _only_marks(message: ast.AST) -> bool:
    """The newest turn again, as one text block with a cache marker."""
    content = entry(message, "content")
    if not isinstance(content, ast.List) or len(content.elts) != 1:
        return False
    for block in origins(Value(content.elts[0])):
        text = entry(block.node, "text")
        if (
            not entry(block.node, "cache_control")
            or string(getattr(text, "slice", None)) != "content"
        ):
            return False
    return True


def _uses(conversation: Conversation) -> list[Use]:
    """Of the lists, and of each message and its content by any other name."""
    starts = [Reach(made, Depth.LIST) for made in conversation.lists]
    for use in conversation.uses:
        holders = holders_of(use, Reach(use, Depth.LIST))
        starts += (holder for holder in holders if isinstance(holder, Reach))
    for added in conversation.entries:
        for message in origins(added.message):
            starts.append(Reach(message.node, Depth.MESSAGE))
            content = entry(message.node, "content")
            for made in origins(message.at(content)) if content else ():
                if isinstance(made.node, ast.List | ast.ListComp):
                    starts.append(Reach(made.node, Depth.CONTENT))
                    blocks = [o.node for i in items(made, None, outside=()) for o in origins(i)]
                    starts += (Reach(b, Depth.BLOCK) for b in blocks if isinstance(b, ast.Dict))
    if any(echo.replays for echo in conversation.echoes):
        starts += (Reach(request.call, Depth.MESSAGE) for request in conversation.requests)
    return uses_of(*starts)


def _about_reflection(conversation: Conversation) -> Iterator[Doubt]:
    """Code that reaches a global or an attribute without naming it."""
    for home in filter(is_kept, conversation.homes):
        names = module_of(home).names
        is_attribute = any(isinstance(alias, ast.Attribute) for alias in aliases(home))
        for use in (*names.get("exec", ()), *names.get("setattr", ())):
            call = parent(use)
            if not isinstance(call, ast.Call) or len(call.args) not in (1, 3):
                continue
            is_exec = called_name(call) == "exec" and len(call.args) == 1
            sets_any = called_name(call) == "setattr" and string(call.args[1]) is None
            if (is_exec or (sets_any and is_attribute)) and conversation.lifetime.repeats(
                Value(call)
            ):
                yield Doubt(call, "this can reach the history without naming it")


def _unseen_arguments(send: Send) -> Iterator[Value]:
    for given in send.request.call.keywords:
        spread = Value(given.value, send.frames)
        for made in origins(spread) if given.arg is None else ():
            if made in items(made, "system", outside=[made]):
                yield made
