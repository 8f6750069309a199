"""What a person must do on each route that `fix` does not mend, in an order that works."""

from codemods.analysis.requests import Transport

_MOVE = "Move {request} to the Anthropic SDK and run `fix` again; or take the next steps instead."
_APPEND_ONLY = "Only append to the history; to shorten it, start a new one from a summary alone."

# These routes carry the API's own blocks, so a rule's steps work once this is done.
_FIRST_STEPS = {
    Transport.HTTP: (
        "Move {request} to the SDK and run `fix` again; or first send the feature's "
        "`anthropic-beta` header with every request whose history will hold its blocks.",
    ),
    Transport.INVOKE_MODEL: (
        "Move {request} to the SDK's `AnthropicBedrock` and run `fix` again; or first list the "
        "feature's beta under `anthropic_beta` in every body whose history will hold its blocks.",
    ),
    Transport.RUNNER: (
        "Append every message that the runner yields, and use its `add_tools`, `remove_tools` "
        "and `compact_before_next_turn`.",
    ),
}
# These have a message format of their own, in which a rule's steps cannot be followed.
_ONLY_STEPS = {
    Transport.CONVERSE: (
        _MOVE,
        "Keep `system` and `toolConfig` fixed, put changes in the newest user turn, and send each "
        "`reasoningContent` block back.",
        _APPEND_ONLY,
    ),
    Transport.LITELLM: (
        _MOVE,
        "LiteLLM lifts system messages to the top: keep one fixed system message and fixed tools, "
        "put changes in the newest user turn, and send `thinking_blocks` back.",
        _APPEND_ONLY,
    ),
    Transport.OPENAI: (
        _MOVE,
        "Keep the system message and tools fixed, and put changes in the newest user turn.",
        _APPEND_ONLY,
    ),
    Transport.LANGCHAIN: (
        "Keep each `AIMessage` whole, and the first `SystemMessage` and the bound tools fixed; "
        "put changes in the newest `HumanMessage`.",
        _APPEND_ONLY,
    ),
    Transport.FRAMEWORK: (
        "At {request}, turn off whatever trims or summarises the history, and keep the "
        "instructions and tools fixed for the whole conversation.",
        "Run the program under `appendonly verify` to see what the framework sends.",
    ),
}


def steps_on(transport: Transport, rule_steps: tuple[str, ...]) -> tuple[str, ...]:
    return _ONLY_STEPS.get(transport) or (*_FIRST_STEPS.get(transport, ()), *rule_steps)
