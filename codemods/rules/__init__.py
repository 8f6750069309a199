"""One file per rule: what it finds, what mends it, and its explanation."""

from codemods.rules import (
    first_block_text,
    history_summarized,
    history_truncated,
    message_edited,
    model_refuses,
    reply_altered,
    stale_helpers,
    system_rebuilt,
    tool_results_edited,
    tools_edited,
    unproved,
    url_file,
)

RULES = {
    module.RULE.name: module.RULE
    for module in (
        system_rebuilt,
        tools_edited,
        history_truncated,
        history_summarized,
        tool_results_edited,
        message_edited,
        url_file,
        reply_altered,
        unproved,
        first_block_text,
        model_refuses,
        stale_helpers,
    )
}
