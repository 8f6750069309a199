"""The promises of the design, as checks on what the stand-in saw.

It imports nothing from the runtime. All it knows is what the old program would have sent, and
what the new one marked.
"""

from collections import Counter
from dataclasses import dataclass, field

from codemods.standin.blocks import estimate_tokens
from tests.promises.tags import (
    REMINDER_TAG,
    blocks_in,
    signatures_of,
    tags_in,
    tags_of,
    without_thinking,
)

ROUGHNESS = 1.1  # the runtime cannot count tokens as the API does
ROOM_TO_SPARE = 1.5  # times the program's own context; below it, no limit is due


class Broken(AssertionError):
    """Its text starts with the promise: breaks, lost, comes back, thinking or size."""


def require(condition, promise, detail):
    if not condition:
        raise Broken(f"{promise}: {detail}")


@dataclass
class Expected:
    """What is known of one request before it is made."""

    old: dict  # the request of the program as it was
    marked: Counter  # tags and signatures that may be in view beyond it
    is_old_model: bool = False
    may_lack_thinking: bool = False  # `Prefix` takes spoiled thinking out of the list for good
    is_new_alias: bool = False  # no reply has told this process which model it is
    may_overrun: bool = False  # a threshold summary has to wait for 50,000 tokens
    thinking: set = field(default_factory=set)  # that nothing unmarked has happened to
    seen_before: list = field(default_factory=list)  # the last view, and its reply


@dataclass
class Tally:
    requests: int = 0
    summaries: int = 0
    thinking_held: int = 0  # blocks in the old program's requests, on models with the check
    thinking_kept: int = 0
    calm_requests: int = 0  # that had thinking to keep, and only marked or appendable changes
    calm_kept: int = 0
    alias_refusals: int = 0

    def __str__(self):
        return (
            f"{self.requests} requests, {self.summaries} summaries; thinking kept in "
            f"{self.calm_kept / self.calm_requests:.1%} of {self.calm_requests} calm requests, "
            f"{self.thinking_kept / self.thinking_held:.1%} of all blocks; "
            f"{self.alias_refusals} refusals of an alias not yet known"
        )


def judge(expected, exchanges, summaries, tally):
    """`summaries` gives, for each summary's tag, the tags that its writer read."""
    tally.requests += 1
    has_failed_summary = False
    for exchange in exchanges:
        if exchange.refused:
            is_excused = expected.is_new_alias and exchange.spoiled
            require(is_excused, "breaks", f"the API refused: {exchange.error}")
            tally.alias_refusals += 1
            continue
        _check_nothing_comes_back(expected, exchange.view, summaries)
        if exchange.summarized:
            is_written = bool(exchange.reply and tags_of([exchange.reply]))
            tally.summaries += is_written
            has_failed_summary |= not is_written
            continue
        if expected.is_old_model:
            _check_as_written(expected, exchange)
        _check_nothing_is_lost(expected.old, exchange)
        if not (has_failed_summary or expected.may_overrun):
            _check_size(expected.old, exchange.view)
    if exchanges[-1].kind == "message" and not expected.is_old_model:
        _check_thinking(expected, exchanges[-1], tally)


def _check_as_written(expected, exchange):
    old, sent = dict(expected.old), dict(exchange.body)
    sent.pop("stream", None)
    if expected.may_lack_thinking:
        for body in (old, sent):
            body["messages"] = [without_thinking(message) for message in body["messages"]]
    require(sent == old and not exchange.betas, "breaks", "an old model got a changed request")


