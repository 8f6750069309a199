import sys

import anthropic
import memlib

client = anthropic.Anthropic()
messages = []
mem = memlib.Store()


def turn(text):
    messages.append({"role": "user", "content": text})
    r = client.messages.create(
        model="claude-opus-5-6", max_tokens=9, system="Notes: " + mem.load(), messages=messages
    )
    messages.append({"role": "assistant", "content": r.content})


for line in sys.stdin:
    turn(line)
