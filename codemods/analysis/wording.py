"""Whether a prompt is all the program's own wording, and where its data starts if not."""

import ast
import os
import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from codemods.analysis.conversations import Conversation
from codemods.analysis.flow import Value, aliases, sources, stored_items
from codemods.analysis.helpers import wrapped_by_helper
from codemods.analysis.memo import settled, spend
from codemods.analysis.restarts import read_at_start
from codemods.analysis.symbols import External, callees, references, resolve
from codemods.analysis.syntax import (
    Def,
    For,
    called_name,
    children,
    entry,
    function_of,
    is_store,
    method_call,
    parent,
    receiver_of,
    results,
    start,
    string,
    subscript_of,
)
from codemods.analysis.variables import is_augmented

CLOCKS = re.compile(r"datetime\.\w+\.(now|utcnow|today)|time\.(time|ctime|strftime|localtime)")
# Built-in functions and methods whose result holds nothing but their operands.
FORMATTING = {"str", "format", "join", "dedent", "strip", "lstrip", "rstrip", "upper", "lower"}
FORMATTING |= {"replace", "strftime", "isoformat", "date", "astimezone", "int", "round"}
PARAGRAPH_BREAK = re.compile(r"\S[ \t]*\n\s*\n")


def is_own_wording(
    prompts: Iterable[Value], is_exempt: Callable[[ast.AST], bool] = lambda _: False
) -> bool:
    """Only literals, counts and the clock. Whatever cannot be traced is data."""
    pending = list(prompts)
    seen = set(pending)
    for value in pending:
        spend()
        made_of = [] if is_exempt(value.node) else _made_of(value)
        if made_of is None:
            return False
        pending += [each for each in made_of if each not in seen]
        seen.update(made_of)
    return True


def _made_of(value: Value) -> list[Value] | None:
    """One step back. None for data."""
    node = value.node
    if _is_count(node) or isinstance(node, ast.Constant):
        return []
    if is_augmented(node):
        return [value.at(parent(node).value)]
    match node:
        case ast.Call():
            return _call_operands(value, node)
        case ast.IfExp():
            return [value.at(node.body), value.at(node.orelse)]
        case ast.List() | ast.Dict():
            added = [item for _, item in stored_items(node)]
            return list(map(value.at, children(node) + added)) if _only_grows(node) else None
        case ast.JoinedStr() | ast.FormattedValue() | ast.BinOp() | ast.BoolOp() | ast.Tuple():
            return list(map(value.at, children(node)))
        case ast.arg() if not _has_only_plain_calls(function_of(node)):
            return None
        case ast.Name() | ast.arg() | ast.alias():
            earlier = sources(value)
            return list(earlier) if earlier and value not in earlier else None
    return None  # an attribute or an entry may be set, or picked, by anyone


def _call_operands(value: Value, call: ast.Call) -> list[Value] | None:
    if functions := callees(call):
        if any(getattr(function, "decorator_list", None) for function in functions):
            return None
        outcomes = [value.entering(f, call).at(result) for f in functions for result in results(f)]
        return outcomes or None
    libraries = [symbol.dotted for symbol in resolve(call.func) if isinstance(symbol, External)]
    if libraries and all(map(CLOCKS.fullmatch, libraries)):
        return [value.at(operand) for operand in call.args if called_name(call) == "strftime"]
    if wrapped := wrapped_by_helper(call):
        return [value.at(wrapped[0])]
    if called_name(call) not in FORMATTING:
        return None
    receiver = None if "textwrap.dedent" in libraries else receiver_of(call)
    operands = [receiver, *call.args, *(given.value for given in call.keywords)]
    return [value.at(operand) for operand in operands if operand]


def _is_count(node: ast.AST) -> bool:
    outer = parent(node)
    if is_store(node) and isinstance(outer, For | ast.comprehension):
        return called_name(outer.iter) == "range"
    if is_store(node) and isinstance(outer, ast.Tuple) and outer.elts[0] is node:
        return called_name(getattr(parent(outer), "iter", None)) == "enumerate"
    return called_name(node) == "len"


def _only_grows(made: ast.AST) -> bool:
    """A list that loses items holds something like memories, even if they are literals."""
    for alias in aliases(made):
        call, item, outer = method_call(alias), subscript_of(alias), parent(alias)
        if (call and called_name(call) != "append") or item or is_augmented(alias):
            return False
        if isinstance(outer, ast.Call) and called_name(outer) != "join":
            return False
    return True


def _shrinks(made: ast.AST) -> bool:
    return any(
        called_name(method_call(alias)) in ("pop", "remove", "clear")
        or isinstance(getattr(subscript_of(alias), "ctx", None), ast.Del)
        for alias in aliases(made)
    )


