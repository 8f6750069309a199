"""Passes a request's arguments through `prefix.prepare`."""

import ast

from codemods.analysis.clients import is_plain_client
from codemods.analysis.helpers import PREPARERS, helper_called
from codemods.analysis.modules import module_of
from codemods.analysis.requests import Request
from codemods.analysis.syntax import (
    Comprehension,
    ancestors,
    assigned,
    called_name,
    contains,
    function_of,
    last_name,
    parameters,
    parent,
    start,
    statement_of,
)
from codemods.analysis.variables import variable_of
from codemods.rewrite.draft import Draft, Obstacle, Preparation, require_editable
from codemods.rewrite.guards import clearing_edits
from codemods.rewrite.style import code_of, style_of

# Positional arguments, and the keywords that decide the type of the result.
STAY_AT_THE_CALL = ("", "stream", "output_format")


def require_preparable(request: Request) -> None:
    call = request.call
    require_editable(call)
    if call.func is not request.method and called_name(call) != "to_thread":
        raise Obstacle(call, "other code gets to change the request before it is sent")
    if len({ast.dump(client) for client in request.clients}) != 1 or (
        function_of(request.clients[0]) is not function_of(call)
    ):
        raise Obstacle(call, "the client cannot be named at the request")
    if not is_plain_client(request):
        raise Obstacle(call, "the client may be a wrapper")
    site = statement_of(call) if _can_hoist(request) else call
    if request.is_async and not _can_await(site):
        raise Obstacle(call, "the request is built where nothing can be awaited")


def _can_await(node: ast.AST) -> bool:
    function = function_of(node)
    return isinstance(function, ast.AsyncFunctionDef) or (
        function is None and module_of(node).source.is_notebook
    )


def _can_hoist(request: Request) -> bool:
    """Whether the arguments can be evaluated just before the request's statement."""
    statement = statement_of(request.call)
    simple = (
        ast.Assign
        | ast.AnnAssign
        | ast.Expr
        | ast.Return
        | ast.With
        | ast.AsyncWith
        | ast.For
        | ast.AsyncFor
    )
    if not isinstance(statement, simple) or not style_of(statement).stands_alone(statement):
        return False
    for outer in ancestors(request.call):
        if outer is statement:
            return True
        if isinstance(outer, ast.Lambda):
            # In a thread, a summary request does not hold up the event loop.
            if not request.is_async or parameters(outer) or not isinstance(parent(outer), ast.Call):
                return False
        elif isinstance(outer, ast.IfExp | ast.BoolOp | Comprehension):
            return False
        elif isinstance(outer, ast.withitem) and parent(outer).items[0] is not outer:
            names = {n.id for n in ast.walk(request.call) if isinstance(n, ast.Name)}
            if any(
                last_name(item.optional_vars) in names
                for item in parent(outer).items
                if item is not outer
            ):
                return False
    return False


def prepare(draft: Draft, request: Request, preparation: Preparation) -> None:
    from codemods.rewrite.arguments import Call

    call, style, statement = request.call, style_of(request.call), statement_of(request.call)
    helper = "prepare_async" if request.is_async else "prepare"
    function, leading = f"{preparation.prefix}.{helper}", [code_of(request.clients[0])]
    lead, hoist = "await " if helper == "prepare_async" else "", _can_hoist(request)
    if (
        helper == "prepare"
        and called_name(call) == "to_thread"
        and isinstance(parent(call), ast.Await)
    ):
        function, leading, lead = code_of(call.func), [function, *leading], "await "
    name = _variable_for(call)
    indent = style.indent(statement if hoist else call)
    hoisted: list[str] = []
    kept = preparation.results_kept
    edits = [clearing_edits(kept, indent + style.step)] if kept else []

    def render(code: str) -> str:
        old = Call(code)
        own = old.texts(*STAY_AT_THE_CALL)
        moved = [text for text in old.texts() if text not in own]
        room = style.room_after(f"{indent}{name} = {lead}")
        if old.is_hand_laid:
            prepared = lead + old.redirected(function, leading, dropped=STAY_AT_THE_CALL)
            for text in edits:
                prepared = lead + Call(prepared.removeprefix(lead)).with_keyword(text)
        else:
            prepared = lead + style.call(
                function,
                [*leading, *moved, *edits],
                indent,
                room if hoist else style.room(call) - len(old.function) - 4,
            )
        hoisted[:] = [f"{name} = {prepared}\n{indent}"]
        spread = f"**{name}" if hoist else f"**({prepared})" if lead else f"**{prepared}"
        arguments = [*(t for kind in STAY_AT_THE_CALL for t in old.texts(kind)), spread]
        comments = [old.comment_after(text) for text in arguments[:-1]]
        if all(comment in prepared for comment in comments):  # none left with its argument
            return f"{old.function}({', '.join(arguments)})"
        margin = style.indent(call)
        rows = zip(arguments, [*comments, ""], strict=True)
        lines = [f"{margin}{style.step}{text},  {comment}".rstrip() for text, comment in rows]
        return "\n".join([f"{old.function}(", *lines, f"{margin})"])

    draft.change(call, "prepare", render)
    if hoist:
        draft.change(statement, f"hoist {start(call)}", lambda code: hoisted[0] + code)


def _variable_for(call: ast.Call) -> str:
    module, function = module_of(call), function_of(call)
    for name in ("request", "prepared", "prepared_request", "append_only_request"):
        nodes = module.names.get(name, ())
        variables = {
            variable_of(node) for node in nodes if not isinstance(node, ast.Global | ast.Nonlocal)
        }
        is_ours = all(
            helper_called(getattr(assigned(b), "value", assigned(b))) in PREPARERS
            for v in variables
            for b in v.bindings
        )
        if not any(contains(v.scope, call) for v in variables) or (
            is_ours and any(v.scope is function for v in variables)
        ):
            return name
    return style_of(call).unused_name("request")
