"""boto3's Bedrock runtime client: Converse and InvokeModel."""

import ast
from collections.abc import Iterator

from codemods.analysis.flow import Value, keywords
from codemods.analysis.handing import call_of, calls_of, has_spread
from codemods.analysis.libraries import service_imports
from codemods.analysis.modules import Module, module_of
from codemods.analysis.routes.http import is_in_sight, unserialised
from codemods.analysis.symbols import resolve
from codemods.analysis.syntax import Function
from codemods.analysis.transports import Request, Transport
from codemods.analysis.vendors import may_be_claude

CONVERSE = ("converse", "converse_stream")
INVOKE_MODEL = ("invoke_model", "invoke_model_with_response_stream")
PACKAGES = ("boto3", "botocore", "aioboto3", "aiobotocore")


def find(module: Module) -> Iterator[Request]:
    for method, call in _calls(module, CONVERSE):
        yield Request(call, Transport.CONVERSE, method)
    for method, call in _calls(module, INVOKE_MODEL):
        bodies = unserialised(keywords(Value(call), "body"))
        request = Request(call, Transport.INVOKE_MODEL, method, bodies=bodies)
        # A body that plainly has no messages asks for an embedding, an image or a completion.
        if request.argument("messages") or not (bodies and is_in_sight(bodies)):
            yield request


def _calls(module: Module, names: tuple[str, ...]) -> Iterator[tuple[ast.Attribute, ast.Call]]:
    for name in names:
        for method in module.attributes.get(name, ()):
            for call in calls_of(method):
                models = keywords(Value(call), "modelId")
                is_bedrock = bool(models) or (_hides_arguments(method, call) and _is_boto(method))
                if is_bedrock and may_be_claude(models):
                    yield method, call


def _hides_arguments(method: ast.Attribute, call: ast.Call) -> bool:
    return has_spread(call) or (call_of(method) is None and not call.args and not call.keywords)


def _is_boto(method: ast.Attribute) -> bool:
    """boto3 makes its clients at run time, so they are known by what they are not."""
    if any(isinstance(symbol, Function) for symbol in resolve(method)):
        return False
    return any(service_imports(module_of(method), package) for package in PACKAGES)
