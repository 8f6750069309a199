"""Keeps a program's own trimming as the fallback for models that do not run the check."""

import ast

from codemods.analysis.blanking import blanking_marks
from codemods.analysis.conversations import Conversation
from codemods.analysis.evidence import is_by_size, tests_in
from codemods.analysis.flow import aliases
from codemods.analysis.limits import basis_of
from codemods.analysis.modules import module_of
from codemods.analysis.symbols import callers
from codemods.analysis.syntax import (
    Loop,
    block_of,
    called_name,
    contains,
    function_of,
    integer,
    last_name,
    lineage,
    method_call,
    parent,
    results,
    statement_of,
    string,
)
from codemods.analysis.variables import variable_of
from codemods.rewrite.draft import Draft, Obstacle
from codemods.rewrite.style import code_of, style_of

OWN_RULES = ("context_management", "extra_body")
GATHERING = ("isinstance", "get", "getattr", "append", "extend")


def guard_cut(
    draft: Draft, cut: ast.AST, conversation: Conversation, history: str, prefix: str
) -> ast.stmt:
    """Makes a limit on the number of messages ask for a summary first. Returns the limit's code."""
    if not is_by_size(basis_of(cut, conversation)):
        raise Obstacle(cut, "this cut is not a size limit")
    statement = statement_of(cut)
    outer = parent(statement)
    limit = _length_limit(outer.test, history) if isinstance(outer, ast.If | ast.While) else None
    is_guarded = limit is not None and not outer.orelse
    body = outer.body if is_guarded else [statement]
    if not all(_only_cuts(inner, history) for inner in body):
        raise Obstacle(cut, "the limit does more than drop the oldest messages")
    _require_beside_request(outer if is_guarded else statement, conversation)
    # Any other limit leaves a number of messages that depends on when it last cut.
    keep = limit if isinstance(outer, ast.While) and is_guarded else _tail_length(cut)
    if keep is None or (limit is not None and code_of(limit) != code_of(keep)):
        raise Obstacle(cut, "the limit does not keep a fixed number of messages")
    if not is_guarded:
        draft.guard(statement, f"not {prefix}.compacts({history}, keep={code_of(keep)})")
        return statement
    _ask_first(draft, outer, prefix, [history, f"keep={code_of(keep)}"])
    guard: ast.stmt = outer
    return guard


def guard_summary(draft: Draft, tail: ast.AST, history: str, prefix: str) -> ast.If:
    """Lets the server summarise first, where a size test leads to the program's own summary."""
    branch, keep = parent(statement_of(tail)), _tail_length(tail)
    if not isinstance(branch, ast.If) or branch.orelse or not _length_limit(branch.test, history):
        raise Obstacle(tail, "the summary is not the answer to a size test beside it")
    if keep is None or not _is_constant(keep, tail):
        raise Obstacle(tail, "the kept tail is not a fixed number of messages")
    rebuilt = getattr(branch.body[-1], "value", None)
    last_part = rebuilt.right if isinstance(rebuilt, ast.BinOp) else rebuilt
    if isinstance(rebuilt, ast.List) and rebuilt.elts:
        last_part = getattr(rebuilt.elts[-1], "value", None)
    heads = [n for n in ast.walk(branch.body[-1]) if isinstance(n, ast.Subscript) and n is not tail]
    if last_part is None or last_part not in aliases(tail) or any(map(_is_read, heads)):
        raise Obstacle(tail, "more than a summary and a tail is kept")
    _ask_first(draft, branch, prefix, [history, f"keep={code_of(keep)}", "now=True"])
    return branch


def _is_read(item: ast.Subscript) -> bool:
    return isinstance(item.ctx, ast.Load)


def _require_beside_request(statement: ast.stmt, conversation: Conversation) -> None:
    sends = conversation.lifetime.sends_within
    for outer in map(parent, lineage(statement)):
        if isinstance(outer, ast.If | ast.ExceptHandler) and not sends(outer):
            raise Obstacle(statement, "the limit applies only at times")


def _ask_first(draft: Draft, branch: ast.If | ast.While, prefix: str, arguments: list[str]) -> None:
    style, test = style_of(branch), branch.test
    lead = f"{code_of(test)} and not {prefix}.compacts"
    draft.replace(test, style.call(lead, arguments, style.indent(branch), style.room(test)))


def _is_constant(count: ast.expr, near: ast.AST) -> bool:
    if isinstance(count, ast.Name):
        variable = variable_of(count)
        return variable.scope is module_of(near).tree and len(variable.bindings) == 1
    return bool(integer(count))


def _length_limit(test: ast.expr, history: str) -> ast.expr | None:
    match test:
        case ast.Compare(left=left, ops=[ast.Gt() | ast.GtE()], comparators=[limit]):
            return limit if code_of(left) == f"len({history})" else None
    return None


