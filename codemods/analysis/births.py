"""The statements after which a history is certainly a new one. Only the forms here count."""

import ast
from collections.abc import Iterator, Sequence

from codemods.analysis.decorators import may_keep_result
from codemods.analysis.flow import GETTERS, aliases, copied
from codemods.analysis.lists import is_fresh, is_kept
from codemods.analysis.memo import settled
from codemods.analysis.places import constructions
from codemods.analysis.symbols import callers, definitions, is_self, resolve
from codemods.analysis.syntax import (
    Def,
    Loop,
    assigned,
    block_of,
    called_name,
    entry,
    integer,
    is_store,
    keyword,
    lineage,
    method_call,
    own_nodes,
    parent,
    receiver_of,
    results,
    start,
    statement_of,
    string,
)

Jump = ast.Return | ast.Raise | ast.Continue | ast.Break


def births_of(roots: Sequence[ast.AST], *, one_turn: bool) -> Iterator[ast.stmt]:
    for root in roots:
        if one_turn or starts_anew(root):
            yield from _births_from(root, is_lasting=is_kept(root), climbs=not is_shared(root))
        for call in filter(None, map(method_call, aliases(root))):
            if called_name(call) == "clear" and is_reset(call):
                yield from _births_from(call, is_lasting=True, climbs=True)


def _births_from(first: ast.AST, *, is_lasting: bool, climbs: bool) -> Iterator[ast.stmt]:
    """Its own statement, and each call that is sure to run that."""
    starts = [first]
    for made in starts:
        statement = statement_of(made)
        while _is_sure_within(statement):
            statement = parent(statement)
        yield statement
        owner = parent(statement)
        above: Sequence[ast.Call] = ()
        if isinstance(owner, Def) and _always_runs(statement, is_lasting=is_lasting):
            above = callers(owner)
        elif isinstance(owner, ast.ClassDef):
            above = constructions(owner)
        if climbs:
            starts += (call for call in above if call not in starts and _is_taken(call))


def starts_anew(root: ast.AST) -> bool:
    """False for a list that is loaded, received, or made only when there is none yet."""
    if not is_fresh(root):
        return False
    outer = parent(root)
    if isinstance(outer, ast.keyword) and outer.arg == "default_factory":
        return True
    if isinstance(outer, ast.Dict | ast.keyword):
        return isinstance(parent(parent(outer)), ast.Module | Def) and _is_taken(root)
    return isinstance(outer, ast.Assign | ast.AnnAssign | ast.Return) or (
        not is_kept(root) and isinstance(outer, ast.Call) and _is_taken(root)
    )


def _is_taken(made: ast.AST) -> bool:
    """False for a fallback, as in `found or Session()` and `setdefault(user, Session())`."""
    for node in lineage(made):
        outer = parent(node)
        if isinstance(node, ast.stmt):
            return True
        if isinstance(outer, ast.BoolOp | ast.IfExp):
            return False
        if called_name(outer) in (*GETTERS, "getattr", "next") and node in outer.args[1:]:
            return False
    return False  # a lambda runs it, if anything does


def _is_sure_within(statement: ast.stmt) -> bool:
    """Whether what follows the enclosing `with` or `try` can count on this having run."""
    outer = parent(statement)
    if not isinstance(outer, ast.With | ast.AsyncWith | ast.Try) or statement not in outer.body:
        return False
    if not isinstance(outer, ast.Try) or statement is outer.body[0]:
        return True
    return all(isinstance(handler.body[-1], Jump) for handler in outer.handlers)


def _always_runs(statement: ast.stmt, *, is_lasting: bool) -> bool:
    """False after an early return, which may leave or hand back the old history."""
    function = parent(statement)
    if may_keep_result(function):
        return False
    if isinstance(statement, ast.Return) and len(results(function)) > 1:
        return False
    exits = (node for node in own_nodes(function) if isinstance(node, ast.Return))
    return all(
        not is_lasting and isinstance(early.value, ast.Constant | None)
        for early in exits
        if start(early) < start(statement)
    )


@settled(False)
def is_shared(root: ast.AST) -> bool:
    """Whether several objects may hold this list, so that a new object is no new history."""
    owner = parent(statement_of(root))
    if isinstance(owner, ast.ClassDef) and isinstance(parent(root), ast.Assign | ast.AnnAssign):
        # A library's model copies its defaults for each object.
        return all(isinstance(s, ast.ClassDef) for base in owner.bases for s in resolve(base))
    uses = aliases(root)
    holders = {use for use in uses if isinstance(use, ast.Attribute) and is_store(use)}
    if not holders:
        return False
    for use in uses:
        if isinstance(use, ast.Attribute) and use not in holders and not is_own(use.value):
            taken = parent(use) if copied(parent(use)) is use else use
            if holders.intersection(aliases(taken)):
                return True
    return len({call for call in map(_constructor_given, uses) if call}) > 1


def is_own(node: ast.AST) -> bool:
    """Whether this names the object that its method was called on."""
    return isinstance(node, ast.Name) and any(map(is_self, definitions(node)))


def _constructor_given(use: ast.AST) -> ast.Call | None:
    call = parent(parent(use)) if isinstance(parent(use), ast.keyword) else parent(use)
    if isinstance(call, ast.Call) and any(isinstance(s, ast.ClassDef) for s in resolve(call.func)):
        return call
    return None


def skips_rest(statement: ast.stmt) -> bool:
    """Whether it may leave its block early, and the program go on."""
    for node in (statement, *own_nodes(statement)):
        if isinstance(node, ast.Return):
            return True
        if isinstance(node, ast.Continue):
            loop = next(outer for outer in lineage(node) if isinstance(outer, Loop))
            if statement not in lineage(loop):
                return True
    return False


def is_reset(clear: ast.Call) -> bool:
    """Tells a reset from a `clear()` after which the list is filled again."""
    extends = any(called_name(call) == "extend" for call in _calls_after(clear))
    return not extends and not puts_back(clear)


def puts_back(clear: ast.Call) -> bool:
    """Whether messages that were taken from the list are added to it again, one by one."""
    adding = (c for c in _calls_after(clear) if called_name(c) in ("append", "insert") and c.args)
    nodes: list[ast.AST] = [call.args[-1] for call in adding]
    cleared = ast.dump(receiver_of(clear) or clear)
    for node in nodes:
        is_first = isinstance(node, ast.Subscript) and integer(node.slice) == 0
        if is_first or string(entry(node, "role")) in ("user", "system"):
            continue
        if isinstance(node, ast.Name | ast.Attribute) and ast.dump(node) == cleared:
            return True
        parts = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Name):
            bound = (b for b in definitions(node) if is_store(b))
            parts = [_bound_from(binding) for binding in bound]
        elif isinstance(node, ast.Call) and keyword(node, "messages"):
            parts = []  # a new reply
        nodes += (part for part in parts if part not in nodes)
    return False


def _bound_from(target: ast.AST) -> ast.AST:
    while isinstance(parent(target), ast.Tuple | ast.List | ast.Starred):
        target = parent(target)
    given: ast.AST = assigned(target) or getattr(parent(target), "iter", target)
    return given


def _calls_after(clear: ast.Call) -> Iterator[ast.Call]:
    """Those later in its block, on the same list."""
    statement = statement_of(clear)
    block = block_of(statement)
    cleared = ast.dump(receiver_of(clear) or clear)
    for later in block[block.index(statement) + 1 :]:
        for node in ast.walk(later):
            if isinstance(node, ast.Call) and ast.dump(receiver_of(node) or node.func) == cleared:
                yield node
