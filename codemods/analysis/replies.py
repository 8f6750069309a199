"""Follows Claude's replies into the history, and judges whether their thinking gets there."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from itertools import islice

from codemods.analysis.flow import (
    Frames,
    Value,
    aliases,
    copied,
    items,
    origins,
    sources,
    stored_items,
    trace,
)
from codemods.analysis.helpers import helper_called
from codemods.analysis.histories import Entry
from codemods.analysis.requests import Request, request_at
from codemods.analysis.symbols import callees, mapped_by
from codemods.analysis.syntax import (
    For,
    ancestors,
    called_name,
    children,
    contains,
    distinct,
    entry,
    integer,
    is_store,
    last_name,
    loops_around,
    mentions,
    method_call,
    parent,
    receiver_of,
    remembered,
    results,
    string,
    subscript_of,
    words,
)
from codemods.analysis.thinking import keeps_thinking, passes_thinking

DUMPS = ("model_dump", "to_dict", "dict", "model_dump_json", "dumps", "loads", "model_copy")
UNWRAPPERS = (*DUMPS, "get_final_message", "parse", "json", "urlopen", "read", "decode", "load")
DISPLAYS = ("print", "format", "display", "render", "show", "chat_message", "emit")
MAX_UNWRAPPING = 5
MAX_STEPS = 600


class Form(Enum):
    WHOLE = "whole"
    REBUILT = "rebuilt"  # block by block, without the thinking
    TEXT = "text"


@dataclass(frozen=True)
class Echo:
    """A reply on its way back into the history."""

    content: Value
    form: Form
    cause: ast.AST
    producers: tuple[Request, ...]
    into: ast.AST | None = None  # None: storage


def producers_of(reply: Value, depth: int = 0) -> list[Request]:
    """The requests whose response this is."""
    found = []
    for step, is_origin in trace(reply):
        if request := request_at(step.node):
            found.append(request)
        elif is_origin and depth < MAX_UNWRAPPING:
            inner = _wrapped_replies(step.node)
            found += (r for part in inner for r in producers_of(step.at(part), depth + 1))
    return distinct(found)


def _wrapped_replies(node: ast.AST) -> list[ast.AST]:
    """The parts of an expression that are the same reply in another form."""
    match node:
        case ast.Call(args=arguments) if called_name(node) in UNWRAPPERS:
            return [*arguments[:1], *filter(None, [receiver_of(node)])]
        case ast.Call(args=arguments):
            return [a.body for a in arguments if isinstance(a, ast.Lambda) and request_at(a.body)]
        case (
            ast.Attribute(attr="current_message_snapshot")
            | ast.Subscript(slice=ast.Constant(value="body"))
        ):
            return [node.value]
    return []


def reply_behind(content: ast.AST) -> ast.expr | None:
    """`x` in `x.content`, `x["content"]` and `x.get("content")`."""
    match content:
        case ast.Attribute(attr="content") | ast.Subscript(slice=ast.Constant(value="content")):
            return content.value
        case ast.Call(args=[ast.Constant(value="content"), *_]) if called_name(content) == "get":
            return receiver_of(content)
    return None


def contributors(value: Value) -> list[Request]:
    """The nearest requests whose output is part of this value, in any form."""
    known: dict[Frames, list[Request]] = value.node.__dict__.setdefault("contributors", {})
    if value.frames not in known:
        known[value.frames] = list(filter(None, (request_at(step.node) for step in makeup(value))))
    return known[value.frames]


def makeup(*values: Value) -> list[Value]:
    """Everything that goes into these values, as far back as a request."""
    queue, seen = list(values), {value.node for value in values}
    for step in queue:
        node = step.node
        if request_at(node):
            continue
        earlier = sources(step)
        if not earlier or step in earlier:
            earlier = [*earlier, *(step.at(n) for n in _ingredients(node) if n not in seen)]
        for source in earlier:
            if source.node not in seen:
                seen.add(source.node)
                queue.append(source)
        if len(seen) > MAX_STEPS + len(values):
            break
    return queue


@remembered
def _ingredients(node: ast.AST) -> Iterator[ast.AST]:
    outer = parent(node)
    while isinstance(outer, ast.Tuple) and isinstance(outer.ctx, ast.Store):
        outer = parent(outer)
    if isinstance(getattr(node, "ctx", None), ast.Store):
        given = getattr(outer, "iter", None) or getattr(outer, "value", None)
        yield from filter(None, [given])
    elif isinstance(node, ast.expr | ast.keyword | ast.comprehension):
        yield from children(node)
    yield from mapped_by(node)
    if isinstance(node, ast.List | ast.Dict):
        yield from (item for _, item in stored_items(node))
        for call in filter(None, map(method_call, aliases(node))):
            yield from call.args if called_name(call) == "extend" else ()


def _block_forms(content: Value, depth: int = 0) -> Iterator[tuple[Form, ast.AST, list[Request]]]:
    """How each list of blocks that this may be relates to a reply's own."""
    if depth > 4:
        return
    for origin in origins(content):
        node = origin.node
        if (reply := reply_behind(node)) is not None:
            if producers := producers_of(origin.at(reply)):
                yield Form.WHOLE, node, producers
        elif isinstance(node, ast.Call) and helper_called(node) == "with_thinking":
            yield Form.WHOLE, node, producers_of(origin.at(node.args[0]))
        elif (original := copied(node)) is not None:
            yield from _block_forms(origin.at(original), depth + 1)
        elif isinstance(node, ast.Call) and called_name(node) in DUMPS and node.args:
            yield from _block_forms(origin.at(node.args[0]), depth + 1)
        elif isinstance(node, ast.ListComp):
            loop = node.generators[0]
            whole = all(map(passes_thinking, loop.ifs)) and keeps_thinking(node.elt, loop.target)
            for form, cause, producers in _block_forms(origin.at(loop.iter), depth + 1):
                yield (form, cause, producers) if whole else (Form.REBUILT, node, producers)
        elif isinstance(node, ast.List):
            yield from _filled_forms(origin, depth)


