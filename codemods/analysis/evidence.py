"""What an expression depends on. That tells a size limit from any other edit."""

import ast
from collections.abc import Iterable, Iterator
from enum import Flag, auto

from codemods.analysis.conversations import Conversation
from codemods.analysis.flow import Value, key_of, origins, sources, stored_items
from codemods.analysis.helpers import wrapped_by_helper
from codemods.analysis.memo import settled
from codemods.analysis.replies import producers_of
from codemods.analysis.symbols import External, callees, callers, is_self, resolve
from codemods.analysis.syntax import (
    Comprehension,
    For,
    assigned,
    block_of,
    called_name,
    children,
    default_of,
    function_of,
    is_store,
    last_name,
    lineage,
    loops_around,
    parent,
    receiver_of,
    results,
)
from codemods.analysis.variables import is_augmented, variable_of
from codemods.analysis.ways import sending_block


class Depends(Flag):
    NOTHING = 0  # constants, settings and positions
    SHAPE = auto()  # the roles, types and ids of messages and their blocks
    # A length or token count. A reply's `usage` is none: it counts what a mark keeps in view.
    SIZE = auto()
    WORDS = auto()  # what the messages say
    OUTSIDE = auto()  # anything else, such as the clock or a command


# The API's own field names.
SHAPE_FIELDS = ("role", "type", "name", "id", "tool_use_id")
# Built-in functions and methods whose result is made of their operands alone.
COMBINING = {"sum", "max", "min", "int", "float", "abs", "round", "any", "all", "bool", "next"}
COMBINING |= {"range", "str", "list", "set", "tuple", "reversed", "strip", "rstrip", "get"}
# Those that give their operand whole, in another form.
RENDERING = {"str", "repr", "dumps", "join", "split", "encode", "strip", "list", "enumerate"}
EXITS = ast.Return | ast.Continue | ast.Break | ast.Raise


def is_structural(found: Depends) -> bool:
    return found in Depends.SIZE | Depends.SHAPE


def is_by_size(found: Depends) -> bool:
    return is_structural(found) and Depends.SIZE in found


