import sys

import anthropic

client = anthropic.Anthropic()
messages = []


def turn(text, username):
    messages.append({"role": "user", "content": text})
    r = client.messages.create(
        model="claude-opus-5-6",
        max_tokens=9,
        system=f"You are talking to {username}.",
        messages=messages,
    )
    messages.append({"role": "assistant", "content": r.content})


for line in sys.stdin:
    who, text = line.split(":")
    turn(text, who)
