"""Code that expects a reply's first block to be its text."""

import ast
from collections.abc import Iterator

from codemods.analysis.conversations import Conversation
from codemods.analysis.flow import aliases
from codemods.analysis.replies import first_blocks
from codemods.analysis.syntax import function_of, last_name, parent, statement_of, string
from codemods.rules.rule import Cause, Need, Rule


def find(conversation: Conversation) -> Iterator[Cause]:
    message = "the first block is read as text, but newer models put their thinking first"
    for request in conversation.requests:
        sends = [send for send in conversation.sends if send.request is request]
        fields = {block: _fields_read(block) for block in first_blocks(request)}
        aware = {_place(block) for block, read in fields.items() if "thinking" in read}
        for block, read in fields.items():
            if "text" in read and _place(block) not in aware:
                yield Cause(block, message, Need.TEXT_BLOCKS, True, sends)


def _place(node: ast.AST) -> ast.AST:
    return function_of(node) or statement_of(node)


def _fields_read(block: ast.AST) -> set[str | None]:
    readers = [parent(alias) for alias in aliases(block)]
    keys = (key for r in readers for key in (getattr(r, "slice", None), *getattr(r, "args", ())))
    compared = (c for r in readers for c in getattr(parent(r), "comparators", ()))
    return {
        *map(last_name, readers),
        *map(string, keys),
        *(string(c) for c in compared if string(c) != "text"),
    }


RULE = Rule(
    name="first-block-text",
    summary="`content[0].text` is read from a reply",
    why="Newer models think by default, and a thinking block has no `text`, so this raises.",
    becomes="The expression reads the reply's first text block, wherever it stands.",
    remedy="reads the first text block",
    cost="",
    steps=('Replace `{code}` with the text of the first block whose `type` is `"text"`.',),
    example="text_only",
    find=find,
)
