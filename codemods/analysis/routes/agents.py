"""Frameworks that hide the client. All that shows is the call that gives them a model."""

import ast
import re
import sys
from collections.abc import Iterator

from codemods.analysis.flow import Value, aliases, keywords, origins
from codemods.analysis.frameworks import CLASS_PREFIXES, CLASS_SUFFIXES, CLAUDE_ID, TAKES_ANY_MODEL
from codemods.analysis.handing import call_given, call_of, given
from codemods.analysis.libraries import imported_as, is_third_party, package_of
from codemods.analysis.memo import remembered
from codemods.analysis.modules import Module, bound_name, module_of
from codemods.analysis.prefilter import may_use_framework, passes
from codemods.analysis.routes import langchain
from codemods.analysis.symbols import references
from codemods.analysis.syntax import (
    called_name,
    distinct,
    last_name,
    parent,
    receiver_of,
)
from codemods.analysis.transports import Request
from codemods.analysis.vendors import may_be_claude, model_ids

MODEL_KEYWORDS = ("model", "model_id", "model_name", "llm")
# The SDK and LiteLLM have routes of their own, and Claude Code keeps its own history whole.
NOT_FRAMEWORKS = ("anthropic", "litellm", "claude_agent_sdk", "claude_code_sdk")
_MODEL_CLASS = re.compile(f"{CLASS_PREFIXES}(?:Anthropic|Claude){CLASS_SUFFIXES}")
_MODEL_ID = re.compile(rf"(?:[\w.-]+[:/.])*{CLAUDE_ID}\S*|anthropic[:/]\S*")


def find(module: Module) -> Iterator[Request]:
    if not passes(may_use_framework, module.source.raw):
        return
    for use in _imported_names(module):
        for dotted in imported_as(use):
            for call in _calls_that_choose_claude(use, dotted):
                if langchain.is_chat_model(dotted):
                    yield from langchain.requests_of(call)
                else:
                    yield langchain.hidden_request(call)


def _imported_names(module: Module) -> Iterator[ast.expr]:
    """Each use of an import, with the attributes that follow it."""
    imports = filter(_may_be_framework, module.imports)
    names = module.names if "*" in module.names else distinct(map(bound_name, imports))
    for name in list(names):
        for use in module.names[name]:
            if isinstance(use, ast.Name):
                whole: ast.expr = use
                while isinstance(parent(whole), ast.Attribute):
                    whole = parent(whole)
                yield whole


def _may_be_framework(alias: ast.alias) -> bool:
    package = package_of(getattr(parent(alias), "module", None) or alias.name)
    return package not in NOT_FRAMEWORKS and package not in sys.stdlib_module_names


def _calls_that_choose_claude(use: ast.expr, dotted: str) -> Iterator[ast.Call]:
    package, name = package_of(dotted), dotted.rpartition(".")[2]
    if package in NOT_FRAMEWORKS or name in langchain.SUMMARIZERS:
        return  # a summariser belongs to the request whose history it edits
    if name in TAKES_ANY_MODEL.get(package, ()):
        yield from filter(_may_choose_claude, _constructions(use))
    elif _MODEL_CLASS.fullmatch(name):
        if is_third_party(dotted, module_of(use)) or langchain.is_chat_model(dotted):
            yield from (call for call in _constructions(use) if not _is_sdk_client(call))
    elif (call := call_of(use)) and is_third_party(dotted, module_of(use)):
        # Other functions are told a model's name too, to count its tokens or to log it.
        takes_models = name[:1].isupper() or package in TAKES_ANY_MODEL
        if takes_models and _is_given_claude(call):
            yield call


@remembered
def _constructions(kind: ast.AST) -> Iterator[ast.Call]:
    """The calls of a class: by another name, through `partial`, or by way of a subclass."""
    outer = parent(kind)
    if isinstance(outer, ast.ClassDef) and kind in outer.bases:
        for heir in references(outer):
            yield from _constructions(heir)
    elif isinstance(outer, ast.Subscript) and outer.value is kind:  # `Agent[Deps, str](...)`
        yield from filter(None, [call_of(outer)])
    elif call := call_of(kind):
        yield call
    elif (wrapper := call_given(kind)) and called_name(wrapper) == "partial":
        yield wrapper
    else:
        yield from filter(None, map(call_of, aliases(kind)))


def _is_sdk_client(made: ast.Call) -> bool:
    """Tracing libraries wrap the SDK's client in a class of the same name."""
    members = (last_name(parent(use)) for use in aliases(made))
    return any(member in ("messages", "beta") for member in members)


def _named_models(call: ast.Call) -> list[Value]:
    return [model for name in MODEL_KEYWORDS for model in keywords(Value(call), name)]


def _models(call: ast.Call) -> list[Value]:
    return _named_models(call) or given(Value(call), "id", position=0)


def _may_choose_claude(call: ast.Call) -> bool:
    models = [origin for model in _models(call) for origin in origins(model)]
    # A model that another class makes is judged where it is made.
    names = [model for model in models if not _is_model_object(model.node)]
    return may_be_claude(names) if names else not models


def _is_model_object(node: ast.AST) -> bool:
    """Whether a framework makes it, as opposed to a string or a setting."""
    while (receiver := receiver_of(node)) and isinstance(receiver, ast.Call):
        node = receiver  # `ChatOpenAI().bind_tools(tools)`
    made_by = imported_as(node.func) if isinstance(node, ast.Call) else ()
    return any(
        package in TAKES_ANY_MODEL or package.startswith("langchain")
        for package in map(package_of, made_by)
    )


def _is_given_claude(call: ast.Call) -> bool:
    if any(map(_MODEL_ID.fullmatch, model_ids(_named_models(call)))):
        return True
    # By position, a bare id may as well be a label or the default of an option.
    first = model_ids(map(Value, call.args[:1]))
    return any(text.startswith("anthropic:claude") for text in first)
