"""What a request sent, and the draft from which the next one is made."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import Any, Protocol

from .content import Json, blocks, marked_like, without_thinking
from .prompts import Prompt
from .sending import log
from .sizes import Load, Size, size_of, summary_tokens, total
from .turns import Turn
from .updates import Addition, Opening, Update, open_with, opened, reopened, update_due


class Whereabouts(str, Enum):
    """Where the program has a message that was once sent."""

    SHOWN = "shown"  # in its request
    HELD = "held"  # behind a limit, where it can still be deleted
    DROPPED = "dropped"  # nowhere: a limit discarded it


@dataclass(eq=False)  # `frozen` would triple the time that it takes to make one
class Entry:
    """One place in a transcript: a message of the program's, or an addition.

    Records share their entries, so one is never changed.
    """

    turn: Turn | None = None
    addition: Addition | None = None
    whereabouts: Whereabouts = Whereabouts.SHOWN
    instead: Json | None = None  # what is sent, where that is not the program's form
    is_bare: bool = False  # its thinking is left out
    is_summarised: bool = False  # kept only so that its deletion is noticed
    notes: frozenset[str] = frozenset()  # a policy's own
    message: Json | None = field(init=False)

    def __post_init__(self) -> None:
        self.message = self._message()

    def _message(self) -> Json | None:
        """What the API gets here, with the cache markers that the program has now."""
        if self.turn is None:
            return self.addition.message if self.addition else None
        is_shown = self.whereabouts is Whereabouts.SHOWN
        message = self.turn.marked if is_shown else self.turn.message
        if self.instead:
            content = marked_like(self.instead["content"], message.get("content"))
            message = {**self.instead, "content": content}
        sent = without_thinking(message) if self.is_bare else message
        is_emptied = not sent.get("content") and (self.is_bare or not self.turn.source)
        return None if self.is_summarised or is_emptied else sent

    @property
    def has_thinking(self) -> bool:
        is_sent = not (self.is_bare or self.is_summarised)
        return is_sent and self.turn is not None and bool(self.turn.thinking)

    @cached_property
    def size(self) -> Size:
        if self.turn and self.message and not (self.instead or self.is_bare):
            return self.turn.size
        return size_of(self.message) if self.message else Size()

    @property
    def weight(self) -> int:
        """Roughly the bytes of memory that it takes."""
        return 500 + (self.turn.length if self.turn else self.size.bytes)

    def noting(self, *notes: str) -> Entry:
        return replace(self, notes=self.notes.union(notes))


@dataclass(frozen=True, eq=False)
class Transcript:
    """One request, as it was sent."""

    opening: Opening
    entries: list[Entry]
    model: str = ""  # as the program named it
    has_warned: bool = False
    is_overdue: bool = False  # a summary was due, and failed
    thinks_first: bool = False  # its reply began with thinking


class Channel(Protocol):
    """One request's way to the API. The ledger's core does all its I/O through this."""

    platform: str
    is_async: bool

    async def send(self, body: Json, betas: frozenset[str]) -> Any:
        """The response to the program's request, with this body and more betas."""

    async def refusal(self, response: Any) -> tuple[int, str] | None:
        """The status and text of a response that is no success."""

    async def watch(
        self, response: Any, notice: Callable[[Json], Awaitable[bool]]
    ) -> None:
        """Passes each event on before the program gets it, until `notice` says True."""

    async def ask(self, body: Json, betas: frozenset[str]) -> Json:
        """The reply to a request of the ledger's own. Raises if it is refused."""

    async def upload(self, name: str, data: bytes, kind: str, expiry: int) -> str: ...

    def account(self) -> object:
        """Equal for two channels that can use each other's uploads."""


