"""Finds where the client behind a request is made."""

import ast
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from codemods.analysis.flow import Value, origins
from codemods.analysis.memo import remembered
from codemods.analysis.modules import Module, module_of
from codemods.analysis.requests import Request
from codemods.analysis.symbols import External, inheritance, resolve
from codemods.analysis.syntax import distinct, parent

_PLATFORMS = ("", "Bedrock", "BedrockMantle", "Vertex", "Foundry", "AWS", "GoogleCloud")
SDK_CLIENTS = {f"{kind}Anthropic{platform}" for kind in ("", "Async") for platform in _PLATFORMS}
SDK_CLIENTS |= {"Client", "AsyncClient"}
MAKES_CLIENT = r"Anthropic\w*\("


def client_makers(request: Request) -> list[ast.AST]:
    made = (origin.node for client in request.clients for origin in origins(Value(client)))
    return distinct(node for node in made if not isinstance(node, ast.Constant))


def is_plain_client(request: Request) -> bool:
    """Whether it is certainly the SDK's own client, and no wrapper around one."""
    makers = client_makers(request)
    return bool(makers) and all(map(sdk_classes, makers))


@remembered
def constructors_of(request: Request) -> list[ast.Call]:
    """The calls that may make its client. Behind a wrapper, that is any that are near."""
    makers = client_makers(request)
    direct = [node for node in makers if isinstance(node, ast.Call) and sdk_classes(node)]
    if direct:
        return direct
    home = module_of(request.call)
    project = home.project
    imported = chain.from_iterable(islice(project.providers(home, MAKES_CLIENT), 2))
    linked = chain(imported, project.users(home, MAKES_CLIENT, imported=True))
    return _made_in(linked) or _made_in(project.users(home, MAKES_CLIENT))


def _made_in(modules: Iterable[Module]) -> list[ast.Call]:
    calls = []
    for module in distinct(modules):
        for name in sorted(SDK_CLIENTS):
            uses: tuple[ast.AST, ...] = (
                *module.names.get(name, ()),
                *module.attributes.get(name, ()),
            )
            calls += [parent(use) for use in uses if _is_called(use)]
    return [call for call in calls if sdk_classes(call)]


def _is_called(use: ast.AST) -> bool:
    return getattr(parent(use), "func", None) is use


@remembered
def sdk_classes(node: ast.AST) -> Iterator[str]:
    """The SDK's client classes that this call may construct, or a subclass of."""
    if not isinstance(node, ast.Call):
        return
    symbols = list(resolve(node.func))
    for kind in [symbol for symbol in symbols if isinstance(symbol, ast.ClassDef)]:
        bases = (base for ancestor in inheritance(kind) for base in ancestor.bases)
        symbols += (symbol for base in bases for symbol in resolve(base))
    for symbol in symbols:
        if isinstance(symbol, External):
            name = symbol.dotted.rpartition(".")[2]
            if symbol.dotted.startswith("anthropic.") and name in SDK_CLIENTS:
                yield name
