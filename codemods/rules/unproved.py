"""A request that may hold earlier thinking, and that cannot be proved append-only."""

from collections.abc import Iterator

from codemods.analysis.conversations import Conversation
from codemods.analysis.migrated import has_prefix, is_guarded
from codemods.analysis.modules import locate
from codemods.analysis.proof import Doubt, doubts_about_messages, doubts_about_opening
from codemods.rules.rule import Cause, Need, Rule


def find_unproved(conversation: Conversation) -> Iterator[Cause]:
    """One finding for each request, with the first thing that stops the proof."""
    doubt = next(_doubts(conversation), None)
    if doubt is None:
        return
    place = locate(doubt.node)
    for request in conversation.requests:
        is_elsewhere = doubt.node is not request.call
        message = f"{doubt.why} ({place.path.name}:{place.line})" if is_elsewhere else doubt.why
        sends = [send for send in conversation.sends if send.request is request]
        yield Cause(request.call, message, Need.LEDGER, True, sends)


def _doubts(conversation: Conversation) -> Iterator[Doubt]:
    is_prefixed = conversation.is_followed and all(map(has_prefix, conversation.requests))
    for doubt in doubts_about_messages(conversation):
        if not (is_prefixed and is_guarded(doubt.node)):
            yield doubt
    if not is_prefixed:
        yield from doubts_about_opening(conversation)


RULE = Rule(
    name="unproved",
    summary="A request may hold earlier thinking, and cannot be proved append-only",
    why=(
        "A conversation is called append-only only if every use of its history is a known harmless "
        "form, and its prompt and tools cannot differ. This one is loaded or received, goes "
        "through code that cannot be followed, or took more work than the analysis may spend."
    ),
    becomes=(
        "The ledger, with no marks. It needs no analysis: it appends changes to the prompt and "
        "tools, and for any other edit leaves out just the thinking that the edit spoils."
    ),
    remedy="installs the ledger, which keeps each request valid whatever the program edits",
    cost="",
    steps=(
        "Run `appendonly verify` on a long conversation, to see whether {request} edits its past.",
        "If it does not, put `# appendonly: ignore[unproved]` on that line.",
    ),
    example="provider_layer",
)
