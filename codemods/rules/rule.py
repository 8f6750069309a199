"""What a rule is, and what it reports."""

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum

from codemods.analysis.conversations import Conversation
from codemods.analysis.flow import Value
from codemods.analysis.histories import Send


class Need(Enum):
    """What mends a cause."""

    PROMPT_UPDATES = "appended system messages"
    TOOL_UPDATES = "appended tool changes"
    COMPACTION = "a server summary of what a size limit drops"
    SERVER_SUMMARY = "a server summary in place of the program's own"
    CLEAR_RESULTS = "a rule that clears tool results"
    CLEAR_THINKING = "a rule that clears thinking"
    CONTEXT = "the turn, replayed as it was sent"
    UPLOADS = "one upload"
    WHOLE_REPLY = "the reply, stored with its thinking"
    FLOOR = "the edit as it is, without the thinking that it spoils"
    LEDGER = "the ledger, which needs no analysis"
    TEXT_BLOCKS = "another expression"
    NEW_MODEL = "another name"
    NO_ARGUMENT = "one argument less"
    ADAPTIVE_THINKING = "another setting"
    PERSON = "a decision"


@dataclass(frozen=True, eq=False)
class Cause:
    node: ast.AST
    message: str
    need: Need
    fails: bool  # whether the program can fail on a model that runs the check
    sends: Sequence[Send]
    detail: ast.AST | None = None  # the content of a turn that is sent with more than is kept


@dataclass(frozen=True)
class Rule:
    name: str
    summary: str
    why: str
    becomes: str
    remedy: str  # one line on what `fix` changes
    cost: str
    steps: tuple[str, ...]  # by hand; `{code}` is the cause and `{request}` the call's place
    example: str
    find: Callable[[Conversation], Iterable[Cause]] | None = None  # None: raised by an option


def edit_cause(
    conversation: Conversation,
    node: ast.AST,
    message: str,
    need: Need,
    detail: ast.AST | None = None,
) -> Cause:
    """A change to the messages. It fails the check if thinking is replayed across it."""
    replay = conversation.replay
    fails = replay is not None and (not replay.one_turn or replay.repeats(Value(node)))
    return Cause(node, message, need, fails, conversation.sends, detail)
