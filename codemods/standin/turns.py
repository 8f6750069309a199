"""The order of messages: system placement, tool pairing, summaries and the last turn."""

from itertools import groupby

from codemods.standin import models
from codemods.standin.blocks import THINKING, TOOL_CHANGES, blocks_of, live_blocks
from codemods.standin.errors import ApiError, Json, not_permitted
from codemods.standin.exchange import Exchange
from codemods.standin.models import Model
from codemods.standin.parameters import (
    NEW_VERSION,
    THRESHOLD,
    context_edits,
    has_remaining_budget,
    require_beta,
)
from codemods.standin.prefix import digest
from codemods.standin.server_tools import check_pending_tools
from codemods.standin.shapes import check_fields
from codemods.standin.signatures import Summary, unseal

_DIRECTIVE = (
    "; the directive-only form (content: [] with output_config) is accepted at any position"
)
_TURN_SCOPED = "a turn-scoped system message"
_CLEAR_AT = "(clear_at: 'next_user_message')"
_EFFORTS = ("low", "medium", "high", "xhigh", "max")
_ONLY_IN = {
    **dict.fromkeys((*THINKING, "tool_use"), "assistant"),
    **dict.fromkeys(TOOL_CHANGES, "system"),
    "tool_result": "user",
}


def check_turns(exchange: Exchange, model: Model) -> None:
    messages = exchange.body["messages"]
    for i, message in enumerate(messages):
        if message["role"] == "system":
            _check_system_message(message, f"messages.{i}", exchange.betas, model)
        elif not message["content"] and (message["role"] == "user" or i < len(messages) - 1):
            raise ApiError(
                f"messages.{i}: all messages must have non-empty content except for the optional "
                "final assistant message"
            )
        for j, block in enumerate(blocks_of(message)):
            _check_block_role(block, message["role"], f"messages.{i}.content.{j}", exchange.version)
    _check_placement(messages)
    _check_summaries(exchange, model)
    _check_pairing(exchange)
    check_pending_tools(messages)
    _check_last_turn(exchange, model)


def _check_block_role(block: Json, role: str, path: str, version: str) -> None:
    kind = block["type"]
    if _ONLY_IN.get(kind, role) != role:
        raise ApiError(f"{path}: `{kind}` blocks can only be in `{_ONLY_IN[kind]}` messages")
    if NEW_VERSION not in version:
        return
    if kind == "document" and role == "assistant":
        raise ApiError(f"{path}: `document` blocks are not permitted in `assistant` messages")
    if kind == "text" and role == "user" and block.get("citations"):
        raise not_permitted(f"{path}.text.citations")


def _check_system_message(message: Json, path: str, betas: set[str], model: Model) -> None:
    blocks, effort = blocks_of(message), message.get("output_config")
    if not model.takes_system_messages:
        if not model.ignores_system_messages:
            raise ApiError("role 'system' is not supported on this model")
        if any(block["type"] in TOOL_CHANGES for block in blocks):
            raise ApiError("tool_addition/tool_removal is not supported on this model")
    if effort is not None:
        if models.EFFORT_BETA not in betas:
            raise not_permitted(f"{path}.output_config")
        check_fields(effort, f"{path}.output_config", {}, "effort")
        if effort.get("effort") not in (None, *_EFFORTS):
            raise ApiError(f"{path}.output_config.effort: Input should be one of {_EFFORTS}")
        if not model.takes_message_effort:
            raise ApiError(
                "output_config.effort requires a model that supports per-turn effort; "
                "this model does not"
            )
    elif not blocks:
        raise ApiError(f"{path}: system content must contain at least one block")
    if message.get("content") == "":
        raise ApiError("messages: text content blocks must be non-empty")
    if any(block["type"] not in ("text", *TOOL_CHANGES) for block in blocks):
        raise ApiError(
            f"{path}: role 'system' supports text, tool_addition, and tool_removal blocks only"
        )
    if "clear_at" not in message:
        return
    if models.CLEAR_AT_BETA not in betas:
        raise not_permitted(f"{path}.clear_at")
    if message["clear_at"] in ("never", None):
        return
    if message["clear_at"] != "next_user_message":
        raise ApiError(f"{path}.clear_at: Input should be 'next_user_message' or 'never'")
    if effort is not None:
        raise ApiError(f"{path}: output_config is not permitted on {_TURN_SCOPED} {_CLEAR_AT}")
    for j, block in enumerate(blocks):
        if block["type"] != "text":
            raise ApiError(f"{path}: {_TURN_SCOPED} supports text blocks only {_CLEAR_AT}")
        if block.get("cache_control"):
            raise ApiError(
                f"{path}.content.{j}: cache_control is not permitted on {_TURN_SCOPED} {_CLEAR_AT}"
            )


