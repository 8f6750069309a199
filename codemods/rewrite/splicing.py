"""Applies edits to the text of single nodes, leaving every other byte alone."""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from codemods.analysis.modules import Module
from codemods.analysis.syntax import ancestors

Render = Callable[[str], str]
# Stands for a removed statement until its emptied line is taken out.
REMOVED = "\0-"
# Marks a line that goes below this one, after any comment that ends it.
LINE_BELOW = "\0+{}\0+"


@dataclass(frozen=True)
class Change:
    node: ast.AST
    render: Render  # gets the node's text with the changes inside it already made
    is_last: bool = False  # of the changes to its node


class Text:
    """A module's text, addressed the way `ast` does: by line and UTF-8 column."""

    def __init__(self, module: Module) -> None:
        self._bytes = module.source.text.encode()
        self._line_starts = [0, *accumulate(len(line) + 1 for line in self._bytes.split(b"\n"))]

    def span(self, node: ast.AST) -> tuple[int, int]:
        strings = [outer for outer in ancestors(node) if isinstance(outer, ast.JoinedStr)]
        first, last = self._reported_span(node)
        if strings:
            # Before 3.12, positions inside a long f-string are unreliable.
            wanted = ast.unparse(node).encode()
            if self._bytes[first:last].replace(b'"', b"'") != wanted:
                outer_first, outer_last = self._reported_span(strings[-1])
                found = self._bytes.replace(b'"', b"'").find(wanted, outer_first, outer_last)
                return (found, found + len(wanted)) if found >= 0 else (first, last)
        return first, last

    def _reported_span(self, node: ast.AST) -> tuple[int, int]:
        assert isinstance(node, ast.expr | ast.stmt | ast.keyword)
        assert node.end_lineno is not None and node.end_col_offset is not None
        return (
            self._line_starts[node.lineno - 1] + node.col_offset,
            self._line_starts[node.end_lineno - 1] + node.end_col_offset,
        )

    def of(self, node: ast.AST) -> str:
        first, last = self.span(node)
        return self._bytes[first:last].decode()

    def edited(self, changes: Sequence[Change]) -> str:
        """Changes to one node apply in order; an outer node's come after its children's."""
        changes = sorted(changes, key=lambda change: change.is_last)
        spans = [(*self.span(change.node), change) for change in reversed(changes)]
        spans.sort(key=lambda span: (span[0], -span[1], len(list(ancestors(span[2].node)))))
        spans.reverse()
        text = self._render(0, len(self._bytes), spans)
        lines = re.sub(r"\0\+([^\0]*)\0\+(.*)", r"\2\n\1", text).split("\n")
        return "\n".join(line for line in lines if REMOVED not in line)

    def _render(self, first: int, last: int, spans: list[tuple[int, int, Change]]) -> str:
        pieces = []
        while spans and spans[-1][1] <= last:
            inner_first, inner_last, change = spans.pop()
            pieces.append(self._bytes[first:inner_first].decode())
            pieces.append(change.render(self._render(inner_first, inner_last, spans)))
            first = inner_last
        return "".join([*pieces, self._bytes[first:last].decode()])
