"""Has the server summarise what a limit dropped. `Prefix` and the ledger share this."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Literal, NamedTuple

from .content import Json, blocks, without
from .prompts import Prompt
from .sending import edits_in, log, with_edit
from .updates import (
    THRESHOLD_BETA,
    Addition,
    Opening,
    open_with,
    opened,
    still_holds,
)

Style = Literal["auto", "threshold", "on-demand"]
Ask = Callable[[Json, frozenset[str]], Awaitable[Json]]  # raises if it is refused

ON_DEMAND_BETA = "compact-2026-09-04"
MIN_TRIGGER = 50_000  # tokens; the API allows no lower threshold
SURE_TRIGGER = 60_000  # our count is rough
MAX_SUMMARISED = 900_000  # tokens; the request for a summary must fit the window too
ATTEMPTS = 3
INSTRUCTIONS = (
    "Summarise the conversation so far, so that you can carry on from the summary "
    "alone. Keep facts, names, decisions and open tasks. Use at most {words} words."
)
NO_TOOLS = "Write the summary as plain text. Do not call any tool."
_REFUSED_BESIDE_IT = (
    "context_management",
    "output_format",
    "stop_sequences",
    "stream",
    "tool_choice",
)


class Summary(NamedTuple):
    addition: Addition
    opening: Opening
    is_threshold: bool  # then no thinking outlives it, nor any update
    swallows_change: bool  # of the prompt, which must then be restated whole

    def followed_by(self, addition: Addition) -> Addition:
        """A later update, which may build on one that is now out of view."""
        if self.swallows_change and addition.standing:
            return replace(addition, standing=addition.standing._replace(text=None))
        return addition


def start_of_tail(roles: Sequence[str], first_kept: int) -> int:
    """The last reply at or before a place. All ahead of it was once a request."""
    for at in range(min(first_kept, len(roles) - 1), 0, -1):
        if roles[at] == "assistant" and roles[at - 1] != "assistant":
            return at
    return 0


def data_in_view(
    opening: Opening, messages: list[Json], additions: Sequence[Addition]
) -> str:
    """The prompt data that a summary of these messages would be written from."""
    uncleared = list(takewhile(lambda m: m["role"] == "system", reversed(messages)))
    seen = [a for a in additions if a.is_summary or a.message in uncleared]
    lines = [line for addition in seen for line in addition.data.splitlines()]
    if not opening.standing.is_revocable:  # a threshold summary outlives its opening
        lines += (opening.standing.text or "").splitlines()
    return "\n".join(dict.fromkeys(lines))


def can_summarise(request: Json, prompt: Prompt, data: str, style: Style) -> bool:
    """A summary must not tell of withdrawn data, nor mix with the program's own."""
    has_own = any(edit["type"].startswith("compact") for edit in edits_in(request))
    return still_holds(prompt, data) and (style == "threshold" or not has_own)


async def summarise(
    ask: Ask,
    request: Json,
    prompt: Prompt,
    opening: Opening,
    messages: list[Json],
    additions: Sequence[Addition],
    style: Style,
    instructions: str,
) -> Summary | None:
    """A summary of `messages`, among which are `additions`. None if it fails."""
    is_threshold = style == "threshold"
    body = _summary_request(opened(request, opening), is_threshold, instructions)
    beta = THRESHOLD_BETA if is_threshold else ON_DEMAND_BETA
    block = await _ask_for_block(ask, body | {"messages": messages}, opening, beta)
    if block is None:
        return None
    data = data_in_view(opening, messages, additions)
    if is_threshold:
        opening = open_with(request, prompt, opening)
    changes = [addition.standing for addition in additions if addition.standing]
    standing = changes[-1]._replace(text=None) if changes and not is_threshold else None
    message = {"role": "assistant", "content": [block]}
    addition = Addition(message, standing, data)
    opening = replace(opening, betas=opening.betas | {beta})
    return Summary(addition, opening, is_threshold, standing is not None)


def instructions_for(own_instructions: str | None, own_tokens: int) -> str:
    words = min(max(own_tokens // 6, 100), 2_000)
    return f"{own_instructions or INSTRUCTIONS.format(words=words)}\n\n{NO_TOOLS}"


def _summary_request(request: Json, is_threshold: bool, instructions: str) -> Json:
    """It keeps the caller's other settings, so that it can read the same cache."""
    body = without(request, *_REFUSED_BESIDE_IT, "output_config")
    if effort := (request.get("output_config") or {}).get("effort"):
        body["output_config"] = {"effort": effort}
    if not is_threshold:
        return body | {
            "compaction": {"type": "summarize", "instructions": instructions}
        }
    # It pauses, so that updates are restated before the next reply is written.
    edit = {
        "type": "compact_20260112",
        "trigger": {"type": "input_tokens", "value": MIN_TRIGGER},
        "pause_after_compaction": True,
        "instructions": instructions,
    }
    return with_edit(body, edit)


async def _ask_for_block(
    ask: Ask, body: Json, opening: Opening, beta: str
) -> Json | None:
    max_tokens, problem = 8_192, ""
    for _ in range(ATTEMPTS):
        try:
            reply = await ask(body | {"max_tokens": max_tokens}, opening.betas | {beta})
        except Exception as error:  # each client has its own
            problem = str(error)
            if getattr(error, "status_code", None) == 529:
                continue
            break
        for block in blocks(reply, "compaction"):
            if block.get("content"):
                return {k: value for k, value in block.items() if value is not None}
        problem = f"it stopped for {reply.get('stop_reason')}"
        if reply.get("stop_reason") == "max_tokens":
            max_tokens = 20_000  # the most that the SDK asks for without a stream
        elif reply.get("stop_reason") != "tool_use":
            break
    log.warning("The request for a summary failed: %s", problem)
    return None
