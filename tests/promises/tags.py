"""Unique tags such as ASK12, by which every passage can be followed to the model."""

import itertools
import re

_TAG = re.compile(r"[A-Z]{3,}\d+")
REMINDER_TAG = "REMIND0"
REMINDER = f"{REMINDER_TAG} Mind the style guide."


class Tags:
    def __init__(self, rng, scale):
        self._rng, self._scale = rng, scale
        self._numbers = itertools.count(1)

    def new(self, kind):
        return f"{kind}{next(self._numbers)}"

    def passage(self, kind):
        """A paragraph of a prompt. Some are too long to be quoted whole."""
        return self.new(kind) + " word" * self._rng.choice([3, 10, 40])

    def words(self, kind):
        """Two tagged lines, so that one can go and the other stay."""
        filler = " word" * self._rng.randint(10, 40) * self._scale
        return f"{self.new(kind)}{filler}\n{self.new(kind)}{filler}"

    def stock(self, kind):
        """Words that come again, in one conversation and in others."""
        return f"{kind}0" + " word" * 30 * self._scale


def blocks_in(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def tags_in(content):
    """In order. A call's id stands for the call, and for the shell of its result."""
    found = []
    for block in blocks_in(content):
        for field in ("id", "tool_use_id", "text"):
            found += _TAG.findall(block.get(field, ""))
        found += tags_in(block.get("content"))
    return found


def tags_of(messages):
    return [tag for message in messages for tag in tags_in(message["content"])]


def signatures_of(messages):
    blocks = [block for message in messages for block in blocks_in(message["content"])]
    return {block["signature"] for block in blocks if block["type"] == "thinking"}


def without_thinking(message):
    kept = [block for block in blocks_in(message["content"]) if block["type"] != "thinking"]
    return {**message, "content": kept}
