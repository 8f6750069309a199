"""Finds text that is in one request's messages but not in the next one's."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from codemods.analysis.conversations import Conversation
from codemods.analysis.cuts import cuts_of
from codemods.analysis.flow import Value, origins
from codemods.analysis.histories import Entry, leading_to
from codemods.analysis.replies import as_written, entry_echoes
from codemods.analysis.syntax import (
    block_of,
    called_name,
    conditions_around,
    contains,
    entry,
    function_of,
    integer,
    lineage,
    method_call,
    parent,
    receiver_of,
    start,
    statement_of,
    string,
)
from codemods.analysis.vocabulary import mentions


@dataclass(frozen=True)
class Splice:
    node: ast.AST
    how: str
    content: ast.AST | None = None  # of the turn as it is sent, where that is known


def splices_of(conversation: Conversation) -> list[Splice]:
    if not conversation.echoes:
        return []
    found = [*_taken_back(conversation), *_sent_but_not_kept(conversation)]
    return list({function_of(splice.node): splice for splice in reversed(found)}.values())


def _user_contents(added: Entry) -> Iterator[Value]:
    for message in origins(added.message):
        role, content = entry(message.node, "role"), entry(message.node, "content")
        if content and role is None and None in getattr(message.node, "keys", ()):
            yield message.at(content)  # a copy of the user's turn, with other content
        for known in origins(message.at(role)) if role and content else ():
            if content and string(known.node) == "user":
                yield known.at(content)


def _taken_back(conversation: Conversation) -> Iterator[Splice]:
    """`pop()` straight after a request that went well, and `insert(0, ...)` into a kept list."""
    sending = {node for request in conversation.requests for node in leading_to(request.call)}
    for call in filter(None, map(method_call, conversation.uses)):
        if called_name(call) == "insert" and call.args and integer(call.args[0]) is not None:
            is_kept = not all(
                conversation.is_view(o.node) for o in origins(Value(receiver_of(call) or call))
            )
            if (
                is_kept
                and conversation.lifetime.repeats(Value(call))
                and not _follows_cut(call, conversation)
            ):
                yield Splice(call, "a message is inserted before earlier ones")
        pops_last = called_name(call) == "pop" and (not call.args or integer(call.args[0]) == -1)
        if pops_last and (added := _added_for_request(call, sending, conversation)) is not None:
            content = None if _is_buried(added, call, conversation) else added
            yield Splice(call, "a message is removed once it has been answered", content)


def _is_buried(content: ast.AST, pop: ast.Call, conversation: Conversation) -> bool:
    """Whether other messages are added after it, so that the pop takes one of those."""
    nodes = (added.message.node for added in conversation.entries)
    here = [node for node in nodes if function_of(node) is function_of(pop)]
    return any(start(content) < start(node) < start(pop) for node in here)


def _follows_cut(insert: ast.Call, conversation: Conversation) -> bool:
    is_beside = any(function_of(cut.node) is function_of(insert) for cut in cuts_of(conversation))
    return is_beside or mentions(insert, "system")


def _added_for_request(
    pop: ast.Call, sending: set[ast.AST], conversation: Conversation
) -> ast.AST | None:
    statement = statement_of(pop)
    if any(isinstance(node, ast.ExceptHandler) for node in lineage(pop)):
        return None
    if isinstance(parent(statement), ast.If) and parent(statement) not in sending:
        if isinstance(
            parent(statement).body[-1], ast.Return | ast.Continue | ast.Break | ast.Raise
        ):
            return None
        statement = parent(statement)
    if isinstance(parent(statement), ast.Try) and statement in parent(statement).finalbody:
        statement = parent(statement)
    block = block_of(statement)
    position = block.index(statement)
    sent = next((i for i in range(position, -1, -1) if block[i] in sending), None)
    if sent is None:
        return None
    for added in sorted(conversation.entries, key=lambda e: start(e.message.node), reverse=True):
        if any(contains(earlier, added.message.node) for earlier in block[:sent][-4:]):
            guards = {ast.dump(test) for test in conditions_around(added.message.node)}
            if all(ast.dump(test) in guards for test in conditions_around(pop)) or _is_refilled(
                pop
            ):
                return next((content.node for content in _user_contents(added)), None)
    return None


def _is_refilled(pop: ast.Call) -> bool:
    block = block_of(statement_of(pop))
    return any(mentions(later, "user") for later in block[block.index(statement_of(pop)) + 1 :][:1])


def _sent_but_not_kept(conversation: Conversation) -> Iterator[Splice]:
    added = [e for e in conversation.entries if not e.converted]
    passing = [e for e in added if only_passes(e, conversation) and _joins_history(e, conversation)]
    kept = [content for e in added if e not in passing for content in _user_contents(e)]
    kept += _stored_user_contents(conversation)
    is_converted = not conversation.is_stored and len(added) < len(conversation.entries)
    known = {ast.dump(o.node) for content in kept for o in (content, *origins(content))}
    for candidate in passing:
        if not is_answered_for_good(candidate, conversation):
            continue
        for content in _user_contents(candidate):
            extra = [o for o in origins(content) if ast.dump(o.node) not in known]
            if ast.dump(content.node) in known and len(origins(content)) == 1:
                continue
            if comes_first(candidate, conversation):
                if conversation.variation.cause(content) or (
                    any(conditions_around(content.node)) and _counts(content.node)
                ):
                    yield Splice(
                        content.node, "the first message is rendered anew for each request"
                    )
            elif (kept or is_converted) and any(_is_composed(o) for o in extra):
                written = as_written(content).node
                yield Splice(written, "the turn is sent with more than is kept of it", written)


def only_passes(added: Entry, conversation: Conversation) -> bool:
    return all(map(conversation.is_view, conversation.descendants([added.into])))


def _counts(node: ast.AST) -> bool:
    return any(mentions(test, "len") for test in conditions_around(node))


def _joins_history(added: Entry, conversation: Conversation) -> bool:
    """False for a one-off list that another caller passes to the same wrapper."""
    made = added.into
    return (
        any(
            d.made is made
            or contains(d.source.node, made)
            or made in (o.node for o in origins(d.source))
            for d in conversation.derivations
        )
        or made in conversation.roots
    )


def comes_first(added: Entry, conversation: Conversation) -> bool:
    node = added.message.node
    call = parent(node)
    if called_name(call) == "insert":
        return True
    joined = (
        d.source.node
        for d in conversation.derivations
        if function_of(d.source.node) is function_of(node)
    )
    histories = [s for s in joined if not isinstance(s, ast.List) and not contains(s, node)]
    return bool(histories) and all(start(node) < start(source) for source in histories)


def _is_composed(content: Value) -> bool:
    """Whether this is more than the user's words passed on, and not a turn of tool results."""
    node = content.node
    if not isinstance(node, ast.JoinedStr | ast.BinOp | ast.List | ast.Constant) and called_name(
        node
    ) not in ("format", "join"):
        return False
    if isinstance(node, ast.Constant):
        return bool(node.value)
    if isinstance(node, ast.List) and len(node.elts) == 1:
        blocks = [block.node for block in origins(content.at(node.elts[0]))]
        if blocks and entry(blocks[0], "cache_control") and (text := entry(blocks[0], "text")):
            return isinstance(text, ast.JoinedStr | ast.BinOp)
    function = function_of(node) or statement_of(node)
    return not (
        isinstance(node, ast.List)
        and (
            mentions(node, "tool_result")
            or (not node.elts and mentions(function, "tool_result", "tool_use"))
        )
    )


