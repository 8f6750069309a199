"""Proves that a value stays the same for a history's life, from a short list of known forms."""

import ast
import builtins
import sys
from collections.abc import Iterator

from codemods.analysis.decorators import is_wrapped
from codemods.analysis.flow import Value, origins, sources, trace
from codemods.analysis.helpers import helper_named
from codemods.analysis.libraries import external_names, package_of
from codemods.analysis.lifetime import Lifetime
from codemods.analysis.modules import module_of
from codemods.analysis.outside import is_built_in
from codemods.analysis.places import field_values, member_accesses
from codemods.analysis.symbols import (
    Instance,
    callees,
    declarations,
    inheritance,
    own_members,
    resolve,
    subclasses,
)
from codemods.analysis.syntax import (
    Comprehension,
    Def,
    Function,
    called_name,
    is_store,
    last_name,
    parent,
    receiver_of,
    results,
)
from codemods.analysis.variation import Variation, operands_of

# Expressions that give the same whenever their operands do.
Composed = (
    ast.Constant | ast.JoinedStr | ast.FormattedValue | ast.BinOp | ast.BoolOp | ast.UnaryOp
    | ast.Compare | ast.IfExp | ast.List | ast.Tuple | ast.Set | ast.Dict | ast.Starred | ast.Slice
    | ast.NamedExpr | ast.Await | Comprehension
)  # fmt: skip
Followed = (
    ast.Name | ast.Attribute | ast.Subscript | ast.Call | ast.arg | ast.alias | Function
    | ast.ClassDef
)  # fmt: skip
# Calls that hand objects on, and read none of their fields.
PASSING = {"list", "tuple", "set", "frozenset", "dict", "sorted", "reversed", "enumerate", "zip"}
PASSING |= {"map", "filter", "next", "iter", "len", "isinstance", "issubclass", "type", "super"}
PASSING |= {"bool", "any", "all", "min", "max", "callable", "hasattr"}
PASSING_METHODS = {"values", "items", "keys", "get", "copy"}
PURE_BUILT_INS = {"str", "repr", "format", "int", "float", "bytes", "round", "abs", "sum", "range"}
PURE_BUILT_INS |= {"chr", "ord", "divmod", "pow", "getattr", "vars", *PASSING}
# The standard library's objects whose `get` reads what some other call has put there.
STATEFUL = ("contextvars", "queue", "asyncio", "shelve", "dbm", "threading", "multiprocessing")
RENDERERS = ("__str__", "__repr__", "__format__", "__iter__", "__getitem__", "__getattr__")


