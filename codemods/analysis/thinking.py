"""Works out what code that handles a reply's blocks does with a thinking block."""

import ast
from collections.abc import Iterable, Iterator
from enum import Enum

from codemods.analysis.flow import Value, alternatives, origins
from codemods.analysis.memo import settled
from codemods.analysis.symbols import callees, passed
from codemods.analysis.syntax import (
    Comprehension,
    For,
    assigned,
    block_of,
    called_name,
    entry,
    is_store,
    last_name,
    lineage,
    parent,
    receiver_of,
    results,
    string,
)
from codemods.analysis.variables import reaching, variable_of
from codemods.analysis.vocabulary import mentions, vocabulary

COPIES = ("model_dump", "to_dict", "dict", "cast", "copy", "deepcopy", "vars", "to_param")
SIGNED_FIELDS = ("type", "thinking", "signature")
THINKING_FIELDS = (*SIGNED_FIELDS, *COPIES)
THINKING_CLASSES = ("ThinkingBlock", "BetaThinkingBlock")


class Fate(Enum):
    """What becomes of a thinking block."""

    DROPPED = "it is left out"
    KEPT = "it is passed on whole"
    DAMAGED = "it is passed on only at times, or without a field"
    UNKNOWN = "it goes through code that cannot be followed"


def for_thinking(test: ast.expr, block: ast.AST | None) -> bool | None:
    """The test's outcome if `block` is a thinking block, where that is certain.

    With no `block`, it is whichever block the test is about.
    """
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            inner = for_thinking(operand, block)
            return None if inner is None else not inner
        case ast.BoolOp(op=operator, values=operands):
            outcomes = [for_thinking(operand, block) for operand in operands]
            decisive = isinstance(operator, ast.Or)
            return decisive if decisive in outcomes else None if None in outcomes else not decisive
        case ast.Compare(left=left, ops=[operator], comparators=[right]) if _is_type_of(
            left, block
        ):
            named = _strings_in(right)
            is_positive = isinstance(operator, ast.Eq | ast.In)
            return ("thinking" in named) == is_positive if named else None
        case ast.Call(args=[subject, wanted]) if _is_about(subject, block):
            if called_name(test) == "hasattr" and string(wanted):
                return string(wanted) in THINKING_FIELDS
            names_block = any(word.endswith("Block") for word in vocabulary(wanted))
            if called_name(test) == "isinstance" and names_block:
                return mentions(wanted, *THINKING_CLASSES)
    return None


def _is_about(subject: ast.AST, block: ast.AST | None) -> bool:
    if block is None:
        return True
    if isinstance(block, ast.Tuple):  # the target of `for at, block in enumerate(...)`
        return any(_is_about(subject, element) for element in block.elts)
    return ast.unparse(subject) == (block.arg if isinstance(block, ast.arg) else ast.unparse(block))


def _is_type_of(operand: ast.expr, block: ast.AST | None) -> bool:
    match operand:
        case ast.Attribute(attr="type", value=subject):
            return _is_about(subject, block)
        case ast.Subscript(slice=ast.Constant(value="type"), value=subject):
            return _is_about(subject, block)
        case ast.Call(func=ast.Attribute(attr="get", value=subject), args=[key, *_]):
            return string(key) == "type" and _is_about(subject, block)
        case ast.Call(func=ast.Name(id="getattr"), args=[subject, key, *_]):
            return string(key) == "type" and _is_about(subject, block)
        case ast.IfExp() | ast.BoolOp():
            return any(_is_type_of(option, block) for option in alternatives(operand))
        case ast.Name():
            given = [assigned(binding) for binding in reaching(operand)]
            values = [value for value in given if value and not isinstance(value, ast.Name)]
            return bool(values) and all(_is_type_of(value, block) for value in values)
        case ast.Call(args=[subject]):  # a function of the program's that reads the type
            return _is_about(subject, block) and any(mentions(f, "type") for f in callees(operand))
    return False


def _strings_in(node: ast.expr) -> set[str]:
    """Empty unless it is a constant string, or a constant collection of them."""
    made = [origin.node for origin in origins(Value(node))]
    made = [
        m.args[0] if called_name(m) == "frozenset" and isinstance(m, ast.Call) else m for m in made
    ]
    texts = [string(item) for each in made for item in getattr(each, "elts", [each])]
    return set() if None in texts else set(filter(None, texts))


def excludes_thinking(test: ast.expr) -> bool:
    """Whether a filter names thinking in order to leave it out."""
    if for_thinking(test, None) is not False:
        return False
    compared = (kind for node in ast.walk(test) for kind in getattr(node, "comparators", ()))
    is_listed = any("thinking" in _strings_in(kind) for kind in compared)
    return is_listed or mentions(test, *THINKING_CLASSES)


def reaches_thinking(node: ast.AST, block: ast.AST) -> bool | None:
    """Whether this runs each time that `block` is a thinking block. None: it may."""
    outcomes = list(_outcomes_on_the_way(node, block))
    return False if False in outcomes else None if None in outcomes else True