def _filled_forms(blocks: Value, depth: int) -> Iterator[tuple[Form, ast.AST, list[Request]]]:
    calls = filter(None, map(method_call, aliases(blocks.node)))
    by_loop: dict[For, list[ast.Call]] = {}
    for call in (call for call in calls if call.args):
        loops = [
            x for x in loops_around(call) if isinstance(x, For) and not contains(x, blocks.node)
        ]
        if called_name(call) == "extend":
            yield from _block_forms(blocks.at(call.args[0]), depth + 1)
        elif called_name(call) == "append" and loops:
            by_loop.setdefault(loops[0], []).append(call)
    for loop, appends in by_loop.items():
        whole = any(keeps_thinking(call.args[0], loop.target) for call in appends)
        if forms := list(_block_forms(blocks.at(loop.iter), depth + 1)):
            for form, cause, producers in forms:
                yield (form, cause, producers) if whole else (Form.REBUILT, loop, producers)
        elif producers := contributors(blocks.at(loop.iter)):
            signed = mentions(loop, "signature") or (whole and not mentions(loop, "delta"))
            yield Form.WHOLE if signed else Form.REBUILT, loop, producers


def as_written(content: Value) -> Value:
    """The caller's expression, when a helper only passes its parameter on."""
    for _ in range(4):
        bindings = sources(content) if isinstance(content.node, ast.Name) else []
        if len(bindings) != 1 or not isinstance(bindings[0].node, ast.arg):
            break
        given = sources(bindings[0])
        if len(given) != 1 or isinstance(given[0].node, ast.arg):
            break
        content = given[0]
    return content


def echoes_of(content: Value, into: ast.AST | None) -> Iterator[Echo]:
    forms = list(_block_forms(content))
    written = as_written(content)
    for form, cause, producers in forms:
        yield Echo(written, form, cause, tuple(producers), into)
    if not forms and not mentions(written.node, "summar") and (producers := contributors(content)):
        is_blocks = any(isinstance(o.node, ast.List | ast.ListComp) for o in origins(content))
        signed = any(mentions(step.node, "signature") for step in _made_from(content))
        form = Form.WHOLE if signed else Form.REBUILT if is_blocks else Form.TEXT
        yield Echo(written, form, written.node, tuple(producers), into)


def _made_from(content: Value) -> list[Value]:
    return [o for item in items(content, None, outside=()) for o in origins(item)]


def is_assistant(role: ast.AST) -> bool:
    named = string(role) or (last_name(role) if isinstance(role, ast.Attribute) else "")
    return named.lower() in ("assistant", "ai")


def entry_echoes(added: Entry) -> Iterator[Echo]:
    for message in origins(added.message):
        node = message.node
        reply = receiver_of(node) if called_name(node) in ("to_param", *DUMPS) else None
        if producers := producers_of(message.at(reply) if reply else message):
            yield Echo(message, Form.WHOLE, node, tuple(producers), added.into)
            continue
        for content in _assistant_contents(message):
            yield from echoes_of(content, added.into)


def _assistant_contents(message: Value) -> Iterator[Value]:
    node = message.node
    role, content = entry(node, "role"), entry(node, "content")
    if isinstance(node, ast.Call):
        others = [*node.args, *(given.value for given in node.keywords)]
        if mentions(node.func, "assistant", "aimessage"):
            yield from map(message.at, [content] if content else others)
            return
        role = role or next(iter(node.args), None)
        contents = [content] if content else [other for other in others if other is not role]
    else:
        contents = [content] if content else []
    for known in origins(message.at(role)) if role else ():
        is_replys_role = last_name(known.node) == "role" and isinstance(known.node, ast.Attribute)
        if is_assistant(known.node) or (is_replys_role and contributors(known)):
            yield from map(known.at, contents)


def stored_echoes(nodes: Iterable[ast.AST]) -> Iterator[Echo]:
    """Replies that these nodes hand to storage, such as `save(user, "assistant", text)`."""
    for node in nodes:
        parts: list[ast.expr] = []
        if isinstance(node, ast.Call):
            parts = [*node.args, *(given.value for given in node.keywords)]
        elif isinstance(node, ast.Tuple | ast.Dict):
            parts = node.values if isinstance(node, ast.Dict) else node.elts
        is_shown = any(word in called_name(node) for word in DISPLAYS)
        if not is_shown and (any(map(is_assistant, parts)) or _saves_replies(node)):
            found = [echo for part in parts for echo in echoes_of(Value(part), None)]
            yield from found[:1]


def _saves_replies(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return False
    if called_name(node).lstrip("_").startswith(("save", "store", "add", "append", "record")):
        return mentions(node.func, "assistant") or any(
            "assistant" in words(function) and not results(function) for function in callees(node)
        )
    return False


def first_blocks(request: Request) -> list[ast.Subscript]:
    """Each `content[0]` that is taken from this request's reply."""
    replies = list(aliases(request.call))
    for node in replies:
        for outer in islice(ancestors(node), 2):
            if node in _wrapped_replies(outer):
                replies += (alias for alias in aliases(outer) if alias not in replies)
    readers = (method_call(node) or parent(node) for node in replies)
    contents = (use for r in readers if reply_behind(r) is not None for use in aliases(r))
    taken = filter(None, map(subscript_of, contents))
    return distinct(item for item in taken if integer(item.slice) == 0 and not is_store(item))