class Steadiness(Variation):
    """Blames all that `Variation` does, and whatever is not known to stay the same."""

    def __init__(self, lifetime: Lifetime) -> None:
        super().__init__(lifetime, is_strict=True)

    def _unknown(self, node: ast.AST) -> ast.AST | None:
        return node

    def _cause(self, value: Value) -> ast.AST | None:
        node = value.node
        if not isinstance(node, Composed | Followed) or _is_unbound(value):
            return node
        if found := super()._cause(value):
            return found
        if isinstance(node, ast.Call) and not self._is_known_call(value, node):
            return node
        return next(
            filter(None, (self._fields(value.at(part)) for part in _read_whole(node))), None
        )

    def _is_known_call(self, value: Value, call: ast.Call) -> bool:
        if functions := [f for f in callees(call) if last_name(f) != "__init__"]:
            overriding = (other for function in functions for other in _overrides(function))
            return not any(map(is_wrapped, functions)) and not any(
                self._result_varies(value, call, other) for other in overriding
            )
        if is_built_in(call.func):
            name = called_name(call)
            return name in PURE_BUILT_INS and (name != "vars" or bool(call.args))
        packages = set(map(package_of, external_names(call.func)))
        if "jinja2" in packages:
            extends = not {"globals", "filters"}.isdisjoint(module_of(call).attributes)
            given = (symbol for operand in operands_of(call) for symbol in resolve(operand))
            is_run = any(isinstance(symbol, Function) or _is_clock(symbol) for symbol in given)
            return not (extends or is_run or called_name(call) == "get_template")
        return called_name(call) != "get" or packages.isdisjoint(STATEFUL)

    def _fields(self, whole: Value) -> ast.AST | None:
        """Any field of an object may show when the object is rendered."""
        for kind in (s.of for s in resolve(whole.node) if isinstance(s, Instance)):
            members = [member for base in inheritance(kind) for member in own_members(base)]
            renderers = [m for m in members if isinstance(m, Def) and m.name in RENDERERS]
            if found := self._first(whole, (r for each in renderers for r in results(each))):
                return found
            if renderers and isinstance(parent(whole.node), ast.FormattedValue):
                continue
            for field in {last_name(m): m for m in members if is_store(m)}.values():
                stores = [whole.at(node) for node in member_accesses(field) if is_store(node)]
                if found := self.among(stores) or self._made_anew(whole, field):
                    return found
        return None

    def _made_anew(self, whole: Value, field: ast.AST) -> ast.AST | None:
        """A field's factory runs for each object."""
        if not isinstance(parent(parent(field)), ast.ClassDef):
            return None
        if not any(map(self._lifetime.repeats, origins(whole))):
            return None
        for given in field_values(field):
            is_factory = last_name(parent(given)) == "default_factory"
            if is_factory and not (is_built_in(given) and last_name(given) in PASSING):
                return given
            if isinstance(parent(given), ast.Lambda) and self.cause(whole.at(given)):
                return given
        return None

    def _behind(self, choice: Value) -> ast.AST | None:
        """What a lasting value is made of may be changed by another name."""
        if (found := super()._behind(choice)) or not is_store(choice.node):
            return found
        parts, seen = [choice], {choice.node}
        for part in parts:
            for step, is_origin in trace(part):
                if step.node in seen:
                    continue
                seen.add(step.node)
                if is_store(step.node) and not self._lifetime.repeats(step):
                    if found := self._mutation(step, is_fresh=False):
                        return found
                elif is_origin:
                    parts += (step.at(name) for name in _names_held(step.node))
        return None

    def _is_set_first(self, store: Value) -> bool:
        """A value that may come out empty is tried for again."""
        made = (origin.node for origin in origins(store))
        may_stay_unset = any(isinstance(node, ast.Constant) and not node.value for node in made)
        return super()._is_set_first(store) and not may_stay_unset


def _is_unbound(value: Value) -> bool:
    """A name that `match` or `except` binds, or a library's `import *`."""
    node = value.node
    if not isinstance(node, ast.Name) or is_store(node) or sources(value) or helper_named(node):
        return False
    return not hasattr(builtins, node.id) and node.id != "__file__"


def _is_clock(symbol: object) -> bool:
    """A library's function or module, which a template may call."""
    dotted: str = getattr(symbol, "dotted", "")
    return package_of(dotted) in sys.stdlib_module_names and "()" not in dotted


def _read_whole(node: ast.AST) -> list[ast.expr]:
    """The operands whose fields this may read without naming them."""
    match node:
        case ast.FormattedValue(value=whole) | ast.Attribute(value=whole, attr="__dict__"):
            return [whole]
        case ast.BinOp(op=ast.Mod()):
            return [node.right]
        case ast.Call() if not callees(node):
            if called_name(node) in (PASSING_METHODS if receiver_of(node) else PASSING):
                return []
            is_record = any(isinstance(symbol, ast.ClassDef) for symbol in resolve(node.func))
            return [] if is_record else operands_of(node)
    return []


def _overrides(function: Function) -> Iterator[Function]:
    owner = parent(function)
    for heir in subclasses(owner) if isinstance(owner, ast.ClassDef) else ():
        found = declarations(heir, last_name(function))
        yield from (other for other in found if isinstance(other, Def) and other is not function)


def _names_held(display: ast.AST) -> Iterator[ast.AST]:
    """The named objects that a display holds, at any depth."""
    items = getattr(display, "values" if isinstance(display, ast.Dict) else "elts", ())
    for item in items:
        yield from [item] if isinstance(item, ast.Name | ast.Attribute) else _names_held(item)
