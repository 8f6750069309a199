"""Which models run the check, under whatever name a program knows them."""

import pytest

from codemods.runtime.support import note_reply, runs_check
from codemods.standin import StandIn
from codemods.standin.models import find_model
from tests.runtime.loop import MODEL, OLD_MODEL, Chat

ARN = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2c3"
ALIASES = [("smart", "anthropic"), (ARN, "bedrock"), ("prod-chat", "foundry")]
NEW = [
    "claude-opus-5-6",
    "claude-haiku-5-5",
    "claude-mythos-5-1",
    "claude-fable-5-2@20261101",
    "us.anthropic.claude-sonnet-5-5-v1:0",
    "anthropic/claude-opus-5.5",
    "claude-opus-5-10",
    "claude-sonnet-6",
    "claude-opus-7-1-20290101",
]
OLD = [
    "claude-opus-5",
    "claude-sonnet-5-20260601",
    "claude-fable-5",
    "claude-opus-4-20250514",
    "claude-sonnet-4-5-20250929",
    "claude-3-5-haiku-latest",
    "anthropic.claude-v2:1",
]


@pytest.mark.parametrize("model", NEW + OLD)
def test_an_id_is_read_as_the_stand_in_reads_it(model):
    assert runs_check(model) is find_model(model).checks_prefix is (model in NEW)


@pytest.mark.parametrize("name", ["gpt", "claude-prod-1", "claude-nova-6", ARN, "", None])
def test_any_other_name_is_unknown(name):
    assert runs_check(name) is None


@pytest.mark.parametrize(
    ("name", "answer", "expected"),
    [
        ("claude-nova-6", "claude-nova-6", True),
        ("smart", "claude-nova-1", True),
        ("claude-prod-1", "claude-prod-1", None),
        ("smart", "gpt", None),
        (OLD_MODEL, MODEL, False),
    ],
)
def test_what_a_reply_can_vouch_for(name, answer, expected):
    note_reply(name, answer)
    assert runs_check(name) is expected


def test_a_newer_id_runs_the_check(new_chat):
    assert new_chat(model="claude-opus-6").talk().kept_all_thinking()


@pytest.mark.parametrize(("alias", "platform"), ALIASES)
def test_an_alias_is_resolved_from_the_reply(new_chat, alias, platform):
    chat = new_chat(api=StandIn(model=MODEL), model=alias, platform=platform).talk()
    assert chat.kept_all_thinking()
    assert chat.in_force == {"Prompt 2."}


@pytest.mark.parametrize(("alias", "platform"), ALIASES)
def test_an_alias_of_an_old_model_gets_what_the_old_code_sent(new_chat, alias, platform):
    old, new = (
        make(api=StandIn(model=OLD_MODEL), model=alias, platform=platform).talk()
        for make in (Chat, new_chat)
    )
    assert [e.body for e in new.api.exchanges] == [e.body for e in old.api.exchanges]


def test_the_setting_names_the_model_behind_an_alias(monkeypatch):
    monkeypatch.setenv("APPEND_ONLY_MODELS", f"cheap={OLD_MODEL}, {ARN} = {MODEL}")
    note_reply("cheap", MODEL)
    assert [runs_check(name) for name in ("cheap", ARN, "other")] == [False, True, None]


def test_the_setting_overrides_a_misleading_deployment_name(new_chat, monkeypatch):
    monkeypatch.setenv("APPEND_ONLY_MODELS", f"{OLD_MODEL}={MODEL}")
    chat = new_chat(api=StandIn(model=MODEL), model=OLD_MODEL, platform="foundry")
    assert chat.talk().kept_all_thinking()
