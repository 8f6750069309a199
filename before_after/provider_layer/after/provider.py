"""The Claude provider of a small framework, whose callers are plugins."""

import os

import anthropic

from append_only.ledger import Ledger

LEDGER = Ledger()

MODEL = os.environ.get("MODEL", "claude-opus-5-6")


class ClaudeProvider:
    def __init__(self):
        self.client = LEDGER.install(anthropic.Anthropic())

    def complete(self, prompt, turns):
        messages = [{"role": speaker, "content": said} for speaker, said in turns]
        return self.client.messages.create(
            model=MODEL, max_tokens=1024, system=prompt, messages=messages
        )
