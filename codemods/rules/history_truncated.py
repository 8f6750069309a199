"""Code that drops a history's oldest messages."""

from collections.abc import Iterator

from codemods.analysis.conversations import Conversation
from codemods.analysis.cuts import cuts_of
from codemods.rules.rule import Cause, Need, Rule, edit_cause


def find(conversation: Conversation) -> Iterator[Cause]:
    for cut in cuts_of(conversation):
        if not cut.is_summarized:
            need = Need.FLOOR if cut.in_storage else Need.COMPACTION
            yield edit_cause(conversation, cut.node, cut.how, need)


RULE = Rule(
    name="history-truncated",
    summary="Old messages are cut off the history",
    why=(
        "Each thinking block is bound to every message before it. A slice, `pop(0)`, bounded "
        "deque or SQL limit spoils all the blocks that it keeps, and the prompt cache with them."
    ),
    becomes=(
        "Server compaction. What the limit drops is still sent until it is as large as the "
        "window; then the server summarises it in one step, and the window keeps its thinking. "
        "The limit stays in the code: it sets the window, and applies as before on older models. "
        "Only a size test, a negative slice or a `maxlen` counts as a limit. Any other cut, such "
        "as an expiry or a command, applies at once, and the thinking that it spoils is left out."
    ),
    remedy="has the server summarise what this limit drops",
    cost="context per request is one to two times the old window, "
    "plus a summary request per window",
    steps=(
        "Replace the limit in `{code}` with server compaction at {request}: store the "
        "`compaction` block that comes back, and load from the newest such block on.",
    ),
    example="sliding_window",
    find=find,
)
