"""A call's keyword arguments as the API would get them, and back."""

from __future__ import annotations

from typing import Any, NoReturn, TypedDict

from .content import Json, given, wire, without
from .sending import with_betas

_FOR_THE_SDK = ("extra_body", "extra_headers", "extra_query", "timeout", "betas")
_SETTINGS = ("system", "tools", "tool_choice", "thinking", "context_management")
_ON_EVERY_RELEASE = (
    "model",
    "max_tokens",
    "messages",
    "system",
    "tools",
    "tool_choice",
)


class Request(TypedDict):
    """Only the keys that pick the SDK's overload. The rest are there too."""

    model: str
    max_tokens: int
    messages: list[NoReturn]  # fits either namespace; `Any` would fit every overload


def is_fake(client: Any) -> bool:
    """Whether requests end in a test's double, and never reach the SDK."""
    messages = getattr(client, "messages", None)
    beta = getattr(client, "__dict__", {}).get("beta")  # slow to load if not in use
    for resource in (messages, getattr(beta, "messages", None)):
        for name in ("create", "stream"):
            if hasattr(getattr(resource, name, None), "assert_called"):
                return True
    # A wrapper hands on the methods that it has no interest in.
    wrapped = getattr(getattr(client, "copy", None), "__self__", None)
    kinds = (*type(messages).__mro__, *type(wrapped).__mro__)
    return not any(kind.__module__.startswith("anthropic.") for kind in kinds)


def body_of(arguments: Json) -> Json:
    merged = without(arguments, *_FOR_THE_SDK) | (arguments.get("extra_body") or {})
    body = {name: value for name, value in merged.items() if given(value)}
    return body | {name: wire(body[name]) for name in _SETTINGS if name in body}


def with_body(arguments: Json, body: Json, betas: frozenset[str], client: Any) -> Json:
    """New settings go in `extra_body`, which works in either namespace, on any SDK."""
    result = {name: arguments[name] for name in _FOR_THE_SDK if name in arguments}
    in_extra_body = result.pop("extra_body", None) or {}
    for name, value in body.items():
        is_keyword = name in _ON_EVERY_RELEASE or name in arguments
        if is_keyword and name not in in_extra_body:
            result[name] = value
        else:
            result.setdefault("extra_body", {})[name] = value
    if betas:
        headers = arguments.get("extra_headers") or {}
        result["extra_headers"] = with_betas(
            headers, betas | betas_of(arguments, client)
        )
    return result


def betas_of(arguments: Json, client: Any) -> frozenset[str]:
    """Those that the call or its client names. In the SDK, one replaces the others."""
    named = list(arguments.get("betas") or ())
    for headers in (
        getattr(client, "default_headers", None),
        arguments.get("extra_headers"),
    ):
        if isinstance(headers, dict):
            named += with_betas(headers, ()).get("anthropic-beta", "").split(",")
    return frozenset(named) - {""}
