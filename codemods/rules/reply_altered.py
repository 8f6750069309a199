"""A reply that goes back into the history without its thinking."""

from collections.abc import Iterator

from codemods.analysis.conversations import Conversation
from codemods.analysis.edits import Target, edits_of, filters_in
from codemods.analysis.replies import Form, is_assistant
from codemods.analysis.syntax import entry
from codemods.analysis.thinking import excludes_thinking
from codemods.rules.rule import Cause, Need, Rule

MESSAGES = {
    Form.TEXT: "only the reply's text is kept, so its thinking is lost",
    Form.REBUILT: "the reply is rebuilt block by block, without its thinking",
    Form.DAMAGED: "thinking is sent back in part, or without its signature",
}


def find(conversation: Conversation) -> Iterator[Cause]:
    altered = {echo.cause: echo for echo in conversation.echoes if echo.is_altered}
    for node, echo in altered.items():
        fails = echo.form is Form.DAMAGED
        yield Cause(node, MESSAGES[echo.form], Need.WHOLE_REPLY, fails, conversation.sends)
    if altered or any(edit.target is Target.THINKING for edit in edits_of(conversation)):
        return
    for loop in {derivation.loop: None for derivation in conversation.derivations}:
        if loop is not None and any(map(excludes_thinking, filters_in(loop))):
            message = "thinking is filtered out on the way to the request"
            yield Cause(loop, message, Need.WHOLE_REPLY, False, conversation.sends)
            return
    if conversation.replay is None and _holds_earlier_replies(conversation):
        for request in (each for each in conversation.requests if not each.counts_only):
            sends = [send for send in conversation.sends if send.request is request]
            yield Cause(request.call, MESSAGES[Form.TEXT], Need.WHOLE_REPLY, False, sends)


def _holds_earlier_replies(conversation: Conversation) -> bool:
    """For a history whose echo is out of sight: it is loaded, or is given assistant turns."""
    roles = (entry(added.message.node, "role") for added in conversation.opaque_entries)
    return conversation.is_saved or any(role is not None and is_assistant(role) for role in roles)


RULE = Rule(
    name="reply-altered",
    summary="The reply is kept as text, filtered, or rebuilt by field",
    why=(
        "The model can only build on thinking that is sent back whole, with its signature. "
        "Without it each turn starts its reasoning over."
    ),
    becomes=(
        "The reply is stored with its thinking, and code that reads the stored text still gets "
        "text. The ledger is installed too, so that no other edit can then cause a 400."
    ),
    remedy="stores each reply with its thinking",
    cost="replayed thinking counts as input tokens",
    steps=(
        "Store the reply's whole `content` as JSON beside `{code}`, and send that at {request}.",
        "Do it last: once thinking is replayed, the conversation's other findings fail.",
    ),
    example="text_only",
    find=find,
)
