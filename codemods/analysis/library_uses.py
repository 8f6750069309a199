"""What becomes of an object that is given to a function which is not the program's."""

import ast
from collections.abc import Iterator

from codemods.analysis.known_calls import (
    CHANGERS,
    library_names,
    only_reads,
    serialises,
    standard_name,
)
from codemods.analysis.reach import (
    End,
    Kind,
    Reach,
    Step,
    through_attribute,
    through_key,
)
from codemods.analysis.symbols import is_self, resolve
from codemods.analysis.syntax import (
    Function,
    keyword,
    last_name,
    parameters,
    string,
)

SHALLOW_COPIES = {"list", "tuple", "dict", "sorted", "reversed", "iter", "filter", "copy"}
SHALLOW_COPIES |= {"deque", "islice", "chain", "OrderedDict", "sample"}
PICKERS = {"next", "min", "max", "choice"}
DEEP_COPIES = {"deepcopy", "model_dump", "model_copy", "to_dict", "to_param", "asdict"}


def through_library(reach: Reach, call: ast.Call, given: ast.AST | None) -> Iterator[Step]:
    name, is_first = standard_name(call), reach.node in call.args[:1]
    if name in ("sorted", "min", "max", "filter", "map"):
        yield from into_callback(reach, keyword(call, "key") or call.args[0])
    if name in CHANGERS and is_first and not reach.wraps:
        yield End(call, Kind.CHANGED, reach.depth)
    elif name in ("dict", "OrderedDict") and last_name(given):
        yield reach.inside(call, last_name(given))
    elif name in SHALLOW_COPIES:
        yield reach.copy(call)
        if name in ("dict", "OrderedDict") and reach.wraps[1:2] in ((1,), (None,)):
            yield reach.item(call).item(call).inside(call, None)  # it may be given pairs
    elif name == "map" and (_callbacks(call.args[0]) or _is_reader(call.args[0])):
        return  # what it gives is followed from the function's results
    elif name in ("enumerate", "zip"):
        position = 1 if name == "enumerate" else None
        yield reach.item(call).inside(call, position).inside(call, None)
    elif name == "vars" or (name in ("next", "getattr") and not is_first):
        yield reach.at(call)
    elif name == "getattr":
        yield from through_attribute(reach, call, string(call.args[1]))
    elif name in PICKERS:
        is_among_others = given is not None or (name != "next" and len(call.args) > 1)
        yield from [reach.at(call)] if is_among_others else through_key(reach, call, None)
    elif name == "sum" and len(call.args) > 1:
        yield reach.item(call).copy(call)  # it joins lists
    elif name in DEEP_COPIES:
        yield from [reach.at(call)] if reach.for_thinking else []
    elif serialises(call):
        yield End(call, Kind.SAVED, reach.depth)
    elif not only_reads(call):
        is_spread = given is not None and not last_name(given)
        yield End(call, Kind.ESCAPED, reach.item(call).depth if is_spread else reach.depth)


def _callbacks(function: ast.AST | None) -> list[Function]:
    return [each for each in resolve(function) if isinstance(each, Function)] if function else []


def _is_reader(function: ast.AST) -> bool:
    return not {"builtins.str", "builtins.repr", "builtins.len"}.isdisjoint(library_names(function))


def into_callback(reach: Reach, callback: ast.AST | None) -> Iterator[Step]:
    """`map`, `filter` and a `key` give each item to a function."""
    for function in _callbacks(callback) if callback is not reach.node else ():
        yield from (reach.item(each) for each in parameters(function) if not is_self(each))
        if rest := function.args.vararg:
            yield reach.item(rest).inside(rest, None)
