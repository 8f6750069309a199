"""Parameters that a model, platform, API version or missing beta refuses."""

from typing import Any

from codemods.standin import models
from codemods.standin.blocks import all_blocks, as_blocks
from codemods.standin.errors import ApiError, Json, StandInError, not_permitted
from codemods.standin.exchange import Exchange
from codemods.standin.models import Model
from codemods.standin.shapes import check_fields, expect, tag_of

NEW_VERSION = "2026-10-21"
THRESHOLD = "compact_20260112"
CLEAR_TOOL_USES = "clear_tool_uses_20250919"
CLEAR_THINKING = "clear_thinking_20251015"
_EDIT_OPTIONS = {
    THRESHOLD: "trigger pause_after_compaction instructions",
    CLEAR_TOOL_USES: "trigger keep clear_at_least exclude_tools clear_tool_inputs",
    CLEAR_THINKING: "keep",
}
_AMOUNTS = {
    (THRESHOLD, "trigger"): (("input_tokens",), 0),
    (CLEAR_TOOL_USES, "trigger"): (("input_tokens", "tool_uses"), 1),
    (CLEAR_TOOL_USES, "keep"): (("tool_uses",), 0),
    (CLEAR_TOOL_USES, "clear_at_least"): (("input_tokens",), 0),
    (CLEAR_THINKING, "keep"): (("thinking_turns",), 1),
}
_SAMPLING_DEFAULTS = {"temperature": 1, "top_p": 1, "top_k": None}
_THINKING_OPTIONS = {
    "adaptive": "display block_binding",
    "enabled": "display block_binding budget_tokens",
    "between_tools": "",
    "disabled": "",
}


def thinking_mode(body: Json, model: Model) -> str:
    default = "adaptive" if model.thinks_by_default else "disabled"
    return str(body.get("thinking", {}).get("type", default))


def mismatch_behavior(body: Json) -> str | None:
    binding: Json = body.get("thinking", {}).get("block_binding") or {}
    return binding.get("prefix_mismatch_behavior")


def context_edits(body: Json) -> list[Json]:
    return list((body.get("context_management") or {}).get("edits", ()))


def threshold_trigger(edit: Json) -> int:
    return int(edit["trigger"]["value"]) if edit.get("trigger") else 150_000


def has_remaining_budget(body: Json) -> bool:
    return "remaining" in (body.get("output_config", {}).get("task_budget") or {})


def require_beta(beta: str, betas: set[str], what: str) -> None:
    if beta not in betas:
        raise ApiError(f"{what} requires anthropic-beta: {beta}")


def check_parameters(exchange: Exchange, model: Model) -> None:
    body, betas = exchange.body, exchange.betas
    if unknown := betas - models.BETAS_BY_PLATFORM[exchange.platform]:
        values = ", ".join(f"`{beta}`" for beta in sorted(unknown))
        raise ApiError(f"Unexpected value(s) {values} for the `anthropic-beta` header.")
    if body.get("thread"):
        raise StandInError("The stand-in keeps no server-side threads. Pass thread=False.")
    _check_sampling(exchange, model)
    if "tool_choice" in body:
        _check_tool_choice(body, model)
    if not model.takes_effort(effort := body.get("output_config", {}).get("effort")):
        raise ApiError(f"This model does not support effort level '{effort}'.")
    if "thinking" in body:
        _check_thinking(body, betas, model)
    if body.get("context_management") is not None:
        _check_context_management(body, betas, model)
    if body.get("compaction") is not None and exchange.kind != "count_tokens":
        _check_compaction(body, betas, model)
    marked = [*as_blocks(body.get("system")), *body.get("tools", ()), *all_blocks(body["messages"])]
    if (found := sum(bool(block.get("cache_control")) for block in marked)) > 4:
        raise ApiError(f"A maximum of 4 blocks with cache_control may be provided. Found {found}.")


def _check_sampling(exchange: Exchange, model: Model) -> None:
    # Bedrock applies the newer API version only to the models that take no sampling anyway.
    spared = exchange.platform == "bedrock" and model.takes_sampling
    removed = NEW_VERSION in exchange.version and not spared
    for name, default in _SAMPLING_DEFAULTS.items():
        if name not in exchange.body:
            continue
        if removed:
            raise not_permitted(name)
        if exchange.body[name] != default and not model.takes_sampling:
            raise ApiError(f"`{name}` is deprecated for this model.")


