"""Migrated programs, run by `test_old_sdks.py` in an environment with an older SDK.

    python old_sdk_programs.py PROGRAM STAND_IN_URL FILE_URL

They import the helpers as a user's copy, and nothing else of this project.
"""

import asyncio
import sys

import anthropic
from append_only.compaction import Compaction, size_limit
from append_only.files import UploadUrls
from append_only.ledger import Ledger
from append_only.prefix import Prefix
from append_only.prompts import own_wording
from append_only.replies import with_thinking
from append_only.uploads import upload_url, upload_url_async

PROGRAM, URL, FILE_URL = sys.argv[1:]
MODEL = "claude-opus-5-6"
DIRECT = {"base_url": URL, "api_key": "key", "max_retries": 0}
BEDROCK = {"base_url": URL, "aws_region": "us-east-1", "aws_access_key": "a", "aws_secret_key": "s"}
VERTEX = {"base_url": URL, "region": "r", "project_id": "p", "access_token": "t"}
TURNS = range(8)


def request(n):
    tools = [{"name": name, "input_schema": {"type": "object"}} for name in ("a", f"t{n}")]
    return {"model": MODEL, "max_tokens": 99, "system": own_wording(f"Step {n}."), "tools": tools}


def question(n, source=None):
    content = [{"type": "text", "text": f"question {n}" + " word" * 60}]
    if source and n == 0:
        content.append({"type": "image", "source": source})
    return {"role": "user", "content": content}


def answer(content):
    return {"role": "assistant", "content": content}


def send(client, streams, arguments):
    if not streams:
        return client.messages.create(**arguments)
    with client.messages.stream(**arguments) as stream:
        return stream.get_final_message()


async def send_async(client, streams, arguments):
    if not streams:
        return await client.messages.create(**arguments)
    async with client.messages.stream(**arguments) as stream:
        return await stream.get_final_message()


def with_prefix(client, source=None):
    prefix, history = Prefix(own_wording=True), []
    for n in TURNS:
        history.append(question(n, source))
        if len(history) > 3 and not prefix.compacts(history, 3, now=n == 5):
            del history[:-3]
        reply = send(client, n % 2, prefix.prepare(client, messages=history, **request(n)))
        content = with_thinking(reply, "Kept text.") if n == 2 else reply.content
        history += [*prefix.updates_before(reply), answer(content)]


def with_ledger(client, source=None, streams=True):
    client, history = Ledger("sqlite", [Compaction(), UploadUrls()]).install(client), []
    for n in TURNS:
        history.append(question(n, source))
        arguments = request(n) | {"messages": size_limit(history)[-3:]}
        history.append(answer(send(client, streams and n % 2, arguments).content))


def prefix():
    client = anthropic.Anthropic(**DIRECT)
    with_prefix(client, upload_url(client, FILE_URL, model=MODEL))


def prefix_on_bedrock():
    with_prefix(anthropic.AnthropicBedrock(**BEDROCK))


def prefix_on_vertex():
    with_prefix(anthropic.AnthropicVertex(**VERTEX))


async def prefix_async():
    client, prefix, history = anthropic.AsyncAnthropic(**DIRECT), Prefix(own_wording=True), []
    source = await upload_url_async(client, FILE_URL, model=MODEL)
    for n in TURNS:
        history.append(question(n, source))
        if len(history) > 3 and not prefix.compacts(history, 3, now=n == 5):
            del history[:-3]
        arguments = await prefix.prepare_async(client, messages=history, **request(n))
        reply = await send_async(client, n % 2, arguments)
        history += [*prefix.updates, answer(reply.content)]
    await client.close()


def ledger():
    with_ledger(anthropic.Anthropic(**DIRECT), {"type": "url", "url": FILE_URL})


def ledger_on_a_subclass():
    class Ours(anthropic.Anthropic):
        def __init__(self):
            super().__init__(**DIRECT)

    with_ledger(Ours())


def ledger_on_vertex():
    with_ledger(anthropic.AnthropicVertex(**VERTEX))


def ledger_on_bedrock():
    with_ledger(anthropic.AnthropicBedrock(**BEDROCK), streams=False)


def ledger_on_bedrock_streams():
    with_ledger(anthropic.AnthropicBedrock(**BEDROCK))


def ledger_with_default_headers():
    headers = {"anthropic-beta": "files-api-2025-04-14"}
    with_ledger(anthropic.Anthropic(**DIRECT, default_headers=headers))


async def ledger_async():
    policies, history = [Compaction(), UploadUrls()], []
    client = Ledger("sqlite", policies).install(anthropic.AsyncAnthropic(**DIRECT))
    for n in TURNS:
        history.append(question(n))
        arguments = request(n) | {"messages": size_limit(history)[-3:]}
        history.append(answer((await send_async(client, n % 2, arguments)).content))
    await client.close()


if asyncio.iscoroutine(work := globals()[PROGRAM]()):
    asyncio.run(work)
print(anthropic.__version__)
