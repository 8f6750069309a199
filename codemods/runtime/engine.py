"""The ledger's core: it turns a request into its append-only form, and remembers it.

It knows no client and no socket. An adapter gives it a `Channel` for each request.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .content import THINKING, Json, without_thinking
from .prompts import as_marked
from .recent import Recent
from .records import Damaged, Record, Records
from .replay import replay
from .sending import (
    BINDING_BETA,
    blocking,
    failing_on_mismatch,
    log,
    mismatch_behavior,
)
from .sizes import UPDATE_BUDGET
from .support import is_old_model, note_reply, runs_check
from .transcript import Channel, Draft, Policy, Transcript
from .turns import read, secret_of
from .updates import open_with

LOOK_BACK = 50  # replies, in case the latest have no record
REFUSED = (400, 404, 413, 422)
MISMATCH = "bound to a different conversation"

_refused: Recent[bool] = Recent()  # records whose next request the program saw refused
_checking: Recent[bool] = Recent()  # aliases that gave themselves away with a mismatch


@dataclass
class Engine:
    records: Records
    policies: Sequence[Policy] = ()
    fails_on_mismatch: bool = False
    on_transformations: Callable[[list[Json]], object] | None = None

    async def exchange(self, body: Json, channel: Channel, is_count: bool) -> Any:
        """The response for the program."""
        if is_old_model(body.get("model")) or body.get("thread"):
            return await channel.send(body, frozenset())
        # A count or a summary of the program's own must cover just what it names.
        is_aside = is_count or bool(body.get("compaction"))
        try:
            draft, parent = await self._draft(body, channel, is_aside)
            request, betas = self._request(draft)
        except Exception:  # the API says best what is malformed
            log.warning(
                "A request could not be read, and goes as it is.", exc_info=True
            )
            return await channel.send(body, frozenset())

        response = await channel.send(request, betas)
        refusal = await channel.refusal(response)
        if refusal and refusal[0] in REFUSED:
            if self._backs_off(draft, body, request, refusal[1]):
                response = await channel.send(draft.request(), frozenset())
                refusal = await channel.refusal(response)
            if refusal and refusal[0] in REFUSED and parent and not is_aside:
                _refused.put(parent.key, True)
        if not refusal and not is_aside:
            if parent and _refused.get(parent.key):
                _refused.put(parent.key, False)
            await channel.watch(response, _Recorder(self, draft, parent).notice)
        return response

    async def _draft(
        self, body: Json, channel: Channel, is_aside: bool
    ) -> tuple[Draft, Record | None]:
        messages = body["messages"]
        for policy in self.policies:
            messages = policy.read(messages)
        in_thread = channel.is_async and self.records.is_lasting
        is_damaged = False
        try:
            reply_at, parent = await blocking(in_thread, self._newest_record, messages)
        except Damaged as error:
            log.warning("A ledger record is damaged, and is passed over: %s", error)
            reply_at, parent, is_damaged = 0, None, True
        previous = parent.transcript if parent else None
        turns = read(messages, parent.turns if parent else ())
        prompt = as_marked(body.get("system"))
        opening = previous.opening if previous else open_with(body, prompt, None)
        draft = Draft(dict(body), turns, prompt, channel, previous, opening)
        draft.has_warned = bool(previous and previous.has_warned)

        has_thinking = any(turn.thinking for turn in reversed(turns))
        if not _is_checked(body["model"], previous):
            draft.turns = read(body["messages"], turns)
            draft.as_written(is_bare=False)
        elif parent and has_thinking:
            # A cut that answers a refusal, as for "prompt is too long", is not put off.
            is_retry = bool(_refused.get(parent.key))
            _leave_summarised(draft, reply_at, () if is_retry else self.policies)
            await self._complete(draft, body, is_aside)
        else:
            draft.previous = None
            draft.as_written(is_bare=is_damaged)
            await self._complete(draft, body, is_aside)
        return draft, parent

    def _newest_record(self, messages: list[Json]) -> tuple[int, Record | None]:
        """The newest reply that has a record, by its index, and that record."""
        tries = 0
        for at in reversed(range(len(messages))):
            if secret := secret_of(messages[at]):
                if record := self.records.load(secret):
                    return at, record
                if (tries := tries + 1) == LOOK_BACK:
                    break
        return 0, None

    async def _complete(self, draft: Draft, body: Json, is_aside: bool) -> None:
        if is_aside:
            sent = draft.request()
            draft.turns = read(body["messages"], draft.turns)
            draft.as_written(is_bare=False)
            draft.as_written(is_bare=sent != draft.request())
            return
        if why := await self._append(draft):
            draft.warn(why)
            draft.body = dict(body)
            draft.as_written(is_bare=True)
            await self._append(draft)
        for policy in self.policies:
            policy.conclude(draft)

    async def _append(self, draft: Draft) -> str | None:
        """Adds what is due. Otherwise says why the draft has to start over."""
        if not any(entry.has_thinking for entry in reversed(draft.entries)):
            draft.as_written(is_bare=True)
            for policy in self.policies:
                await policy.prepare(draft)
            draft.reopen()
            return None

        for policy in self.policies:
            await policy.prepare(draft)
        # Asked first, since a summary is wasted on a draft that has to start over.
        update, entries = draft.update_due(), draft.entries
        if update and _may_be_large(draft) and (why := await self._bound(draft)):
            return why
        if draft.entries is not entries:  # a summary has swallowed earlier updates
            update = draft.update_due()
        if update is None:
            return "the prompt or tools changed in a way that cannot be appended"
        draft.add(update)
        return None

    async def _bound(self, draft: Draft) -> str | None:
        platform, load = draft.channel.platform, draft.load()
        # Clearing goes ahead of a summary, since it needs no request.
        for policy in sorted(self.policies, key=lambda policy: policy.asks_api):
            if load.is_outgrown or not load.fits(platform):
                await policy.shrink(draft)
                load = draft.load()
        if not load.fits(platform) or (load.is_outgrown and not draft.may_overrun):
            return "the program's own limit is applied, in one step"
        return "updates to the prompt have piled up" if load.is_piled_up else None

    def _request(self, draft: Draft) -> tuple[Json, frozenset[str]]:
        request, betas = draft.request(), draft.opening.betas
        is_asked = self.fails_on_mismatch or self.on_transformations
        if is_asked and _is_checked(request["model"], draft.previous):
            betas |= {BINDING_BETA}
            request = (
                failing_on_mismatch(request) if self.fails_on_mismatch else request
            )
        return request, betas

    def _backs_off(self, draft: Draft, body: Json, sent: Json, problem: str) -> bool:
        """Turns the draft into what the program wrote, if that is worth a try."""
        if MISMATCH in problem:
            _checking.put(body["model"], True)
            if mismatch_behavior(sent):
                return False
        elif _without_thinking(sent) == _without_thinking(body):
            return False  # leaving thinking out is no cause for a refusal
        draft.body, draft.turns = body, read(body["messages"], draft.turns)
        draft.as_written(is_bare=True)
        if draft.request() == sent:
            return False
        log.warning("A request is sent again as written, without thinking: %s", problem)
        return True


def _may_be_large(draft: Draft) -> bool:
    """A quick test that spares most requests from being measured."""
    added = tokens = 0
    for entry in draft.entries:
        if entry.addition:
            if entry.addition.is_summary:
                return True
            added, tokens = added + 1, tokens + entry.size.tokens
        elif entry.instead:
            return True
    return len(draft.entries) - added > len(draft.turns) or tokens > UPDATE_BUDGET


def _without_thinking(body: Json) -> Json:
    return body | {"messages": [without_thinking(each) for each in body["messages"]]}


def _is_checked(model: str, previous: Transcript | None) -> bool:
    known = runs_check(model)
    if known is None:  # only a reply from a model with the check gets a record
        return bool(_checking.get(model) or (previous and previous.model == model))
    return known


def _leave_summarised(draft: Draft, reply_at: int, policies: Sequence[Policy]) -> None:
    """Replays from the program's own last summary on. The API ignores what precedes."""
    summaries = [at for at, turn in enumerate(draft.turns) if turn.is_summary]
    start = summaries[-1] if summaries and summaries[-1] <= reply_at else 0
    draft.turns = draft.turns[start:]
    replay(draft, reply_at - start, policies)