def _tail_length(cut: ast.AST) -> ast.expr | None:
    match cut:
        case ast.Subscript(slice=ast.Slice(lower=ast.UnaryOp(operand=count), upper=None)):
            return count
        case ast.Subscript(slice=ast.Slice(lower=None, upper=ast.UnaryOp(operand=count))):
            return count
    return None


def _only_cuts(statement: ast.stmt, history: str) -> bool:
    match statement:
        case ast.Assign(
            targets=[target], value=ast.Subscript(value=source, slice=ast.Slice(upper=None))
        ):
            return code_of(target).removesuffix("[:]") == code_of(source) == history
        case ast.Delete(targets=[ast.Subscript(value=source, slice=index)]):
            from_start = integer(index) == 0 or (
                isinstance(index, ast.Slice)
                and not integer(index.lower)
                and not last_name(index.lower)
            )
            return from_start and code_of(source) == history
        case ast.Expr(value=call):
            return code_of(call) == f"{history}.pop(0)"
    return False


def guard_blanking(
    draft: Draft, edit: ast.AST, conversation: Conversation, prefix: str
) -> tuple[list[ast.AST], ast.expr]:
    """Runs the blanking function on older models only. Returns its code and its keep count."""
    function = function_of(edit)
    if (
        not isinstance(function, ast.FunctionDef)
        or conversation.lifetime.sends_within(function)
        or results(function)
    ):
        raise Obstacle(edit, "the blanking is mixed with other work")
    calls = callers(function)
    here = {function_of(request.call) for request in conversation.requests}
    effects = (node.value for node in ast.walk(function) if isinstance(node, ast.Expr))
    is_quiet = all(string(e) or called_name(e) in ("append", "extend") for e in effects)
    if not is_quiet or not all(
        isinstance(parent(c), ast.Expr) and function_of(c) in here for c in calls
    ):
        raise Obstacle(edit, "the blanking is mixed with other work")
    for call in calls:
        _require_beside_request(statement_of(call), conversation)
        _require_last_before_request(statement_of(call), conversation)
    if any(send.argument(name) for send in conversation.sends for name in OWN_RULES):
        raise Obstacle(edit, "the request may have a clearing rule of its own")
    keep = _results_kept(edit, function, conversation)
    for call in calls:
        draft.guard(statement_of(call), f"not {prefix}.is_checked")
    return [function, *calls], keep


def _require_last_before_request(statement: ast.stmt, conversation: Conversation) -> None:
    """The server counts at the request, so no result may be added between the two."""
    block = block_of(statement)
    at = block.index(statement)
    next_round = block[:at] if isinstance(parent(statement), Loop) else []
    for later in (*block[at + 1 :], *next_round):
        if conversation.lifetime.sends_within(later):
            if not isinstance(later, Loop):
                return
            break
        if any(contains(later, use) and method_call(use) for use in conversation.uses):
            break
    raise Obstacle(statement, "results are added between the blanking and the request")


def _results_kept(edit: ast.AST, function: ast.FunctionDef, conversation: Conversation) -> ast.expr:
    """The server clears every result but the newest few, so the program must do just that."""
    marks = list(blanking_marks(edit, conversation))
    loop = parent(statement_of(edit))
    if [mark.helper for mark in marks] != ["cleared"] or not isinstance(loop, ast.For):
        raise Obstacle(edit, "old results are not simply blanked")
    is_loops_own = last_name(marks[0].ahead) == last_name(loop.target)
    if not is_loops_own or not _takes_all_in_order(function, loop):
        raise Obstacle(edit, "only some old results are blanked")
    keep = _tail_length(loop.iter)
    if keep is None or not _is_constant(keep, conversation.requests[0].call):
        raise Obstacle(edit, "the number of results to keep is not a constant")
    return keep


def _takes_all_in_order(function: ast.FunctionDef, loop: ast.For) -> bool:
    """Whether nothing but roles and types, and the loop's own slice, picks the results."""
    tested = {node for test in tests_in(function) for node in ast.walk(test)}
    for node in (inner for statement in function.body for inner in ast.walk(statement)):
        match node:
            case ast.Slice(step=step) if step or parent(node) is not loop.iter:
                return False
            case ast.Subscript(slice=index) if not isinstance(index, ast.Slice):
                if string(index) is None:
                    return False
            case ast.Call() if called_name(node) not in GATHERING:
                return False
            case ast.Break() | ast.Return() | ast.While():
                return False
        if node in tested and {last_name(node), string(node)} & {"name", "id", "tool_use_id"}:
            return False
    return True


def clearing_edits(keep: ast.expr, indent: str) -> str:
    """Without a trigger the server would wait for 100,000 tokens."""
    style = style_of(keep)
    count = f'{{"type": "tool_uses", "value": {code_of(keep)}}}'
    fields = ('"type": "clear_tool_uses_20250919",', f'"trigger": {count},', f'"keep": {count},')
    lines = ["{", *(style.step + field for field in fields), "}"]
    body = "".join(f"{indent}{style.step}{line}\n" for line in lines)
    return f"edits=[\n{body}{indent}]".replace('"', style.quote)
