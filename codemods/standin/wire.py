"""The routes of each platform, read into the standard form of a request."""

import base64
import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from codemods.standin.blocks import without
from codemods.standin.errors import ApiError, Json
from codemods.standin.exchange import Exchange
from codemods.standin.limits import check_request_size
from codemods.standin.shapes import NOT_COUNTED

_ROUTES = {
    "api": re.compile(r"/v1/messages(?P<action>/count_tokens)?$"),
    "bedrock": re.compile(
        r"/model/(?P<model>.+)/(?P<action>invoke|invoke-with-response-stream|count-tokens)$"
    ),
    "vertex": re.compile(r"/models/(?P<model>[^/]+):(?P<action>rawPredict|streamRawPredict)$"),
}


def route(path: str) -> tuple[str, re.Match[str]] | None:
    """The platform whose Messages endpoint this is."""
    for platform, pattern in _ROUTES.items():
        if match := pattern.search(unquote(path)):
            return platform, match
    return None


def read_request(
    exchange: Exchange, match: re.Match[str], headers: Mapping[str, str], data: bytes
) -> None:
    check_request_size(len(data), exchange.platform)
    body = _json_object(data)
    if "count" in (match["action"] or "") or match.groupdict().get("model") == "count-tokens":
        exchange.kind = "count_tokens"
    betas: Any = headers.get("anthropic-beta", "").split(",")
    exchange.version = headers.get("anthropic-version", "")
    if exchange.platform == "bedrock":
        if exchange.kind == "count_tokens":
            body = _json_object(base64.b64decode(body["input"]["invokeModel"]["body"]))
            # Bedrock counts the body of a whole request, with the fields that are not counted.
            body = without(body, *NOT_COUNTED)
        betas = body.pop("anthropic_beta", [])
        if match["action"] == "invoke-with-response-stream":
            body["stream"] = True
    if exchange.platform != "api":
        exchange.version = str(body.pop("anthropic_version", ""))
        betas += body.pop("anthropic_beta", [])
        body = {"model": match["model"], **body}
    exchange.body = body
    exchange.betas = {beta.strip() for beta in betas} - {""}


def _json_object(data: bytes) -> Json:
    try:
        body = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ApiError(f"The request body is not valid JSON: {error}") from error
    if not isinstance(body, dict):
        raise ApiError("The request body must be a JSON object.")
    return body
