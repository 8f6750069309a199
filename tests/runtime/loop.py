"""A small chat with tools, before and after each migration, talking to the stand-in."""

import itertools
import re
import sys
from contextvars import ContextVar

import anthropic
import httpx2

from codemods.runtime import records, support
from codemods.runtime.compaction import Compaction, size_limit
from codemods.runtime.ledger import Ledger
from codemods.runtime.prefix import Prefix
from codemods.runtime.prompts import own_wording
from codemods.runtime.recent import Recent
from codemods.standin import StandIn

MODEL = "claude-opus-5-6"
OLD_MODEL = "claude-haiku-4-5"
PLATFORMS = ["anthropic", "bedrock", "vertex"]
CACHED = {"cache_control": {"type": "ephemeral"}}
CLIENTS = {
    "anthropic": ("Anthropic", {"api_key": "key"}),
    "bedrock": ("AnthropicBedrock", {"api_key": "key", "aws_region": "us-east-1"}),
    "vertex": ("AnthropicVertex", {"access_token": "t", "region": "r", "project_id": "p"}),
    "mantle": ("AnthropicBedrockMantle", {"api_key": "key", "aws_region": "us-east-1"}),
    "foundry": ("AnthropicFoundry", {"api_key": "key"}),
    "aws": ("AnthropicAWS", {"api_key": "key", "aws_region": "us-east-1", "workspace_id": "w"}),
    "google": ("AnthropicGoogleCloud", {"skip_auth": True}),
}


def tool(name, description="Does it."):
    return {"name": name, "description": description, "input_schema": {"type": "object"}}


def call(name, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def words(text):
    return {"type": "text", "text": text}


def link(url, kind="image"):
    return {"type": kind, "source": {"type": "url", "url": url}}


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def results(reply, content="done"):
    calls = [block for block in reply.content if block.type == "tool_use"]
    return user([{"type": "tool_result", "tool_use_id": c.id, "content": content} for c in calls])


def numbered():
    numbers = itertools.count(1)
    return lambda _: f"Answer {next(numbers)}."


def client_for(api, platform="anthropic", is_async=False, **options):
    name, credentials = CLIENTS[platform]
    http = (httpx2.AsyncClient if is_async else httpx2.Client)(transport=api.transport())
    client = getattr(anthropic, "Async" * is_async + name)
    options = {"max_retries": 0, "http_client": http, **credentials, **options}
    return client(base_url="http://127.0.0.1:9", **options)


def restart():
    """Leaves the ledger only what is in its store, as between two requests of a web app."""
    records.records_in.cache_clear()


def new_process():
    """Also forgets the marks and the aliases."""
    restart()
    support._answered_as.clear()
    for name, module in list(sys.modules.items()):
        if name.startswith("codemods.runtime."):
            for value in vars(module).values():
                if isinstance(value, Recent):
                    value._values.clear()
                elif isinstance(value, ContextVar):
                    value.set(None)


def in_force(exchange):
    """The paragraphs that apply, for a reader who takes each update at its word."""
    paragraphs = set()
    for text in exchange.view.instructions:
        for paragraph in filter(None, text.strip().split("\n\n")):
            gone = re.fullmatch(r'The passage that begins "(.*)" no longer applies\.', paragraph)
            if gone:
                paragraphs = {p for p in paragraphs if not _begins(p, gone[1])}
            elif "none of the old one applies" in paragraph:
                paragraphs.clear()
            elif not paragraph.startswith(("The system prompt ", "New, ")):
                paragraphs.add(paragraph)
    return paragraphs


def _begins(paragraph, opening):
    line = " ".join(paragraph.split())
    return line == opening or (opening.endswith("...") and line.startswith(opening[:-3]))


class Chat:
    """The program as it was. With `keep`, it sends only that many of its newest messages."""

    def __init__(self, script=None, *, api=None, platform="anthropic", keep=None, **defaults):
        self.api = api or StandIn(script or numbered())
        self.client = client_for(self.api, platform, **defaults.pop("client_options", {}))
        self.history, self.keep = [], keep
        self.defaults = {"model": MODEL, "max_tokens": 100, **defaults}

    def send(self, messages, **arguments):
        return self.client.messages.create(messages=messages, **self.defaults | arguments)

    def window(self):
        return self.history[-self.keep :] if self.keep else self.history

    def ask(self, view=None, **arguments):
        """One request, whose reply is kept. `view` makes its messages from the history."""
        reply = self.send(view(self.history) if view else self.window(), **arguments)
        self.history.append(assistant(reply.content))
        return reply

    def say(self, content, view=None, **arguments):
        """One user turn, with its tool loop."""
        self.history.append(user(content))
        while (reply := self.ask(view, **arguments)).stop_reason == "tool_use":
            self.history.append(results(reply, f"result {len(self.api.exchanges)}"))
        return reply

    def talk(self, turns=range(3), **arguments):
        """Turns whose prompt changes each time."""
        for n in turns:
            self.say(f"question {n}", system=f"Prompt {n}.", **arguments)
        return self

    @property
    def last(self):
        return self.api.exchanges[-1]

    @property
    def sent(self):
        return str(self.last.body)

    @property
    def seen(self):
        return str(self.last.view.messages)

    @property
    def replies(self):
        return [e for e in self.api.exchanges if e.kind == "message" and e.reply]

    @property
    def summaries(self):
        return [e for e in self.api.exchanges if e.kind == "compaction"]

    @property
    def refusals(self):
        return [exchange.error for exchange in self.api.exchanges if exchange.refused]

    @property
    def in_force(self):
        return in_force(self.last)

    def kept_all_thinking(self):
        return self.last.thinking_replayed == len(self.replies) - 1 > 0 and not self.refusals

    def roles(self):
        return "".join(message["role"][0] for message in self.last.body["messages"])


class LedgerChat(Chat):
    """With the ledger on its client. Its limit is marked, and so is its prompt if `is_own`."""

    def __init__(
        self,
        script=None,
        policies=(),
        *,
        store="memory",
        restarts=False,
        is_own=True,
        style="auto",
        options=None,
        **defaults,
    ):
        super().__init__(script, **defaults)
        self.restarts, self.is_own = restarts, is_own
        policies = [*policies, Compaction(style)] if self.keep else policies
        self.ledger = Ledger(store, policies, **options or {})
        self.client = self.ledger.install(self.client)

    def window(self):
        return size_limit(self.history)[-self.keep :] if self.keep else self.history

    def send(self, messages, **arguments):
        if self.restarts:
            restart()
        if self.is_own:
            own_wording((self.defaults | arguments).get("system"))
        return super().send(messages, **arguments)


class PrefixChat(Chat):
    """Rewritten around `Prefix`, the way that `fix` writes it."""

    def __init__(self, script=None, *, is_own=True, style="auto", options=None, **defaults):
        super().__init__(script, **defaults)
        self.prefix = Prefix(style, own_wording=is_own, **options or {})

    def window(self):
        history, keep = self.history, self.keep
        if keep and len(history) > keep and not self.prefix.compacts(history, keep):
            history[:] = history[-keep:]
        return history

    def send(self, messages, **arguments):
        request = self.prefix.prepare(self.client, messages=messages, **self.defaults | arguments)
        reply = self.client.messages.create(**request)
        messages.extend(self.prefix.updates_before(reply))
        return reply
