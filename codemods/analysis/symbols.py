"""What a name stands for: a function, class, instance or module of the program, or a library's."""

import ast
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from codemods.analysis.helpers import wrapped_by_helper
from codemods.analysis.memo import remembered
from codemods.analysis.modules import Module, bound_name, module_of
from codemods.analysis.project import used
from codemods.analysis.syntax import (
    Def,
    For,
    Function,
    assigned,
    called_name,
    class_of,
    contains,
    default_of,
    function_of,
    is_decorated,
    is_store,
    keyword,
    last_name,
    own_nodes,
    parameters,
    parent,
    receiver_of,
    results,
    string,
    subscript_of,
)
from codemods.analysis.variables import Variable, dominates, global_variable, reaching, variable_of
from codemods.analysis.vocabulary import mentions
from codemods.files.discovery import HELPER_PACKAGE


@dataclass(frozen=True)
class Instance:
    of: ast.ClassDef


@dataclass(frozen=True)
class External:
    """Something from outside the program, such as `anthropic.Anthropic().messages`."""

    dotted: str


@dataclass(frozen=True)
class Package:
    folder: str


Symbol = Function | ast.ClassDef | Instance | Module | Package | External

# Calls that run their argument at this position with the arguments after it.
RUNNERS = {"to_thread": 0, "partial": 0, "submit": 0, "run_sync": 0, "run_in_executor": 1}
RUNNERS |= {"run_in_threadpool": 0, "add_task": 0}
BUILTIN_METHODS = frozenset(name for kind in (list, dict, str, set) for name in dir(kind))
# Members of a reply or a file. They are never guessed to be the program's own.
LIBRARY_MEMBERS = BUILTIN_METHODS | {"content", "text", "type", "name", "id", "input", "role"}
LIBRARY_MEMBERS |= {"model_dump", "to_dict", "read", "write", "json", "close"}


@remembered
def resolve(node: ast.AST) -> Iterator[Symbol]:
    """The symbols that an expression or binding may be. A container counts as what it holds."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda() | ast.ClassDef():
            yield node
        case ast.alias():
            yield from _imported(node)
        case ast.arg():
            yield from _parameter(node)
        case ast.Name() | ast.Attribute() if is_store(node):
            yield from _stored(node)
        case ast.Name():
            yield from _each(definitions(node))
        case ast.Attribute():
            for owner in owners(node):
                yield from _member(owner, node.attr)
        case ast.Call():
            yield from _each(wrapped) if (wrapped := wrapped_by_helper(node)) else _result(node)
        case ast.Subscript(value=inner) | ast.Await(value=inner) | ast.NamedExpr(value=inner):
            yield from resolve(inner)
        case ast.IfExp():
            yield from _each([node.body, node.orelse])
        case ast.BoolOp(values=inner_nodes) | ast.Dict(values=inner_nodes):
            yield from _each(inner_nodes)
        case ast.List(elts=inner_nodes):
            yield from _each(inner_nodes)


def _each(nodes: Iterable[ast.AST]) -> Iterator[Symbol]:
    return (symbol for node in nodes for symbol in resolve(node))


def definitions(use: ast.Name) -> tuple[ast.AST, ...]:
    """The bindings that reach a name, through `import *` too."""
    if found := reaching(use):
        return found
    stars = (imported_module(alias) for alias in module_of(use).names.get("*", ()))
    variables = (global_variable(star, use.id) for star in stars if isinstance(star, Module))
    return tuple(binding for variable in variables for binding in variable.bindings)


def _load(near: ast.AST, folder: str, dotted: str) -> Module | Package | External:
    if HELPER_PACKAGE in dotted.split("."):
        return External(dotted)  # the copied helpers are known, not followed
    project = module_of(near).project
    path = project.imports.find(folder, dotted)
    if path and not path.endswith(".py"):
        return Package(path)
    return (path and project.follow(path)) or External(dotted)


def imported_module(alias: ast.AST) -> Module | Package | External:
    statement = parent(alias)
    assert isinstance(alias, ast.alias)
    if isinstance(statement, ast.ImportFrom):
        dotted = "." * statement.level + (statement.module or "")
    else:
        dotted = alias.name if alias.asname else bound_name(alias)
    return _load(alias, os.path.dirname(module_of(alias).path), dotted)


def imported_variable(alias: ast.alias) -> Variable | None:
    if isinstance(parent(alias), ast.ImportFrom):
        origin = imported_module(alias)
        if isinstance(origin, Module) and origin is not module_of(alias):
            return global_variable(origin, alias.name)
    return None


def _imported(alias: ast.alias) -> Iterator[Symbol]:
    origin = imported_module(alias)
    if isinstance(parent(alias), ast.Import):
        yield origin
    else:
        yield from list(_member(origin, alias.name)) or _submodule(alias, origin, alias.name)


def _submodule(near: ast.AST, package: Symbol, name: str) -> list[Symbol]:
    if isinstance(package, Module) and package.path.endswith("__init__.py"):
        package = Package(os.path.dirname(package.path))
    found = _load(near, package.folder, "." + name) if isinstance(package, Package) else None
    return [found] if isinstance(found, Module | Package) else []


def _annotated(annotation: ast.AST | None) -> Iterator[Symbol]:
    if annotation is None:
        return
    for node in ast.walk(annotation):
        found: Iterable[Symbol] = ()
        if quoted := string(node):
            name = quoted.partition("|")[0].strip().rpartition("[")[2].rstrip("]")
            found = _each(global_variable(module_of(node), name).bindings)
        elif last_name(node) and not isinstance(parent(node), ast.Attribute):
            found = resolve(node)
        for symbol in found:
            if isinstance(symbol, ast.ClassDef):
                yield Instance(symbol)
            elif isinstance(symbol, External) and not symbol.dotted.startswith("typing"):
                yield External(symbol.dotted + "()")


def is_self(node: ast.AST) -> bool:
    """Whether this is a method's first parameter."""
    function = parent(parent(node)) if isinstance(node, ast.arg) else None
    return (
        isinstance(function, Def)
        and isinstance(parent(function), ast.ClassDef)
        and parameters(function)[:1] == [node]
        and not is_decorated(function, "staticmethod")
    )


