"""What Python and a few libraries do with an object. A name counts only once it is resolved."""

import ast
import sys
from collections.abc import Iterator

from codemods.analysis.flow import Value, origins
from codemods.analysis.libraries import external_names, imported_as, package_of
from codemods.analysis.memo import remembered, settled
from codemods.analysis.symbols import definitions
from codemods.analysis.syntax import called_name, last_name, parent, receiver_of
from codemods.analysis.variables import is_augmented

# Every method that changes a list, dict, set, deque or Counter.
MUTATORS = {"append", "appendleft", "extend", "extendleft", "insert", "remove", "pop", "popleft"}
MUTATORS |= {"clear", "sort", "reverse", "rotate", "update", "setdefault", "add", "discard"}
MUTATORS |= {"popitem", "move_to_end", "subtract", "difference_update", "intersection_update"}
MUTATORS |= {"symmetric_difference_update", "__setitem__", "__delitem__", "__setattr__"}
MUTATORS |= {"__delattr__", "__iadd__", "__imul__", "__ior__", "__iand__", "__isub__", "__init__"}
READING_METHODS = {name for kind in (list, dict, str, set) for name in dir(kind) if name[0] != "_"}
READING_METHODS = READING_METHODS - MUTATORS | {"__len__", "__contains__", "__str__", "__repr__"}

# The standard library's functions, and unbound methods, that change their first argument.
CHANGERS = {"shuffle", "heappush", "heappop", "heapify", "heapreplace", "heappushpop", "insort"}
CHANGERS |= {"insort_left", "insort_right", "setitem", "delitem", "iadd", "iconcat", "imul", "ior"}
CHANGERS |= {"setattr", "delattr", *MUTATORS - {"add", "remove"}}
READERS = {"len", "print", "pprint", "pp", "pformat", "str", "repr", "ascii", "bool", "type", "id"}
READERS |= {"format", "isinstance", "hasattr", "any", "all", "sum", "getsizeof", "is_dataclass"}
READERS |= {"set", "frozenset"}  # they can hold no message and no block
LOG_METHODS = {"debug", "info", "warning", "warn", "error", "exception", "critical", "log", "trace"}
LOGGERS = ("logging", "loguru", "structlog")
PRINTERS = ("rich", "click", "typer", "streamlit")
PRINT_METHODS = ("print", "pprint", "print_json", "log", "echo", "write", "markdown", "json")
FORMATS = ("json", "pickle", "marshal", "yaml", "orjson", "ujson", "simplejson", "toml", "dill")
# What these hand out may be anyone's code.
ANYONES: tuple[str, ...] = ("importlib.import_module()", "importlib.util.", "sys.modules", "runpy.")
ANYONES += ("types.SimpleNamespace()", "pickle.load()", "pickle.loads()", "builtins.getattr()")
TEXT_MAKERS = {"str", "dedent", "cleandoc", "getenv", "input", "read", "read_text"}
CONTAINERS = {"list", "dict", "set", "sorted", "deque", "defaultdict", "OrderedDict", "Counter"}
DISPLAYS = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp


@remembered
def library_names(function: ast.AST) -> Iterator[str]:
    """Such as `builtins.dict.update` or `logging.getLogger().info`."""
    if _is_built_in(function):
        yield f"builtins.{last_name(function)}"
    elif isinstance(function, ast.Attribute) and _is_built_in(function.value):
        yield f"builtins.{last_name(function.value)}.{function.attr}"
    else:
        yield from imported_as(function)
        yield from external_names(function)


def _is_built_in(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.Name)
        and hasattr(sys.modules["builtins"], node.id)
        and not definitions(node)
    )


def is_standard(dotted: str) -> bool:
    return package_of(dotted) in sys.stdlib_module_names and not dotted.startswith(ANYONES)


def standard_name(call: ast.AST) -> str:
    """What the standard library calls this function. Empty for any other, and for a method."""
    for dotted in library_names(call.func) if isinstance(call, ast.Call) else ():
        if is_standard(dotted) and "()" not in dotted:
            return dotted.rpartition(".")[2]
    return ""


def only_reads(call: ast.Call) -> bool:
    """Whether it only looks at its arguments, and keeps none."""
    if standard_name(call) in READERS:
        return True
    for dotted in library_names(call.func):
        package, name = package_of(dotted), dotted.rpartition(".")[2]
        if dotted == "jsonschema.validate":
            return True
        is_logger = package in LOGGERS or dotted.startswith("flask.")
        if (is_logger and name in LOG_METHODS) or (package in PRINTERS and name in PRINT_METHODS):
            return True
    receiver = receiver_of(call)
    if receiver is None or called_name(call) not in ("format", "join", "index", "count"):
        return False
    return all(_is_text(made) or is_container(made.node) for made in origins(Value(receiver)))


def serialises(call: ast.Call) -> bool:
    for dotted in library_names(call.func):
        if package_of(dotted) in FORMATS and dotted.endswith(("dump", "dumps")):
            return True
    return False


def is_foreign(receiver: ast.AST) -> bool:
    """Whether it is a library's module, whose `append` or `update` may do anything."""
    is_module = any(isinstance(o.node, ast.alias) for o in origins(Value(receiver)))
    names = external_names(receiver)
    if any(name.startswith(ANYONES) for name in names):
        return True
    return is_module and any("." not in name for name in names)


def is_container(made: ast.AST) -> bool:
    """Whether it makes a list, dict or set, which can be changed in place."""
    return isinstance(made, DISPLAYS) or standard_name(made) in CONTAINERS


@settled(True)
def _is_text(made: Value) -> bool:
    match node := made.node:
        case ast.Constant() | ast.JoinedStr() | ast.arg(annotation=ast.Name(id="str")):
            return True
        case ast.BinOp():
            return all(map(_is_text, origins(made.at(node.left))))
        case ast.Call(func=ast.Attribute(attr=name, value=receiver)) if hasattr(str, name):
            return all(map(_is_text, origins(made.at(receiver))))
        case ast.Call():
            names = library_names(node.func)
            return called_name(node) in TEXT_MAKERS and all(map(is_standard, names))
    return is_augmented(node) or last_name(getattr(parent(node), "annotation", None)) == "str"
