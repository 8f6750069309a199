"""The program's own summary, followed by a kept tail."""

from collections.abc import Iterator

from codemods.analysis.conversations import Conversation
from codemods.analysis.cuts import cuts_of
from codemods.rules.rule import Cause, Need, Rule, edit_cause


def find(conversation: Conversation) -> Iterator[Cause]:
    message = "old messages are replaced by a summary, and newer ones are kept"
    for cut in cuts_of(conversation):
        if cut.is_summarized:
            yield edit_cause(conversation, cut.node, message, Need.SERVER_SUMMARY)


RULE = Rule(
    name="history-summarized",
    summary="Old messages are replaced by the program's own summary, with a tail kept",
    why=(
        "The tail's thinking is bound to the messages that the summary replaced. Only a summary "
        "that the server signed can stand in for them. A summary with no tail is fine."
    ),
    becomes=(
        "Server compaction, with the old summary prompt as its `instructions`. The program's own "
        "summariser still runs on older models. Where it must stay, as when it does other work "
        "too, its summary is sent and the tail's thinking is left out once."
    ),
    remedy="has the server write the summary, so that the tail keeps its thinking",
    cost="the conversation's own model writes the summary",
    steps=(
        'Ask for the summary with `compaction={{"type": "summarize"}}` and the same `system` and '
        "`tools` as {request}; put the block that comes back in front of `{code}`.",
    ),
    example="own_summary",
    find=find,
)
