"""Rewrites `content[0].text` to read the reply's first text block."""

import ast

from codemods.analysis.flow import Value, origins
from codemods.analysis.modules import module_of
from codemods.analysis.replies import reply_behind
from codemods.analysis.syntax import (
    ancestors,
    called_name,
    function_of,
    last_name,
    own_nodes,
    parent,
    string,
)
from codemods.analysis.vocabulary import mentions
from codemods.rewrite.draft import Draft
from codemods.rewrite.style import code_of, style_of

TEXT_TESTS = ("text", "TextBlock", "BetaTextBlock")


def read_text_blocks(draft: Draft, first: ast.AST) -> None:
    assert isinstance(first, ast.Subscript)
    siblings = _same_blocks(first)
    is_plain = all(_field_read(block) == "text" or _text_test(block) for block in siblings)
    for block in map(_FirstBlock, siblings):
        if not is_plain:
            block.skip_thinking(draft)
        elif test := _text_test(block.node):
            block.test_every_block(draft, test)
        else:
            block.take_first_text(draft)


def _same_blocks(block: ast.Subscript) -> list[ast.Subscript]:
    """Every mention of this first block in the function, such as a test of its type."""
    place = function_of(block) or module_of(block).tree
    subscripts = (node for node in own_nodes(place) if isinstance(node, ast.Subscript))
    made = set(origins(Value(reply_behind(block.value) or block.value)))
    return [
        node
        for node in subscripts
        if ast.dump(node) == ast.dump(block)
        and made == set(origins(Value(reply_behind(node.value) or node.value)))
    ]


def _field_read(block: ast.AST) -> str | None:
    reader = parent(block)
    return (
        reader.attr if isinstance(reader, ast.Attribute) else string(getattr(reader, "slice", None))
    )


def _text_test(block: ast.AST) -> ast.expr | None:
    """The expression that asks whether this is a text block."""
    reader = parent(block)
    if called_name(reader) in ("hasattr", "isinstance") and mentions(reader.args[-1], *TEXT_TESTS):
        test: ast.expr = reader
        return test
    match parent(reader):
        case ast.Compare(ops=[ast.Eq() | ast.NotEq()], comparators=[kind]) as comparison:
            return comparison if (_field_read(block), string(kind)) == ("type", "text") else None
    return None


class _FirstBlock:
    def __init__(self, node: ast.Subscript) -> None:
        self.node = node
        self._quote = style_of(node).quote
        self._strings = [outer for outer in ancestors(node) if isinstance(outer, ast.JoinedStr)]
        if self._strings:
            self._quote = "'" if code_of(self._strings[-1]).endswith('"') else '"'
        names = {last_name(part) for part in ast.walk(node)}
        self._name = next(n for n in ("block", "b", "part") if n not in names)
        self._is_object = any(isinstance(o.node, ast.Attribute) for o in origins(Value(node.value)))

    def take_first_text(self, draft: Draft) -> None:
        self._take_first(draft, self._is_text())

    def test_every_block(self, draft: Draft, test: ast.expr) -> None:
        is_negative = isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.NotEq)
        each = code_of(test).replace(code_of(self.node), self._name)
        tests = f"{each} for {self._name} in {code_of(self.node.value)}"
        draft.change(
            test, "text", lambda _: self._call(test, "all" if is_negative else "any", tests)
        )

    def skip_thinking(self, draft: Draft) -> None:
        kinds = ", ".join(map(self._quoted, ("thinking", "redacted_thinking")))
        self._take_first(draft, f"{self._read('type')} not in ({kinds})")

    def _take_first(self, draft: Draft, test: str) -> None:
        """A reply with no such block, or a mock of one, still gives its first block, or raises."""
        content, each = self.node.value, f"{self._name} for {self._name} in"
        if any(isinstance(node, ast.Call) for node in ast.walk(content)):  # it must run only once
            draft.change(content, "text", lambda code: f"[{each} {code} if {test}]")
        else:
            blocks = f"({each} {code_of(content)} if {test})"
            draft.change(self.node, "text", lambda code: f"next({blocks}, {code})")
        draft.fit(self.node)

    def _is_text(self) -> str:
        """A test may fake a block that has a `text` but no `type`."""
        if self._is_object:
            return f"hasattr({self._name}, {self._quoted('text')})"
        return f"{self._read('type')} == {self._quoted('text')}"

    def _quoted(self, word: str) -> str:
        return self._quote + word + self._quote

    def _read(self, field: str) -> str:
        return self._name + (f".{field}" if self._is_object else f"[{self._quoted(field)}]")

    def _call(self, place: ast.AST, function: str, generator: str) -> str:
        if self._strings:
            return f"{function}({generator})"
        call = style_of(place).call_at(place, function, generator)
        return call.replace(f"{generator},\n", f"{generator}\n")
