"""A conversation held with the stand-in over plain JSON, for tests that bend requests."""

import json

from codemods.standin import StandIn

MODEL = "claude-opus-5-6"
BINDING = "thinking-binding-controls-2026-08-01"
INLINE = "inline-tools-2026-09-15"
ON_DEMAND = "compact-2026-09-04"
THRESHOLD = "compact-2026-01-12"
EDITING = "context-management-2025-06-27"
BOUND = "The block is bound to a different conversation"
DROP = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}


def user(content):
    return {"role": "user", "content": content}


def system(content, **fields):
    return {"role": "system", "content": content, **fields}


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def tool(name, **fields):
    return {"name": name, "input_schema": {"type": "object"}, **fields}


def call(name, **arguments):
    return [{"type": "tool_use", "name": name, "input": arguments}]


def change(kind, target):
    if isinstance(target, str):
        return {"type": f"tool_{kind}", "tool": {"type": "tool_reference", "name": target}}
    return {"type": f"tool_{kind}", "tool": {"type": "tool_definition", "definition": target}}


def image(url):
    return {"type": "image", "source": {"type": "url", "url": url}}


def strip_thinking(*messages):
    for message in messages:
        if isinstance(message["content"], list):
            message["content"] = [b for b in message["content"] if b["type"] != "thinking"]


class Chat:
    def __init__(self, api=None, betas=(), version="2026-10-21", **body):
        self.api = api or StandIn()
        self.betas = list(betas)
        self.version = version
        self.body = {"model": MODEL, "max_tokens": 100, **body}
        self.messages = []

    def send(self, path="/v1/messages", **overrides):
        """Post the history as it stands, and return the exchange."""
        body = {"messages": self.messages, **self.body, **overrides}
        headers = {"anthropic-beta": ",".join(self.betas), "anthropic-version": self.version}
        response = self.api.respond("POST", path, headers, json.dumps(body).encode())
        self.answer = json.loads(response.data)
        return self.api.exchanges[-1]

    def say(self, content, *after, **overrides):
        """Add a user turn, send, and keep the reply if there is one."""
        self.messages += [user(content), *after]
        exchange = self.send(**overrides)
        if exchange.reply:
            self.messages.append({"role": "assistant", "content": self.answer["content"]})
        return exchange

    def give_result(self, content, *after):
        use = self.messages[-1]["content"][-1]
        return self.say(
            [{"type": "tool_result", "tool_use_id": use["id"], "content": content}], *after
        )

    def talk(self, turns):
        for _ in range(turns):
            assert self.say(f"question {len(self.messages)}").status == 200
        return self

    def summarize(self, count):
        """Replace the first `count` messages with an on-demand summary."""
        exchange = self.send(messages=self.messages[:count], compaction={"type": "summarize"})
        assert exchange.error is None
        self.messages[:count] = [{"role": "assistant", "content": self.answer["content"]}]
        return self.answer["content"][0]

    @property
    def error_code(self):
        return self.answer["error"]["details"]["error_code"]