def _outcomes_on_the_way(node: ast.AST, block: ast.AST) -> Iterator[bool | None]:
    for inner in lineage(node):
        outer = parent(inner)
        if isinstance(outer, ast.If | ast.IfExp) and inner is not outer.test:
            is_body = inner is outer.body or (isinstance(outer, ast.If) and inner in outer.body)
            outcome = for_thinking(outer.test, block)
            yield None if outcome is None else outcome is is_body
        elif isinstance(outer, ast.match_case) and vocabulary(outer.pattern):
            subject = parent(outer).subject
            is_of_block = _is_about(subject, block) or _is_type_of(subject, block)
            yield mentions(outer.pattern, "thinking", *THINKING_CLASSES) if is_of_block else None
        elif isinstance(outer, Comprehension) and not isinstance(inner, ast.comprehension):
            yield from (for_thinking(test, block) for test in outer.generators[-1].ifs)
            return
        for earlier in block_of(inner) if isinstance(inner, ast.stmt) else ():
            if earlier is inner:
                break
            if isinstance(earlier, ast.If) and _leaves(earlier.body[-1]):
                outcome = for_thinking(earlier.test, block)
                yield None if outcome is None else not outcome
        if isinstance(outer, For):
            return


def _leaves(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Continue | ast.Return | ast.Break)


def fate_among(made: Iterable[ast.AST], block: ast.AST) -> Fate:
    """`made` are the expressions that may stand for `block`, each under its own conditions."""
    reached = {node: reaches_thinking(node, block) for node in made}
    fates = {node: _fate(node, block) for node, runs in reached.items() if runs is not False}
    passing = [node for node, fate in fates.items() if fate is not Fate.DROPPED]
    for worst in (Fate.DAMAGED, Fate.UNKNOWN):
        if worst in fates.values():
            return worst
    if not passing:
        return Fate.DROPPED
    # Several ways out, as for a dict and for an object, are taken to cover every block.
    is_certain = any(reached[node] for node in passing) or _cover_all(passing)
    return Fate.KEPT if is_certain else Fate.DAMAGED


def _cover_all(ways: list[ast.AST]) -> bool:
    """Whether one of them is the `else` of the others, or the last word of their function."""
    for way in ways if len(ways) > 1 else ():
        statement = next(node for node in lineage(way) if isinstance(node, ast.stmt))
        branch = parent(statement)
        is_last = not isinstance(branch, ast.If) or statement in branch.orelse
        if is_last:
            return True
    return False


@settled(Fate.DROPPED)
def _fate(made: ast.AST, block: ast.AST) -> Fate:
    match made:
        case ast.Name() if any(node in variable_of(made).bindings for node in ast.walk(block)):
            return Fate.KEPT
        case ast.Name():
            given = [assigned(binding) for binding in reaching(made) if is_store(binding)]
            return fate_among(filter(None, given), block) if any(given) else Fate.UNKNOWN
        case ast.IfExp():
            return fate_among([made.body, made.orelse], block)
        case ast.Call() if functions := [f for f in callees(made) if last_name(f) != "__init__"]:
            given_to = [p for f in functions for p, a in passed(made, f) if _is_block(a, block)]
            fates = {fate_among(results(parent(parent(p))), p) for p in given_to}
            return fates.pop() if len(fates) == 1 else Fate.UNKNOWN
        case ast.Call() if called_name(made) in COPIES and not entry(made, "type"):
            original = made.args[-1] if made.args else receiver_of(made)
            if any(given.arg in ("include", "exclude_defaults") for given in made.keywords):
                return Fate.UNKNOWN
            fate = _fate(original, block) if original else Fate.UNKNOWN
            return _fate_after_options(made) if fate is Fate.KEPT else fate
        case ast.Dict() if None in made.keys:
            fate = _fate(made.values[made.keys.index(None)], block)
            is_rewritten = entry(made, "thinking") or entry(made, "signature")
            return Fate.UNKNOWN if fate is Fate.KEPT and is_rewritten else fate
        case ast.DictComp(generators=[loop]):
            return Fate.KEPT if all(map(_spares_thinking, loop.ifs)) else Fate.DAMAGED
        case ast.Attribute(attr="text") | ast.Constant() | ast.JoinedStr():
            return Fate.DROPPED
    return _fate_by_field(made)


def _fate_after_options(copy: ast.Call) -> Fate:
    """A dump can leave fields out, and a copy can replace them."""
    for given in copy.keywords:
        if given.arg in SIGNED_FIELDS:
            return Fate.DAMAGED
        if given.arg == "exclude" and not mentions(given.value, "__api_exclude__"):
            left_out = _strings_in(given.value)
            if not left_out.isdisjoint(SIGNED_FIELDS):
                return Fate.DAMAGED
            if not left_out:
                return Fate.UNKNOWN
    return Fate.KEPT


def _fate_by_field(made: ast.AST) -> Fate:
    kind = entry(made, "type")
    if kind is None:
        return Fate.UNKNOWN
    if string(kind) not in (None, "thinking"):
        return Fate.DROPPED
    signature = entry(made, "signature")
    is_signed = signature is not None and not isinstance(signature, ast.Constant)
    return Fate.KEPT if is_signed and entry(made, "thinking") else Fate.DAMAGED


def _is_block(argument: ast.AST, block: ast.AST) -> bool:
    return _fate(argument, block) is Fate.KEPT


def _spares_thinking(test: ast.expr) -> bool:
    """Whether a filter on a block's fields lets the text and the signature through."""
    match test:
        case ast.BoolOp(op=ast.And(), values=tests):
            return all(map(_spares_thinking, tests))
        case ast.Compare(ops=[ast.IsNot()], comparators=[ast.Constant(value=None)]):
            return True
        case ast.Compare(ops=[operator], comparators=[names]):
            listed = _strings_in(names)
            if isinstance(operator, ast.In):
                return listed.issuperset(SIGNED_FIELDS)
            return bool(listed) and listed.isdisjoint(SIGNED_FIELDS)
    return False
