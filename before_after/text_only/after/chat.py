"""The smallest chat there is."""

import os
import sys

import anthropic

from append_only.ledger import Ledger
from append_only.replies import with_thinking

LEDGER = Ledger(store="memory")

MODEL = os.environ.get("MODEL", "claude-opus-5-6")

client = LEDGER.install(anthropic.Anthropic())
messages = []

for line in sys.stdin:
    messages.append({"role": "user", "content": line.strip()})
    response = client.messages.create(model=MODEL, max_tokens=1024, messages=messages)
    answer = next(
        (block for block in response.content if hasattr(block, "text")),
        response.content[0],
    ).text
    messages.append({"role": "assistant", "content": with_thinking(response, answer)})
    print(answer)
