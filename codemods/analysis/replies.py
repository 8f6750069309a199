"""Follows Claude's replies into the history, and judges whether their thinking gets there."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from itertools import islice
from typing import NamedTuple

from codemods.analysis.flow import (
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
from codemods.analysis.memo import remembered, settled, spend
from codemods.analysis.requests import Request, request_at
from codemods.analysis.symbols import mapped_by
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
    method_call,
    parent,
    receiver_of,
    string,
    subscript_of,
)
from codemods.analysis.thinking import Fate, fate_among
from codemods.analysis.variables import is_augmented
from codemods.analysis.vocabulary import mentions

DUMPS = ("model_dump", "to_dict", "dict", "model_dump_json", "dumps", "loads", "model_copy")
UNWRAPPERS = (*DUMPS, "get_final_message", "parse", "json", "urlopen", "read", "decode", "load")
REORDERING = ("sorted", "reversed")
THINKING_TYPES = ("thinking", "redacted_thinking")
TEXT_MAKERS = {"str", "repr", "input", "dumps", "sub", "dedent", "get_final_text", *dir(str)}
NEAREST = 600


class Form(Enum):
    WHOLE = "whole"
    UNKNOWN = "through code that cannot be followed"
    DAMAGED = "with only some of its thinking, or without a signature"
    REBUILT = "block by block, without the thinking"
    TEXT = "as text"


FORMS = {Fate.KEPT: Form.WHOLE, Fate.UNKNOWN: Form.UNKNOWN}
FORMS |= {Fate.DAMAGED: Form.DAMAGED, Fate.DROPPED: Form.REBUILT}


@dataclass(frozen=True)
class Echo:
    """A reply on its way back into the history."""

    content: Value
    form: Form
    cause: ast.AST
    producers: tuple[Request, ...]
    into: ast.AST | None = None  # None: storage

    @property
    def replays(self) -> bool:
        """Whether thinking may go back with it."""
        return self.form not in (Form.REBUILT, Form.TEXT)

    @property
    def is_altered(self) -> bool:
        return self.form not in (Form.WHOLE, Form.UNKNOWN)


class Blocks(NamedTuple):
    """How a list of blocks relates to a reply's own."""

    form: Form
    cause: ast.AST
    producers: tuple[Request, ...]

    def after(self, fate: Fate, cause: ast.AST) -> "Blocks":
        if fate is Fate.KEPT or self.form is Form.REBUILT:
            return self
        return Blocks(FORMS[fate], cause, self.producers)


@remembered
def producers_of(reply: Value) -> Iterator[Request]:
    """The requests whose response this is."""
    for step, is_origin in trace(reply):
        if request := request_at(step.node):
            yield request
        elif is_origin:
            for part in _wrapped_replies(step.node):
                yield from producers_of(step.at(part))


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


@remembered
def contributors(value: Value) -> Iterator[Request]:
    """The nearest requests whose output is part of this value, in any form."""
    return filter(None, (request_at(step.node) for step in makeup(value)))


def makeup(*values: Value, through_counts: bool = True) -> list[Value]:
    """What goes into these values, nearest first, as far back as a request.

    It only serves to name causes, so it may stop short.
    """
    queue, seen = list(values), {value.node for value in values}
    for step in queue:
        spend()
        node = step.node
        if request_at(node) or (not through_counts and called_name(node) == "len"):
            continue
        earlier = list(sources(step))
        if not earlier or step in earlier:
            earlier += (step.at(part) for part in _ingredients(node) if part not in seen)
        for source in earlier:
            if source.node not in seen:
                seen.add(source.node)
                queue.append(source)
        if len(seen) > NEAREST + len(values):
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


@remembered
def _block_forms(content: Value) -> Iterator[Blocks]:
    for origin in origins(content):
        node = origin.node
        if (reply := reply_behind(node)) is not None:
            if producers := producers_of(origin.at(reply)):
                yield Blocks(Form.WHOLE, node, producers)
        elif isinstance(node, ast.Call) and helper_called(node) == "with_thinking":
            yield Blocks(Form.WHOLE, node, producers_of(origin.at(node.args[0])))
        elif (original := copied(node)) is not None:
            is_whole = not isinstance(node, ast.Subscript) and called_name(node) not in REORDERING
            fate = Fate.KEPT if is_whole else Fate.UNKNOWN
            yield from (blocks.after(fate, node) for blocks in _block_forms(origin.at(original)))
        elif isinstance(node, ast.Call) and called_name(node) in DUMPS and node.args:
            yield from _block_forms(origin.at(node.args[0]))
        elif isinstance(node, ast.ListComp):
            loop = node.generators[0]
            fate = fate_among([node.elt], loop.target)
            yield from (blocks.after(fate, node) for blocks in _block_forms(origin.at(loop.iter)))
        elif isinstance(node, ast.List):
            yield from _filled_forms(origin)


