"""Stores each reply with its thinking, and adapts the code that reads the stored text."""

import ast
from collections.abc import Iterator

from codemods.analysis.conversations import Conversation
from codemods.analysis.flow import Value, aliases, key_of, next_aliases, origins
from codemods.analysis.replies import Echo, Form, makeup, producers_of, reply_behind
from codemods.analysis.syntax import (
    For,
    block_of,
    called_name,
    contains,
    function_of,
    is_store,
    last_name,
    lineage,
    method_call,
    parent,
    start,
    statement_of,
    subscript_of,
)
from codemods.analysis.variables import dominates, reaching, variable_of
from codemods.rewrite.draft import Draft, Obstacle

LIST_METHODS = ("append", "appendleft", "extend", "insert", "clear", "pop", "popleft")
SAME_MESSAGES = ("list", "tuple", "reversed", "copy", "deepcopy", "deque", "islice")


def keep_thinking(draft: Draft, conversation: Conversation) -> None:
    altered = [echo for echo in conversation.echoes if echo.is_altered]
    call = conversation.requests[0].call
    if not altered:
        raise Obstacle(call, "thinking is filtered out on the way to the request")
    if conversation.is_stored or any(echo.into is None for echo in altered):
        raise Obstacle(call, "the saved history would have to change its shape")
    for echo in altered:
        _require_only_stored(echo.content.node, conversation)
        draft.wrap(echo.content.node, "with_thinking", _reply_at(echo))
    for content in _contents_read(conversation):
        if any(echo.form is not Form.TEXT for echo in altered):
            raise Obstacle(content, "other code reads the stored blocks")
        draft.wrap(content, "text_of")


def _require_only_stored(content: ast.AST, conversation: Conversation) -> None:
    """A helper such as `add(role, text)` may also print or save what it is given."""
    for use in aliases(content):
        is_handed_on = isinstance(use, ast.arg) or any(
            isinstance(later, ast.arg) for later in next_aliases(use)
        )
        if not (is_handed_on or _is_new_content(use, conversation) or reply_behind(use)):
            raise Obstacle(use, "the stored reply is used for something else too")


def _reply_at(echo: Echo) -> str:
    """The variable that holds the response, or its stream, where the echo is written."""
    content = echo.content.node
    for step in makeup(echo.content):
        name, outer = step.node, parent(step.node)
        if not isinstance(name, ast.Name) or function_of(name) is not function_of(content):
            continue
        is_read = last_name(outer) in ("content", "text_stream") or isinstance(outer, ast.Call)
        if is_read and not is_store(name) and _holds_reply(name) and _is_same_at(name, content):
            return name.id
    if stream := _stream_at(echo):
        return stream.id
    raise Obstacle(content, "the response is out of reach where the reply is stored")


def _stream_at(echo: Echo) -> ast.Name | None:
    """The `stream` of `with messages.stream(...) as stream`, which keeps the whole reply."""
    match echo.producers:
        case [request] if last_name(request.method) == "stream":
            name, content = getattr(parent(request.call), "optional_vars", None), echo.content.node
            if isinstance(name, ast.Name) and len(variable_of(name).bindings) == 1:
                opening = statement_of(name)
                from_there = block_of(opening)[block_of(opening).index(opening) :]
                return name if any(node in from_there for node in lineage(content)) else None
    return None


def _holds_reply(name: ast.Name) -> bool:
    return all(producers_of(made) for made in origins(Value(name)))


def _is_same_at(name: ast.Name, place: ast.AST) -> bool:
    """Whether the name is surely bound there, and still to the same reply."""
    if contains(place, name):
        return True
    bindings = variable_of(name).bindings
    is_rebound = any(start(name) < start(binding) < start(place) for binding in bindings)
    is_bound = any(isinstance(b, ast.arg) or dominates(_opening(b), place) for b in reaching(name))
    return not is_rebound and (is_bound or dominates(name, place))


def _opening(binding: ast.AST) -> ast.AST:
    """A stream's name outlasts its `with` block."""
    statement = statement_of(binding)
    return statement.body[0] if isinstance(statement, ast.With | ast.AsyncWith) else binding


def _contents_read(conversation: Conversation) -> Iterator[ast.AST]:
    """Each `message["content"]` that is not on its way to the request."""
    written = [added.message.node for added in conversation.entries]
    for message in dict.fromkeys([*written, *_messages_taken(conversation)]):
        for use in aliases(message):
            field = method_call(use) or subscript_of(use)
            if field is None:
                if not (use in written or _is_followed(use)):
                    raise Obstacle(use, "other code reads the stored replies")
            elif reply_behind(field) is None:
                if not _reads_other_field(field):
                    raise Obstacle(use, "other code reads the stored replies")
            elif not is_store(field) and not _is_new_content(field, conversation):
                if any(d.loop and contains(d.loop, field) for d in conversation.derivations):
                    raise Obstacle(field, "the stored text is converted for each request")
                yield field


def _messages_taken(conversation: Conversation) -> Iterator[ast.AST]:
    """The loop variables and items that may be a stored message."""
    sent = {value.node for send in conversation.sends for value in send.argument("messages")}
    sent |= {
        derivation.source.node for derivation in conversation.derivations if not derivation.loop
    }
    uses = list(conversation.uses)
    for use in uses:
        outer, call, item = parent(use), method_call(use), subscript_of(use)
        if item is not None and isinstance(item.slice, ast.Slice):
            uses += [alias for alias in aliases(item) if alias not in uses]
        elif item is not None:
            yield from [item] if isinstance(item.ctx, ast.Load) else []
        elif called_name(call or outer) in SAME_MESSAGES:
            uses += [alias for alias in aliases(call or outer) if alias not in uses]
        elif isinstance(outer, For | ast.comprehension):
            yield outer.target
        elif called_name(outer) == "enumerate" and isinstance(
            parent(outer), For | ast.comprehension
        ):
            yield from getattr(parent(outer).target, "elts", [outer])[-1:]
        elif call is not None and called_name(call) in LIST_METHODS:
            yield from [call] if called_name(call).startswith("pop") else []
        elif not (use in sent or called_name(outer) == "len" or _is_followed(use)):
            raise Obstacle(use, "other code reads the stored replies")


def _is_followed(use: ast.AST) -> bool:
    """Whether this only names or tests the object, or hands it to code that is checked too."""
    outer = parent(use)
    if is_store(use) or isinstance(use, ast.arg | ast.alias):
        return True
    if isinstance(outer, ast.If | ast.While | ast.UnaryOp | ast.BoolOp | ast.Expr | ast.Delete):
        return True
    return bool(next_aliases(use)) and not isinstance(outer, ast.Dict | ast.Tuple)


def _reads_other_field(field: ast.AST) -> bool:
    key = field.args[0] if isinstance(field, ast.Call) and field.args else None
    is_get = isinstance(field, ast.Call) and last_name(field.func) == "get"
    return isinstance(key_of(key if is_get else getattr(field, "slice", None)), str)


def _is_new_content(node: ast.AST, conversation: Conversation) -> bool:
    """Whether this is the `content` of a message that goes into one of the lists."""
    message = parent(node)
    if not isinstance(message, ast.Dict):
        return False
    return any(added.message.node in aliases(message) for added in conversation.entries)
