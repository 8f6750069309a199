"""The ledger in the SDK's middleware chain: every way of asking, and backing off."""

import asyncio
import inspect

import anthropic
import httpx2
import pytest

from codemods.runtime.compaction import Compaction, size_limit
from codemods.runtime.ledger import Ledger
from codemods.runtime.mismatch import Recover
from codemods.runtime.prompts import own_wording
from codemods.standin import StandIn
from tests.runtime.loop import (
    MODEL,
    PLATFORMS,
    Chat,
    LedgerChat,
    assistant,
    call,
    client_for,
    tool,
    user,
)

BINDING = {"anthropic-beta": "thinking-binding-controls-2026-08-01"}
WAYS = ["create", "beta", "raw response", "stream", "streaming response"]


async def done(value):
    return await value if inspect.isawaitable(value) else value


async def ask(client, how, **request):
    messages = client.messages
    if how == "create":
        return await done(messages.create(**request))
    if how == "beta":
        return await done(client.beta.messages.create(**request))
    if how == "raw response":
        return await done((await done(messages.with_raw_response.create(**request))).parse())
    opener = messages.stream if how == "stream" else messages.with_streaming_response.create
    manager = opener(**request)
    opened = await manager.__aenter__() if hasattr(manager, "__aenter__") else manager.__enter__()
    return await done(opened.get_final_message() if how == "stream" else opened.parse())


def over_a_socket(api, platform, is_async):
    http = httpx2.AsyncClient() if is_async else httpx2.Client()
    return client_for(api, platform, is_async).with_options(base_url=api.url, http_client=http)


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("how", WAYS)
def test_every_way_of_asking_over_a_socket(platform, is_async, how, caplog):
    async def run(api):
        ledger = Ledger("sqlite", [Compaction()])
        client, history = ledger.install(over_a_socket(api, platform, is_async)), []
        for n in range(8):
            history.append(user(f"q{n}" + " word" * 60))
            request = {"system": own_wording(f"P{n}."), "tools": [tool("a"), tool(f"t{n}")]}
            request |= {"model": MODEL, "max_tokens": 9, "messages": size_limit(history)[-3:]}
            history.append(assistant((await ask(client, how, **request)).content))
        await done(client.close())

    with StandIn() as api:
        asyncio.run(run(api))
    assert all(e.thinking_replayed for e in api.exchanges[1:] if e.kind == "message")
    assert any(exchange.kind == "compaction" for exchange in api.exchanges)
    assert set(api.exchanges[-1].view.tools) == {"a", "t7"}
    assert not caplog.records


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_token_count_passes_the_check_and_leaves_no_trace(platform):
    chat = LedgerChat(platform=platform).talk()
    messages = [*chat.history, user("next")]
    count = chat.client.messages.count_tokens(model=MODEL, system="Counted.", messages=messages)
    assert count.input_tokens == chat.last.input_tokens > 0
    assert chat.in_force == {"Counted."}
    assert chat.talk([3]).kept_all_thinking()
    assert "Counted." not in chat.sent


def test_a_stream_is_not_held_up():
    api, served = StandIn(), []

    def events(data):
        for event in data.split(b"\n\n"):
            served.append(event)
            yield event + b"\n\n"

    def handle(request):
        answer = api.respond("POST", str(request.url), request.headers, request.read())
        return httpx2.Response(200, headers=answer.headers, content=events(answer.data))

    http = httpx2.Client(transport=httpx2.MockTransport(handle))
    client = Ledger().install(client_for(api, http_client=http))
    stream = client.messages.create(model=MODEL, max_tokens=9, messages=[user("hi")], stream=True)
    assert (next(stream).type, len(served)) == ("message_start", 1)


@pytest.mark.parametrize("messages", [[{"role": "user"}], [], ["hi"], [user([None])]])
def test_the_api_is_left_to_refuse_what_is_malformed(messages):
    chat = LedgerChat()
    with pytest.raises(anthropic.BadRequestError):
        chat.send(messages)
    assert [exchange.body["messages"] for exchange in chat.api.exchanges] == [messages]


def test_a_reply_without_thinking_is_known_by_its_tool_call(ledger_chat):
    bare = {"content": [call("a") | {"id": f"toolu_{1:024}"}], "thinking": False}
    chat = ledger_chat(["One.", bare, "Two."], tools=[tool("a")]).talk(range(2))
    assert chat.roles() == "uausau"
    assert chat.last.thinking_replayed == 1


