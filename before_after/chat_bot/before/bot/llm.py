"""The one place that talks to Claude."""

import os

import anthropic

MODEL = os.environ.get("MODEL", "claude-opus-5-6")

client = anthropic.Anthropic()


def ask(messages, system):
    with client.messages.stream(
        model=MODEL,
        max_tokens=1024,
        system=system,
        messages=messages,
    ) as stream:
        return stream.get_final_message()
