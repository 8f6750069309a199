"""A journal that takes one entry per run and keeps the conversation in a file."""

import json
import os
import sys
from pathlib import Path

import anthropic

from append_only.compaction import Compaction, size_limit
from append_only.ledger import Ledger
from append_only.prompts import with_data

LEDGER = Ledger(policies=[Compaction()])

MODEL = os.environ.get("MODEL", "claude-opus-5-6")
JOURNAL = Path("journal.json")
MAX_MESSAGES = 41


def main():
    messages = json.loads(JOURNAL.read_text()) if JOURNAL.exists() else []
    day, _, entry = sys.stdin.readline().strip().partition(": ")
    messages.append({"role": "user", "content": entry})
    response = LEDGER.install(anthropic.Anthropic()).messages.create(
        model=MODEL,
        max_tokens=1024,
        system=with_data(
            f"You are a reflective journal.\n\nToday is {day}.", fixed_paragraphs=1
        ),
        messages=size_limit(messages)[-MAX_MESSAGES:],
    )
    content = [block.to_dict() for block in response.content]
    messages.append({"role": "assistant", "content": content})
    JOURNAL.write_text(json.dumps(messages))
    print(len(messages), content[-1]["text"])


if __name__ == "__main__":
    main()
