"""What thinking and compaction blocks carry in their signatures.

The seal shows that a signature came back intact. It is no secret, so that any stand-in can check
the blocks of any other.
"""

import base64
import json
from typing import Any, NamedTuple, TypeVar

from codemods.standin.prefix import digest


class Thought(NamedTuple):
    id: str
    family: str
    version: float
    text: str
    predecessor: str | None
    system: str
    tools: str
    messages: str
    summary: str | None
    """The on-demand summary that headed the request, and how many led up to it."""
    depth: int
    run: int
    """How many thinking blocks stood side by side, this one among them."""


class Summary(NamedTuple):
    id: str
    content: str
    tool_changes: str
    messages: str
    """The digest of what was summarized. A kept tail is checked as if it still followed that."""
    last_role: str
    depth: int
    oldest_kept: int
    """Thinking born at a lower depth has been through a compaction that did not keep it."""


Record = TypeVar("Record", Thought, Summary)


def seal(record: Thought | Summary) -> str:
    return base64.b64encode(json.dumps([digest(record), *record]).encode()).decode()


def unseal(kind: type[Record], signature: str) -> Record | None:
    try:
        fields: list[Any] = json.loads(base64.b64decode(signature, validate=True))
        record = kind(*fields[1:])
    except (ValueError, TypeError, KeyError):
        return None
    return record if fields[0] == digest(record) else None
