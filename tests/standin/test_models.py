import pytest

from codemods.standin import StandIn
from codemods.standin.models import find_model
from tests.standin.chat import BOUND, MODEL, Chat, system, tool, user

MODELS = [
    "haiku-4-5",
    "haiku-5-5",
    "sonnet-4-6",
    "sonnet-5",
    "sonnet-5-5",
    "sonnet-5-6",
    "opus-4-7",
    "opus-5",
    "opus-5-5",
    "opus-6",
    "fable-5",
    "mythos-5-1",
]
PREFILL = [user("hi"), {"role": "assistant", "content": "Well,"}]


@pytest.mark.parametrize(
    ("name", "family", "version"),
    [
        ("claude-3-opus-20240229", "opus", 3),
        ("claude-3-5-sonnet-latest", "sonnet", 3.5),
        ("claude-sonnet-4-20250514", "sonnet", 4),
        ("claude-sonnet-4-0", "sonnet", 4),
        ("claude-opus-4-1@20250805", "opus", 4.1),
        ("claude-3-5-sonnet-v2@20241022", "sonnet", 3.5),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "sonnet", 4.5),
        ("anthropic.claude-3-haiku-20240307-v1:0:200k", "haiku", 3),
        (
            "arn:aws:bedrock:us-east-1:1:inference-profile/eu.anthropic.claude-opus-4-6-v1",
            "opus",
            4.6,
        ),
        ("anthropic/claude-opus-5.5", "opus", 5.5),
        ("claude-mythos-5-2", "fable", 5.2),
        ("anthropic.claude-v2:1", "legacy", 1),
    ],
)
def test_model_spellings(name, family, version):
    model = find_model(name)
    assert (model.family, model.version) == (family, version)


@pytest.mark.parametrize(
    "model", ["claude-opus-5-7", "claude-opus-5-10", "claude-sonnet-6", "claude-ballad-6"]
)
def test_a_later_model_runs_the_check_for_every_account(model):
    chat = Chat(StandIn(old_account=True), model=model).talk(1)
    assert chat.say("next").thinking_replayed == 1
    assert BOUND in chat.say("again", system="new").error


def test_an_earlier_model_cannot_read_a_later_one():
    exchange = Chat(model="claude-opus-6").talk(1).say("next", model=MODEL)
    assert (exchange.status, exchange.thinking_replayed) == (200, 0)


@pytest.mark.parametrize(
    ("fields", "takers"),
    [
        ({"thinking": {"type": "enabled", "budget_tokens": 1024}}, "haiku-4-5 sonnet-4-6"),
        (
            {"thinking": {"type": "disabled"}},
            "haiku-4-5 haiku-5-5 sonnet-4-6 sonnet-5 opus-4-7 opus-5",
        ),
        ({"thinking": {"type": "between_tools"}}, "sonnet-5-5"),
        (
            {"tool_choice": {"type": "any"}, "tools": [tool("a")]},
            "haiku-4-5 haiku-5-5 sonnet-4-6 sonnet-5 opus-4-7 opus-5 fable-5",
        ),
        ({"temperature": 0}, "haiku-4-5 sonnet-4-6"),
        ({"top_k": 5}, "haiku-4-5 sonnet-4-6"),
        ({"temperature": 1}, " ".join(MODELS)),
        ({"messages": PREFILL}, "haiku-4-5"),
    ],
    ids=["budget", "disabled", "between", "forced", "temperature", "top_k", "default", "prefill"],
)
def test_which_models_take_a_setting(fields, takers):
    chat = Chat(version="2023-06-01", max_tokens=2000, **{"messages": [user("hi")]} | fields)
    accepted = [model for model in MODELS if chat.send(model=f"claude-{model}").status == 200]
    assert accepted == takers.split()


def test_sonnet_5_accepts_a_system_message_and_ignores_it():
    exchange = Chat(model="claude-sonnet-5", system="top").say("hi", system("update"))
    assert (exchange.status, exchange.view.instructions) == (200, ["top"])
    assert "update" not in str(exchange.view.messages)


@pytest.mark.parametrize(
    ("asked", "named"),
    [
        ("my-deployment", MODEL),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5-20250929"),
        ("claude-opus-4-1@20250805", "claude-opus-4-1-20250805"),
        ("anthropic/claude-opus-5.5", "claude-opus-5-5"),
    ],
)
def test_a_reply_names_the_real_model(asked, named):
    assert Chat(StandIn(model=MODEL), model=asked).say("hi").reply["model"] == named


def test_sonnet_5_thinks_unasked_and_runs_no_check():
    chat = Chat(model="claude-sonnet-5").talk(1)
    assert chat.answer["content"][0]["thinking"] == ""
    assert chat.say("next", system="new").thinking_replayed == 1


@pytest.mark.parametrize(
    ("model", "on_bedrock", "status"),
    [
        ("opus-5", False, 200),
        ("opus-5-5", False, 400),
        ("opus-5-5", True, 200),
        ("opus-5-6", True, 400),
    ],
)
def test_the_dated_computer_tool_is_being_retired(model, on_bedrock, status):
    chat = Chat(model=f"claude-{model}", tools=[{"type": "computer_20251124", "name": "computer"}])
    path = f"/model/claude-{model}/invoke" if on_bedrock else "/v1/messages"
    assert chat.send(path, messages=[user("hi")]).status == status


@pytest.mark.parametrize(
    ("model", "strict", "properties", "status"),
    [
        (MODEL, True, {"x": {"type": "string", "nullable": True}}, 400),
        (MODEL, False, {"x": {"type": "string", "nullable": True}}, 200),
        (MODEL, True, {"nullable": {"type": "string"}}, 200),
        ("claude-opus-5-5", True, {"x": {"type": "string", "nullable": True}}, 200),
    ],
)
def test_an_enforced_schema_may_not_say_nullable(model, strict, properties, status):
    schema = {"type": "object", "properties": properties}
    chat = Chat(model=model, tools=[tool("a", strict=strict, input_schema=schema)])
    assert chat.say("hi").status == status