@dataclass
class _Recorder:
    """Stores the record as soon as the reply shows its secret, ahead of the program."""

    engine: Engine
    draft: Draft
    parent: Record | None
    is_settled: bool = False

    async def notice(self, event: Json) -> bool:
        """A response that is no stream is one event. True if no more are needed."""
        message, model = event.get("message") or event, self.draft.body["model"]
        if "model" in message:
            note_reply(model, message["model"])
        self._report(message.get("input_transformations"))
        block = event.get("content_block") or event.get("delta") or {}
        if block.get("type") == "signature_delta":
            block = {**block, "type": "thinking"}
        content = message.get("content") or [block]
        secret = secret_of({"role": "assistant", "content": content})
        if secret and not self.is_settled:
            self.is_settled = True
            if _is_checked(model, self.draft.previous):
                is_first = event.get("index", 0) == 0
                await self._save(secret, is_first and content[0]["type"] in THINKING)
        return self.is_settled and not self.engine.on_transformations

    async def _save(self, secret: str, thinks_first: bool) -> None:
        draft, records = self.draft, self.engine.records
        sent = Transcript(
            draft.opening,
            draft.entries,
            draft.body["model"],
            draft.has_warned,
            draft.is_overdue,
            thinks_first,
        )
        in_thread = draft.channel.is_async and records.is_lasting
        is_whole = bool(self.engine.policies)  # marked messages will be sent from it
        await blocking(in_thread, records.save, secret, sent, self.parent, is_whole)

    def _report(self, transformations: list[Json] | None) -> None:
        if not transformations:
            return
        reasons = [each.get("reason") for each in transformations]
        is_fault = "prefix_binding_mismatch" in reasons
        level = logging.WARNING if is_fault else logging.INFO
        log.log(level, "The API transformed the input: %s", transformations)
        try:
            if self.engine.on_transformations:
                self.engine.on_transformations(transformations)
        except Exception:
            log.exception("on_transformations failed")
