"""Keeps a loop's first prompt and tools, and says how they changed in its own list."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, Literal

from .arguments import Request, betas_of, body_of, is_fake, with_body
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
from .updates import Addition, Opening, Update, open_with, opened, reopened, update_due

_LIMIT_APPLIED = "the program's own limit is applied, in one step"
_SCOPES = ("extra_headers", "extra_query", "timeout", "workspace_id", "user_profile_id")
# This task's or thread's last request: the id of its `Prefix`, and its number there.
_asked: ContextVar[tuple[int, int] | None] = ContextVar("asked", default=None)
_OVERLAPPED = "requests on one list have overlapped"


class Prefix:
    """One for each message list. It starts again when the list does.

    Add `updates` to the list together with the reply, so a failed request leaves no
    trace. For a model without the prefix check, or a test's fake, nothing is changed.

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
        self.is_checked = False  # whether its model runs the check
        self._style, self._platform, self._on_mismatch = (
            compaction,
            platform,
            on_mismatch,
        )
        self._prompt = Prompt("", own_wording, fixed_paragraphs)
        self._instructions = instructions
        self._model: object = None
        self._is_fake = False
        self._updates: list[Any] = []
        self._requests = self._answered = 0  # the numbers of the latest of each
        self._sent: tuple[list[Any], int] = [], 0  # the list, and its length then
        self._asked_before: object = None  # what the latest request found in `_asked`
        self._has_overlapped = False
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

    @property
    def updates(self) -> list[Any]:
        """What the request sent after the list. Nothing, if another came between."""
        asked, number = _asked.get(), self._requests
        # Or else the request was prepared in a task or thread that this one started.
        if asked and asked[0] == id(self) and asked != self._asked_before:
            number = asked[1]
            if number == self._requests == self._answered:
                return self._updates  # they are only being read again
        history, length = self._sent
        if number != self._requests or len(history) != length:
            # The reply is bound to messages other than those it will stand behind.
            self._has_overlapped = True
            return []
        self._answered = number
        return self._updates

    def updates_before(self, reply: Any) -> list[Any]:
        """`updates`, where the model may be an alias: the reply says which it is."""
        note_reply(self._model, getattr(reply, "model", None))
        self.is_checked = bool(runs_check(self._model)) and not self._is_fake
        return self.updates

    def compacts(self, history: list[Any], keep: int, *, now: bool = False) -> bool:
        """Whether a summary will stand for all but the last `keep` messages.

        It is written once they double the context, or for the next request with `now`.
        If not, the list is left ready for the program's own cut.
        """
        is_bound = self._is_bound(history)
        if is_bound and self.is_checked and keep > 0 and self._failures < 2:
            own = self._own(history)
            if len(own) > keep:  # or else only updates made the list look too long
                self._first_kept, self._is_due = own[-keep], now
            return True
        self._first_kept, length = None, len(history)
        if self._additions or (is_bound and self.is_checked):
            self._start_over(history, _LIMIT_APPLIED)
        return len(history) <= keep < length

    async def _prepare(
        self, client: Any, /, edits: Iterable[Json] = (), **arguments: Any
    ) -> Any:
        for name in ("system", "tools"):
            if isinstance(arguments.get(name), Iterator):  # it can be read only once
                arguments[name] = list(arguments[name])
        body, history = body_of(arguments), arguments["messages"]
        self._is_fake = is_fake(client)
        number = self._begin(body, history)
        if not self.is_checked:
            self._restore(history)
            self._sent = history, len(history)
            # An alias may yet turn out to run it, with its thinking bound to this.
            written = open_with(body, Prompt(*self._prompt[:2]), None)
            self._opening = None if self._is_bound(history) else written
            return arguments

        platform, rules = self._platform or platform_of(client), list(edits)
        # Asked first, since a summary is wasted on a list that has to start over.
        if self._update_due(history, body, platform):
            earlier, as_asked = copy.copy(self), list(history)
            await self._bound(client, arguments, history, platform, rules)
            if number != self._requests:  # the list moved on during a summary
                earlier._start_over(as_asked, _OVERLAPPED)
                return arguments | {"messages": as_asked}
        opening = self._announce(history, body, platform)
        self._sent = history, len(history)
        if any(
            tool.get("type", "custom") != "custom" for tool in body.get("tools") or ()
        ):
            # A dated tool stays in `tools` after the program drops it and its beta.
            opening = replace(
                opening, betas=opening.betas | betas_of(arguments, client)
            )
        self._opening, betas = opening, opening.betas

        sent = opened(body, opening) | {"messages": [*history, *self._updates]}
        for rule in rules:
            sent, betas = with_edit(sent, rule), betas | {CONTEXT_EDITING_BETA}
        if self._on_mismatch:
            sent, betas = failing_on_mismatch(sent), betas | {BINDING_BETA}
        return with_body(arguments, sent, betas, client)

    def _begin(self, body: Json, history: list[Any]) -> int:
        """Makes this request the latest, and gives its number."""
        self._requests += 1
        self._asked_before = _asked.get()
        _asked.set((id(self), self._requests))
        self._model, self._updates = body.get("model"), []
        self.is_checked = bool(runs_check(self._model)) and not self._is_fake
        self._prompt = self._prompt._replace(text=prompt_text(body.get("system")))
        self._follow(history)
        if self._has_overlapped and self.is_checked:
            self._has_overlapped = False
            self._start_over(history, _OVERLAPPED)
        return self._requests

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

    def _update_due(
        self, history: list[Any], body: Json, platform: str
    ) -> Update | None:
        if not self._opening or not self._is_bound(history):
            return None
        recent = map(wire, reversed(history))
        return update_due(
            self._opening, self._additions, body, self._prompt, platform, recent
        )

    def _announce(self, history: list[Any], body: Json, platform: str) -> Opening:
        update = self._update_due(history, body, platform)
        if update is None:
            self._start_over(history, "this change cannot be appended")
            is_new = all(message["role"] != "assistant" for message in history)
            earlier = None if is_new else self._opening
            recent = map(wire, reversed(history))
            update = reopened(earlier, body, self._prompt, platform, recent)
        self._additions += update.additions
        self._updates = [addition.message for addition in update.additions]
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
        body, first_kept = body_of(arguments), self._place_of_cut(history)
        load = self._load(history, first_kept, body)
        if first_kept and self._is_due:
            await self._compact(client, arguments, history, load)
        elif first_kept and (load.is_outgrown or not load.fits(platform)):
            may_wait = await self._compact(client, arguments, history, load)
            load = self._load(history, self._place_of_cut(history), body)
            if not load.fits(platform) or (load.is_outgrown and not may_wait):
                self._start_over(history, _LIMIT_APPLIED)
        elif rules and not load._replace(own=Size()).fits(platform):
            # The server clears results only after they have been uploaded.
            self._start_over(history, "the request has grown too large")
            _blank_results(history, rules[0]["keep"]["value"])
        elif load.is_piled_up or not load.fits(platform):
            self._start_over(history, "updates to the prompt have piled up")

    def _place_of_cut(self, history: list[Any]) -> int:
        """Where the program's limit would have had the list start."""
        places = (at for at, each in enumerate(history) if each is self._first_kept)
        return next(places, 0)

    def _load(self, history: list[Any], first_kept: int, body: Json) -> Load:
        known = {id(message): size for message, size in self._sizes}
        self._sizes = [(m, known.get(id(m)) or size_of(wire(m))) for m in history]
        added = {id(addition.message): addition for addition in self._additions}
        own = [size_of([body.get("system"), body.get("tools")])]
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
        self, client: Any, arguments: Json, history: list[Any], load: Load
    ) -> bool:
        """Puts a summary in, if it can. True if one is worth waiting for."""
        assert self._opening
        is_threshold, body = self._style == "threshold", body_of(arguments)
        first_kept = self._place_of_cut(history)
        roles = [message["role"] for message in history]
        tail = start_of_tail(roles, first_kept)
        covered = history[:tail]
        if is_threshold:
            # Not the newest turn, which the program takes back if its request fails.
            end = start_of_tail(roles, len(roles))
            while end and roles[end - 1] == "system":
                end -= 1
            covered = history[:end]
            if self._load(covered, 0, body).sent.tokens < SURE_TRIGGER:
                return True
        rest = self._load(history[tail:], first_kept - tail, body)
        is_enough = self._is_due or is_threshold or not rest.is_outgrown
        if not is_enough or not self._own(history[:tail]):
            return False
        places = set(map(id, covered))
        additions = [a for a in self._additions if id(a.message) in places]
        messages = wire(covered)
        data = data_in_view(self._opening, messages, additions)
        if not can_summarise(body, self._prompt, data, self._style):
            self._failures = 2
            return False

        async def ask(request: Json, betas: frozenset[str]) -> Json:
            scopes = {name: arguments[name] for name in _SCOPES if name in arguments}
            betas |= betas_of(arguments, client)
            # Raw, since only the beta types know a compaction block.
            create = client.messages.with_raw_response.create
            raw = create(**with_body(scopes, request, betas, client))
            raw = await raw if inspect.isawaitable(raw) else raw
            answer: Json = raw.http_response.json()
            return answer

        instructions = instructions_for(self._instructions, load.own.tokens)
        before = self._requests, len(history)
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
        if before != (self._requests, len(history)):
            self._requests += 1  # now no request under way counts as the latest
            return True
        if summary is None:
            self._failures += 2 if self._is_due else 1
            return self._failures < 2
        kept = self._bare(history[first_kept:]) if is_threshold else history[tail:]
        places = set(map(id, kept))
        later = [
            summary.followed_by(a) for a in self._additions if id(a.message) in places
        ]
        history[:] = [summary.addition.message, *kept]
        self._additions, self._opening = [summary.addition, *later], summary.opening
        self._failures = 0
        if self._is_due or is_threshold:
            self._first_kept = None
        return False

    def _start_over(self, history: list[Any], why: str) -> None:
        """Leaves only ordinary messages, without the thinking that this spoils."""
        self._restore(history)
        self._failures = 0
        if self._is_bound(history):
            log.warning("Earlier thinking is left out of this conversation: %s.", why)
            history[:] = self._bare(history)

    def _restore(self, history: list[Any]) -> None:
        """Makes the list what the old code had: no updates, and its limit applied."""
        if not self._additions and self._first_kept is None:
            return
        notes = [
            {"role": "user", "content": f"A summary so far:\n\n{block['content']}"}
            for addition in self._additions
            for block in blocks(addition.message, "compaction")
            if self._is_due  # it stands for one that the program would have had
        ]
        start = 0 if self._is_due else self._place_of_cut(history)
        while start and blocks(wire(history[start]), "tool_result"):
            start -= 1  # a result cannot do without its call
        history[:] = notes + self._own(history[start:])
        self._additions, self._first_kept = [], None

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
