"""A support chat that repeats its rule after each question, for that request only."""

import os
import sys

import anthropic

from append_only.context import KeepContext
from append_only.ledger import Ledger

MODEL = os.environ.get("MODEL", "claude-opus-5-6")
REMINDER = "Never promise a refund; offer to open a ticket."

client = Ledger(store="memory", policies=[KeepContext(reminders=[REMINDER])]).install(
    anthropic.Anthropic()
)
messages = []

for line in sys.stdin:
    messages.append({"role": "user", "content": line.strip()})
    messages.append({"role": "user", "content": REMINDER})
    response = client.messages.create(
        model=MODEL,
        max_tokens=1024,
        system="You are the shop's support assistant.",
        messages=messages,
    )
    messages.pop()
    messages.append({"role": "assistant", "content": response.content})
    print(response.content[-1].text)
