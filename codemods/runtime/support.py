"""What each model and platform supports."""

from __future__ import annotations

import os
import re

WITHOUT_INLINE_TOOLS = ("bedrock", "vertex")
WITHOUT_FILES = ("bedrock", "vertex")
MAX_REQUEST_BYTES = {"bedrock": 20_000_000, "vertex": 30_000_000}  # 32 MB elsewhere

_FAMILIES = ("opus", "sonnet", "haiku", "fable", "mythos")
_OLD_SPELLING = re.compile(r"claude-(?:[123]\b|instant|v[12]\b)")
_ID = re.compile(r"claude-(?P<family>[a-z]+)-(?P<major>\d\d?)(?:[-.](?P<minor>\d))?\b")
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
    if _by_id(_configured(str(asked_for)), is_real=False) is not None:
        return
    is_named = isinstance(answered_as, str) and answered_as != asked_for
    if is_named and len(_answered_as) < 10_000:
        _answered_as[str(asked_for)] = str(answered_as)


def _configured(name: str) -> str:
    for pair in os.environ.get("APPEND_ONLY_MODELS", "").split(","):
        alias, _, model = pair.strip().rpartition("=")
        if alias == name:
            return model
    return name


def _by_id(name: str, is_real: bool) -> bool | None:
    """The old models are the closed set. Only a reply can vouch for a new family."""
    if _OLD_SPELLING.search(name):
        return False
    parts = _ID.search(name)
    if parts is None:
        return None
    if parts["family"] not in _FAMILIES:
        return True if is_real else None
    return (int(parts["major"]), int(parts["minor"] or 0)) > (5, 0)


def platform_of(client: object) -> str:
    """From the client's class, or from the user agent that names it."""
    names = client if isinstance(client, str) else str(type(client).__mro__)
    for cloud in ("Bedrock", "Vertex", "Foundry"):
        if f"Anthropic{cloud}" in names:
            return cloud.lower()
    return "anthropic"
