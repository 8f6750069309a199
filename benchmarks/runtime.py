"""Time per request that `Prefix` and the ledger add, beside the SDK's own.

    python benchmarks/runtime.py [SIZE...]

A tool loop grows by one round for each timed request, and its prompt changes every tenth.
The transport answers at once from memory, so the SDK's time is its CPU time alone. All figures
are medians of CPU time. "first" is a conversation's first request, when every message is new.
The SDK is quickest on replies that are kept as dicts, so that is the harder comparison.
"""

import json
import secrets
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import anthropic
import httpx2
from anthropic.types import TextBlock, ThinkingBlock, ToolUseBlock

from codemods.runtime.clearing import ClearToolResults
from codemods.runtime.compaction import Compaction
from codemods.runtime.context import KeepContext
from codemods.runtime.ledger import Ledger
from codemods.runtime.prefix import Prefix
from codemods.runtime.prompts import own_wording

SIZES = (20, 200, 2_000)
MESSAGES = 2_000  # at each size, so that short conversations are timed more often
ROUNDS = 5  # timed in each conversation, the last of which brings it to its size
PROMPT = "\n\n".join(f"Rule {n}. " + "Follow it with care. " * 10 for n in range(10))
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
TOOLS = [{"name": f"tool{n}", "description": "Reads.", "input_schema": SCHEMA} for n in range(5)]
POLICIES = [Compaction(), ClearToolResults(), KeepContext()]
BLOCKS = {"thinking": ThinkingBlock, "text": TextBlock, "tool_use": ToolUseBlock}

Json = dict[str, Any]
Send = Callable[[Json], anthropic.types.Message]


def reply() -> list[Json]:
    call = {"id": f"toolu_{secrets.token_hex(12)}", "name": "tool0", "input": {"path": "a.txt"}}
    return [
        {"type": "thinking", "thinking": "", "signature": secrets.token_hex(200)},
        {"type": "text", "text": "Let me look. " * 10},
        {"type": "tool_use", **call},
    ]


def one_round(content: list[Json], as_objects: bool) -> list[Json]:
    result = {"type": "tool_result", "tool_use_id": content[-1]["id"], "content": "line\n" * 80}
    kept = [BLOCKS[block["type"]](**block) for block in content] if as_objects else content
    return [{"role": "assistant", "content": kept}, {"role": "user", "content": [result]}]


def answer(_: httpx2.Request) -> httpx2.Response:
    usage = {"input_tokens": 1, "output_tokens": 1}
    return httpx2.Response(200, json={"type": "message", "content": reply(), "usage": usage})


def client() -> anthropic.Anthropic:
    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    return anthropic.Anthropic(base_url="http://127.0.0.1:9", api_key="key", http_client=http)


def direct(api: anthropic.Anthropic) -> Send:
    return lambda request: api.messages.create(**request)


def marked(api: anthropic.Anthropic) -> Send:
    def send(request: Json) -> anthropic.types.Message:
        own_wording(request["system"])
        return direct(api)(request)

    return send


def with_prefix(api: anthropic.Anthropic) -> Send:
    """For one conversation. As migrated code does, it adds each update to the list."""
    prefix = Prefix(own_wording=True)

    def send(request: Json) -> anthropic.types.Message:
        if not prefix.is_checked:  # it drops thinking unless it saw the conversation begin
            prefix.prepare(api, **request | {"messages": request["messages"][:1]})
        response = api.messages.create(**prefix.prepare(api, **request))
        request["messages"] += prefix.updates_before(response)
        return response

    return send


def conversation(send: Send, size: int, as_objects: bool) -> list[float]:
    history: list[Json] = [{"role": "user", "content": "Begin."}]
    while len(history) < size - 2 * ROUNDS - 1:
        history += one_round(reply(), as_objects)
    times = []
    for _ in range(ROUNDS + 1):
        request = {"model": "claude-opus-5-6", "max_tokens": 99, "tools": TOOLS}
        request |= {"system": f"{PROMPT}\n\nStage {(len(history) + 5) // 20}.", "messages": history}
        start = time.process_time()
        response = send(request)
        times.append(1000 * (time.process_time() - start))
        history += one_round(json.loads(response.to_json())["content"], as_objects)
    return times


def report(size: int, as_objects: bool, ways: dict[str, Callable[[], Send]]) -> None:
    runs: dict[str, list[list[float]]] = {name: [] for name in ways}
    for _ in range(max(8, MESSAGES // size)):  # taking turns spreads any noise evenly
        for name, new_sender in ways.items():
            runs[name].append(conversation(new_sender(), size, as_objects))
    medians = {name: statistics.median(t for run in runs[name] for t in run[1:]) for name in ways}
    for name, total in medians.items():
        added = total - medians["SDK alone"]
        first = statistics.median(run[0] for run in runs[name])
        share = added / medians["SDK alone"]
        print(f"{size:8}  {name:26}{total:8.2f}{added:8.2f}{share:8.0%}{first:10.1f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        plain = client()
        idle = client().with_middleware(lambda request, call_next: call_next(request))
        ways: dict[str, Callable[[], Send]] = {
            "SDK alone": lambda: direct(plain),
            "Middleware that is idle": lambda: direct(idle),
            "Prefix": lambda: with_prefix(plain),
        }
        for label, store in [("memory", "memory"), ("SQLite", f"sqlite:///{folder}/ledger.db")]:
            for suffix, policies in [("", []), (", policies", POLICIES)]:
                api = Ledger(store, policies).install(client())
                ways[f"Ledger, {label}{suffix}"] = partial(marked, api)
        for as_objects, form in [(False, "dicts"), (True, "the SDK's objects")]:
            print(f"\nReplies kept as {form}")
            print(f"{'messages':>8}  {'':26}{'ms':>8}{'added':>8}{'of SDK':>8}{'first ms':>10}")
            for size in [int(argument) for argument in sys.argv[1:]] or SIZES:
                report(size, as_objects, ways)


if __name__ == "__main__":
    main()
