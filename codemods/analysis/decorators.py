"""What a function's decorators do to its result. They are known by library, not by name."""

import ast

from codemods.analysis.libraries import imported_as
from codemods.analysis.memo import settled
from codemods.analysis.modules import module_of
from codemods.analysis.symbols import references, resolve
from codemods.analysis.syntax import (
    Function,
    called_name,
    class_of,
    contains,
    keyword,
    last_name,
    method_call,
    string,
)
from codemods.analysis.variables import variable_of

CACHES = {"functools.cache", "functools.lru_cache", "functools.cached_property"}
CACHES |= {"streamlit.cache_resource", "streamlit.cache_data"}
TRANSPARENT = {"staticmethod", "classmethod", "property", "abc.abstractmethod", "functools.wraps"}
TRANSPARENT |= {"typing.override", "typing.final", "typing_extensions.override", *CACHES}


def _decorators(function: Function) -> list[ast.expr]:
    return getattr(function, "decorator_list", [])


def _named(decorator: ast.expr) -> ast.expr:
    return decorator.func if isinstance(decorator, ast.Call) else decorator


def _is_one_of(decorator: ast.expr, known: set[str]) -> bool:
    node = _named(decorator)
    if isinstance(node, ast.Name) and not variable_of(node).bindings and node.id in known:
        return True
    return not known.isdisjoint(imported_as(node))


def is_wrapped(function: Function) -> bool:
    """Whether a call may give something other than what the function returns."""
    return not all(_is_one_of(decorator, TRANSPARENT) for decorator in _decorators(function))


def may_keep_result(function: Function) -> bool:
    """Whether a call may hand back an earlier result, and not run the function."""
    return any(
        _is_one_of(decorator, CACHES)
        or any(isinstance(symbol, Function) for symbol in resolve(_named(decorator)))
        or any("cache" in name for name in imported_as(_named(decorator)))
        for decorator in _decorators(function)
    )


@settled(False)
def is_cached(function: Function) -> bool:
    """Whether the same arguments give the first result for good."""
    caches = [decorator for decorator in _decorators(function) if _is_one_of(decorator, CACHES)]
    if not caches or any(isinstance(c, ast.Call) and keyword(c, "ttl") for c in caches):
        return False
    for use in references(function):
        is_cleared = called_name(method_call(use)) in ("cache_clear", "clear")
        if is_cleared or isinstance(getattr(use, "ctx", None), ast.Del):
            return False
    owner = class_of(function)
    if owner is None:
        return True
    module = module_of(function)
    is_reflective = "__dict__" in module.attributes or {"delattr", "vars"} & module.names.keys()
    return not is_reflective or not any(
        string(node) == last_name(function) and not contains(function, node)
        for node in ast.walk(module.tree)
    )
