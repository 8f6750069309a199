"""What a person must do, beyond a rule's own steps, on each route that `fix` does not mend."""

from codemods.analysis.requests import Transport

TRANSPORT_STEPS = {
    Transport.HTTP: (
        "Send the feature's `anthropic-beta` header with every request whose history holds its "
        "blocks; or move {request} to the SDK and run `fix` again.",
    ),
    Transport.LITELLM: (
        "LiteLLM lifts system messages to the top: keep one fixed system message, put changes in "
        "the newest user turn, and send `thinking_blocks` back.",
    ),
    Transport.LANGCHAIN: (
        "Keep each `AIMessage` whole and the first `SystemMessage` fixed; put changes in the "
        "newest `HumanMessage`.",
    ),
    Transport.RUNNER: (
        "Append every message that the runner yields, and use its `add_tools`, `remove_tools` "
        "and `compact_before_next_turn`.",
    ),
}
