"""The choices that steer a run."""

from dataclasses import dataclass
from enum import StrEnum


class Platform(StrEnum):
    ANTHROPIC = "anthropic"
    BEDROCK = "bedrock"
    VERTEX = "vertex"
    FOUNDRY = "foundry"


class Compaction(StrEnum):
    AUTO = "auto"
    THRESHOLD = "threshold"
    ON_DEMAND = "on-demand"


class OnMismatch(StrEnum):
    ERROR = "error"
    RECOVER = "recover"


class UsageError(Exception):
    """Bad input from the user; the message names the cause."""


@dataclass(frozen=True)
class Settings:
    model: str | None = None
    platform: Platform | None = None  # None: whatever each client's class says
    compaction: Compaction = Compaction.AUTO
    on_mismatch: OnMismatch | None = None
    select: frozenset[str] = frozenset()  # empty: every rule
    ignore: frozenset[str] = frozenset()
    errors_only: bool | None = None  # None: warnings are reported, but not mended
    exclude: tuple[str, ...] = ()  # gitignore-style patterns
    runtime: str | None = None  # a requirement that gives the helpers. None: they are copied

    @property
    def mends_warnings(self) -> bool:
        return self.errors_only is False