def _check_tool_choice(body: Json, model: Model) -> None:
    tag_of(body["tool_choice"], "tool_choice", ("auto", "any", "tool", "none"))
    if _forces_tool(body) and not model.takes_forced_tool:
        raise ApiError("tool_choice: forced tool use is not supported on this model")
    if not body.get("tools") and not body.get("mcp_servers"):
        raise ApiError("tool_choice may only be specified while providing tools")


def _forces_tool(body: Json) -> bool:
    return body.get("tool_choice", {}).get("type") in ("any", "tool")


def _check_thinking(body: Json, betas: set[str], model: Model) -> None:
    thinking = body["thinking"]
    mode = tag_of(thinking, "thinking", _THINKING_OPTIONS)
    path = f"thinking.{mode}"
    check_fields(thinking, path, {"type": str}, _THINKING_OPTIONS[mode])
    if not model.takes_thinking(mode):
        raise ApiError(f'thinking.type: "{mode}" is not supported on this model')
    if (binding := thinking.get("block_binding")) is not None:
        if models.BINDING_BETA not in betas:
            raise not_permitted(f"{path}.block_binding")
        check_fields(binding, f"{path}.block_binding", {}, "prefix_mismatch_behavior")
        if mismatch_behavior(body) not in (None, "error", "drop_block"):
            raise ApiError(f"{path}.block_binding: Input should be 'error' or 'drop_block'")


def _check_context_management(body: Json, betas: set[str], model: Model) -> None:
    if not betas & {models.CONTEXT_EDITING_BETA, models.THRESHOLD_BETA}:
        raise not_permitted("context_management")
    check_fields(body["context_management"], "context_management", {}, "edits")
    expect(body["context_management"].get("edits", []), list, "context_management.edits")
    seen = set()
    for i, edit in enumerate(context_edits(body)):
        path = f"context_management.edits.{i}"
        kind = tag_of(edit, path, _EDIT_OPTIONS)
        check_fields(edit, path, {"type": str}, _EDIT_OPTIONS[kind])
        beta = models.THRESHOLD_BETA if kind == THRESHOLD else models.CONTEXT_EDITING_BETA
        require_beta(beta, betas, f"{path}: `{kind}`")
        if kind in seen:
            raise ApiError(f"{path}: `{kind}` may be given only once")
        seen.add(kind)
        for option, value in edit.items():
            _check_amount(kind, option, value, f"{path}.{option}")
        if kind == THRESHOLD and threshold_trigger(edit) < 50_000:
            raise ApiError(f"{path}.{kind}: trigger.value must be at least 50000")
        if kind == THRESHOLD and not model.compacts:
            raise ApiError(f"{path}: `{kind}` is not supported on this model")
        if kind == CLEAR_THINKING and i > 0:
            raise ApiError(f"{path}: `{kind}` must be the first edit")
        if kind == CLEAR_THINKING and thinking_mode(body, model) == "disabled":
            raise ApiError(f"`{kind}` strategy requires `thinking` to be enabled or adaptive")


def _check_amount(kind: str, option: str, amount: Any, path: str) -> None:
    keeps_all = kind == CLEAR_THINKING and amount in ("all", {"type": "all"})
    if (kind, option) not in _AMOUNTS or amount is None or keeps_all:
        return
    units, least = _AMOUNTS[kind, option]
    tag_of(amount, path, units)
    check_fields(amount, path, {"type": str, "value": int})
    if amount["value"] < least:
        raise ApiError(f"{path}.value: Input should be greater than or equal to {least}")


def _check_compaction(body: Json, betas: set[str], model: Model) -> None:
    require_beta(models.ON_DEMAND_BETA, betas, "compaction")
    tag_of(body["compaction"], "compaction", ("summarize",))
    check_fields(body["compaction"], "compaction", {"type": str}, "instructions")
    if not model.compacts:
        raise ApiError("compaction is not supported on this model")
    instructions = body["compaction"].get("instructions") or ""
    expect(instructions, str, "compaction.instructions")
    if len(instructions) > 16_384:
        raise ApiError("compaction.instructions: String should have at most 16384 characters")
    output = body.get("output_config", {})
    conflicts = {
        "context_management": body.get("context_management") is not None,
        "stop_sequences": body.get("stop_sequences"),
        "output_config.format": output.get("format"),
        "output_config.task_budget.remaining": has_remaining_budget(body),
        "tool_choice": _forces_tool(body),
    }
    for name, given in conflicts.items():
        if given:
            raise ApiError(f"{name}: cannot be combined with `compaction`")
