"""Old tool results, screenshots or thinking that the program blanks by hand."""

from collections.abc import Iterator

from codemods.analysis.conversations import Conversation
from codemods.analysis.edits import Target, edits_of
from codemods.rules.rule import Cause, Need, Rule, edit_cause


def find(conversation: Conversation) -> Iterator[Cause]:
    for edit in edits_of(conversation):
        if edit.target is Target.RESULTS:
            message = "tool results are changed after they were sent"
            yield edit_cause(conversation, edit.node, message, Need.CLEAR_RESULTS)
        elif edit.target is Target.THINKING:
            message = "thinking is pruned from earlier turns by hand"
            yield edit_cause(conversation, edit.node, message, Need.CLEAR_THINKING)


RULE = Rule(
    name="tool-results-edited",
    summary="Old tool results, screenshots or thinking are blanked",
    why=(
        "Shortening a result after it was sent changes the prefix of every later thinking block. "
        "The server can do the same clearing without that effect."
    ),
    becomes=(
        "Results that the program blanks for size are sent as they first were, with a "
        "`clear_tool_uses_20250919` rule that clears no more than it did. Results that it shortens "
        "are never cleared whole: they are shortened late, in large steps. A mask or a note "
        "applies at once. Pruned thinking becomes `clear_thinking_20251015`."
    ),
    remedy="sends these results as they first were, and has the server clear the blanked ones",
    cost="context is up to twice what it was; the upload is larger, "
    "and each clearing rewrites the cache",
    steps=(
        "Remove `{code}`, and pass a `clear_tool_uses_20250919` edit with a `trigger` and your "
        "`keep` count in `context_management` at {request}.",
    ),
    example="tool_results",
    find=find,
)
