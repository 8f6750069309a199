"""`Ledger.install`, on whatever a program or its tests use as a client."""

import asyncio
from types import SimpleNamespace
from unittest import mock

import anthropic
import httpx2
import pytest

from codemods.runtime.ledger import Ledger
from codemods.runtime.prompts import own_wording
from codemods.standin import StandIn
from tests.runtime.loop import CLIENTS, MODEL, Chat, assistant, client_for, tool, user


class Unmade(anthropic.Anthropic):
    def __init__(self):
        self.messages = mock.Mock()


FAKES = {
    "Mock": mock.Mock,
    "MagicMock with a spec": lambda: mock.MagicMock(spec=anthropic.Anthropic),
    "autospec": lambda: mock.create_autospec(anthropic.Anthropic, instance=True),
    "namespace": lambda: SimpleNamespace(messages=None),
    "subclass without the constructor": Unmade,
    "None": lambda: None,
}


@pytest.mark.parametrize("make", FAKES.values(), ids=FAKES)
def test_a_fake_is_left_untouched(make, caplog, database):
    fake = make()
    assert Ledger().install(fake) is fake
    assert not getattr(fake, "mock_calls", None)
    assert not caplog.records and not database.exists()


def test_every_client_class_is_covered():
    classes = {name for name in dir(anthropic) if name.startswith("AsyncAnthropic")}
    assert classes == {f"Async{name}" for name, _ in CLIENTS.values()}


@pytest.mark.parametrize("platform", CLIENTS)
@pytest.mark.parametrize("is_async", [False, True])
def test_every_client_class(platform, is_async):
    api, history = StandIn(), []
    original = client_for(api, platform, is_async)
    client = Ledger("memory").install(original)
    for n in range(3):
        history.append(user("hi"))
        request = {"system": own_wording(f"P{n}."), "tools": [tool("a"), tool(f"t{n}")]}
        reply = client.messages.create(model=MODEL, max_tokens=9, messages=history, **request)
        history.append(assistant((asyncio.run(reply) if is_async else reply).content))
    assert [exchange.thinking_replayed for exchange in api.exchanges] == [0, 1, 2]
    assert type(client) is type(original)
    assert not original.middleware


class Ours(anthropic.AnthropicBedrock):
    def __init__(self, team, api):
        http = httpx2.Client(transport=api.transport())
        url = "http://127.0.0.1:9"
        super().__init__(api_key="key", aws_region="us-east-1", base_url=url, http_client=http)
        self.team = team


def test_a_subclass_keeps_its_constructor_its_state_and_its_platform():
    chat = Chat()
    chat.client = Ledger("memory").install(Ours("billing", chat.api))
    for n in range(3):
        chat.say("hi", tools=[tool("a"), tool(f"t{n}")])
    assert chat.client.team == "billing"
    assert chat.kept_all_thinking()


def test_a_wrapper_on_the_client_still_sees_the_programs_request():
    chat = Chat()
    spy = chat.client.messages.create = mock.Mock(wraps=chat.client.messages.create)
    chat.client = Ledger("memory").install(chat.client)
    for n in range(2):
        chat.say("hi", system=own_wording(f"P{n}."))
    assert [each.kwargs["system"] for each in spy.call_args_list] == ["P0.", "P1."]
    assert chat.kept_all_thinking()


def test_other_middleware_stays_and_a_second_ledger_replaces_the_first():
    prompts = []

    def spy(request, call_next):
        prompts.append(request.json["system"])
        return call_next(request)

    chat = Chat(client_options={"middleware": [spy]})
    for n in range(3):
        chat.client = Ledger("memory").install(chat.client).with_options(timeout=5)
        chat.say("hi", system=own_wording(f"P{n}."))
    assert prompts == ["P0.", "P1.", "P2."]
    assert len(chat.client.middleware) == 2
    assert chat.kept_all_thinking()


def test_one_ledger_serves_clients_of_two_platforms():
    ledger, chats = Ledger("memory"), [Chat(platform="bedrock"), Chat()]
    for chat in chats:
        chat.client = ledger.install(chat.client)
    for chat in chats:
        chat.say("one", tools=[tool("a")])
        chat.say("two", tools=[tool("b")])
    assert ["tool_definition" in chat.sent for chat in chats] == [False, True]
