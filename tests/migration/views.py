"""Compares what the model sees at one request of the old program, and of the new."""

import re
from dataclasses import dataclass

from codemods.standin.blocks import THINKING, estimate_tokens

LEADS = ("The system prompt has changed", "The system prompt continues")
REVOKED = re.compile(r'The passage that begins "(.*)" no longer applies\.')
PLACED = re.compile(r'New, (?:at the start|after the passage that begins "(.*?)"(?:, where .*)?):')


@dataclass(frozen=True)
class Part:
    """One thing that the model reads."""

    role: str
    kind: str  # a block's type, and the id of the tool call that it belongs to
    text: str

    def holds(self, other):
        return (self.role, self.kind) == (other.role, other.kind) and other.text in self.text


def parts_of(view):
    """The conversation in order, without thinking, summaries and system messages."""
    return [
        part
        for message in view.messages
        if message["role"] != "system"
        for block in message["content"]
        if block["type"] not in (*THINKING, "compaction")
        for part in _parts(message["role"], block)
    ]


def _parts(role, block, within=""):
    kind = within + block["type"]
    match block:
        case {"type": "text"}:
            yield Part(role, kind, block["text"].strip())
        case {"type": "tool_use"}:
            yield Part(role, f"{kind} {block['id']}", f"{block['name']} {block['input']}")
        case {"type": "tool_result"}:
            content = block.get("content", [])
            for inner in (
                [{"type": "text", "text": content}] if isinstance(content, str) else content
            ):
                yield from _parts(role, inner, f"result {block['tool_use_id']} ")
        case {"source": {"type": "url" | "file"}}:  # an upload stands for its URL
            yield Part(role, kind, "")
        case _:
            yield Part(role, kind, str(block.get("source", block)))


def lost(old, new):
    """The old parts that the new ones do not hold, in the same order and the same role."""
    remaining, missing = list(new), []
    for part in old:
        at = next((at for at, other in enumerate(remaining) if other.holds(part)), None)
        if at is None:
            missing.append(part)
        else:
            del remaining[: at + 1]
    return missing


def lines_of(texts):
    return [line.strip() for text in texts for line in text.splitlines() if line.strip()]


def in_force(view):
    """The lines of the prompt in order, for a reader who takes each update at its word."""
    passages = []
    for text in view.instructions:
        at = len(passages)
        for paragraph in re.split(r"\n\s*\n", text.strip()):
            if paragraph.startswith(LEADS):
                if "none of the old one applies" in paragraph:
                    passages, at = [], 0
            elif revoked := REVOKED.fullmatch(paragraph):
                passages = [each for each in passages if not _begins(each, revoked[1])]
            elif placed := PLACED.fullmatch(paragraph):
                after = (n for n, each in enumerate(passages, 1) if _begins(each, placed[1]))
                at = next(after, len(passages)) if placed[1] else 0
            else:
                passages.insert(at, paragraph)
                at += 1
    return lines_of(passages)


def _begins(passage, opening):
    words = " ".join(passage.split())
    return words == opening or (opening.endswith("...") and words.startswith(opening[:-3]))


def size_of(view):
    """In tokens, but for thinking, which a model without the check may not write."""
    messages = [
        message | {"content": [b for b in message["content"] if b["type"] not in THINKING]}
        for message in view.messages
        if message["role"] != "system"
    ]
    return estimate_tokens([view.instructions, view.tools, messages])


def text_of(view):
    """All that is in view, for a search."""
    summaries = [
        block["content"] or ""
        for message in view.messages
        for block in message["content"]
        if block["type"] == "compaction"
    ]
    return "\n".join([*view.instructions, *summaries, *(part.text for part in parts_of(view))])