class Evidence:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._lists = set(conversation.uses)
        self._parts = set(conversation.parts)

    @settled(Depends.NOTHING)
    def of(self, node: ast.AST) -> Depends:
        return self._work_out(node)

    def of_all(self, nodes: Iterable[ast.AST | None]) -> Depends:
        found = Depends.NOTHING
        for node in filter(None, nodes):
            found |= self.of(node)
        return found

    def of_test(self, test: ast.AST) -> Depends:
        """Asking whether a message is empty, or already a placeholder, reads no words."""
        match test:
            case ast.BoolOp() | ast.UnaryOp(op=ast.Not()):
                return _union(map(self.of_test, children(test)))
            case ast.Compare(
                left=left,
                ops=[ast.Eq() | ast.NotEq() | ast.Is() | ast.IsNot()],
                comparators=[right],
            ) if left in self._parts and self.of(right) is Depends.NOTHING:
                return self.of(left) & Depends.SHAPE
            case ast.Name():
                return self.of(test) & ~Depends.WORDS if test in self._parts else self.of(test)
        return self.of(test)

    @settled(Depends.OUTSIDE)
    def occasion(self, node: ast.AST) -> Depends:
        """What decides that this runs beside a request."""
        if any(isinstance(outer, ast.ExceptHandler) for outer in lineage(node)):
            return Depends.OUTSIDE
        found = Depends.NOTHING
        for inner in lineage(node):
            if sending_block(inner, self._conversation):
                return found
            found |= _union(map(self.of_test, _deciding(inner)))
        function = function_of(node)
        if function is None:
            return Depends.OUTSIDE
        if isinstance(function, ast.Lambda):
            return found | self.occasion(function)
        repeats = self._conversation.lifetime.repeats
        ways = [self.occasion(call) for call in callers(function) if repeats(Value(call))]
        if Depends.NOTHING in ways:
            return found  # it runs for each request anyway, so other callers add nothing
        return found | _union(ways or [Depends.OUTSIDE])

    def _work_out(self, node: ast.AST) -> Depends:
        if wrapped := wrapped_by_helper(node):
            return self.of(wrapped[0])
        if _is_token_count(node):
            return Depends.SIZE
        if _field_read(node) in SHAPE_FIELDS and self._is_part(_holder(node)):
            return Depends.SHAPE
        match node:
            case ast.Constant():
                return Depends.NOTHING
            case ast.Call():
                return self._call(node)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                tests = (test for loop in node.generators for test in loop.ifs)
                made = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
                return self.of_all(made) | _union(map(self.of_test, tests))
            case ast.List() | ast.Dict():
                added = [item for _, item in stored_items(node)]
                return self.of_all([*children(node), *added]) | self._conditions(added)
            case ast.IfExp():
                return self.of_test(node.test) | self.of_all([node.body, node.orelse])
            case ast.arg():
                return self._parameter(node)
            case _ if is_store(node):
                return self._binding(node)
            case ast.Name() | ast.alias() | ast.Attribute():
                return self._lookup(node)
            case ast.Subscript(slice=ast.UnaryOp()) if node.value not in self._lists:
                return self.of(node.value) | self.of(node.slice) | Depends.SIZE
            case ast.Subscript():
                is_listed = isinstance(key_of(node.slice), str) and node not in self._parts
                return self._lookup(node) if is_listed else self.of_all(children(node))
        return self.of_all(children(node))

    def _is_part(self, node: ast.AST | None) -> bool:
        return node in self._parts or (
            isinstance(node, ast.Subscript) and node.value in self._lists
        )

    def _lookup(self, node: ast.AST) -> Depends:
        """A name, an attribute, or an entry under a constant key."""
        if node in self._lists or (node in self._parts and not isinstance(node, ast.Name)):
            return Depends.WORDS
        value = Value(node)
        earlier = sources(value)
        if earlier and value not in earlier:
            return self.of_all(source.node for source in earlier)
        holder = _holder(node)
        if holder is None:
            return Depends.OUTSIDE
        # A setting: something that is loaded once, and only looked up from then on.
        while inner := _holder(holder):
            holder = inner
        made = origins(Value(holder))
        # A library's own object, such as a web framework's `request`, can change by itself.
        is_loaded_once = all(
            isinstance(origin.node, ast.Call | ast.Dict | ast.Subscript)
            and not self._conversation.lifetime.repeats(origin)
            for origin in made
        )
        is_steady = isinstance(holder, ast.Name) and not self._conversation.variation.cause(value)
        is_own = any(is_self(origin.node) for origin in made)
        return Depends.NOTHING if is_steady and (is_loaded_once or is_own) else Depends.OUTSIDE

    def _parameter(self, parameter: ast.arg) -> Depends:
        if parameter in self._parts:
            return Depends.WORDS
        value = Value(parameter)
        given = [source.node for source in sources(value) if source != value]
        if not callers(parent(parent(parameter))):
            is_setting = default_of(parameter) or last_name(function_of(parameter)) == "__init__"
            return self.of_all(given) if is_setting else Depends.OUTSIDE
        # A caller with a number of its own may be a command that shares the limit's code.
        numbers = {ast.dump(o.node) for node in given for o in origins(Value(node))}
        found = self.of_all(given)
        return Depends.OUTSIDE if len(numbers) > 1 and found is Depends.NOTHING else found

    def _binding(self, target: ast.AST) -> Depends:
        outer = parent(target)
        loop = parent(outer) if isinstance(outer, ast.Tuple) else outer
        if isinstance(loop, For | ast.comprehension):
            return self._loop_variable(target, loop)
        value = Value(target)
        given = [source.node for source in sources(value) if source != value]
        given = [outer.value] if is_augmented(target) else given
        if not given:
            return Depends.OUTSIDE
        is_set_once = not self._conversation.lifetime.repeats(value) and not loops_around(target)
        if not is_set_once and _outlasts_call(target) and self._is_fixed_choice(target):
            return Depends.OUTSIDE
        if is_set_once and assigned(target) is not None and target not in self._parts:
            return Depends.NOTHING  # whatever it is made of, it is a setting from then on
        return self.of_all(given) | self._conditions([target])

    def _is_fixed_choice(self, target: ast.AST) -> bool:
        """A flag, word or number that some code sets, as a command does. Zero restarts a count."""
        value = assigned(target)
        is_zero = isinstance(value, ast.Constant) and type(value.value) is int and not value.value
        return value is not None and not is_zero and self.of(value) is Depends.NOTHING

    def _loop_variable(self, target: ast.AST, loop: For | ast.comprehension) -> Depends:
        if self._conversation.lifetime.sends_within(loop):
            return Depends.OUTSIDE  # it goes through the input
        if called_name(loop.iter) == "enumerate" and target is _first(parent(target)):
            return Depends.NOTHING
        made = [origin.node for origin in origins(Value(loop.iter))]
        if target in self._parts and not all(isinstance(m, ast.ListComp) for m in made):
            return Depends.WORDS
        is_written = all(
            isinstance(m, ast.List | ast.ListComp) or called_name(m) == "range" for m in made
        )
        return self.of(loop.iter) if is_written else Depends.OUTSIDE

    def _conditions(self, nodes: Iterable[ast.AST]) -> Depends:
        """What decides, short of the code that sends, whether these run."""
        found = Depends.NOTHING
        for node in nodes:
            for inner in lineage(node):
                if sending_block(inner, self._conversation):
                    break
                found |= _union(map(self.of_test, _deciding(inner)))
        return found

    def _call(self, call: ast.Call) -> Depends:
        name, receiver = called_name(call), receiver_of(call)
        if functions := callees(call):
            outcomes = [result for function in functions for result in results(function)]
            return self.of_all(outcomes) | self._conditions(outcomes)
        if name == "len" and call.args:
            return self._length(call.args[0])
        if name in ("isinstance", "hasattr"):
            return Depends.SHAPE if call.args[0] in self._parts else Depends.OUTSIDE
        libraries = [s.dotted for s in resolve(call.func) if isinstance(s, External)]
        if any(library.startswith(("os.getenv", "os.environ")) for library in libraries):
            return Depends.NOTHING
        if _field_read(call) is not None:
            return self._lookup(call)
        if name in COMBINING:
            found = self.of_all([receiver, *call.args, *(k.value for k in call.keywords)])
            return found | Depends.SIZE if name == "sum" else found
        return Depends.OUTSIDE

    def _length(self, measured: ast.expr) -> Depends:
        """Only the history has a size. Anything else that changes may count expiries or words."""
        if self._is_history(measured):
            return Depends.SIZE
        varies = self._conversation.variation.cause(Value(measured))
        return Depends.OUTSIDE if varies else Depends.NOTHING

    @settled(True)
    def _is_history(self, measured: ast.AST) -> bool:
        """Whether this is the history in some form, or a part that no outside test picked."""
        made = [origin.node for origin in origins(Value(measured))]
        for node in made:
            is_picked = isinstance(node, Comprehension) or (
                isinstance(node, ast.List) and node not in self._conversation.lists
            )
            if is_picked and Depends.OUTSIDE in self.of(node):
                return False
        return measured in self._lists or measured in self._parts or any(map(self._renders, made))

    def _renders(self, made: ast.AST) -> bool:
        match made:
            case ast.Call() if called_name(made) in RENDERING:
                return any(map(self._is_history, filter(None, [receiver_of(made), *made.args])))
            case ast.ListComp() | ast.GeneratorExp() | ast.SetComp():
                return self._is_history(made.generators[0].iter)
            case ast.List():
                return any(map(self._is_picked_from_history, stored_items(made)))
            case ast.JoinedStr() | ast.FormattedValue() | ast.BinOp() | ast.Tuple():
                return any(map(self._is_history, children(made)))
        return made in self._lists or made in self._parts

    def _is_picked_from_history(self, stored: tuple[object, ast.AST]) -> bool:
        loops = (loop for loop in loops_around(stored[1]) if isinstance(loop, For))
        return any(self._is_history(loop.iter) for loop in loops)


