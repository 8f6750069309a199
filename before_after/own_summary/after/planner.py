"""A trip planner for long conversations."""

import os
import sys

import anthropic

from append_only.ledger import Ledger
from memory import shrink

LEDGER = Ledger(store="memory")

MODEL = os.environ.get("MODEL", "claude-opus-5-6")


def main():
    client = LEDGER.install(anthropic.Anthropic())
    history = []
    for line in sys.stdin:
        history = shrink(client, history)
        history.append({"role": "user", "content": line.strip()})
        response = client.messages.create(
            model=MODEL,
            max_tokens=1024,
            system="You plan rail journeys.",
            messages=history,
        )
        history.append({"role": "assistant", "content": response.content})
        print(f"[{len(history)} messages] {response.content[-1].text}")


if __name__ == "__main__":
    main()
