"""A part of an object that is being followed, and what a field or a pattern takes out of it."""

import ast
from collections.abc import Iterator
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from codemods.analysis.flow import (
    GETTERS,
    Key,
    key_of,
)
from codemods.analysis.known_calls import (
    MUTATORS,
)
from codemods.analysis.modules import module_of
from codemods.analysis.syntax import (
    contains,
    function_of,
    is_store,
    parent,
)
from codemods.analysis.variables import is_augmented

# The API's own fields that hold no block, and the SDK's ways to the same reply.
PLAIN_FIELDS = {"role", "type", "text", "name", "id", "tool_use_id", "is_error", "thinking"}
PLAIN_FIELDS |= {"stop_reason", "stop_sequence", "stop_details", "usage", "model", "index"}
PLAIN_FIELDS |= {"text_stream", "partial_json", "parsed_output", "headers", "status_code"}
SAME_REPLY = {"get_final_message", "current_message_snapshot", "message", "parse", "json"}
EVENT_BLOCKS = {"content_block", "delta"}
OWN_FIELDS = "*"  # as a key: the container is a copy of a message or block, with the API's fields


class Depth(IntEnum):
    LIST = 0
    MESSAGE = 1  # or a reply, its stream, or an event of that
    CONTENT = 2
    BLOCK = 3
    DETAIL = 4  # such as a tool's input


class Reach(NamedTuple):
    """An expression that is part of the object, or a container of the program's around one."""

    node: ast.AST
    depth: Depth
    wraps: tuple[Key, ...] = ()  # the keys from the outermost container in
    for_thinking: bool = False  # it follows where thinking gets to, also in copies

    def at(self, node: ast.AST) -> "Reach":
        return self._replace(node=node)

    def inside(self, node: ast.AST, key: Key) -> "Reach":
        return self._replace(node=node, wraps=(key, *self.wraps))

    def item(self, node: ast.AST) -> "Reach":
        if self.wraps:
            return self._replace(node=node, wraps=self.wraps[1:])
        return self._replace(node=node, depth=Depth(min(self.depth + 1, Depth.DETAIL)))

    def copy(self, node: ast.AST) -> "Reach":
        """A new container with the same items."""
        if self.wraps:
            is_placed = isinstance(self.wraps[0], int)  # a copy may be in another order
            return self.item(node).inside(node, None) if is_placed else self.at(node)
        has_fields = self.depth in (Depth.MESSAGE, Depth.BLOCK)
        return self.item(node).inside(node, OWN_FIELDS if has_fields else None)


class Kind(Enum):
    CHANGED = auto()
    SENT = auto()  # to Claude
    SAVED = auto()  # serialised, which changes nothing
    RETURNED = auto()  # to a caller that is out of sight
    ESCAPED = auto()  # to code that cannot be followed


class End(NamedTuple):
    node: ast.AST
    kind: Kind
    depth: Depth


Step = Reach | End


def through_pattern(reach: Reach, pattern: ast.pattern) -> Iterator[Step]:
    parts: list[tuple[Key, ast.pattern]] = []
    match pattern:
        case ast.MatchAs():
            yield from map(reach.at, _captured(pattern, pattern.name))
            yield from through_pattern(reach, pattern.pattern) if pattern.pattern else ()
        case ast.MatchOr():
            for option in pattern.patterns:
                yield from through_pattern(reach, option)
        case ast.MatchSequence():
            parts = [(None, inner) for inner in pattern.patterns]
        case ast.MatchMapping():
            parts = list(zip(map(key_of, pattern.keys), pattern.patterns, strict=True))
            yield from map(reach.copy, _captured(pattern, pattern.rest))
        case ast.MatchClass():
            parts = list(zip(pattern.kwd_attrs, pattern.kwd_patterns, strict=True))
            for inner in pattern.patterns:  # as in `list(blocks)`, which is the subject itself
                yield from through_pattern(reach, inner)
    for key, inner in parts:
        if isinstance(inner, ast.MatchStar):
            yield from map(reach.copy, _captured(inner, inner.name))
            continue
        for step in through_key(reach, inner, key):
            yield from through_pattern(step, inner) if isinstance(step, Reach) else [step]


def _captured(pattern: ast.pattern, name: str | None) -> Iterator[ast.AST]:
    module = module_of(pattern)
    scope = function_of(pattern) or module.tree
    for use in module.names.get(name, ()) if name else ():
        is_read = isinstance(use, ast.Name) and (not is_store(use) or is_augmented(use))
        if is_read and contains(scope, use):
            yield use


def through_field(reach: Reach, field: ast.Subscript | ast.Attribute) -> Iterator[Step]:
    is_loaded = isinstance(field.ctx, ast.Load)
    if not is_loaded and not reach.wraps:
        yield End(field, Kind.CHANGED, reach.depth)
    elif not is_loaded and not _may_grow_in_place(field):
        return
    elif isinstance(field, ast.Attribute):
        yield from through_attribute(reach, field, field.attr)
    elif isinstance(field.slice, ast.Slice):
        yield reach.copy(field)
    else:
        yield from through_key(reach, field, key_of(field.slice))


def _may_grow_in_place(target: ast.AST) -> bool:
    """`+=` changes a list that a container holds, but replaces a string or a number."""
    return is_augmented(target) and not isinstance(
        parent(target).value, ast.Constant | ast.JoinedStr
    )


def through_attribute(reach: Reach, read: ast.AST, name: str | None) -> Iterator[Step]:
    """A method that is taken without being called can be called anywhere."""
    is_list = not reach.wraps and reach.depth in (Depth.LIST, Depth.CONTENT)
    if name == "__dict__":
        yield reach.at(read)
    elif name in MUTATORS and not reach.wraps:
        yield End(read, Kind.CHANGED, reach.depth)
    elif name in (*GETTERS, "__getitem__", "__iter__", "copy") or (is_list and name is None):
        yield End(read, Kind.ESCAPED, reach.depth)
    elif name not in ("__class__", "maxlen"):
        yield from through_key(reach, read, name)


def through_key(reach: Reach, item: ast.AST, key: Key) -> Iterator[Step]:
    if reach.wraps:
        held = reach.wraps[0]
        is_plain = held == OWN_FIELDS and key in PLAIN_FIELDS
        is_from_end = isinstance(key, int) and key < 0
        if not is_plain and (held in (None, OWN_FIELDS, key) or key is None or is_from_end):
            yield reach.item(item)
    elif key in ("signature", "data") and reach.for_thinking:
        yield End(item, Kind.ESCAPED, Depth.BLOCK)  # a thinking block is being rebuilt
    elif reach.depth is Depth.MESSAGE and key in SAME_REPLY:
        yield reach.at(item)
    elif reach.depth is Depth.MESSAGE and key in EVENT_BLOCKS:
        yield reach._replace(node=item, depth=Depth.BLOCK)
    elif key not in PLAIN_FIELDS or reach.depth is Depth.DETAIL:
        yield reach.item(item)
