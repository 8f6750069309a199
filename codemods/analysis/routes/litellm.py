"""LiteLLM's functions and its `Router`."""

import ast
import sys
from collections.abc import Iterator

from codemods.analysis.flow import Value, aliases, items, keywords, origins
from codemods.analysis.handing import call_of, calls_of, given, has_spread
from codemods.analysis.libraries import (
    external_names,
    imported_as,
    package_of,
    service_imports,
    spellings,
)
from codemods.analysis.modules import Module, module_of
from codemods.analysis.prefilter import may_use_litellm
from codemods.analysis.symbols import resolve
from codemods.analysis.syntax import Function, last_name, parent
from codemods.analysis.transports import Request, Transport
from codemods.analysis.vendors import may_be_claude, names_claude

COMPLETIONS = ("completion", "acompletion", "completion_with_retries", "acompletion_with_retries")
# Other libraries have these too, so only an import speaks for them.
COMMON_NAMES = ("responses", "aresponses", "create", "acreate")


def find(module: Module) -> Iterator[Request]:
    if not may_use_litellm(module.source.raw):
        return
    for function in spellings(module, *COMPLETIONS, *COMMON_NAMES):
        if _is_litellms(function):
            for call in calls_of(function):
                request = Request(call, Transport.LITELLM, function)
                if _may_reach_claude(request):
                    yield request
    yield from _renamed_elsewhere(module)


def _renamed_elsewhere(module: Module) -> Iterator[Request]:
    """`from litellm import completion as ask`, where other modules import `ask` from this one."""
    for alias in module.imports:
        source = getattr(parent(alias), "module", None) or ""
        if alias.name in COMPLETIONS and alias.asname and package_of(source) == "litellm":
            for call in filter(None, map(call_of, aliases(alias))):
                request = Request(call, Transport.LITELLM, call.func)
                if module_of(call) is not module and _may_reach_claude(request):
                    yield request


def _is_litellms(function: ast.expr) -> bool:
    if _is_module_function(function):
        return True
    if last_name(function) in COMMON_NAMES:
        return False
    call = call_of(function)
    is_given_messages = call and (has_spread(call) or given(Value(call), "messages", position=1))
    if call and not is_given_messages:
        return False
    packages = set(map(package_of, external_names(function)))
    if "litellm" in packages:
        return True
    is_own = any(isinstance(symbol, Function) for symbol in resolve(function))
    if is_own or packages - sys.stdlib_module_names:
        return False
    # An injected router, or the module itself behind a lazy import.
    return bool(is_given_messages) and service_imports(module_of(function), "litellm")


def _may_reach_claude(request: Request) -> bool:
    fallbacks = keywords(Value(request.call), "fallbacks")
    if names_claude(model for listed in fallbacks for model in items(listed, None, outside=())):
        return True
    if isinstance(request.method, ast.Attribute) and not _is_module_function(request.method):
        # A router's `model` is a group, which the program may call anything.
        routed = list(_routed_models(request.method.value))
        if routed:
            return may_be_claude(routed)
    return may_be_claude(request.argument("model"))


def _is_module_function(function: ast.expr) -> bool:
    return any(package_of(name) == "litellm" for name in imported_as(function))


def _routed_models(router: ast.expr) -> Iterator[Value]:
    """The models in a router's list. Whatever hides a part of the list stands in for it."""
    for made in origins(Value(router)):
        if isinstance(made.node, ast.Call):
            found = given(made, "model_list", position=0)
            for key in (None, "litellm_params", "model"):
                found = [item for held in found for item in items(held, key, outside=[held])]
            yield from found