def tests_in(region: ast.AST) -> Iterator[ast.expr]:
    for node in ast.walk(region):
        if isinstance(node, ast.If | ast.IfExp | ast.While):
            yield node.test
        elif isinstance(node, ast.comprehension):
            yield from node.ifs
        elif isinstance(node, ast.Match):
            yield node.subject


def _deciding(node: ast.AST) -> Iterator[ast.expr]:
    """The test that leads into this node, and those that would leave ahead of it."""
    outer = parent(node)
    if isinstance(outer, ast.If | ast.IfExp | ast.While) and node is not outer.test:
        yield outer.test
    elif isinstance(outer, ast.Match) and node is not outer.subject:
        yield outer.subject
    elif isinstance(outer, For) and called_name(outer.iter) == "range":
        yield outer.iter
    for earlier in block_of(node) if isinstance(node, ast.stmt) else ():
        if earlier is node:
            break
        if isinstance(earlier, ast.If) and isinstance(earlier.body[-1], EXITS):
            yield earlier.test


def _union(found: Iterable[Depends]) -> Depends:
    result = Depends.NOTHING
    for each in found:
        result |= each
    return result


def _is_token_count(node: ast.AST) -> bool:
    holder = _holder(node) if _field_read(node) == "input_tokens" else None
    asked = producers_of(Value(holder)) if holder else ()
    return bool(asked) and all(request.counts_only for request in asked)


def _outlasts_call(target: ast.AST) -> bool:
    return not isinstance(target, ast.Name) or variable_of(target).is_global


def _first(target: ast.AST) -> ast.AST | None:
    return target.elts[0] if isinstance(target, ast.Tuple) else None


def _field_read(node: ast.AST) -> object:
    """`role` for `m.role`, `m["role"]`, `m.get("role")` and `getattr(m, "role")`."""
    match node:
        case ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(value=str(name))):
            return name
        case ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant(value=name), *_]):
            return name
        case ast.Call(func=ast.Name(id="getattr"), args=[_, ast.Constant(value=name), *_]):
            return name
    return None


def _holder(node: ast.AST) -> ast.expr | None:
    """What that field is read from."""
    if _field_read(node) is None:
        return None
    if isinstance(node, ast.Call):
        return receiver_of(node) or node.args[0]
    return node.value if isinstance(node, ast.Attribute | ast.Subscript) else None