def _check_nothing_is_lost(old, exchange):
    view = exchange.view
    remaining = iter(_spoken(view.messages))
    for role, tag in _spoken(old["messages"]):
        require((role, tag) in remaining, "lost", f"{tag} is not in its place, from the {role}")
    is_reminded = REMINDER_TAG in tags_of(view.messages)
    if REMINDER_TAG in tags_of(old["messages"]):
        require(is_reminded, "lost", "the reminder")
    else:
        require(not is_reminded, "comes back", "the reminder")

    wanted, in_force = tags_in(old.get("system")), _prompt_in_force(view.instructions)
    require(in_force == wanted, "lost", f"the prompt reads {in_force}, not {wanted}")

    is_closing = old.get("tool_choice") == {"type": "none"}
    tools = {} if is_closing else {tool["name"]: tool for tool in old.get("tools", ())}
    require(view.tools == tools, "lost", f"the tools are {view.tools}, not {tools}")

    if exchange.model.family == "haiku" and view.messages[-1]["role"] == "system":
        before = [message for message in view.messages if message["role"] != "system"][-1]
        is_heeded = before["content"][-1]["type"] != "tool_result"
        require(is_heeded, "lost", "Haiku ignores a system message right after a result")


def _spoken(messages):
    """A reminder is the operator's, and the design lets it move to a system message."""
    return [
        (message["role"], tag)
        for message in messages
        if message["role"] != "system"
        for tag in tags_in(message["content"])
        if tag != REMINDER_TAG
    ]


def _prompt_in_force(instructions):
    """Reads the prompt and the changes to it from top to bottom, as a model would."""
    passages = []
    for instruction in instructions:
        place = len(passages)
        for paragraph in instruction.split("\n\n"):
            named = [tag for tag in tags_in(paragraph) if tag != REMINDER_TAG]
            if "none of the old one applies" in paragraph:
                passages, place = [], 0
            elif paragraph.endswith("no longer applies.") or paragraph.startswith("New, "):
                if named and passages.count(named[0]) != 1:
                    passages.append(f"unclear about {named[0]}")  # until it is restated whole
                elif paragraph.startswith("New, "):
                    place = passages.index(named[0]) + 1 if named else 0
                else:
                    passages.remove(named[0])
            else:
                passages[place:place] = named
                place += len(named)
    return passages


def _check_nothing_comes_back(expected, view, summaries):
    old = expected.old
    allowed = expected.marked + Counter(tags_of(old["messages"]))
    allowed.update([*tags_in(old.get("system")), *signatures_of(old["messages"])])
    instructions = [tag for text in view.instructions for tag in tags_in(text)]

    seen = Counter(tag for _, tag in _spoken(view.messages))
    seen.update(signatures_of(view.messages))
    seen.update(set(instructions))
    for summary in [tag for tag in seen if tag in summaries]:
        del seen[summary]
        told = summaries[summary] - set(allowed)
        require(not told, "comes back", f"the summary {summary} tells of {sorted(told)}")
    extra = seen - allowed
    require(not extra, "comes back", [tag[:12] for tag in extra])

    # Words of the user, a tool or the model must not gain the operator's authority.
    raised = set(instructions) & {tag for _, tag in _spoken(old["messages"])}
    require(not raised, "comes back", f"{raised} as instructions")


def _check_size(old, view):
    own, seen = _tokens(old, old["messages"]), _tokens(old, view.messages)
    require(seen <= 2 * own * ROUGHNESS, "size", f"{seen} tokens against the program's {own}")


def _tokens(old, messages):
    """With the program's own prompt and tools, which leaves revoked wording out."""
    spoken = [
        {"role": message["role"], "content": blocks_in(message["content"])}
        for message in messages
        if _spoken([message])
    ]
    return estimate_tokens([old.get("system", ""), old.get("tools", []), spoken])


def _check_thinking(expected, exchange, tally):
    old = expected.old
    held, sent = signatures_of(old["messages"]), signatures_of(exchange.body["messages"])
    tally.thinking_held += len(held)
    tally.thinking_kept += len(held & sent)
    if due := expected.thinking & held:
        tally.calm_requests += 1
        tally.calm_kept += due <= sent
        # If all of the last view and what is new would fit with ease, no limit is an excuse.
        seen = set(tags_of(expected.seen_before))
        *earlier, newest = old["messages"]
        new = [message for message in earlier if set(tags_of([message])) - seen]
        unlimited = _tokens(old, [*expected.seen_before, *new, newest])
        has_room = unlimited < ROOM_TO_SPARE * _tokens(old, old["messages"])
        require(due <= sent or not has_room, "thinking", f"{len(due - sent)} blocks were left out")
