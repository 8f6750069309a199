"""Edits a call's arguments or a dict's entries with libcst, keeping layout and comments."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import libcst as cst

_RENDERER = cst.Module(body=[])


def parse_expression(code: str) -> Any:
    return cst.parse_expression(f"({code})").with_changes(lpar=[], rpar=[])


def code_for(node: cst.CSTNode) -> str:
    return _RENDERER.code_for_node(node)


def _bare(argument: cst.Arg) -> str:
    return code_for(_with_gap(argument, cst.SimpleWhitespace(""), comma=False))


def _name(item: cst.Arg | cst.BaseDictElement) -> object:
    if isinstance(item, cst.Arg):
        return item.keyword.value if item.keyword else item.star
    key = getattr(item, "key", None)
    return key.evaluated_value if isinstance(key, cst.SimpleString) else None


def _gap_after(item: Any) -> cst.BaseParenthesizableWhitespace:
    if isinstance(item.comma, cst.Comma):
        return item.comma.whitespace_after
    return getattr(item, "whitespace_after_arg", cst.SimpleWhitespace(""))


def _with_gap(item: Any, gap: cst.BaseParenthesizableWhitespace, *, comma: bool) -> Any:
    mark = cst.Comma(whitespace_after=gap) if comma else cst.MaybeSentinel.DEFAULT
    if isinstance(item, cst.Arg):
        item = item.with_changes(whitespace_after_arg=cst.SimpleWhitespace("") if comma else gap)
    return item.with_changes(comma=mark)


def _kept(items: Sequence[Any], keep: Callable[[Any], bool]) -> list[Any]:
    """Without the others. The last one takes over the gap before the closing bracket."""
    kept = [item for item in items if keep(item)]
    if kept and kept[-1] is not items[-1]:
        own, closing = _gap_after(kept[-1]), _gap_after(items[-1])
        has_comment = isinstance(own, cst.ParenthesizedWhitespace) and own.first_line.comment
        if has_comment and isinstance(closing, cst.ParenthesizedWhitespace):
            closing = own.with_changes(last_line=closing.last_line)
        kept[-1] = _with_gap(kept[-1], closing, comma=isinstance(items[-1].comma, cst.Comma))
    return kept


def without(code: str, names: Collection[str]) -> str:
    """A call without these keywords, or a dict display without these keys."""
    node = parse_expression(code)
    part = "args" if isinstance(node, cst.Call) else "elements"
    return code_for(
        node.with_changes(
            **{part: _kept(getattr(node, part), lambda item: _name(item) not in names)}
        )
    )


class Call:
    def __init__(self, code: str) -> None:
        self._node: cst.Call = parse_expression(code)
        self.function = code_for(self._node.func)

    def texts(self, *names: str) -> list[str]:
        """The arguments with these keywords; "" selects positional ones, and no name all."""
        return [_bare(a) for a in self._node.args if not names or _name(a) in names]

    @property
    def is_hand_laid(self) -> bool:
        """Whether it hangs one argument under another, or holds comments."""
        gaps = (self._node.whitespace_before_args, *map(_gap_after, self._node.args))
        hangs = isinstance(gaps[0], cst.ParenthesizedWhitespace) and any(
            "\n" in code_for(g) for g in gaps[1:-1]
        )
        return hangs or any("#" in code_for(gap) for gap in gaps)

    def redirected(self, function: str, leading: Sequence[str], dropped: Collection[str]) -> str:
        """The same arguments, laid out as they were, given to another function."""
        gap = self._separator()
        added = [
            _with_gap(parse_expression(f"f({text})").args[0], gap, comma=True) for text in leading
        ]
        kept = _kept(self._node.args, lambda argument: _name(argument) not in dropped)
        return code_for(
            self._node.with_changes(func=parse_expression(function), args=[*added, *kept])
        )

    def with_keyword(self, text: str) -> str:
        """One more keyword argument, at the end."""
        new, arguments = parse_expression(f"f({text})").args[0], list(self._node.args)
        if arguments:
            closing, gap = _gap_after(arguments[-1]), self._separator()
            new_has_comma = isinstance(arguments[-1].comma, cst.Comma)
            if isinstance(closing, cst.ParenthesizedWhitespace) and isinstance(
                gap, cst.ParenthesizedWhitespace
            ):
                gap = gap.with_changes(first_line=closing.first_line)
                closing = closing.with_changes(first_line=cst.TrailingWhitespace())
            arguments[-1] = _with_gap(arguments[-1], gap, comma=True)
            new = _with_gap(new, closing, comma=new_has_comma)
        return code_for(self._node.with_changes(args=[*arguments, new]))

    def _separator(self) -> cst.BaseParenthesizableWhitespace:
        opening = self._node.whitespace_before_args
        if isinstance(opening, cst.ParenthesizedWhitespace):
            return opening.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=[])
        return cst.SimpleWhitespace(" ")