def test_equal_words_do_not_join_two_conversations(ledger_chat):
    script = [{"content": "Hello.", "thinking": False}] * 4
    chat = ledger_chat(script, keep=3)
    for prompt in ("For Ann.", "For Bob."):
        chat.history.clear()
        chat.say("hi", system=prompt)
        chat.say("hi", system=prompt)
    assert not any("Ann" in str(exchange.body) for exchange in chat.api.exchanges[2:])


def test_a_sound_conversation_from_before_the_migration_keeps_its_thinking():
    before = Chat().talk([0, 0])
    chat = LedgerChat(api=before.api)
    chat.history = before.history
    assert chat.talk([0, 1, 2]).kept_all_thinking()


@pytest.mark.parametrize("status", [400, 404, 413, 422])
def test_a_changed_request_that_is_refused_goes_again_as_written(ledger_chat, status, caplog):
    chat = ledger_chat(["One.", "Two.", {"status": status, "message": "Misread."}])
    chat.talk(range(2), tools=[tool("a")]).talk([2], tools=[tool("b")])
    assert len(chat.api.exchanges) == 4
    assert (chat.last.body["system"], chat.last.body["tools"]) == ("Prompt 2.", [tool("b")])
    assert (chat.roles(), chat.last.thinking_sent, chat.last.betas) == ("uauau", 0, set())
    assert ["Misread." in record.message for record in caplog.records] == [True]

    chat.talk([3], tools=[tool("b")])
    assert (len(chat.api.exchanges), chat.last.thinking_replayed) == (5, 1)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("how", ["stream", "streaming response"])
def test_backing_off_over_a_socket(how, is_async):
    async def run(api):
        client, history = Ledger().install(over_a_socket(api, "anthropic", is_async)), []
        for n in range(3):
            history.append(user("hi"))
            request = {"model": MODEL, "max_tokens": 9, "system": own_wording(f"P{n}.")}
            history.append(assistant((await ask(client, how, messages=history, **request)).content))
        await done(client.close())

    with StandIn(["One.", {"status": 400}]) as api:
        asyncio.run(run(api))
    assert [(e.status, e.thinking_sent) for e in api.exchanges[1:]] == [
        (400, 1),
        (200, 0),
        (200, 1),
    ]


def test_it_backs_off_only_once():
    chat = LedgerChat(["One.", {"status": 400}, {"status": 400, "message": "Still bad."}])
    with pytest.raises(anthropic.BadRequestError, match="Still bad"):
        chat.talk()
    assert len(chat.api.exchanges) == 3


@pytest.mark.parametrize(("status", "turns"), [(400, [0, 0]), (429, [0, 1]), (529, [0, 1])])
def test_no_backing_off_from_an_unchanged_request_or_a_busy_server(status, turns):
    chat = LedgerChat(["One.", {"status": status}])
    with pytest.raises(anthropic.APIStatusError):
        chat.talk(turns)
    assert len(chat.api.exchanges) == 2


def test_a_cut_that_answers_a_refusal_takes_effect_at_once(ledger_chat):
    chat = ledger_chat(keep=99).talk(range(4))
    chat.api.play([{"status": 400, "message": "prompt is too long"}] * 2)
    with pytest.raises(anthropic.BadRequestError):
        chat.talk([4])
    chat.keep = 7
    chat.ask(system="Prompt 4.")
    assert "question 0" not in chat.sent


@pytest.mark.parametrize("by", ["ledger", "request"])
def test_an_explicit_error_is_respected(by):
    before = Chat().talk([0])
    if by == "ledger":
        chat = LedgerChat(api=before.api, options={"on_mismatch": "error"})
    else:
        thinking = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "error"}}
        chat = LedgerChat(api=before.api, thinking=thinking, extra_headers=BINDING)
    chat.history = before.history
    with pytest.raises(anthropic.BadRequestError, match="different conversation"):
        chat.talk([1])
    assert len(chat.api.exchanges) == 2


def test_transformations_are_reported(caplog):
    heard, before = [], Chat(api=StandIn(old_account=True), model="claude-opus-5-5").talk([0])
    chat = LedgerChat(api=before.api, options={"on_transformations": heard.extend})
    chat.history = before.history
    chat.talk([1], model="claude-opus-5-5")
    assert [entry["reason"] for entry in heard] == ["prefix_binding_mismatch"]
    assert "transformed" in caplog.text


def test_recover_on_its_own():
    chat = Chat(client_options={"middleware": [Recover()]}).talk([0, 0, 0])
    chat.history[2] = user("edited")
    chat.talk([0, 0])
    assert (chat.last.thinking_replayed, chat.refusals) == (2, [])


def test_an_unknown_mode_is_named():
    with pytest.raises(ValueError, match="not 'drop_block'"):
        Ledger(on_mismatch="drop_block")
