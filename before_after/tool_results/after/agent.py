"""A log-reading agent that blanks all but its newest tool results."""

import os

import anthropic

from append_only.prefix import Prefix

MODEL = os.environ.get("MODEL", "claude-opus-5-6")
KEEP_RESULTS = 2
TOOLS = [
    {
        "name": "next_page",
        "description": "Read the next page of the log.",
        "input_schema": {"type": "object", "properties": {}},
    }
]


def drop_old_results(messages):
    results = [
        block
        for message in messages
        if message["role"] == "user" and isinstance(message["content"], list)
        for block in message["content"]
        if block["type"] == "tool_result"
    ]
    for block in results[:-KEEP_RESULTS]:
        block["content"] = "(dropped)"


def main():
    client = anthropic.Anthropic()
    messages = [{"role": "user", "content": "Find the first error in the log."}]
    prefix = Prefix()
    page = 0
    while True:
        if not prefix.is_checked:
            drop_old_results(messages)
        request = prefix.prepare(
            client,
            model=MODEL,
            max_tokens=2048,
            tools=TOOLS,
            messages=messages,
            edits=[
                {
                    "type": "clear_tool_uses_20250919",
                    "trigger": {"type": "tool_uses", "value": KEEP_RESULTS},
                    "keep": {"type": "tool_uses", "value": KEEP_RESULTS},
                }
            ],
        )
        response = client.messages.create(**request)
        messages.extend(prefix.updates_before(response))
        messages.append({"role": "assistant", "content": response.content})
        if response.stop_reason != "tool_use":
            break
        page += 1
        print(f"reading page {page}")
        result = {
            "type": "tool_result",
            "tool_use_id": response.content[-1].id,
            "content": f"page {page}: GET /health 200\n" * 200,
        }
        messages.append({"role": "user", "content": [result]})
    print(response.content[-1].text)


if __name__ == "__main__":
    main()