def _filled_forms(made: Value) -> Iterator[Blocks]:
    calls = filter(None, map(method_call, aliases(made.node)))
    by_loop: dict[For, list[ast.expr]] = {}
    for call in (call for call in calls if call.args):
        loops = [x for x in loops_around(call) if isinstance(x, For) and not contains(x, made.node)]
        if called_name(call) == "extend":
            for blocks in _block_forms(made.at(call.args[0])):
                yield blocks.after(Fate.UNKNOWN, call)
        elif called_name(call) == "append" and loops:
            by_loop.setdefault(loops[0], []).append(call.args[0])
    for loop, appended in by_loop.items():
        if forms := _block_forms(made.at(loop.iter)):
            yield from (blocks.after(fate_among(appended, loop.target), loop) for blocks in forms)
        elif producers := producers_of(made.at(loop.iter)):
            yield Blocks(_assembled_form(loop, appended), loop, producers)


def _assembled_form(loop: For, appended: list[ast.expr]) -> Form:
    """For blocks that are put together from a stream's events."""
    if mentions(loop, "signature_delta") or any(_reads(n, "signature") for n in ast.walk(loop)):
        return Form.UNKNOWN
    options = [origin.node for node in appended for origin in origins(Value(node))]
    kinds = [string(entry(option, "type")) for option in options]
    if all(kind not in (None, "thinking") for kind in kinds):
        return Form.REBUILT
    return Form.DAMAGED if mentions(loop, "content_block_start") else Form.UNKNOWN


def _reads(node: ast.AST, field: str) -> bool:
    return isinstance(node, ast.Attribute) and node.attr == field


def as_written(content: Value) -> Value:
    """The caller's expression, when a helper only passes its parameter on."""
    for _ in range(4):
        bindings = sources(content) if isinstance(content.node, ast.Name) else ()
        if len(bindings) != 1 or not isinstance(bindings[0].node, ast.arg):
            break
        given = sources(bindings[0])
        if len(given) != 1 or isinstance(given[0].node, ast.arg):
            break
        content = given[0]
    return content


def echoes_of(content: Value, into: ast.AST | None) -> Iterator[Echo]:
    forms, written = _block_forms(content), as_written(content)
    for form, cause, producers in forms:
        yield Echo(written, form, cause, producers, into)
    if not forms and (producers := contributors(content)):
        form = Form.TEXT if is_text(content) else Form.UNKNOWN
        form = Form.REBUILT if form is Form.UNKNOWN and lacks_thinking(content) else form
        yield Echo(written, form, written.node, producers, into)


def is_text(content: Value) -> bool:
    """Whether it is certainly a string."""
    return all(map(_makes_text, origins(content)))


@settled(True)
def _makes_text(made: Value) -> bool:
    match node := made.node:
        case ast.Constant() | ast.JoinedStr() | ast.Attribute(attr="text"):
            return True
        case ast.Attribute(attr="content", value=message):
            return all(_is_chat_choice(each.node) for each in origins(made.at(message)))
        case ast.Subscript(slice=ast.Slice()):
            return is_text(made.at(node.value))
        case ast.Subscript(slice=key):
            return string(key) == "text"
        case ast.BinOp():
            return is_text(made.at(node.left)) or is_text(made.at(node.right))
        case ast.Call(args=arguments):
            keys = [string(argument) for argument in arguments[:2]]
            is_getter = called_name(node) in ("get", "getattr") and "text" in keys
            return is_getter or called_name(node) in TEXT_MAKERS
        case ast.arg(annotation=ast.Name(id="str")):
            return True
    # `+=` keeps the type, and the other bindings are judged too.
    return is_augmented(node)


def _is_chat_choice(message: ast.AST) -> bool:
    """`choices[0].message`, in the Chat Completions shape, where content is a string."""
    match message:
        case ast.Attribute(attr="message" | "delta", value=ast.Subscript(value=choices)):
            return last_name(choices) == "choices"
    return False


def lacks_thinking(content: Value) -> bool:
    """Whether it is text, or blocks that the program writes out with some other type."""
    for made in origins(content):
        if _makes_text(made):
            continue
        is_written = isinstance(made.node, ast.List | ast.ListComp)
        if not is_written or any(_takes_more(alias) for alias in aliases(made.node)):
            return False
        blocks = [o.node for item in items(made, None, outside=[made]) for o in origins(item)]
        if any(string(entry(block, "type")) in (None, *THINKING_TYPES) for block in blocks):
            return False
    return True


def _takes_more(use: ast.AST) -> bool:
    return is_augmented(use) or called_name(method_call(use)) == "extend"


def is_assistant(role: ast.AST) -> bool:
    named = string(role) or (last_name(role) if isinstance(role, ast.Attribute) else "")
    return named.lower() in ("assistant", "ai")


def entry_echoes(added: Entry) -> Iterator[Echo]:
    for message in origins(added.message):
        node = message.node
        reply = receiver_of(node) if called_name(node) in ("to_param", *DUMPS) else None
        if producers := producers_of(message.at(reply) if reply else message):
            yield Echo(message, Form.WHOLE, node, producers, added.into)
            continue
        for content in _assistant_contents(message):
            yield from echoes_of(content, added.into)


def _assistant_contents(message: Value) -> Iterator[Value]:
    node = message.node
    role, content = entry(node, "role"), entry(node, "content")
    if isinstance(node, ast.Call):
        others = [*node.args, *(given.value for given in node.keywords)]
        if mentions(node.func, "AIMessage"):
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
        if any(map(is_assistant, parts)):
            found = [echo for part in parts for echo in echoes_of(Value(part), None)]
            yield from found[:1]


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
