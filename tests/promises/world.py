"""One seed's surroundings: the real SDK, a stand-in behind it, and the oracle watching."""

import asyncio
import logging
import random
import sys
from contextlib import contextmanager

import anthropic
import httpx2

from codemods.runtime import compaction, records, support
from codemods.runtime.recent import Recent
from codemods.standin import StandIn
from tests.promises.oracle import judge, require
from tests.promises.tags import Tags, tags_in, tags_of

NEW_MODELS = ["claude-opus-5-6", "claude-opus-5-5", "claude-haiku-5-5", "claude-fable-5-2"]
OLD_MODELS = ["claude-haiku-4-5", "claude-opus-5"]
ALIASES = {"main": "claude-opus-5-6", "cheap": "claude-haiku-4-5"}
FAILED_SUMMARIES = [None, {"status": 500}, {"stop_reason": "max_tokens"}]
CLIENTS = {
    "api": ("Anthropic", {"api_key": "key"}),
    "bedrock": ("AnthropicBedrock", {"api_key": "key", "aws_region": "us-east-1"}),
    "vertex": ("AnthropicVertex", {"access_token": "key", "region": "global", "project_id": "p"}),
}


def forget_everything():
    """What the end of a process does to the runtime."""
    for name, module in list(sys.modules.items()):
        if name.startswith("codemods.runtime."):
            for value in vars(module).values():
                if isinstance(value, Recent):
                    value._values.clear()
    records.records_in.cache_clear()
    support._answered_as.clear()
    compaction._window.set(None)


class World(logging.Handler):
    def __init__(self, seed, tally):
        super().__init__()
        self.rng = random.Random(seed)
        self.tally = tally
        self.story = []  # what happened, for the report of a failure
        self.platform = self.rng.choice(["api", "api", "bedrock", "vertex"])
        self.style = "threshold" if self.chance(0.06) else self.rng.choice(["auto", "on-demand"])
        self.tags = Tags(self.rng, scale=100 if self.style == "threshold" else 1)
        self.calls_tools = self.chance(0.6)
        self.known_aliases = set()
        self.summaries = {}
        self._api = None
        self._crashes = []

    def __enter__(self):
        forget_everything()
        logging.getLogger("append_only").addHandler(self)
        self.loop = asyncio.new_event_loop()
        transport = httpx2.MockTransport(lambda request: self._api.transport().handler(request))
        name, options = CLIENTS[self.platform]
        options = options | {"base_url": "http://127.0.0.1:9", "max_retries": 1}
        http, async_http = (
            kind(transport=transport) for kind in (httpx2.Client, httpx2.AsyncClient)
        )
        self.client = getattr(anthropic, name)(http_client=http, **options)
        self.async_client = getattr(anthropic, f"Async{name}")(http_client=async_http, **options)
        return self

    def __exit__(self, kind, error, traceback):
        logging.getLogger("append_only").removeHandler(self)
        self.loop.close()
        forget_everything()
        if error:
            error.add_note("\n".join([f"{self.platform}, {self.style}", *self.story]))

    def emit(self, record):
        self.story.append(f"    log: {record.getMessage()[:200]}")
        if record.exc_info:
            self._crashes.append(record.exc_info[1])

    def chance(self, probability):
        return self.rng.random() < probability

    def restart(self):
        forget_everything()
        self.known_aliases.clear()

    @contextmanager
    def watching(self, expected, refusal=None, meanwhile=None):
        """Judges all that is sent inside. Only an asked-for `refusal` may reach the program."""
        model = expected.old["model"]
        expected.is_old_model = ALIASES.get(model, model) in OLD_MODELS
        expected.is_new_alias = model in ALIASES and model not in self.known_aliases
        expected.may_overrun = self.style == "threshold"
        hiccups = [{"status": 529}] if self.chance(0.04) else []
        overlapping = [meanwhile] if meanwhile else []
        failures = []

        def script(exchange):
            if hiccups:
                return hiccups.pop()
            try:
                if overlapping:
                    overlapping.pop()()
            except Exception as error:  # the stand-in would turn it into a response
                failures.append(error)
            return {"status": refusal} if refusal else self._reply(exchange)

        outer = self._api
        api = self._api = StandIn(script, ALIASES.get(model))
        api.summarize = self._summary
        try:
            yield api.exchanges
        except anthropic.APIStatusError as error:
            require(error.status_code == refusal, "breaks", f"the program got {error}")
        finally:
            self._api = outer
        if failures:
            raise failures[0]
        for exchange in api.exchanges:
            outline = [(m["role"][0], *tags_of([m])[:2]) for m in exchange.view.messages]
            self.story.append(f"    {exchange.kind} {exchange.status} {outline}")
        require(not self._crashes, "breaks", f"the runtime raised {self._crashes!r}")
        judge(expected, api.exchanges, self.summaries, self.tally)
        if api.exchanges[-1].reply:
            self.known_aliases.add(model)

    def _reply(self, exchange):
        words = self.tags.stock("SAY") if self.chance(0.15) else self.tags.words("SAY")
        content = [{"type": "text", "text": words}]
        if exchange.view.tools and self.calls_tools and self.chance(0.55):
            for _ in range(self.rng.choice([1, 1, 2])):
                name = self.rng.choice(sorted(exchange.view.tools))
                call = f"toolu_{self.tags.new('CALL')}_".ljust(30, "x")
                content.append({"type": "tool_use", "id": call, "name": name})
        return {"content": content, "thinking": self.chance(0.88)}

    def _summary(self, exchange):
        """Its tag stands for all that it read, since the tags themselves would not fit."""
        if self.chance(0.15):
            return self.rng.choice(FAILED_SUMMARIES)
        read = set(tags_of(exchange.view.messages))
        read.update(*map(tags_in, exchange.view.instructions))
        tag = self.tags.new("SUMMARY")
        self.summaries[tag] = set().union(*(self.summaries.get(each, {each}) for each in read))
        return tag + " word" * 40

    def is_async(self):
        return not self.loop.is_running() and self.chance(0.3)

    def send(self, client, request):
        """The reply, by one of the ways in which a program can ask."""
        is_streamed = self.chance(0.3)
        if client.__class__.__name__.startswith("Async"):
            return self.loop.run_until_complete(_send_async(client, request, is_streamed))
        if not is_streamed:
            return client.messages.create(**request)
        with client.messages.stream(**request) as stream:
            return stream.get_final_message()


async def _send_async(client, request, is_streamed):
    if not is_streamed:
        return await client.messages.create(**request)
    async with client.messages.stream(**request) as stream:
        return await stream.get_final_message()
