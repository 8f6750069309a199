"""Rewrites `content[0].text` to read the reply's text blocks."""

import ast
import re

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
            block.join_texts(draft)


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

    def join_texts(self, draft: Draft) -> None:
        reader, content = parent(self.node), code_of(self.node.value)
        suffix = code_of(reader).removeprefix(content)

        def render(code: str) -> str:
            edited = code.removesuffix(suffix) if suffix != code_of(reader) else content
            texts = f"{self._read('text')} for {self._name} in {edited} if {self._is_text()}"
            # What follows the content is only `[0].text`, so each `#` in it opens a comment.
            comments = re.findall("#.*", suffix) if suffix != code_of(reader) else []
            inside = style_of(reader).indent(reader) + style_of(reader).step
            texts = f"\n{inside}".join([*comments, texts])
            return self._call(reader, f"{self._quoted('')}.join", texts)

        draft.change(reader, "text", render)

    def test_every_block(self, draft: Draft, test: ast.expr) -> None:
        is_negative = isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.NotEq)
        each = code_of(test).replace(code_of(self.node), self._name)
        tests = f"{each} for {self._name} in {code_of(self.node.value)}"
        draft.change(
            test, "text", lambda _: self._call(test, "all" if is_negative else "any", tests)
        )

    def skip_thinking(self, draft: Draft) -> None:
        """A reply that is all thinking still gives its first block, as it did."""
        kinds = ", ".join(map(self._quoted, ("thinking", "redacted_thinking")))
        test = f"{self._read('type')} not in ({kinds})"
        blocks = f"({self._name} for {self._name} in {code_of(self.node.value)} if {test})"
        draft.replace(self.node, f"next({blocks}, {code_of(self.node)})")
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
