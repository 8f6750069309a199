"""What only `Prefix` does. Most of its behaviour is tested together with the ledger's."""

import asyncio
import json
from unittest.mock import Mock

import pytest
from anthropic import BadRequestError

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