def _check_placement(messages: list[Json]) -> None:
    for role, run in groupby(range(len(messages)), lambda i: messages[i]["role"]):
        group = list(run)
        blocks = [block for i in group for block in blocks_of(messages[i])]
        if role != "system" or not blocks:
            continue
        first, last = group[0], group[-1]
        if first == 0:
            raise ApiError(
                "messages.0: use the top-level 'system' parameter for the initial system prompt"
                + _DIRECTIVE
            )
        if messages[first - 1]["role"] == "assistant":
            if not _ends_in(messages[first - 1], "_tool_result"):
                raise ApiError(
                    f"messages.{first}: role 'system' must follow a 'user' message or an "
                    f"'assistant' message ending in a server tool result{_DIRECTIVE}"
                )
            if any(block["type"] in TOOL_CHANGES for block in blocks):
                raise ApiError(f"messages.{first}: tools cannot change until a paused turn resumes")
        if last + 1 < len(messages) and messages[last + 1]["role"] != "assistant":
            raise ApiError(
                f"messages.{last}: role 'system' must precede an 'assistant' message or end the "
                f"array{_DIRECTIVE}"
            )


def _ends_in(message: Json, *suffixes: str) -> bool:
    return any(block["type"].endswith(suffixes) for block in blocks_of(message)[-1:])


def _check_summaries(exchange: Exchange, model: Model) -> None:
    found = [
        (f"messages.{i}.content.{j}", block)
        for i, message in enumerate(exchange.body["messages"])
        for j, block in enumerate(blocks_of(message))
        if block["type"] == "compaction"
    ]
    has_threshold = any(edit["type"] == THRESHOLD for edit in context_edits(exchange.body))
    for path, block in found:
        beta = models.ON_DEMAND_BETA if block.get("signature") else models.THRESHOLD_BETA
        require_beta(beta, exchange.betas, f"{path}: this `compaction` block")
        if not model.compacts:
            raise ApiError(f"{path}: `compaction` blocks are not supported on this model")
        if not block.get("signature"):
            if not has_threshold:
                raise ApiError(
                    f"{path}: `compaction` blocks require a `{THRESHOLD}` strategy in "
                    "`context_management.edits`."
                )
            continue
        if len(found) > 1:
            raise _bad_summary(path, "is one of several", "block_ambiguous")
        if path != "messages.0.content.0":
            raise _bad_summary(path, "must come first in `messages`", "block_misplaced")
        summary = unseal(Summary, block["signature"])
        if summary is None:
            raise _bad_summary(path, "has an invalid signature", "signature_invalid")
        if summary.content != digest(block.get("content")):
            raise _bad_summary(path, "`content` does not match its `signature`", "content_mismatch")
        if summary.tool_changes != digest(block.get("tool_changes") or None):
            raise _bad_summary(path, "has altered `tool_changes`", "tool_changes_mismatch")
        if block.get("tool_changes"):
            require_beta(models.INLINE_TOOLS_BETA, exchange.betas, f"{path}.tool_changes")
        if has_remaining_budget(exchange.body):
            raise ApiError("`task_budget.remaining` cannot be sent with a signed compaction block")
        if has_threshold:
            raise ApiError(f"`{THRESHOLD}` cannot run on a request with a signed compaction block")


def _bad_summary(path: str, fault: str, code: str) -> ApiError:
    return ApiError(f"{path}: `compaction` block {fault}", code=f"compaction_{code}")


def _check_pairing(exchange: Exchange) -> None:
    waiting: dict[str, int] = {}
    for i, message, blocks in live_blocks(exchange.body["messages"]):
        for j, block in blocks:
            if block["type"] == "tool_result":
                if waiting.pop(block["tool_use_id"], None) is None:
                    raise ApiError(
                        f"messages.{i}.content.{j}: unexpected `tool_use_id` found in "
                        f"`tool_result` blocks: {block['tool_use_id']}. Each `tool_result` block "
                        "must have a corresponding `tool_use` block in the previous message."
                    )
            elif waiting and message["role"] != "assistant":
                raise _unanswered(waiting)
            elif block["type"] == "tool_use":
                # An id may come again once its call has been answered.
                if block["id"] in waiting:
                    raise ApiError(f"messages.{i}.content.{j}: `tool_use` ids must be unique")
                waiting[block["id"]] = i
        following = exchange.body["messages"][i + 1 : i + 2]
        if waiting and message["role"] == "user" and following and following[0]["role"] != "user":
            raise _unanswered(waiting)
    if waiting and exchange.kind == "compaction":
        raise ApiError("The last turn is unfinished.", code="compaction_incomplete_turn")
    if waiting and exchange.kind == "message":
        raise _unanswered(waiting)


def _unanswered(waiting: dict[str, int]) -> ApiError:
    return ApiError(
        f"messages.{min(waiting.values())}: `tool_use` ids were found without `tool_result` blocks "
        f"immediately after: {', '.join(waiting)}. Each `tool_use` block must have a corresponding "
        "`tool_result` block in the next message."
    )


def _check_last_turn(exchange: Exchange, model: Model) -> None:
    messages = exchange.body["messages"]
    if exchange.kind == "compaction":
        if len(messages) == 1 and _ends_in(messages[0], "compaction"):
            raise ApiError("There is nothing to summarize.", code="compaction_nothing_to_summarize")
    elif exchange.kind == "message" and messages[-1]["role"] == "assistant":
        resumes = _ends_in(messages[-1], "compaction", "_tool_use", "_tool_result")
        if not resumes and not model.takes_prefill:
            raise ApiError(
                "This model does not support assistant message prefill. The conversation must end "
                "with a user message."
            )