def _parameter(node: ast.arg) -> Iterator[Symbol]:
    function = parent(parent(node))
    is_callback = node.annotation is not None and mentions(node.annotation, "Callable")
    if is_self(node):
        owner = parent(function)
        yield owner if is_decorated(function, "classmethod") else Instance(owner)
    elif not is_callback and (declared := list(_annotated(node.annotation))):
        yield from declared
    elif is_callback or node.annotation is None or last_name(node.annotation) in ("Any", "object"):
        yield from _each(filter(None, (argument(call, node) for call in callers(function))))


def _stored(target: ast.Name | ast.Attribute) -> Iterator[Symbol]:
    statement = parent(target)
    if isinstance(statement, ast.AnnAssign):
        yield from _annotated(statement.annotation)
    if isinstance(statement, For | ast.comprehension):
        yield from resolve(statement.iter)
    elif isinstance(statement, ast.Tuple) and isinstance(values := assigned(statement), ast.Tuple):
        yield from _each(values.elts[statement.elts.index(target) :][:1])
    elif (value := assigned(target)) is not None:
        yield from resolve(value)
        if isinstance(value, ast.Dict) and not value.keys:
            items = filter(None, map(subscript_of, _nearby_uses(target)))
            yield from _each(filter(None, map(assigned, items)))


def _nearby_uses(target: ast.Name | ast.Attribute) -> Iterable[ast.AST]:
    if isinstance(target, ast.Name):
        return variable_of(target).uses
    owner = class_of(target)
    return [use for use in own_members(owner) if last_name(use) == target.attr] if owner else []


@remembered
def own_members(owner: ast.ClassDef) -> Iterator[ast.AST]:
    """The class's own definitions, and every `self.x` in its methods."""
    for statement in owner.body:
        if isinstance(statement, Def):
            yield statement
            if (first := parameters(statement)[:1]) and is_self(first[0]):
                uses = variable_of(first[0]).uses
                yield from (parent(use) for use in uses if isinstance(parent(use), ast.Attribute))
        elif isinstance(statement, ast.Assign):
            yield from statement.targets
        elif isinstance(statement, ast.AnnAssign):
            yield statement.target


@remembered
def inheritance(owner: ast.ClassDef) -> Iterator[ast.ClassDef]:
    yield owner
    for base in _each(owner.bases):
        if isinstance(base, ast.ClassDef):
            yield from inheritance(base)


