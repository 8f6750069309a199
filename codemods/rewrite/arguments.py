"""Edits a call's arguments or a dict's entries with libcst, keeping layout and comments."""

from collections.abc import Collection, Sequence
from typing import Any

import libcst as cst

Gap = cst.BaseParenthesizableWhitespace

_RENDERER = cst.Module(body=[])
_NO_GAP = cst.SimpleWhitespace("")


def parse_expression(code: str) -> Any:
    return cst.parse_expression(f"({code})").with_changes(lpar=[], rpar=[])


def code_for(node: cst.CSTNode) -> str:
    return _RENDERER.code_for_node(node)


def _bare(argument: cst.Arg) -> str:
    return code_for(_with_gap(argument, _NO_GAP, comma=False))


def _name(item: cst.Arg | cst.BaseDictElement) -> object:
    if isinstance(item, cst.Arg):
        return item.keyword.value if item.keyword else item.star
    key = getattr(item, "key", None)
    return key.evaluated_value if isinstance(key, cst.SimpleString) else None


def _gap_after(item: Any) -> Gap:
    if isinstance(item.comma, cst.Comma):
        return item.comma.whitespace_after
    return getattr(item, "whitespace_after_arg", _NO_GAP)


def _with_gap(item: Any, gap: Gap, *, comma: bool) -> Any:
    mark = cst.Comma(whitespace_after=gap) if comma else cst.MaybeSentinel.DEFAULT
    if isinstance(item, cst.Arg):
        item = item.with_changes(whitespace_after_arg=_NO_GAP if comma else gap)
    return item.with_changes(comma=mark)


def _has_comment(node: cst.CSTNode) -> bool:
    return "#" in code_for(node)


def _joined(before: Gap, after: Gap, *, is_last: bool) -> Gap:
    """The one gap that is left when the item between two goes.

    The comment that ends the item's line goes with it, if no other code is on that line. Comments
    on lines of their own all stay: they may be about the items that follow.
    """
    if isinstance(before, cst.ParenthesizedWhitespace):
        if isinstance(after, cst.ParenthesizedWhitespace):
            lines = [*before.empty_lines, *after.empty_lines]
            return after.with_changes(first_line=before.first_line, empty_lines=lines)
        return after if is_last and not _has_comment(before) else before
    ends_a_shared_line = isinstance(after, cst.ParenthesizedWhitespace) and not before.empty
    return after if is_last or ends_a_shared_line or _has_comment(after) else before


def _kept(
    items: Sequence[Any], gaps: Sequence[Gap], names: Collection[str]
) -> tuple[list[Any], list[Gap]]:
    """The items without these names. `gaps` lie around the items, from bracket to bracket."""
    kept, kept_gaps = [], [gaps[0]]
    for item, after in zip(items, gaps[1:], strict=True):
        if _name(item) in names:
            kept_gaps[-1] = _joined(kept_gaps[-1], after, is_last=item is items[-1])
        else:
            kept.append(item)
            kept_gaps.append(after)
    if kept and not isinstance(items[-1].comma, cst.Comma):
        kept[-1] = _without_comma(kept[-1])
    return kept, kept_gaps


def _without_comma(item: Any) -> Any:
    if isinstance(item.comma, cst.Comma) and _has_comment(item.comma.whitespace_before):
        return item  # the comma leads the next line, and the item's comment is in front of it
    return item.with_changes(comma=cst.MaybeSentinel.DEFAULT)


def _followed_by(item: Any, gap: Gap) -> Any:
    if isinstance(item.comma, cst.Comma):
        return item.with_changes(comma=item.comma.with_changes(whitespace_after=gap))
    return _with_gap(item, gap, comma=False)


def _call_without(call: cst.Call, names: Collection[str]) -> cst.Call:
    gaps = [call.whitespace_before_args, *map(_gap_after, call.args)]
    kept, (opening, *others) = _kept(call.args, gaps, names)
    arguments = list(map(_followed_by, kept, others))
    return call.with_changes(whitespace_before_args=opening, args=arguments)


def _dict_without(display: cst.Dict, names: Collection[str]) -> cst.Dict:
    if not display.elements:
        return display
    # Unlike a call's closing bracket, a brace owns the gap in front of it.
    between = map(_gap_after, display.elements[:-1])
    gaps = [display.lbrace.whitespace_after, *between, display.rbrace.whitespace_before]
    kept, (opening, *others) = _kept(display.elements, gaps, names)
    closing = others.pop() if kept else _NO_GAP
    return display.with_changes(
        lbrace=cst.LeftCurlyBrace(whitespace_after=opening),
        elements=list(map(_followed_by, kept, [*others, _NO_GAP])),
        rbrace=cst.RightCurlyBrace(whitespace_before=closing),
    )


def without(code: str, names: Collection[str]) -> str:
    """A call without these keywords, or a dict display without these keys."""
    node = parse_expression(code)
    if isinstance(node, cst.Call):
        return code_for(_call_without(node, names))
    return code_for(_dict_without(node, names))


class Call:
    def __init__(self, code: str) -> None:
        self._node: cst.Call = parse_expression(code)
        self.function = code_for(self._node.func)

    def texts(self, *names: str) -> list[str]:
        """The arguments with these keywords; "" selects positional ones, and no name all."""
        return [_bare(a) for a in self._node.args if not names or _name(a) in names]

    def comment_after(self, text: str) -> str:
        """The comment that follows one of `texts()` on its line, or ""."""
        gap = next(_gap_after(each) for each in self._node.args if _bare(each) == text)
        comment = gap.first_line.comment if isinstance(gap, cst.ParenthesizedWhitespace) else None
        return comment.value if comment else ""

    @property
    def is_hand_laid(self) -> bool:
        """Whether it hangs one argument under another, or holds comments."""
        gaps = (self._node.whitespace_before_args, *map(_gap_after, self._node.args))
        hangs = isinstance(gaps[0], cst.ParenthesizedWhitespace) and any(
            "\n" in code_for(g) for g in gaps[1:-1]
        )
        return hangs or any(map(_has_comment, gaps))

    def redirected(self, function: str, leading: Sequence[str], dropped: Collection[str]) -> str:
        """The same arguments, laid out as they were, given to another function."""
        gap = self._separator()
        added = [
            _with_gap(parse_expression(f"f({text})").args[0], gap, comma=True) for text in leading
        ]
        call = _call_without(self._node, dropped)
        opening = call.whitespace_before_args
        if added and isinstance(opening, cst.ParenthesizedWhitespace):
            # Comments above the first argument stay above it.
            above_first = opening.with_changes(first_line=cst.TrailingWhitespace())
            added[-1] = _followed_by(added[-1], above_first)
            call = call.with_changes(whitespace_before_args=opening.with_changes(empty_lines=[]))
        return code_for(
            call.with_changes(func=parse_expression(function), args=[*added, *call.args])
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

    def _separator(self) -> Gap:
        opening = self._node.whitespace_before_args
        if isinstance(opening, cst.ParenthesizedWhitespace):
            return opening.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=[])
        return cst.SimpleWhitespace(" ")
