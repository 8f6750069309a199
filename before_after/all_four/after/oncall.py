"""An on-call assistant: its prompt and tools follow the incident's state."""

import os
import sys

import anthropic

from append_only.prefix import Prefix
from append_only.uploads import upload_url

MODEL = os.environ.get("MODEL", "claude-opus-5-6")
CHART_URL = os.environ["CHART_URL"]
WINDOW = 7
NO_INPUT = {"type": "object", "properties": {}}
STATUS = {"name": "status", "description": "Read the alerts.", "input_schema": NO_INPUT}
ROLLBACK = {"name": "rollback", "description": "Roll back.", "input_schema": NO_INPUT}


class OnCall:
    def __init__(self):
        self.client = anthropic.Anthropic()
        self.messages = []
        self.prefix = Prefix(fixed_paragraphs=1)
        self.incident = None

    def prompt(self):
        state = self.incident or "none"
        return f"You help the on-call engineer.\n\nOpen incident: {state}"

    def ask(self, text):
        content = [{"type": "text", "text": text}]
        if "chart" in text:
            source = upload_url(self.client, CHART_URL, model=MODEL)
            image = {"type": "image", "source": source}
            content.append(image)
        self.messages.append({"role": "user", "content": content})
        if len(self.messages) > WINDOW and not self.prefix.compacts(
            self.messages, keep=WINDOW
        ):
            self.messages = self.messages[-WINDOW:]
        request = self.prefix.prepare(
            self.client,
            model=MODEL,
            max_tokens=1024,
            system=self.prompt(),
            tools=[STATUS, ROLLBACK] if self.incident else [STATUS],
            messages=self.messages,
        )
        response = self.client.messages.create(**request)
        self.messages.extend(self.prefix.updates_before(response))
        self.messages.append({"role": "assistant", "content": response.content})
        return "".join(b.text for b in response.content if b.type == "text")


def main():
    assistant = OnCall()
    for line in map(str.strip, sys.stdin):
        if line.startswith("/incident"):
            assistant.incident = line.removeprefix("/incident").strip()
        else:
            print(assistant.ask(line))


if __name__ == "__main__":
    main()
