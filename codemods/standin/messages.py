"""The Messages endpoint: validate, run the check, compact, reply."""

import secrets
from typing import NamedTuple

from codemods.standin import models
from codemods.standin.binding import PREFIX_MISMATCH, Binding
from codemods.standin.blocks import THINKING, all_blocks, count_thinking, estimate_tokens
from codemods.standin.context import Context
from codemods.standin.errors import ApiError, Json
from codemods.standin.exchange import Exchange
from codemods.standin.limits import check_attachments
from codemods.standin.media import Media
from codemods.standin.models import Model, find_model, plain_id
from codemods.standin.parameters import (
    THRESHOLD,
    check_parameters,
    context_edits,
    mismatch_behavior,
    thinking_mode,
    threshold_trigger,
)
from codemods.standin.prefix import Prefix
from codemods.standin.script import Script, Summarize, read_outcome
from codemods.standin.shapes import check_request
from codemods.standin.tool_support import check_tool_support
from codemods.standin.turns import check_turns


class Setup(NamedTuple):
    """What a stand-in was told, whatever the request."""

    model: str | None
    old_account: bool
    context_window: int | None


class Call:
    """One request that has passed validation and the check. It fills in its exchange."""

    def __init__(self, exchange: Exchange, media: Media, setup: Setup) -> None:
        body = exchange.body
        check_request(body, counting=exchange.kind == "count_tokens")
        exchange.well_formed = True
        exchange.thinking_sent = count_thinking(body["messages"])
        exchange.model = exchange.model or find_model(body["model"])
        if exchange.model is None:
            raise ApiError(f"model: {body['model']}", 404)
        if exchange.kind == "message" and body.get("compaction") is not None:
            exchange.kind = "compaction"
        self._exchange = exchange
        self._model: Model = exchange.model
        self._setup = setup
        self._iterations: list[Json] = []
        check_parameters(exchange, self._model)
        check_tool_support(body, exchange.platform, self._model)
        check_turns(exchange, self._model)
        model_window = self._model.context_window(exchange.betas)
        self._window = setup.context_window or model_window
        check_attachments(media.resolve(exchange), exchange.platform, model_window)
        self._binding = Binding(Prefix(body, lambda url: exchange.fetched[url]), self._model)
        exchange.tampered = self._binding.reworded
        self._transformations = self._settle_mismatches(setup.old_account)
        dropped = {t["path"] for t in self._transformations if t["type"] == "thinking_dropped"}
        self._context = Context(body, exchange.betas, self._model, dropped)
        self._show(self._context)
        if exchange.kind != "count_tokens" and not self._threshold_reached():
            self._check_fit()
        exchange.accepted = True
        exchange.thinking_replayed = count_thinking(self._context.messages)

    def _settle_mismatches(self, old_account: bool) -> list[Json]:
        exchange, mismatches = self._exchange, self._binding.mismatches
        spoiled = [mismatch for mismatch in mismatches if mismatch.reason == PREFIX_MISMATCH]
        exchange.spoiled = [mismatch.part.path for mismatch in spoiled]
        behavior = mismatch_behavior(exchange.body)
        allowed = behavior is None and old_account and self._model.spares_old_accounts
        if spoiled and behavior != "drop_block" and not allowed:
            raise self._binding.refusal(spoiled[0], exchange.betas)
        outcome = {PREFIX_MISMATCH: "thinking_mismatch_allowed"} if allowed else {}
        return [
            {"type": outcome.get(reason, "thinking_dropped"), "path": part.path, "reason": reason}
            for part, reason, _ in mismatches
        ]

    def _show(self, context: Context) -> None:
        self._exchange.view = context.view()
        self._exchange.input_tokens = context.tokens

    def _check_fit(self) -> None:
        tokens = self._exchange.input_tokens
        if tokens > self._window:
            self._exchange.accepted = False
            raise ApiError(f"prompt is too long: {tokens} tokens > {self._window} maximum")

    def count_tokens(self) -> Json:
        count: Json = {"input_tokens": self._context.tokens}
        if context_edits(self._exchange.body):
            original = self._context.tokens_before_edits
            count["context_management"] = {"original_input_tokens": original}
        return count

    def summarize(self, summarize: Summarize) -> Json:
        """On-demand compaction."""
        outcome = self._run_summarizer(summarize)
        if outcome["content"] is None:
            return self._message([], outcome["stop_reason"])
        block = {"type": "compaction", "content": outcome["content"]}
        changes = self._context.toolset.net_changes()
        if changes and models.INLINE_TOOLS_BETA in self._exchange.betas:
            block["tool_changes"] = changes
        self._binding.sign_summary(block)
        return self._message([block], "compaction")

    def reply(self, script: Script, summarize: Summarize) -> Json:
        exchange = self._exchange
        content = []
        if edit := self._threshold_reached():
            outcome = self._run_summarizer(summarize)
            block = {"type": "compaction", "content": outcome["content"]}
            if outcome["encrypted"]:
                block["encrypted_content"] = secrets.token_hex(12)
            content.append(block)
            if edit.get("pause_after_compaction"):
                exchange.kind = "compaction"
                blocked = outcome["stop_reason"] == "refusal"
                return self._message(content, "refusal" if blocked else "compaction")
            if block["content"]:
                compacted = exchange.body | {
                    "messages": [{"role": "assistant", "content": [block]}]
                }
                self._show(Context(compacted, exchange.betas, self._model))
            self._check_fit()
        reply = script.reply_to(exchange)
        if reply.get("thinking", True):
            content += self._thinking(reply["content"])
        content += reply["content"]
        self._binding.sign_reply(content)
        return self._message(content, reply["stop_reason"])

    def _threshold_reached(self) -> Json | None:
        if all(block["type"] == "compaction" for block in all_blocks(self._context.messages)):
            return None
        for edit in context_edits(self._exchange.body):
            if edit["type"] == THRESHOLD and self._context.tokens > threshold_trigger(edit):
                return edit
        return None

    def _run_summarizer(self, summarize: Summarize) -> Json:
        self._exchange.summarized = self._exchange.view
        outcome = read_outcome(summarize(self._exchange))
        usage = _usage(self._context.tokens, estimate_tokens(outcome["content"]))
        self._iterations.append({"type": "compaction", **usage})
        return outcome

    def _thinking(self, scripted: list[Json]) -> list[Json]:
        body = self._exchange.body
        mode = thinking_mode(body, self._model)
        after_tool = any(b["type"] == "tool_result" for b in all_blocks(body["messages"][-2:]))
        thinks = after_tool if mode == "between_tools" else mode != "disabled"
        if not thinks or any(block["type"] in THINKING for block in scripted):
            return []
        default = "omitted" if self._model.hides_thinking else "summarized"
        shown = (body.get("thinking", {}).get("display") or default) != "omitted"
        return [{"type": "thinking", "thinking": "Thinking it over." if shown else ""}]

    def _real_model(self) -> str:
        """An alias, ARN or deployment name stands for the model that the stand-in was given."""
        asked = self._exchange.body["model"]
        return plain_id(asked if find_model(asked) else self._setup.model or asked)

    def _message(self, content: list[Json], stop_reason: str) -> Json:
        exchange = self._exchange
        usage = _usage(0, 0)
        if exchange.kind == "message":
            usage = _usage(exchange.input_tokens, estimate_tokens(content))
            self._iterations.append({"type": "message", **usage})
        if exchange.betas & {models.THRESHOLD_BETA, models.ON_DEMAND_BETA}:
            usage["iterations"] = self._iterations
        message = {
            "id": f"msg_{secrets.token_hex(12)}",
            "type": "message",
            "role": "assistant",
            "model": self._real_model(),
            "content": content,
            "stop_reason": stop_reason,
            "stop_sequence": None,
            "usage": usage,
        }
        if models.BINDING_BETA in exchange.betas:
            message["input_transformations"] = self._transformations
        if context_edits(exchange.body):
            message["context_management"] = {"applied_edits": self._context.applied_edits}
        return message


def _usage(input_tokens: int, output_tokens: int) -> Json:
    return {
        "input_tokens": input_tokens,
        "output_tokens": output_tokens,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": 0,
    }
