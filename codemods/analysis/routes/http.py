"""The Messages API by raw HTTP: requests, httpx, aiohttp, urllib and the like."""

import ast
import re
from collections.abc import Iterable, Iterator

from codemods.analysis.flow import Value, aliases, keywords, origins
from codemods.analysis.handing import call_given, call_of
from codemods.analysis.libraries import spellings
from codemods.analysis.modules import Module, module_of
from codemods.analysis.prefilter import may_use_http, passes
from codemods.analysis.symbols import invoked
from codemods.analysis.syntax import (
    called_name,
    children,
    distinct,
    entry,
    last_name,
    parent,
    receiver_of,
    string,
)
from codemods.analysis.transports import Request, Transport
from codemods.analysis.vendors import may_be_claude, names_claude

# The position of the URL. A body that is given by position comes next.
URL_POSITIONS = {"post": 0, "Request": 0, "urlopen": 0, "request": 1, "stream": 1}
URL_POSITIONS |= {"build_request": 1}
BODY_KEYWORDS = ("json", "data", "body", "content")
URL_BUILDERS = ("urljoin", "format", "getenv", "rstrip", "URL")
MAX_PIECES = 60  # of one URL
_MESSAGES_PATH = re.compile(r"(?:/messages/?|[:/](?:stream)?[rR]awPredict)(?:\?\S*)?$")
_OTHER_PATH = re.compile(r"completions|/api/chat|/count_tokens|/batches")


def find(module: Module) -> Iterator[Request]:
    if not passes(may_use_http, module.source.raw):
        return
    for call in distinct([*_calls_in(module), *_calls_given_the_endpoint(module)]):
        function, _ = invoked(call)
        bodies = unserialised(_bodies(call))
        request = Request(call, Transport.HTTP, function, bodies=bodies)
        if bodies and _goes_to_claude(request):
            yield request


def _calls_in(module: Module) -> Iterator[ast.Call]:
    for function in spellings(module, *URL_POSITIONS):
        call = call_of(function) or call_given(function)
        if call and invoked(call)[0] is function:
            yield call


def _calls_given_the_endpoint(module: Module) -> Iterator[ast.Call]:
    """The call may be in a general HTTP helper, in a module that says nothing of Claude."""
    if b"v1/messages" not in module.source.raw:
        return
    queue: list[ast.AST] = [node for node in module.constants if _is_endpoint(string(node) or "")]
    for url in queue:
        for use in aliases(url):
            outer = call_given(use) or parent(use)
            if isinstance(outer, ast.Call) and called_name(outer) in URL_POSITIONS:
                yield outer
            elif _builds_url(outer) and outer not in queue:
                queue.append(outer)


def _is_endpoint(text: str) -> bool:
    return text.endswith("v1/messages") and " " not in text


def _builds_url(node: ast.AST) -> bool:
    is_joined = isinstance(node, ast.JoinedStr | ast.FormattedValue | ast.BinOp)
    return is_joined or called_name(node) in URL_BUILDERS


def _bodies(call: ast.Call) -> list[Value]:
    named = [body for name in BODY_KEYWORDS for body in keywords(Value(call), name)]
    function, positional = invoked(call)
    after_url = URL_POSITIONS.get(last_name(function), 0) + 1
    return named or [Value(body) for body in positional[after_url : after_url + 1]]


def unserialised(bodies: Iterable[Value]) -> tuple[ast.AST, ...]:
    """`body` in `json.dumps(body).encode()`, and any other body as it is."""
    found = []
    queue = list(bodies)
    for body in queue:
        inner = [part for origin in origins(body) if (part := _serialised_by(origin))]
        queue += (part for part in inner if part not in queue)
        if not inner:
            found.append(body.node)
    return tuple(distinct(found))


def _serialised_by(made: Value) -> Value | None:
    call = made.node
    if called_name(call) == "encode" and (text := receiver_of(call)):
        return made.at(text)
    if isinstance(call, ast.Call) and called_name(call) in ("dumps", "bytes") and call.args:
        return made.at(call.args[0])
    return None


def is_in_sight(bodies: Iterable[ast.AST]) -> bool:
    """Whether every key of the body can be read."""
    made = (origin.node for body in bodies for origin in origins(Value(body)))
    return all(isinstance(node, ast.Dict) and None not in node.keys for node in made)


def _goes_to_claude(request: Request) -> bool:
    has_messages = _has_key(request, "messages")
    if not has_messages and is_in_sight(request.bodies):
        return False
    call = Value(request.call)
    leading = [arg for arg in invoked(request.call)[1][:2] if arg not in request.bodies]
    url = list(_texts_in([*map(call.at, leading), *keywords(call, "url")]))
    is_messages_path = any(map(_MESSAGES_PATH.search, url))
    if not has_messages:
        return is_messages_path and _is_anthropics(request, url)

    models = request.argument("model")
    if not may_be_claude(models) or any(text.endswith("/count_tokens") for text in url):
        return False
    if names_claude(models) or _has_key(request, "anthropic_version"):
        return True
    if is_messages_path:
        has_parameters = _has_key(request, "model") or _has_key(request, "max_tokens")
        return has_parameters or _is_anthropics(request, url)
    return not any(map(_OTHER_PATH.search, url)) and _is_anthropics(request, url)


def _has_key(request: Request, name: str) -> bool:
    """Spelled out: what is stored under a computed key may be anything."""
    for value in request.argument(name):
        item, holder = value.node, parent(value.node)
        is_assigned = isinstance(item, ast.Subscript) and string(item.slice) == name
        if is_assigned or entry(holder, name) is item or last_name(holder) == name:
            return True
    return False


def _texts_in(values: Iterable[Value]) -> Iterator[str]:
    """The string literals that go into these values, through variables and formatting."""
    queue = list(values)
    seen = {value.node for value in queue}
    for value in queue:
        for origin in origins(value):
            if text := string(origin.node):
                yield text
            elif isinstance(origin.node, ast.expr | ast.keyword) and len(seen) < MAX_PIECES:
                pieces = [piece for piece in children(origin.node) if piece not in seen]
                seen.update(pieces)
                queue += map(origin.at, pieces)


def _is_anthropics(request: Request, url: list[str]) -> bool:
    """By its address, or by the header that the API requires, which a session may hold."""
    if any("anthropic" in text.lower() for text in url):
        return True
    module = module_of(request.call)
    return module.project.mentions_near(module, "nthropic-[vV]ersion")
