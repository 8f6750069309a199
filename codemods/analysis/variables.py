"""Python's scoping: which names are one variable, and which binding reaches a use."""

import ast
from dataclasses import dataclass, field
from typing import get_args

from codemods.analysis.memo import remembered
from codemods.analysis.modules import Module, bound_name, module_of
from codemods.analysis.syntax import (
    Comprehension,
    Function,
    assigned,
    block_of,
    contains,
    end,
    function_of,
    is_store,
    lineage,
    loops_around,
    parent,
    start,
    statement_of,
)

Scope = Function | ast.ClassDef | Comprehension | ast.Module
_SCOPE_KINDS = frozenset(get_args(Scope))


@dataclass(eq=False)
class Variable:
    name: str
    scope: ast.AST
    bindings: list[ast.AST] = field(default_factory=list)
    uses: list[ast.Name] = field(default_factory=list)

    @property
    def is_global(self) -> bool:
        return isinstance(self.scope, ast.Module)


def _scopes(node: ast.AST) -> list[ast.AST]:
    """The scopes that a name here is looked up in, innermost first."""
    found: list[ast.AST] = []
    inner = node
    while outer := getattr(inner, "parent", None):
        is_scope = type(outer) in _SCOPE_KINDS and _opens_scope_for(outer, inner, node)
        if is_scope and not (found and type(outer) is ast.ClassDef):
            found.append(outer)
        inner = outer
    return found


def _opens_scope_for(scope: ast.AST, child: ast.AST, node: ast.AST) -> bool:
    if isinstance(scope, Comprehension):
        first = scope.generators[0]
        walrus = is_store(node) and isinstance(parent(node), ast.NamedExpr)
        return not walrus and not (child is first and contains(first.iter, node))
    if isinstance(scope, ast.Lambda) and child is scope.body:
        return True
    return isinstance(child, ast.stmt) or isinstance(node, ast.arg)


def _variables(module: Module, name: str) -> dict[ast.AST, Variable]:
    """They depend on no other file, so the module keeps them, whichever memo is in use."""
    if name not in module.variables:
        module.variables[name] = _sort_into_variables(module, name)
    return module.variables[name]


def _sort_into_variables(module: Module, name: str) -> dict[ast.AST, Variable]:
    """Maps each occurrence of the name, and each scope that binds it, to its variable."""
    found: dict[ast.AST, Variable] = {module.tree: Variable(name, module.tree)}
    nodes = sorted(module.names.get(name, ()), key=start)
    declarations = [node for node in nodes if isinstance(node, ast.Global | ast.Nonlocal)]
    declared = {_scopes(node)[0] for node in declarations}
    scopes = {node: _scopes(node) for node in nodes if node not in declarations}
    owned = {
        scope: Variable(name, scope)
        for node, (scope, *_) in scopes.items()
        if _binds(node) and scope not in declared
    } | found
    for node, around in scopes.items():
        variable = found[node] = next(owned[scope] for scope in around if scope in owned)
        if _binds(node):
            variable.bindings.append(node)
        if isinstance(node, ast.Name) and (not _binds(node) or is_augmented(node)):
            variable.uses.append(node)
    return found


def _binds(node: ast.AST) -> bool:
    return not isinstance(node, ast.Name) or is_store(node)


def is_augmented(node: ast.AST) -> bool:
    return isinstance(parent(node), ast.AugAssign) and parent(node).target is node


def variable_of(node: ast.AST) -> Variable:
    return _variables(module_of(node), bound_name(node))[node]


def global_variable(module: Module, name: str) -> Variable:
    return _variables(module, name)[module.tree]


@remembered
def reaching(use: ast.Name) -> list[ast.AST]:
    """The bindings whose value this use can see."""
    variable = variable_of(use)
    if len(variable.bindings) < 2 or isinstance(variable.scope, Comprehension):
        return variable.bindings
    here = function_of(use)
    nearby = [binding for binding in variable.bindings if function_of(binding) is here]
    last = next((binding for binding in reversed(nearby) if dominates(binding, use)), None)
    outlives_call = variable.scope is not (here or module_of(use).tree)
    if outlives_call and last is None:
        return variable.bindings
    distant = [] if outlives_call else [b for b in variable.bindings if b not in nearby]
    return [binding for binding in nearby if _survives(binding, use, last)] + distant


def dominates(target: ast.AST, use: ast.AST) -> bool:
    """Whether this target is always bound on the way to the use."""
    if is_augmented(target) or isinstance(target, ast.arg):
        return False
    statement = statement_of(target)
    if isinstance(statement, ast.For | ast.AsyncFor | ast.With | ast.AsyncWith):
        return any(contains(inner, use) for inner in statement.body)
    if isinstance(statement, ast.AnnAssign) and assigned(target) is None:
        return False
    if end(statement) > start(use):
        return False
    while isinstance(parent(statement), ast.With | ast.AsyncWith) and not contains(
        parent(statement), use
    ):
        statement = parent(statement)
    outer = parent(statement)
    return any(parent(node) is outer and node in block_of(statement) for node in lineage(use))


def _survives(binding: ast.AST, use: ast.AST, last: ast.AST | None) -> bool:
    if binding is last:
        return True
    shared_loop = next((loop for loop in loops_around(use) if contains(loop, binding)), None)
    if shared_loop is not None and (last is None or not contains(shared_loop, last)):
        return True
    if start(binding) > start(use) or (last is not None and start(binding) < start(last)):
        return False
    statement = statement_of(binding)
    if isinstance(statement, ast.Assign | ast.AnnAssign) and contains(statement, use):
        return False
    return not are_exclusive(binding, use)


def are_exclusive(first: ast.AST, second: ast.AST) -> bool:
    """Whether one pass through their function runs only one of the two. `first` is earlier."""
    for node in lineage(first):
        branch = parent(node)
        if isinstance(branch, ast.If) and isinstance(node, ast.stmt):
            block = block_of(node)
            if any(contains(statement, second) for statement in block):
                return False
            if contains(branch, second) or isinstance(block[-1], ast.Return | ast.Raise):
                return True
    return False
