"""Anthropic's SDK, told from other libraries that also have a `messages.create`."""

import ast
from collections.abc import Iterator

from codemods.analysis.flow import Value, aliases, origins
from codemods.analysis.handing import call_of, calls_of, has_spread
from codemods.analysis.libraries import (
    external_names,
    is_third_party,
    package_of,
    service_imports,
)
from codemods.analysis.modules import Module, module_of
from codemods.analysis.prefilter import may_hand_on_resource, may_use_sdk, passes
from codemods.analysis.symbols import Instance, inheritance, resolve
from codemods.analysis.syntax import distinct, last_name, parent, string
from codemods.analysis.transports import Request, Transport

METHODS = ("create", "stream", "parse", "count_tokens", "tool_runner")
RESPONSE_WRAPPERS = ("with_raw_response", "with_streaming_response")
NAMESPACES = ("beta", "prompt_caching", "tools", *RESPONSE_WRAPPERS)
# Every request has these three, so a call that has none of them in sight must use `**`.
REQUIRED = ("model", "messages", "max_tokens")
OPTIONAL = (
    *("system", "tools", "tool_choice", "thinking", "stream", "betas", "temperature", "metadata"),
    *("output_config", "output_format", "context_management", "cache_control", "stop_sequences"),
    *("timeout", "extra_headers", "extra_body", "extra_query"),
)


def find(module: Module) -> Iterator[Request]:
    if module.project.is_crowded(module) and not passes(may_use_sdk, module.source.raw):
        return
    methods = [node for name in METHODS for node in module.attributes.get(name, ())]
    for method in distinct([*methods, *_methods_of_resources(module)]):
        clients = tuple(_clients_behind(method.value))
        if not clients:
            continue
        transport = Transport.RUNNER if method.attr == "tool_runner" else Transport.SDK
        for call in calls_of(method):
            request = Request(call, transport, method, clients)
            if _is_claude(request):
                yield request
    yield from _looked_up(module)


def _looked_up(module: Module) -> Iterator[Request]:
    """`getattr(client.messages, name)(...)`"""
    if not may_hand_on_resource(module.source.raw):
        return
    for lookup in filter(None, map(call_of, module.names.get("getattr", ()))):
        match lookup.args:
            case [resource, name, *_] if string(name) in (None, "create", "stream", "parse"):
                clients = tuple(filter(_is_sdk_client, _clients_behind(resource)))
                for call in filter(None, map(call_of, aliases(lookup))) if clients else ():
                    yield Request(call, Transport.SDK, lookup, clients)


def _methods_of_resources(module: Module) -> Iterator[ast.Attribute]:
    """`api.create` in any module, after `api = Anthropic().messages` in this one."""
    if not may_hand_on_resource(module.source.raw):
        return
    for resource in module.attributes.get("messages", ()):
        is_handed_on = not isinstance(parent(resource), ast.Attribute | ast.Subscript)
        if is_handed_on and _is_sdk_client(resource.value):
            for member in map(parent, aliases(resource)):
                if last_name(member) in RESPONSE_WRAPPERS:
                    member = parent(member)
                if isinstance(member, ast.Attribute) and member.attr in METHODS:
                    yield member


def _clients_behind(resource: ast.expr) -> Iterator[ast.expr]:
    while isinstance(resource, ast.Attribute) and resource.attr in RESPONSE_WRAPPERS:
        resource = resource.value
    if isinstance(resource, ast.Attribute) and resource.attr == "messages":
        client = resource.value
        while isinstance(client, ast.Attribute) and client.attr in NAMESPACES:
            client = client.value
        yield client
        return
    for origin in origins(Value(resource)):
        made = origin.node
        if isinstance(made, ast.Attribute) and made.attr in ("messages", *RESPONSE_WRAPPERS):
            yield from _clients_behind(made)
    # A parameter or field that is declared as the SDK's `Messages` stands for its own client.
    if _is_declared_resource(resource):
        yield resource


def _is_declared_resource(resource: ast.expr) -> bool:
    has_client = any(last_name(origin.node) == "messages" for origin in origins(Value(resource)))
    return not has_client and any(
        package_of(name) == "anthropic" and name.endswith("Messages()")
        for name in external_names(resource)
    )


def _is_claude(request: Request) -> bool:
    libraries = [name for client in request.clients for name in external_names(client)]
    if any(package_of(name) == "litellm" for name in libraries):
        return False  # it copies the SDK's spelling, and has a route of its own
    if any(map(_is_sdk_client, request.clients)):
        return True
    is_spread = has_spread(request.call)
    if request.argument("messages") and (request.argument("max_tokens") or request.counts_only):
        return bool(request.argument("model")) or is_spread
    is_out_of_sight = is_spread or call_of(request.method) is None
    if not is_out_of_sight or _has_foreign_keywords(request.call):
        return False
    if all(map(_is_other_client, request.clients)):
        return False
    if request.argument("messages") and request.argument("model"):
        return True
    return service_imports(module_of(request.method), "anthropic")


def _is_sdk_client(client: ast.expr) -> bool:
    """The SDK's own client, a subclass of it, or a library's wrapper that is named after it."""
    libraries = external_names(client)
    for symbol in resolve(client):
        if isinstance(symbol, Instance):
            bases = (base for ancestor in inheritance(symbol.of) for base in ancestor.bases)
            libraries += (name for base in bases for name in external_names(base))
    return any(map(_is_anthropics, libraries))


def _is_anthropics(dotted: str) -> bool:
    """Only what is imported counts: `flask.g.anthropic` ends in a name of the program's own."""
    made, is_called, _ = dotted.partition("()")
    return "anthropic" in (made if is_called else package_of(dotted)).lower()


def _has_foreign_keywords(call: ast.Call) -> bool:
    """As in `chat.messages.create(author=user, **fields)`."""
    written = {keyword.arg for keyword in call.keywords} - {None}
    return call_of(call.func) is call and bool(written) and written.isdisjoint(REQUIRED + OPTIONAL)


def _is_other_client(client: ast.expr) -> bool:
    """Whether it is surely made by another library's class, and not around an SDK client."""
    if last_name(client) == "threads":  # OpenAI's Assistants API
        return True
    names = external_names(client)
    makers = (origin.node for origin in origins(Value(client)))
    for maker in makers:
        if isinstance(maker, ast.Call):
            arguments = [*maker.args, *(keyword.value for keyword in maker.keywords)]
            if any(map(_is_sdk_client, arguments)):
                return False
    return bool(names) and all(_is_library_object(name, module_of(client)) for name in names)


def _is_library_object(dotted: str, user: Module) -> bool:
    last = dotted.rpartition(".")[2]
    return last[:1].isupper() and last.endswith("()") and is_third_party(dotted, user)