@dataclass
class Draft:
    """A request in the making."""

    body: Json  # the program's
    turns: list[Turn]
    prompt: Prompt
    channel: Channel
    previous: Transcript | None
    opening: Opening
    entries: list[Entry] = field(default_factory=list)
    has_warned: bool = False
    is_overdue: bool = False
    may_overrun: bool = False  # it is outgrown, but should wait for a summary
    cleared: dict[str, int] = field(default_factory=dict)  # tokens, by tool call

    @property
    def additions(self) -> list[Addition]:
        return [entry.addition for entry in self.entries if entry.addition]

    def newest_first(self) -> Iterator[Json]:
        return (entry.message for entry in reversed(self.entries) if entry.message)

    def request(self) -> Json:
        messages = [entry.message for entry in self.entries if entry.message]
        return opened(self.body, self.opening) | {"messages": messages}

    def update_due(self) -> Update | None:
        return update_due(
            self.opening,
            self.additions,
            self.body,
            self.prompt,
            self.channel.platform,
            self.newest_first(),
        )

    def add(self, update: Update) -> None:
        self.opening = update.opening
        self.entries += [Entry(addition=addition) for addition in update.additions]

    def add_betas(self, *betas: str) -> None:
        self.opening = replace(self.opening, betas=self.opening.betas.union(betas))

    def reopen(self) -> None:
        """For entries without thinking or additions, which any opening will suit."""
        earlier = self.previous.opening if self.previous else None
        platform, messages = self.channel.platform, self.newest_first()
        self.add(reopened(earlier, self.body, self.prompt, platform, messages))

    def as_written(self, is_bare: bool) -> None:
        self.opening = open_with(self.body, Prompt(*self.prompt[:2]), None)
        self.entries = [Entry(turn, is_bare=is_bare) for turn in self.turns]
        self.cleared = {}

    def warn(self, why: str) -> None:
        if not self.has_warned and any(turn.thinking for turn in self.turns):
            log.warning("Earlier thinking is left out of this conversation: %s.", why)
            self.has_warned = True

    def load(self, entries: list[Entry] | None = None) -> Load:
        entries = self.entries if entries is None else entries
        opening = size_of([self.body.get("system"), self.body.get("tools")])
        own = total([opening, *(turn.size for turn in self.turns)])
        sent = total([opening, *(entry.size for entry in entries)])
        kept = revoked = summary = 0
        for entry in entries:
            if entry.addition and entry.addition.is_summary:
                summary, changes = summary_tokens(entry.addition.message)
                revoked += changes
            elif entry.addition:
                revoked += (
                    0 if "clear_at" in entry.addition.message else entry.size.tokens
                )
            elif entry.whereabouts is not Whereabouts.SHOWN:
                kept += entry.size.tokens
            elif entry.instead and entry.turn:
                kept += entry.size.tokens - entry.turn.size.tokens
            for result in blocks(entry.message, "tool_result") if entry.instead else ():
                kept -= self.cleared.get(result["tool_use_id"], 0)
        return Load(own, sent, kept, revoked, summary)


class Policy:
    """Lets the ledger honour one kind of mark. An edit that none explains wins."""

    asks_api = False  # whether `shrink` makes a request

    def read(self, messages: list[Json]) -> list[Json]:
        """The program's messages, less any that `conclude` sends in another way."""
        return messages

    def missing(self, entry: Entry, anchor: str, draft: Draft) -> Entry | None:
        """The entry for a message that is gone. `anchor` names the next reply."""
        return None

    def cut_ahead_of(self, anchor: str, draft: Draft) -> Turn | None:
        """What the program holds just before that reply, if no record has it."""
        return None

    def revised(self, entry: Entry, turn: Turn) -> Entry | None:
        """The entry to send for a message that is now `turn`."""
        return None

    async def prepare(self, draft: Draft) -> None:
        """Acts on the entries. It runs again if the draft starts over."""

    async def shrink(self, draft: Draft) -> None:
        """Acts on a draft that has outgrown its limits."""

    def conclude(self, draft: Draft) -> None:
        """Adds to a draft whose entries are settled."""
