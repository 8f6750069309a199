"""What a person must do, beyond a rule's own steps, on each route that `fix` does not mend."""

from codemods.analysis.requests import Transport

TRANSPORT_STEPS = {
    Transport.HTTP: (
        "Send the feature's `anthropic-beta` header with every request whose history holds its "
        "blocks; or move {request} to the SDK and run `fix` again.",
    ),
    Transport.INVOKE_MODEL: (
        "List the feature's beta under `anthropic_beta` in the body of every request whose "
        "history holds its blocks; or move {request} to the SDK's `AnthropicBedrock` and run "
        "`fix` again.",
    ),
    Transport.CONVERSE: (
        "Converse has its own message format, without these blocks: first move {request} to the "
        "SDK's `AnthropicBedrock`, then run `fix` again. To stay on Converse, keep `system` and "
        "`toolConfig` fixed, only append, and keep each `reasoningContent` block.",
    ),
    Transport.OPENAI: (
        "OpenAI's message format has no place for these blocks: first move {request} to the "
        "Anthropic SDK, then run `fix` again.",
    ),
    Transport.FRAMEWORK: (
        "At {request}, turn off whatever trims or summarises the history, and keep the "
        "instructions and tools fixed for the whole conversation.",
        "Run the program under `appendonly verify` to see what the framework sends.",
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
