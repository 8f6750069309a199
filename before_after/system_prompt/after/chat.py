"""A terminal assistant that remembers what it is told with /note."""

import os
import sys

import anthropic

from append_only.prefix import Prefix

MODEL = os.environ.get("MODEL", "claude-opus-5-6")
ROLE = "You are a concise assistant for a software team."


def build_prompt(notes):
    blocks = [{"type": "text", "text": ROLE, "cache_control": {"type": "ephemeral"}}]
    if notes:
        blocks.append({"type": "text", "text": "Team notes:\n" + "\n".join(notes)})
    return blocks


def main():
    client = anthropic.Anthropic()
    notes = []
    messages = []
    prefix = Prefix(fixed_paragraphs=1)
    for line in sys.stdin:
        if line.startswith("/note "):
            notes.append(line.removeprefix("/note ").strip())
            continue
        messages.append({"role": "user", "content": line.strip()})
        request = prefix.prepare(
            client,
            model=MODEL,
            max_tokens=1024,
            system=build_prompt(notes),
            messages=messages,
        )
        response = client.messages.create(**request)
        messages.extend(prefix.updates_before(response))
        messages.append({"role": "assistant", "content": response.content})
        print("".join(b.text for b in response.content if b.type == "text"))


if __name__ == "__main__":
    main()
