"""Keeps a loop's first prompt and tools, and says how they changed in its own list."""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

from .arguments import Request, betas_of, body_of, with_body
from .content import THINKING, Json, blocks, wire
from .prompts import Prompt, prompt_text
from .sending import (
    BINDING_BETA,
    CONTEXT_EDITING_BETA,
    failing_on_mismatch,
    finish,
    log,
    with_edit,
)
from .sizes import Load, Size, size_of, total
from .summaries import (
    SURE_TRIGGER,
    Style,
    can_summarise,
    data_in_view,
    instructions_for,
    start_of_tail,
    summarise,
)
from .support import note_reply, platform_of, runs_check
from .updates import Addition, Opening, open_with, opened, reopened, update_due

_SCOPES = ("extra_headers", "extra_query", "timeout", "workspace_id", "user_profile_id")


class Prefix:
    """One for each message list. It starts again when the list does.

    Add `updates` to the list together with the reply, so a failed request leaves no
    trace. On a model without the prefix check, nothing is changed.

    The prompt counts as data, which leaves the model's view when it is withdrawn.
    `fixed_paragraphs` says how many at its start are constant. With `own_wording`, it
    holds no data, and its earlier wording may stay in view, revoked.
    """

    def __init__(
        self,
        compaction: Style = "auto",
        platform: str = "",
        on_mismatch: Literal["error"] | None = None,
        *,
        own_wording: bool = False,
        fixed_paragraphs: int | None = None,
        instructions: str | None = None,
    ) -> None:
        self.updates: list[Any] = []  # what the latest request sent after the list
        self.is_checked = False  # whether its model runs the check
        self._style, self._platform, self._on_mismatch = (
            compaction,
            platform,
            on_mismatch,
        )
        self._prompt = Prompt("", own_wording, fixed_paragraphs)
        self._instructions = instructions
        self._model: object = None
        self._opening: Opening | None = None
        self._additions: list[Addition] = []
        self._sizes: list[tuple[object, Size]] = []
        self._first_kept: object = None  # the oldest message that the limit would leave
        self._is_due = False  # whatever the size: the program would have summarised now
        self._failures = 0  # requests in a row that got no summary

    def prepare(self, client: Any, /, **request: Any) -> Request:
        """The arguments to send in place of `request`. It also takes context `edits`.

        When a summary is due, it replaces the oldest messages in the list.
        """
        prepared: Request = finish(self._prepare(client, **request))
        return prepared

    async def prepare_async(self, client: Any, /, **request: Any) -> Request:
        """`prepare`, for an async client."""
        prepared: Request = await self._prepare(client, **request)
        return prepared

    def updates_before(self, reply: Any) -> list[Any]:
        """`updates`, where the model may be an alias: the reply says which it is."""
        note_reply(self._model, getattr(reply, "model", None))
        self.is_checked = bool(runs_check(self._model))
        return self.updates

    def compacts(self, history: list[Any], keep: int, *, now: bool = False) -> bool:
        """Whether a summary will stand for all but the last `keep` messages.

        It is written once they double the context, or for the next request with `now`.
        If not, the list is left ready for the program's own cut.
        """
        if not self.is_checked or keep < 1 or not self._is_bound(history):
            self._first_kept = None
            return False
        own = self._own(history)
        if len(own) <= keep:
            return True  # only updates made the list look too long
        if self._failures > 1:
            self._start_over(history, "the program's own limit is applied, in one step")
            return False
        self._first_kept, self._is_due = own[-keep], now
        return True

    async def _prepare(
        self, client: Any, /, edits: Iterable[Json] = (), **arguments: Any
    ) -> Any:
        body, history = body_of(arguments), arguments["messages"]
        self._model = body.get("model")
        self.updates, self.is_checked = [], bool(runs_check(self._model))
        self._prompt = self._prompt._replace(text=prompt_text(body.get("system")))
        self._follow(history)
        if not self.is_checked:
            if self._additions:
                self._start_over(history, "this model does not run the check")
            # An alias may yet turn out to run it, with its thinking bound to this.
            self._opening = open_with(body, Prompt(*self._prompt[:2]), None)
            return arguments

        platform, rules = self._platform or platform_of(client), list(edits)
        if self._opening and self._is_bound(history):
            await self._bound(client, arguments, history, platform, rules)
        opening = self._announce(history, body, platform)
        if any(
            tool.get("type", "custom") != "custom" for tool in body.get("tools") or ()
        ):
            # A dated tool stays in `tools` after the program drops it and its beta.
            opening = replace(
                opening, betas=opening.betas | betas_of(arguments, client)
            )
        self._opening, betas = opening, opening.betas

        sent = opened(body, opening) | {"messages": [*history, *self.updates]}
        for rule in rules:
            sent, betas = with_edit(sent, rule), betas | {CONTEXT_EDITING_BETA}
        if self._on_mismatch:
            sent, betas = failing_on_mismatch(sent), betas | {BINDING_BETA}
        return with_body(arguments, sent, betas, client)

    def _follow(self, history: list[Any]) -> None:
        """An update goes when its reply does. What the list lacks is forgotten."""
        if not self._additions:
            return
        updates = {id(a.message) for a in self._additions if not a.is_summary}
        kept, is_answered = [], False
        for message in reversed(history):
            if id(message) not in updates:
                is_answered = message["role"] == "assistant"
            if is_answered or id(message) not in updates:
                kept.append(message)
        history[:] = reversed(kept)
        present = set(map(id, history))
        self._additions = [a for a in self._additions if id(a.message) in present]

    def _announce(self, history: list[Any], body: Json, platform: str) -> Opening:
        update, earlier = None, self._opening
        if earlier and self._is_bound(history):
            recent = map(wire, reversed(history))
            update = update_due(
                earlier, self._additions, body, self._prompt, platform, recent
            )
            if update is None:
                self._start_over(history, "this change cannot be appended")
        if update is None:
            history[:] = self._own(history)
            self._additions = []
            is_new = all(message["role"] != "assistant" for message in history)
            recent = map(wire, reversed(history))
            earlier = None if is_new else earlier
            update = reopened(earlier, body, self._prompt, platform, recent)
        self._additions += update.additions
        self.updates = [addition.message for addition in update.additions]
        return update.opening

    async def _bound(
        self,
        client: Any,
        arguments: Json,
        history: list[Any],
        platform: str,
        rules: list[Json],
    ) -> None:
        """Keeps what is sent beyond the program's own within limits."""
        if self._first_kept is None and not (self._additions or rules):
            return
        places = [
            at for at, message in enumerate(history) if message is self._first_kept
        ]
        load = self._load(history, places[0] if places else 0)
        if places and (self._is_due or load.is_outgrown or not load.fits(platform)):
            await self._compact(client, arguments, history, places[0], load)
            if not load.fits(platform):
                self._failures *= 2  # there is no room to wait for another try
        elif rules and not load._replace(own=Size()).fits(platform):
            # The server clears results only after they have been uploaded.
            self._start_over(history, "the request has grown too large")
            _blank_results(history, rules[0]["keep"]["value"])
        elif load.is_piled_up or not load.fits(platform):
            self._start_over(history, "updates to the prompt have piled up")

    def _load(self, history: list[Any], first_kept: int) -> Load:
        known = {id(message): size for message, size in self._sizes}
        self._sizes = [(m, known.get(id(m)) or size_of(wire(m))) for m in history]
        added = {id(addition.message): addition for addition in self._additions}
        assert self._opening
        own = [size_of(self._opening.fields)]
        kept = revoked = summary = 0
        for at, (message, size) in enumerate(self._sizes):
            if addition := added.get(id(message)):
                summary += size.tokens if addition.is_summary else 0
                revoked += 0 if addition.is_summary or addition.data else size.tokens
            elif at < first_kept:
                kept += size.tokens
            else:
                own.append(size)
        sent = total([own[0], *(size for _, size in self._sizes)])
        return Load(total(own), sent, kept, revoked, summary)

    async def _compact(
        self,
        client: Any,
        arguments: Json,
        history: list[Any],
        first_kept: int,
        load: Load,
    ) -> None:
        is_threshold = self._style == "threshold"
        tail = start_of_tail([message["role"] for message in history], first_kept)
        if not self._own(history[:tail]) or (
            is_threshold and load.sent.tokens < SURE_TRIGGER
        ):
            return
        covered = history if is_threshold else history[:tail]
        places = set(map(id, covered))
        additions = [a for a in self._additions if id(a.message) in places]
        body, messages = body_of(arguments), wire(covered)
        if not can_summarise(
            body, self._prompt, data_in_view(messages, additions), self._style
        ):
            self._failures = 2
            return

        async def ask(request: Json, betas: frozenset[str]) -> Json:
            scopes = {name: arguments[name] for name in _SCOPES if name in arguments}
            betas |= betas_of(arguments, client)
            # Raw, since only the beta types know a compaction block.
            create = client.messages.with_raw_response.create
            raw = create(**with_body(scopes, request, betas, client))
            raw = await raw if inspect.isawaitable(raw) else raw
            answer: Json = raw.http_response.json()
            return answer

        assert self._opening
        instructions = instructions_for(self._instructions, load.own.tokens)
        summary = await summarise(
            ask,
            body,
            self._prompt,
            self._opening,
            messages,
            additions,
            self._style,
            instructions,
        )
        if summary is None:
            self._failures += 2 if self._is_due else 1
            return
        kept = self._bare(history[first_kept:]) if is_threshold else history[tail:]
        later = [summary.followed_by(a) for a in self._additions if a not in additions]
        history[:] = [summary.addition.message, *kept]
        self._additions, self._opening = [summary.addition, *later], summary.opening
        self._first_kept, self._failures = None, 0

    def _start_over(self, history: list[Any], why: str) -> None:
        """Leaves only ordinary messages, without the thinking that this spoils."""
        log.warning("Earlier thinking is left out of this conversation: %s.", why)
        notes = [
            {"role": "user", "content": f"A summary so far:\n\n{block['content']}"}
            for addition in self._additions
            for block in blocks(addition.message, "compaction")
            if self._is_due  # it stands for one that the program would have had
        ]
        history[:] = notes + self._bare(history)
        self._additions, self._first_kept, self._failures = [], None, 0

    def _is_bound(self, history: list[Any]) -> bool:
        """Whether the list holds anything that is bound to its opening."""
        for message in reversed(history):
            if not isinstance(message["content"], str):
                kinds = {_type_of(block) for block in message["content"]}
                if not kinds.isdisjoint((*THINKING, "compaction")):
                    return True
        return False

    def _own(self, messages: list[Any]) -> list[Any]:
        added = {id(addition.message) for addition in self._additions}
        return [message for message in messages if id(message) not in added]

    def _bare(self, messages: list[Any]) -> list[Any]:
        """They keep the program's own block objects, which it may read again."""
        bare = []
        for message in self._own(messages):
            if not isinstance(message["content"], str):
                kept = [b for b in message["content"] if _type_of(b) not in THINKING]
                message = {**message, "content": kept}
            bare += [message] if message["content"] else []
        return bare


def _type_of(block: Any) -> object:
    return (
        block.get("type") if isinstance(block, dict) else getattr(block, "type", None)
    )


def _blank_results(history: list[Any], keep: int) -> None:
    contents = [m["content"] for m in history if isinstance(m["content"], list)]
    results = [
        b for content in contents for b in content if _type_of(b) == "tool_result"
    ]
    for result in results[:-keep]:
        result["content"] = "(cleared)"
