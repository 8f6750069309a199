"""Breaks a line that an edit made too long, from the outermost bracket in, as formatters do."""

from collections.abc import Sequence
from typing import Any

import libcst as cst

from codemods.rewrite.arguments import code_for, parse_expression
from codemods.rewrite.style import Style


def fitted(code: str, style: Style, indent: str, room: int) -> str:
    """`room` is the width that the expression has if it stays on one line."""
    first, *others = code.split("\n")
    is_short = len(first) <= room and all(style.room_after(line) >= 0 for line in others)
    if is_short or any(mark in code for mark in ("#", '"""', "'''", "\\\n")):
        return code  # a comment or a long string has a layout of its own
    return _laid_out(parse_expression(code), style, indent, room)


def _laid_out(node: cst.BaseExpression, style: Style, indent: str, room: int) -> str:
    code = code_for(node)
    parts = _bracketed(node)
    if parts is None or ("\n" not in code and len(code) <= room):
        return code
    opening, items, closing = parts
    inner = indent + style.step
    one_line = ", ".join(lead + code_for(value) for lead, value in items)
    is_call = isinstance(node, cst.Call)
    if is_call and "\n" not in one_line and len(one_line) <= style.room_after(inner):
        return f"{opening}\n{inner}{one_line}\n{indent}{closing}"
    # A comma after a call's only argument would be noise, or a syntax error for a generator.
    comma = "" if is_call and len(items) == 1 else ","
    lines = [opening]
    for lead, value in items:
        item_room = style.room_after(inner + lead + comma)
        lines.append(inner + lead + _laid_out(value, style, inner, item_room) + comma)
    return "\n".join([*lines, indent + closing])


def _bracketed(node: Any) -> tuple[str, Sequence[tuple[str, cst.BaseExpression]], str] | None:
    """The text up to its last bracket, each item inside with what leads it, and the closer."""
    if node.lpar:
        return None
    if isinstance(node, cst.Call) and node.args:
        leads = [f"{a.keyword.value}=" if a.keyword else a.star for a in node.args]
        return f"{code_for(node.func)}(", list(zip(leads, _values(node.args), strict=True)), ")"
    if isinstance(node, cst.Dict) and node.elements:
        leads = [
            f"{code_for(e.key)}: " if isinstance(e, cst.DictElement) else "**"
            for e in node.elements
        ]
        return "{", list(zip(leads, _values(node.elements), strict=True)), "}"
    if isinstance(node, cst.List) and node.elements:
        leads = ["*" if isinstance(e, cst.StarredElement) else "" for e in node.elements]
        return "[", list(zip(leads, _values(node.elements), strict=True)), "]"
    return None


def _values(items: Sequence[Any]) -> list[cst.BaseExpression]:
    return [item.value for item in items]
