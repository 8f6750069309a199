"""Every read and write of one global or attribute, across modules."""

import ast
from collections.abc import Iterator

from codemods.analysis.memo import remembered
from codemods.analysis.modules import Module, module_of
from codemods.analysis.project import used, used_from_outside
from codemods.analysis.symbols import (
    Instance,
    callees,
    declarations,
    imported_variable,
    inheritance,
    is_self,
    own_members,
    owners,
    references,
    resolve,
    subclasses,
)
from codemods.analysis.syntax import (
    Def,
    assigned,
    called_name,
    is_decorated,
    keyword,
    last_name,
    parent,
)
from codemods.analysis.variables import Variable, global_variable, variable_of


def foreign_accesses(variable: Variable) -> Iterator[ast.AST]:
    """Where other modules import a global, or reach it as `module.name`."""
    if not variable.is_global:
        return
    home = module_of(variable.scope)
    for module in home.project.users(home, used(variable.name), imported=True):
        for alias in module.imports:
            if alias.name == variable.name and imported_variable(alias) is variable:
                yield alias
        attributes = module.attributes.get(variable.name, ())
        yield from (node for node in attributes if home in resolve(node.value))


def module_variables(attribute: ast.Attribute) -> list[Variable]:
    modules = (owner for owner in owners(attribute) if isinstance(owner, Module))
    return [global_variable(module, attribute.attr) for module in modules]


def _home_class(owner: ast.ClassDef, name: str) -> ast.ClassDef:
    """The highest base that knows the member, so that a class family shares it."""
    knowing = (
        base
        for base in reversed(inheritance(owner))
        if any(last_name(member) == name for member in own_members(base))
    )
    return next(knowing, owner)


@remembered
def home_classes(member: ast.AST) -> Iterator[ast.ClassDef]:
    if isinstance(member, ast.Attribute):
        kinds = [owner.of if isinstance(owner, Instance) else owner for owner in owners(member)]
    else:
        kinds = [parent(member) if isinstance(member, Def) else parent(parent(member))]
    for kind in kinds:
        if isinstance(kind, ast.ClassDef):
            yield _home_class(kind, last_name(member))


def member_accesses(member: ast.AST) -> list[ast.AST]:
    """Everything that defines, reads or writes the same member of the same class."""
    return [node for home in home_classes(member) for node in _accesses(home, last_name(member))]


@remembered
def _accesses(home: ast.ClassDef, name: str) -> Iterator[ast.AST]:
    family = (home, *subclasses(home))
    own = [member for kind in family for member in own_members(kind) if last_name(member) == name]
    yield from own
    module = module_of(home)
    for user in module.project.users(module, used_from_outside(name)) if own else ():
        yield from (node for node in _outside_accesses(user, name) if home in home_classes(node))


@remembered
def _outside_accesses(module: Module, name: str) -> Iterator[ast.AST]:
    for node in module.attributes.get(name, ()):
        owner = node.value
        is_own = isinstance(owner, ast.Name) and any(map(is_self, variable_of(owner).bindings))
        if not is_own and last_name(parent(node)) not in ("create", "stream"):
            yield node


def record_fields(kind: ast.ClassDef) -> list[ast.expr]:
    """The fields of a class whose constructor is generated, such as a dataclass."""
    if declarations(kind, "__init__"):
        return []
    statements = (s for base in reversed(inheritance(kind)) for s in base.body)
    return [statement.target for statement in statements if isinstance(statement, ast.AnnAssign)]


def field_arguments(call: ast.Call) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Pairs a record's fields with the arguments that construct it."""
    for kind in resolve(call.func):
        if isinstance(kind, ast.ClassDef) and not callees(call):
            fields = record_fields(kind)
            yield from zip(fields, call.args, strict=False)
            for target in fields:
                if value := keyword(call, last_name(target)):
                    yield target, value


@remembered
def constructions(kind: ast.ClassDef) -> Iterator[ast.Call]:
    for member in (kind, *subclasses(kind)):
        uses = [*references(member), *_class_parameter_uses(member)]
        for use in uses:
            call = parent(use)
            if isinstance(call, ast.Call) and call.func is use and member in resolve(use):
                yield call


def _class_parameter_uses(kind: ast.ClassDef) -> Iterator[ast.expr]:
    for method in kind.body:
        if isinstance(method, Def) and method.args.args and is_decorated(method, "classmethod"):
            yield from variable_of(method.args.args[0]).uses


def field_values(target: ast.AST) -> Iterator[ast.expr]:
    """What a class-level name holds: its default, and what constructors pass for it."""
    default = assigned(target)
    if isinstance(default, ast.Call) and called_name(default) in ("field", "Field"):
        factory = keyword(default, "default_factory")
        made = factory.body if isinstance(factory, ast.Lambda) else factory
        default = made or keyword(default, "default")
    if default is not None:
        yield default
    for call in constructions(parent(parent(target))):
        given = [value for field, value in field_arguments(call) if field is target]
        yield from given or (spread.value for spread in call.keywords if spread.arg is None)


@remembered
def twins(node: ast.AST) -> Iterator[ast.AST]:
    """The same piece of a framework's state wherever it is named: `st.session_state`."""
    if isinstance(node, ast.Attribute) and node.attr in FRAMEWORK_STATE:
        home = module_of(node)
        for module in home.project.users(home, used(node.attr, as_member=True)):
            if module is home or are_linked(module, home):
                yield from module.attributes.get(node.attr, ())


def are_linked(first: Module, second: Module) -> bool:
    reach = first.project.imports.reached_from
    return first.path in reach(second.path) or second.path in reach(first.path)


FRAMEWORK_STATE = ("session_state", "user_data", "chat_data", "bot_data", "user_session")
