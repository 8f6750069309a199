"""Loads a provider by name, and chats through it."""

import importlib
import os
import sys

provider = importlib.import_module(os.environ.get("PROVIDER", "provider"))
complete = getattr(provider.ClaudeProvider(), os.environ.get("ENTRY", "complete"))

turns = []
for line in sys.stdin:
    turns.append(("user", line.strip()))
    reply = complete(f"You take notes.\n\nThe latest one is: {line}", turns)
    turns.append(("assistant", reply.content))
    print(reply.content[-1].text)