@remembered
def subclasses(owner: ast.ClassDef) -> Iterator[ast.ClassDef]:
    home = module_of(owner)
    for module in home.project.users(home, rf"{owner.name}\b[^\n:]*\):", imported=True):
        for use in module.names.get(owner.name, ()):
            heir = parent(use)
            if isinstance(heir, ast.ClassDef) and use in heir.bases and owner in resolve(use):
                yield heir
                yield from subclasses(heir)


def declarations(owner: ast.ClassDef, name: str) -> list[ast.AST]:
    """Where the class, or its nearest base that does, defines or assigns this member."""
    for base in inheritance(owner):
        members = (member for member in own_members(base) if last_name(member) == name)
        if found := [member for member in members if isinstance(member, Def) or is_store(member)]:
            return found
    return []


def _member(owner: Symbol, name: str) -> Iterator[Symbol]:
    match owner:
        case External(dotted) if dotted.count(".") < 8:
            yield External(f"{dotted}.{name}")
        case Module():
            yield from _each(global_variable(owner, name).bindings)
        case Instance(of=kind) | (ast.ClassDef() as kind):
            heirs = (kind, *subclasses(kind)) if _is_abstract(kind, name) else (kind,)
            for member in (found for heir in heirs for found in declarations(heir, name)):
                if isinstance(member, Def) and is_decorated(member, "property", "cached_property"):
                    yield from _returned(member)
                else:
                    yield from resolve(member)
            if any(last_name(base) == "Protocol" for base in kind.bases):
                yield from _each(
                    m for guess in _declaring(kind, name) for m in declarations(guess, name)
                )


def _is_abstract(owner: ast.ClassDef, name: str) -> bool:
    return all(
        isinstance(member, Def)
        and not results(member)
        and not any(
            called_name(node) not in ("", "NotImplementedError") for node in own_nodes(member)
        )
        for member in declarations(owner, name)
    )


def _declaring(near: ast.AST, name: str) -> list[ast.ClassDef]:
    """The nearest classes that define a member of this name."""
    user = module_of(near)
    is_called = isinstance(near, ast.ClassDef) or getattr(parent(near), "func", None) is near
    pattern = (
        rf"def {name}\("
        if is_called
        else rf"{name}(?:(?<=self\.{name}) ?[:=]|(?<=  {name}):|(?<=def {name})\(self\))"
    )
    for modules in user.project.providers(user, pattern):
        nodes = (n for m in modules for n in (*m.names.get(name, ()), *m.attributes.get(name, ())))
        around = dict.fromkeys(filter(None, map(class_of, nodes)))
        here = near if isinstance(near, ast.ClassDef) else class_of(near)
        if found := [kind for kind in around if kind is not here and declarations(kind, name)]:
            return found
    return []


@remembered
def owners(attribute: ast.Attribute) -> Iterator[Symbol]:
    """What an attribute is read from. For an untyped object, the few classes that have it."""
    receiver = attribute.value
    if called_name(receiver) == "super" and (owner := class_of(attribute)):
        yield from map(Instance, inheritance(owner)[1:2])
    elif known := resolve(receiver):
        yield from known
    elif isinstance(receiver, ast.Attribute) and (
        nested := [
            m for p in resolve(receiver.value) for m in _submodule(receiver, p, receiver.attr)
        ]
    ):
        yield from nested
    elif attribute.attr not in LIBRARY_MEMBERS and not _is_sdk_resource(receiver):
        guesses = _declaring(attribute, attribute.attr)
        yield from map(Instance, guesses if len(guesses) <= 4 else ())


