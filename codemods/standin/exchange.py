"""The record of one request and its answer."""

from dataclasses import dataclass, field
from typing import Literal

from codemods.standin.errors import Json, StandInError
from codemods.standin.models import Model


@dataclass
class View:
    """What the model sees at one request."""

    instructions: list[str] = field(default_factory=list)
    """Texts in force: the top-level prompt, then uncleared, unsummarized system messages."""
    tools: dict[str, Json] = field(default_factory=dict)
    """Definitions on offer, by name, without `defer_loading` and `cache_control`."""
    messages: list[Json] = field(default_factory=list)
    """After compaction and clearing. Content is always a list of blocks."""


@dataclass
class Exchange:
    path: str
    body: Json = field(repr=False)
    """The request, in the standard wire form whatever the platform."""
    betas: set[str] = field(default_factory=set)
    kind: Literal["message", "compaction", "count_tokens"] = "message"
    """`compaction` is a request that was answered with a summary alone."""
    platform: str = "api"
    version: str = ""
    model: Model | None = None
    """The model that the request was judged on."""
    well_formed: bool = False
    """Whether the body has the fields and types of a request."""
    accepted: bool = False
    """Whether it passed every check. The script may still have answered with an error."""
    status: int = 200
    error: str | None = None
    reply: Json | None = field(default=None, repr=False)
    thinking_sent: int = 0
    thinking_replayed: int = 0
    """How many of the blocks sent were accepted and read."""
    spoiled: list[str] = field(default_factory=list)
    """Paths of the thinking blocks that failed the prefix check, whatever came of it."""
    tampered: bool = False
    """Whether a thinking block is not as it was returned. Only altered text is let through."""
    input_tokens: int = 0
    view: View = field(default_factory=View, repr=False)
    summarized: View | None = field(default=None, repr=False)
    """What the summarizer saw, if the request asked for a summary or reached its threshold."""
    fetched: dict[str, str] = field(default_factory=dict, repr=False)
    """A digest of the bytes that each URL served at this request."""

    @property
    def refused(self) -> bool:
        """Whether it failed, other than with an error that the script asked for."""
        return self.error is not None and (not self.accepted or self.status == StandInError.STATUS)
