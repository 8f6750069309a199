"""A system prompt that differs between two requests of one conversation."""

from collections.abc import Iterator

from codemods.analysis.conversations import Conversation
from codemods.analysis.flow import Value, origins
from codemods.analysis.histories import Entry
from codemods.analysis.replies import makeup
from codemods.analysis.requests import Transport
from codemods.analysis.syntax import called_name, contains, distinct, entry, string
from codemods.rules.prefix import changes_of
from codemods.rules.rule import Cause, Need, Rule, edit_cause

CHANGED = "the system prompt can change while the history is kept"


def find(conversation: Conversation) -> Iterator[Cause]:
    if _prompt_is_in_messages(conversation):
        yield from _changing_system_messages(conversation)
    else:
        yield from changes_of(conversation, "system", CHANGED)


def _prompt_is_in_messages(conversation: Conversation) -> bool:
    """A framework, or the program itself, lifts `system` messages to the top."""
    if any(r.transport in (Transport.LITELLM, Transport.LANGCHAIN) for r in conversation.requests):
        return True
    texts = {entry(message.node, "content") for _, message in _system_messages(conversation)}
    prompts = [value for send in conversation.sends for value in send.argument("system")]
    lifted = texts.union(conversation.uses)
    return bool(texts) and any(step.node in lifted for step in makeup(*prompts))


def _system_messages(conversation: Conversation) -> Iterator[tuple[Entry, Value]]:
    for added in conversation.entries:
        for message in origins(added.message):
            role = entry(message.node, "role")
            roles = origins(message.at(role)) if role else []
            if called_name(message.node) == "SystemMessage":
                yield added, message
            yield from (
                (added, known.at(message.node)) for known in roles if string(known.node) == "system"
            )


def _changing_system_messages(conversation: Conversation) -> Iterator[Cause]:
    changing = []
    for added, message in _system_messages(conversation):
        if conversation.lifetime.repeats(message) and not added.converted:
            piles_up = added.into in conversation.homes and not contains(added.into, message.node)
            if piles_up or conversation.variation.cause(message):
                changing.append(message.node)
    for node in distinct(changing):
        yield edit_cause(conversation, node, CHANGED, Need.PROMPT_UPDATES)


RULE = Rule(
    name="system-rebuilt",
    summary="The system prompt differs between requests of one conversation",
    why=(
        "Each thinking block is bound to the `system` prompt it was written under. A prompt that "
        "holds the time, a memory or a mode spoils every earlier block when it changes."
    ),
    becomes=(
        'The constant start of the prompt is sent throughout, and the rest as `role: "system"` '
        "messages. If it holds only literals, counts and the clock, each change is stated once and "
        "the old wording is revoked. Anything else is data: it is restated in a `clear_at` message "
        "on each request, so it leaves the model's view as soon as the program withdraws it."
    ),
    remedy='keeps the start of the prompt and appends what changes as a role: "system" message',
    cost="the part that changes is sent after the messages, where no cache covers it",
    steps=(
        "Save the first `system` with the conversation, and send that one at {request}.",
        'When `{code}` gives something new, append a `role: "system"` message that states the '
        "change after the user's turn, and store it with the reply.",
    ),
    example="system_prompt",
    find=find,
)