def _is_sdk_resource(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr == "messages"


def _returned(function: Function) -> Iterator[Symbol]:
    yield from _annotated(getattr(function, "returns", None))
    yield from _each(results(function))


def _result(call: ast.Call) -> Iterator[Symbol]:
    name, receiver = called_name(call), receiver_of(call)
    targets = resolve(invoked(call)[0])
    if name in ("defaultdict", "field", "Field", "Depends"):
        factory = keyword(call, "default_factory") or next(iter(call.args), None)
        targets = resolve(factory) if factory else ()
    elif receiver and name in ("get", "setdefault", "pop", "values") and not callees(call):
        yield from _each([receiver, *call.args[1:]])
        return
    for target in targets:
        if isinstance(target, ast.ClassDef):
            yield Instance(target)
        elif isinstance(target, Function):
            yield from _returned(target)
        elif isinstance(target, External):
            yield External(target.dotted.removesuffix("()") + "()")


def invoked(call: ast.Call) -> tuple[ast.expr, list[ast.expr]]:
    """The function that a call runs and its positional arguments, seeing through `to_thread`."""
    position = RUNNERS.get(called_name(call))
    if position is not None and len(call.args) > position:
        return call.args[position], call.args[position + 1 :]
    if target := keyword(call, "target"):
        return target, getattr(keyword(call, "args"), "elts", [])
    return call.func, call.args


@remembered
def callees(call: ast.Call) -> Iterator[Function]:
    for target in resolve(invoked(call)[0]):
        if isinstance(target, Function):
            yield target
        elif isinstance(target, ast.ClassDef):
            yield from (m for m in declarations(target, "__init__") if isinstance(m, Def))
        elif isinstance(target, Instance):
            yield from (m for m in declarations(target.of, "__call__") if isinstance(m, Def))


def mapped_by(node: ast.AST) -> Iterator[ast.expr]:
    """What `map(convert, ...)` is made of."""
    if isinstance(node, ast.Call) and called_name(node) == "map" and node.args:
        for converter in resolve(node.args[0]):
            yield from results(converter) if isinstance(converter, Function) else ()


@remembered
def references(definition: ast.AST) -> Iterator[ast.expr]:
    """The expressions that may name a function or class."""
    name, home = last_name(definition), module_of(definition)
    if function_of(definition) and not isinstance(parent(definition), ast.ClassDef):
        yield from variable_of(definition).uses
        return
    is_method = isinstance(parent(definition), ast.ClassDef)
    homes = [home]
    if is_method:
        homes += map(module_of, inheritance(parent(definition)))
    for known in dict.fromkeys(homes):
        for module in home.project.users(
            known, used(name, as_member=is_method), imported=not is_method
        ):
            yield from module.attributes.get(name, ())
            if not is_method:
                renamed = (a.asname for a in module.imports if a.name == name and a.asname)
                for spelled in (name, *renamed):
                    yield from (n for n in module.names.get(spelled, ()) if isinstance(n, ast.Name))


@remembered
def callers(function: Function) -> Iterator[ast.Call]:
    owner, name = parent(function), last_name(function)
    uses: Iterable[ast.expr]
    if isinstance(function, ast.Lambda):
        targets = getattr(owner, "targets", ())
        uses = [use for t in targets if isinstance(t, ast.Name) for use in variable_of(t).uses]
    elif name == "__init__" and isinstance(owner, ast.ClassDef):
        family = (owner, *subclasses(owner))
        uses = [use for kind in family for use in references(kind)]
        uses += [use for kind in family for use in module_of(kind).attributes.get(name, ())]
    else:
        uses = references(function)
    for use in uses:
        call = parent(parent(use)) if isinstance(parent(use), ast.keyword) else parent(use)
        if isinstance(call, ast.Call) and invoked(call)[0] is use and function in callees(call):
            yield call


def passed(call: ast.Call, function: Function) -> Iterator[tuple[ast.arg, ast.expr]]:
    """Pairs the function's parameters with the call's arguments."""
    positional = [parameter for parameter in parameters(function) if not is_self(parameter)]
    for parameter, value in zip(positional, invoked(call)[1], strict=False):
        if isinstance(value, ast.Starred):
            break
        yield parameter, value
    for parameter in (*positional, *function.args.kwonlyargs):
        if named := keyword(call, parameter.arg):
            yield parameter, named


def argument(call: ast.Call, parameter: ast.arg) -> ast.expr | None:
    given = dict(passed(call, parent(parent(parameter))))
    return given.get(parameter) or default_of(parameter)


def means_the_same(name: ast.Name, place: ast.AST) -> bool:
    """Whether the name, written at another place, is bound there to the same thing."""
    variable, function = variable_of(name), function_of(place)
    if any(map(is_self, variable.bindings)):
        first = parameters(function)[:1] if function else []
        return class_of(place) is class_of(name) and [*map(last_name, first)] == [name.id]
    if not contains(variable.scope, place):
        return False
    if variable.is_global and function is not None:
        shadows = (n for n in module_of(name).names[name.id] if function_of(n) is function)
        return all(variable_of(n) is variable for n in shadows if isinstance(n, ast.Name | ast.arg))
    return any(isinstance(b, ast.arg | ast.alias) or dominates(b, place) for b in variable.bindings)
