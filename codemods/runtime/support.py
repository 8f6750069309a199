"""What each model and platform supports."""

from __future__ import annotations

import os
import re
from functools import lru_cache

WITHOUT_INLINE_TOOLS = ("bedrock", "vertex")
WITHOUT_FILES = ("bedrock", "vertex")
MAX_REQUEST_BYTES = {"bedrock": 20_000_000, "vertex": 30_000_000}  # 32 MB elsewhere

_FAMILIES = ("opus", "sonnet", "haiku", "fable", "mythos")
_OLD_SPELLING = re.compile(r"claude-(?:[123]\b|instant|v[12]\b)")
_ID = re.compile(r"claude-([a-z]+)-(\d\d?)(?:[-.](\d\d?))?(?!\d)")
_LAST_WITHOUT_CHECK = (5, 0)
_answered_as: dict[str, str] = {}  # for each alias, the model that its last reply named


def runs_check(model: object) -> bool | None:
    """Whether the model runs the prefix check. None for an alias that is not known."""
    return _by_id(resolved(model), is_real=str(model) in _answered_as)


def is_old_model(model: object) -> bool:
    """Whether the name itself, and not a reply, says that it runs no check."""
    return _by_id(_configured(str(model)), is_real=False) is False


def resolved(model: object) -> str:
    """The model behind an alias, ARN or deployment name, as far as that is known."""
    return _answered_as.get(str(model)) or _configured(str(model))


def note_reply(asked_for: object, answered_as: object) -> None:
    name = str(asked_for)
    is_known = _by_id(_configured(name), is_real=False) is not None
    if is_known or not isinstance(answered_as, str):
        return
    # A gateway may echo any name, so an echo counts only if it reads as a newer id.
    is_named = answered_as != name or _parsed(name)[1] > _LAST_WITHOUT_CHECK
    if is_named and len(_answered_as) < 10_000:
        _answered_as[name] = answered_as


def _configured(name: str) -> str:
    for pair in os.environ.get("APPEND_ONLY_MODELS", "").split(","):
        alias, _, model = pair.rpartition("=")
        if alias.strip() == name:
            return model.strip()
    return name


@lru_cache(maxsize=256)
def _by_id(name: str, is_real: bool) -> bool | None:
    """The old models are the closed set. Only a reply can vouch for a new family."""
    if _OLD_SPELLING.search(name):
        return False
    family, version = _parsed(name)
    if family in _FAMILIES:
        return version > _LAST_WITHOUT_CHECK
    return True if family and is_real else None


def _parsed(name: str) -> tuple[str, tuple[int, int]]:
    """The family and version in a name. The family is empty if it holds no id."""
    parts = _ID.search(name)
    if parts is None:
        return "", (0, 0)
    family, major, minor = parts.groups()
    return family, (int(major), int(minor or 0))


def platform_of(client: object) -> str:
    """From the client's class, or from the user agent that names it."""
    names = client if isinstance(client, str) else str(type(client).__mro__)
    for cloud in ("Bedrock", "Vertex", "Foundry"):
        if f"Anthropic{cloud}" in names:
            return cloud.lower()
    return "anthropic"
