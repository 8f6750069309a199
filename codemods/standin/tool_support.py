"""Tool versions and schema keywords that newer models refuse."""

from typing import Any

from codemods.standin.blocks import all_blocks
from codemods.standin.errors import ApiError, Json
from codemods.standin.models import Model


def check_tool_support(body: Json, platform: str, model: Model) -> None:
    tools = list(body.get("tools", ()))
    for block in all_blocks(body["messages"]):
        if block["type"] == "tool_addition" and "definition" in block["tool"]:
            tools.append(block["tool"]["definition"])
    for tool in body.get("tools", ()):
        kind = tool.get("type") or "custom"
        if kind.startswith("computer_2") and not model.takes_computer_tool(kind, platform):
            raise ApiError(f"'{body['model']}' does not support tool types: {kind}.")
    enforced = [tool.get("input_schema") for tool in tools if tool.get("strict")]
    enforced.append(body.get("output_config", {}).get("format"))
    if not model.takes_nonstandard_schemas and _uses_nullable(enforced):
        raise ApiError("Schema keyword 'nullable' is not supported on this model")


def _uses_nullable(schema: Any) -> bool:
    if isinstance(schema, list):
        return any(_uses_nullable(item) for item in schema)
    if not isinstance(schema, dict):
        return False
    # A property that is merely named "nullable" holds a schema, not a boolean.
    return isinstance(schema.get("nullable"), bool) or _uses_nullable(list(schema.values()))
