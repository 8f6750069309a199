"""What only `Prefix` does. Most of its behaviour is tested together with the ledger's."""

import asyncio
import json
import random
from types import SimpleNamespace
from unittest.mock import MagicMock, Mock

import httpx2
import pytest
from anthropic import Anthropic, AsyncAnthropic, BadRequestError

from codemods.runtime.prefix import Prefix
from codemods.standin import StandIn
from tests.runtime.loop import MODEL, OLD_MODEL, PrefixChat, assistant, client_for, tool, user


def test_updates_are_plain_entries_of_the_programs_list():
    chat = PrefixChat().talk(range(2))
    assert [message["role"] for message in chat.history[2:]] == ["user", "system", "assistant"]
    assert json.loads(json.dumps(chat.history[3])) == chat.last.body["messages"][3]


@pytest.mark.parametrize("model", [OLD_MODEL, "unknown", None])
def test_arguments_pass_through_and_the_client_is_untouched(model):
    arguments = {"model": model, "messages": [user("hi")], "system": "x", "novel": object()}
    assert Prefix().prepare(Mock(spec=[]), **arguments) == arguments


def test_the_programs_own_settings_stay_beside_context_edits():
    edit = {"type": "clear_tool_uses_20250919", "keep": {"type": "tool_uses", "value": 2}}
    headers = {"anthropic-beta": "files-api-2025-04-14"}
    chat = PrefixChat(client_options={"default_headers": headers})
    chat.say("one", edits=[edit], extra_body={"metadata": {"user_id": "u"}})
    assert chat.last.betas == {"files-api-2025-04-14", "context-management-2025-06-27"}
    assert chat.last.body["context_management"] == {"edits": [edit]}
    assert chat.last.body["metadata"] == {"user_id": "u"}


def test_betas_from_all_three_sources_are_merged():
    headers = {"anthropic-beta": "compact-2026-01-12"}
    chat = PrefixChat(client_options={"default_headers": headers})
    chat.say("one", tools=[tool("a")])
    request = chat.prefix.prepare(
        chat.client,
        **chat.defaults,
        messages=[*chat.history, user("two")],
        tools=[tool("b")],
        betas=["context-management-2025-06-27"],
        extra_headers={"Anthropic-Beta": "compact-2026-09-04"},
    )
    chat.client.beta.messages.create(**request)
    assert len(chat.last.betas) == 4


def test_a_mismatch_can_be_made_an_error_on_an_account_that_would_let_it_pass():
    api = StandIn(old_account=True)
    chat = PrefixChat(api=api, model="claude-opus-5-5", options={"on_mismatch": "error"}).talk()
    chat.history[0] = user("edited")
    with pytest.raises(BadRequestError, match="different conversation"):
        chat.talk([3])


def test_an_async_client_streams_and_gets_summaries():
    api, prefix, history = StandIn(), Prefix(own_wording=True), []
    client = client_for(api, is_async=True)

    async def talk():
        for n in range(12):
            history.append(user(f"q{n} " + "word " * 30))
            if len(history) > 3 and not prefix.compacts(history, 3):
                del history[:-3]
            arguments = {"model": MODEL, "max_tokens": 9, "system": f"P{n}.", "messages": history}
            request = await prefix.prepare_async(client, **arguments)
            async with client.messages.stream(**request) as stream:
                reply = await stream.get_final_message()
            history.extend([*prefix.updates, assistant(reply.content)])

    asyncio.run(talk())
    assert any(exchange.kind == "compaction" for exchange in api.exchanges)
    assert all(e.thinking_replayed for e in api.exchanges[1:] if e.kind == "message")


def with_create_patched():
    client = client_for(StandIn())
    client.messages.create = Mock()
    return client


class Wrapper:
    def __init__(self):
        self._client = client_for(StandIn())
        self.messages = SimpleNamespace(create=lambda **_: None)

    def __getattr__(self, name):
        return getattr(self._client, name)


@pytest.mark.parametrize(
    ("new_client", "is_fake"),
    [
        (MagicMock, True),
        (lambda: Mock(spec=Anthropic), True),
        (lambda: SimpleNamespace(messages=SimpleNamespace(create=lambda **_: None)), True),
        (with_create_patched, True),
        (Wrapper, False),
        (lambda: SimpleNamespace(messages=client_for(StandIn()).messages), False),
    ],
)
def test_a_fake_gets_what_the_old_code_sent_but_a_wrapper_does_not(new_client, is_fake):
    prefix = Prefix(fixed_paragraphs=1)
    arguments = {"model": MODEL, "messages": [user("hi")], "system": "Rules.\n\nData."}
    assert (prefix.prepare(new_client(), **arguments) == arguments) is is_fake
    assert bool(prefix.updates_before(SimpleNamespace(model=MODEL))) is not is_fake


@pytest.mark.parametrize("seed", range(20))
def test_overlapping_requests_on_one_list_take_the_floor(seed):
    api, prefix, history, rng = StandIn(), Prefix(fixed_paragraphs=1), [], random.Random(seed)

    async def pause():
        for _ in range(rng.choice([0, 1, 30])):
            await asyncio.sleep(0)

    async def answer(request):
        response = api.transport().handler(request)
        await pause()
        return response

    http = httpx2.AsyncClient(transport=httpx2.MockTransport(answer))
    client = AsyncAnthropic(base_url="http://127.0.0.1:9", api_key="key", http_client=http)

    async def say(name):
        await pause()
        history.append(user(f"{name} " + "word " * 30))
        if len(history) > 5 and not prefix.compacts(history, 5):
            del history[:-5]
        arguments = {"model": MODEL, "max_tokens": 9, "system": "Host.\n\nSpeak."}
        request = await prefix.prepare_async(client, **arguments, messages=history)
        reply = await client.messages.create(**request)
        history.extend(prefix.updates)
        history.append(assistant(reply.content))

    async def talk():
        for count in [*rng.choices([1, 1, 1, 1, 2, 3], k=16), 1, 1]:
            await asyncio.gather(*map(say, range(count)))

    asyncio.run(talk())
    assert not [exchange.error for exchange in api.exchanges if exchange.refused]
    assert api.exchanges[-1].thinking_replayed


def test_reading_the_updates_again_costs_no_thinking():
    chat = PrefixChat().talk(range(2))
    assert chat.prefix.updates == [chat.history[3]]
    assert chat.talk([2]).last.thinking_replayed == 2
