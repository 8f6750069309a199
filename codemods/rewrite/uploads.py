"""Replaces a URL source with one upload, where the message is made."""

import ast
from itertools import takewhile

from codemods.analysis.conversations import Conversation
from codemods.analysis.fingerprints import fingerprint
from codemods.analysis.flow import aliases, next_aliases
from codemods.analysis.lists import GROWERS
from codemods.analysis.symbols import means_the_same
from codemods.analysis.syntax import (
    ancestors,
    called_name,
    entry,
    function_of,
    is_store,
    keyword,
    method_call,
    parent,
    statement_of,
    string,
)
from codemods.rewrite.draft import Draft, Obstacle
from codemods.rewrite.ledgers import platform_option
from codemods.rewrite.style import code_of, style_of
from codemods.settings import Settings


def upload_at_source(
    draft: Draft, source: ast.AST, conversation: Conversation, settings: Settings
) -> None:
    request = conversation.requests[0]
    url, model = entry(source, "url"), keyword(request.call, "model")
    if not isinstance(source, ast.Dict) or len(source.keys) != 2 or url is None or model is None:
        raise Obstacle(source, "the source is not a plain URL")
    # A view is built for each request, so it would upload each time.
    if conversation.is_stored or any(
        d.loop or conversation.is_view(d.made)
        for d in conversation.derivations
        if not isinstance(d.made, ast.Subscript)
    ):
        raise Obstacle(source, "the message is made again for each request")
    if _is_read(source, conversation):
        raise Obstacle(source, "other code reads the file's block")
    if not all(_is_named_at(source, node) for node in (request.clients[0], model)):
        raise Obstacle(source, "the client or model cannot be named here")
    if request.is_async and not isinstance(function_of(source), ast.AsyncFunctionDef):
        raise Obstacle(source, "nothing can be awaited here")
    if len({fingerprint(send.argument("model")) for send in conversation.sends}) > 1:
        raise Obstacle(source, "the model can change")
    helper = "await " * request.is_async + draft.helper(
        source, "upload_url" + "_async" * request.is_async
    )
    arguments: tuple[str, ...] = (
        code_of(request.clients[0]),
        code_of(url),
        f"model={code_of(model)}",
    )
    if platform := platform_option(request, settings):
        arguments += (f"platform={style_of(source).literal(platform)}",)
    if style_of(source).has_comment(source) and "\n" in code_of(source):
        raise Obstacle(source, "replacing it would lose a comment")
    style, statement = style_of(source), statement_of(source)
    call = style.call_at(source, helper, *arguments)
    if "\n" in call and parent(source) is not statement and _runs_with_statement(source):
        name, indent = draft.variable(source, "source"), style.indent(statement)
        call = style.call(helper, arguments, indent, style.room_after(f"{indent}{name} = "))
        draft.insert_before(statement, f"{name} = {call}")
        call = name
    draft.replace(source, call)


def _is_read(source: ast.AST, conversation: Conversation) -> bool:
    """Whether the source, or a block or message around it, is used for more than sending."""
    holders = [source]
    for holder in holders:
        for use in aliases(holder):
            outer = parent(use)
            if isinstance(outer, ast.Dict | ast.List):
                holders += [outer] if outer not in (*holders, *conversation.lists) else []
            elif not (is_store(use) or next_aliases(use) or isinstance(use, ast.arg)):
                call = method_call(use) or outer
                if called_name(call) not in GROWERS:
                    return True
    return any(
        "source" in map(string, [getattr(part, "slice", None), *getattr(part, "args", [])[:1]])
        for part in conversation.parts
        if isinstance(part, ast.Subscript | ast.Call)
    )


def _runs_with_statement(node: ast.AST) -> bool:
    """Whether it is evaluated exactly once, whenever its statement is."""
    statement = statement_of(node)
    between = takewhile(lambda outer: outer is not statement, ancestors(node))
    is_plain = all(isinstance(o, ast.Dict | ast.List | ast.Call | ast.keyword) for o in between)
    is_simple = isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr | ast.Return)
    return is_plain and is_simple and style_of(node).stands_alone(statement)


def _is_named_at(place: ast.AST, expression: ast.expr) -> bool:
    nodes = list(ast.walk(expression))
    is_plain = not any(isinstance(node, ast.Call | ast.Await) for node in nodes)
    names = (node for node in nodes if isinstance(node, ast.Name))
    return is_plain and all(means_the_same(name, place) for name in names)
