"""Tells the edits of old tool results that are made for size, and lose nothing new."""

import ast
from collections.abc import Iterator

from codemods.analysis.conversations import Conversation
from codemods.analysis.edits import region_of, with_helpers
from codemods.analysis.evidence import Depends, is_by_size, is_structural, tests_in
from codemods.analysis.limits import evidence_for
from codemods.analysis.marks import Mark
from codemods.analysis.syntax import assigned, entry, is_store, string


def blanking_marks(edit: ast.AST, conversation: Conversation) -> Iterator[Mark]:
    """A mask, a summary or a note that points elsewhere gets none, and so wins at once."""
    (evidence,) = evidence_for(conversation)
    code = with_helpers(region_of(edit))
    found = evidence.occasion(code[0].body[0] if isinstance(code[0], ast.FunctionDef) else code[0])
    for place in code:
        for test in tests_in(place):
            found |= evidence.of_test(test)
        for span in (node for node in ast.walk(place) if isinstance(node, ast.Slice)):
            found |= evidence.of(span)
            found |= Depends.SIZE if isinstance(span.upper, ast.UnaryOp) else Depends.NOTHING
    if not is_by_size(found):
        return
    for result, content in (pair for place in code for pair in _new_contents(place)):
        made_of = evidence.of(content)
        if Depends.OUTSIDE not in made_of:
            helper = "cleared" if is_structural(made_of) else "shortened"
            yield Mark(content, helper, "ClearToolResults", ahead=result)


def _new_contents(code: ast.AST) -> Iterator[tuple[ast.Name, ast.expr]]:
    """`block["content"] = new` and `{**block, "content": new}`, but not a whole message's."""
    for node in ast.walk(code):
        match node:
            case ast.Subscript(value=ast.Name() as block, slice=key) if is_store(node):
                if string(key) == "content" and (content := assigned(node)):
                    yield block, content
            case ast.Dict(keys=[None, _], values=[ast.Name() as block, _]):
                content = entry(node, "content")
                if content and not isinstance(content, ast.Name | ast.ListComp):
                    yield block, content
