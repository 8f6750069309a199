"""The one place that talks to Claude."""

import os

import anthropic

from .append_only.compaction import Compaction
from .append_only.ledger import Ledger
from .append_only.prompts import with_data

LEDGER = Ledger(store="memory", policies=[Compaction()])

MODEL = os.environ.get("MODEL", "claude-opus-5-6")

client = LEDGER.install(anthropic.Anthropic())


def ask(messages, system):
    with client.messages.stream(
        model=MODEL,
        max_tokens=1024,
        system=with_data(system, fixed_paragraphs=0),
        messages=messages,
    ) as stream:
        return stream.get_final_message()