def is_answered_for_good(added: Entry, conversation: Conversation) -> bool:
    """Whether a reply to a request with this message goes into the lasting history."""
    requests = {send.request for send in conversation.sends if added in send.entries}
    lasting = [e for e in conversation.echoes if e.into is None or not conversation.is_view(e.into)]
    if not any(any(entry_echoes(e)) for e in conversation.entries if not e.converted):
        lasting = conversation.echoes  # they are seen only as they are converted back
    here = function_of(added.message.node)
    return any(
        requests.intersection(echo.producers)
        and (
            len(conversation.sends) == len(conversation.requests)
            or here in _functions_between(echo.content, added, conversation)
        )
        for echo in lasting
    )


def _functions_between(
    content: Value, added: Entry, conversation: Conversation
) -> set[ast.AST | None]:
    sends = (send for send in conversation.sends if added in send.entries)
    chains = ({function_of(call) for call in send.calls} for send in sends)
    return {f for chain in chains if function_of(content.node) in chain for f in chain}


def _stored_user_contents(conversation: Conversation) -> Iterator[Value]:
    for node in conversation.nodes_near_requests if conversation.is_stored else ():
        if isinstance(node, ast.Call | ast.Tuple):
            parts = (
                node.elts
                if isinstance(node, ast.Tuple)
                else [*node.args, *(k.value for k in node.keywords)]
            )
            if any(string(part) == "user" for part in parts):
                yield from (Value(part) for part in parts if not string(part))
