"""A call that reaches Claude, in the Messages API's terms whatever carries it there."""

import ast
import re
from dataclasses import dataclass, field
from enum import StrEnum

from codemods.analysis.flow import Frames, Value, aliases, items, keywords
from codemods.analysis.handing import call_given, given
from codemods.analysis.symbols import External, resolve
from codemods.analysis.syntax import called_name, last_name, parent


class Transport(StrEnum):
    SDK = "the SDK"
    RUNNER = "the SDK's tool runner"
    HTTP = "raw HTTP"
    INVOKE_MODEL = "Bedrock's InvokeModel"
    CONVERSE = "Bedrock's Converse"
    LITELLM = "LiteLLM"
    OPENAI = "an OpenAI-compatible API"
    LANGCHAIN = "LangChain"
    FRAMEWORK = "a framework that builds the messages"


@dataclass(frozen=True)
class Request:
    """Equal to another with the same call and method: two modules can lead to one request."""

    call: ast.Call
    transport: Transport
    method: ast.expr  # `client.messages.create`, which `call` may only hand to another function
    clients: tuple[ast.expr, ...] = field(default=(), compare=False)
    bodies: tuple[ast.AST, ...] = field(default=(), compare=False)  # the dicts of a raw request
    bound_tools: tuple[ast.expr, ...] = field(default=(), compare=False)  # given to `bind_tools`
    # Calls that set a library to cut the history, or to summarise its start.
    trimmers: tuple[ast.Call, ...] = field(default=(), compare=False)
    summarizers: tuple[ast.Call, ...] = field(default=(), compare=False)

    def argument(self, name: str, frames: Frames = ()) -> list[Value]:
        """What the request may send under this parameter of the Messages API."""
        call = Value(self.call, frames)
        match self.transport, name:
            case Transport.FRAMEWORK, _:
                return []
            case Transport.HTTP | Transport.INVOKE_MODEL, _:
                bodies = map(call.at, self.bodies)
                return [value for body in bodies for value in items(body, name, outside=())]
            case Transport.CONVERSE, "tools":
                configs = self._keyword("toolConfig", frames)
                return [v for config in configs for v in items(config, name, outside=[config])]
            case Transport.LANGCHAIN, "messages":
                return given(call, "input", position=0)
            case Transport.LANGCHAIN, "tools":
                return keywords(call, name) or list(map(call.at, self.bound_tools))
            case Transport.LITELLM, "model":
                return given(call, name, position=0) or self._keyword(name, frames)
            case Transport.LITELLM, "messages":
                return given(call, name, position=1) or self._keyword(name, frames)
        return self._keyword(name, frames)

    def _keyword(self, name: str, frames: Frames) -> list[Value]:
        found = keywords(Value(self.call, frames), name)
        if not found and self.preset:
            return keywords(Value(self.preset, frames), name)
        return found

    @property
    def preset(self) -> ast.Call | None:
        """The `partial`, or the like, that gives this call some of its arguments."""
        outer = call_given(self.method)
        return outer if outer is not self.call else None

    @property
    def counts_only(self) -> bool:
        return last_name(self.method) == "count_tokens"

    @property
    def client_classes(self) -> set[str]:
        """Such as `AsyncAnthropicBedrock`; empty for an untyped, injected client."""
        symbols = (symbol for client in self.clients for symbol in resolve(client))
        names = (symbol.dotted for symbol in symbols if isinstance(symbol, External))
        return {
            found for name in names for found in re.findall(r"\w*(?:Anthropic|Client)\w*", name)
        }

    @property
    def is_async(self) -> bool:
        if known := self.client_classes:
            return all(name.startswith("Async") for name in known)
        outer = parent(self.call)
        if isinstance(outer, ast.withitem):
            return isinstance(parent(outer), ast.AsyncWith)
        awaited = any(isinstance(alias, ast.Await) for alias in aliases(self.call))
        return awaited and called_name(self.call) not in ("to_thread", "partial", "run_sync")