def _has_only_plain_calls(function: ast.AST | None) -> bool:
    """Whether every use of the function is a call that is in sight."""
    if not isinstance(function, Def) or function.decorator_list:
        return False
    return all(getattr(parent(use), "func", None) is use for use in references(function))


class Ending(Enum):
    COMPLETE = auto()  # the text is all there is
    VARYING = auto()  # what follows changes between requests
    UNKNOWN = auto()  # what follows cannot be read, and may well be constant


class Head(NamedTuple):
    text: str
    ending: Ending


def fixed_paragraphs(prompts: Iterable[Value], conversation: Conversation) -> int | None:
    """How many whole paragraphs come ahead of the first part that varies.

    A wrong count shows nothing that it should not: it only costs thinking or tokens.
    """
    heads = [_Heads(conversation).of(prompt) for prompt in prompts]
    head = _shared(heads)
    if head.ending is Ending.UNKNOWN:
        return None
    text = head.text + ("\n\n" if head.ending is Ending.COMPLETE else "")
    return len(PARAGRAPH_BREAK.findall(text))


def _shared(heads: list[Head]) -> Head:
    if len(set(heads)) == 1:
        return heads[0]
    if not heads or any(head.ending is Ending.UNKNOWN for head in heads):
        return Head("", Ending.UNKNOWN)
    texts = [head.text + "\n\n" * (head.ending is Ending.COMPLETE) for head in heads]
    return Head(os.path.commonprefix(texts), Ending.VARYING)  # noqa: RUF071 (these are no paths)


class _Heads:
    """Reads the constant text that an expression starts with."""

    def __init__(self, conversation: Conversation) -> None:
        self._variation = conversation.variation
        self._is_saved = conversation.is_saved

    @settled(Head("", Ending.UNKNOWN))
    def of(self, value: Value) -> Head:
        node = value.node
        match node:
            case ast.Constant():
                return Head(string(node) or "", Ending.COMPLETE)
            case ast.JoinedStr() | ast.BinOp(op=ast.Add()):
                return self._joined(map(value.at, children(node)), "")
            case ast.FormattedValue():
                return self.of(value.at(node.value))
            case ast.Dict() if block_text := entry(node, "text"):
                return self.of(value.at(block_text))
            case ast.List():
                return self._listed(value, "\n\n")
            case ast.Call(args=[parts]) if called_name(node) == "join" and not callees(node):
                return self._listed(value.at(parts), string(receiver_of(node)) or "")
            case ast.Call() if called_name(node) in FORMATTING and not callees(node):
                return self._formatted(value, node)
        earlier = sources(value)
        if not earlier or value in earlier:
            return self._opaque(value)
        grown = [source for source in earlier if is_augmented(source.node)]
        head = _shared([self.of(source) for source in earlier if source not in grown])
        if head == Head("", Ending.UNKNOWN):
            return self._opaque(value)
        return self._grown(head, (s.at(parent(s.node).value) for s in grown), "")

    def _opaque(self, value: Value) -> Head:
        varies = self._variation.cause(value) or (self._is_saved and any(read_at_start(value)))
        return Head("", Ending.VARYING if varies else Ending.UNKNOWN)

    def _formatted(self, value: Value, call: ast.Call) -> Head:
        name = called_name(call)
        template = call.args[0] if name in ("str", "dedent") and call.args else receiver_of(call)
        head = self.of(value.at(template)) if template else self._opaque(value)
        if name == "format" and "{" in head.text:
            return Head(head.text.partition("{")[0], Ending.VARYING)
        return self._opaque(value) if name == "replace" else head

    def _listed(self, value: Value, separator: str) -> Head:
        lists = [value]
        while len(lists) == 1 and not isinstance(lists[0].node, ast.List):
            spend()
            earlier = sources(lists[0])
            lists = [] if lists[0] in earlier or value in earlier else list(earlier)
        if len(lists) != 1:
            return self._opaque(value)
        made = lists[0]
        if _shrinks(made.node):
            return Head("", Ending.VARYING)
        head = self._joined(map(made.at, children(made.node)), separator)
        added = sorted((item for _, item in stored_items(made.node)), key=start)
        if added and not children(made.node):  # it starts empty
            head = self.of(made.at(added.pop(0)))
        return self._grown(head, map(made.at, added), separator)

    def _grown(self, head: Head, additions: Iterator[Value], separator: str) -> Head:
        """Any one of the additions may come next, or none."""
        if head.ending is not Ending.COMPLETE:
            return head
        starts = [head.text + separator + self.of(addition).text for addition in additions]
        return _shared([head, *(Head(text, Ending.VARYING) for text in starts)])

    def _joined(self, parts: Iterable[Value], separator: str) -> Head:
        texts = []
        for part in parts:
            head = self.of(part)
            texts.append(head.text)
            if head.ending is not Ending.COMPLETE:
                return Head(separator.join(texts), head.ending)
        return Head(separator.join(texts), Ending.COMPLETE)
