import pytest

from codemods.standin import StandIn
from tests.standin.chat import (
    BINDING,
    BOUND,
    DROP,
    INLINE,
    Chat,
    call,
    change,
    image,
    strip_thinking,
    system,
    text,
    tool,
)
from tests.standin.edits import EDITS, NOT_EDITS, long_chat


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_refused(name):
    chat = long_chat()
    EDITS[name][1](chat)
    assert BOUND in chat.say("next").error


@pytest.mark.parametrize("name", NOT_EDITS)
def test_what_the_check_ignores_passes(name):
    chat = long_chat()
    NOT_EDITS[name](chat)
    exchange = chat.say("next")
    assert exchange.error is None
    assert exchange.thinking_replayed == exchange.thinking_sent > 0


def test_signatures_are_unique_and_valid_on_another_stand_in():
    first, second = Chat().talk(1), Chat().talk(1)
    assert first.messages[1] != second.messages[1]
    first.api = second.api
    assert first.say("again").thinking_replayed == 1


def test_restoring_a_block_spoils_those_born_in_its_absence():
    chat = Chat().talk(1)
    whole = chat.messages[1]["content"]
    strip_thinking(chat.messages[1])
    chat.talk(1)
    chat.messages[1]["content"] = whole
    assert chat.say("next").spoiled == ["messages.3.content.0"]


def test_drop_block_keeps_the_thinking_born_after_the_edit():
    chat = Chat(betas=[BINDING], system="a", thinking=DROP).talk(2)
    chat.body["system"] = "b"
    exchange = chat.talk(1).say("next")
    assert (exchange.thinking_sent, exchange.thinking_replayed) == (3, 1)
    assert exchange.reply["input_transformations"] == [
        {"type": "thinking_dropped", "path": path, "reason": "prefix_binding_mismatch"}
        for path in ("messages.1.content.0", "messages.3.content.0")
    ]


@pytest.mark.parametrize(("model", "status"), [("claude-opus-5-5", 200), ("claude-opus-5-6", 400)])
def test_an_old_account_is_spared_on_some_models(model, status):
    chat = Chat(StandIn(old_account=True), model=model).talk(1)
    exchange = chat.say("next", system="new")
    assert (exchange.status, exchange.spoiled) == (status, ["messages.1.content.0"])


def test_a_model_switch_drops_unreadable_thinking_and_is_no_edit():
    chat = Chat(betas=[BINDING], model="claude-fable-5-2").talk(1)
    exchange = chat.say("next", model="claude-sonnet-5-5")
    assert exchange.thinking_replayed == 0
    assert exchange.reply["input_transformations"][0]["reason"] == "model_binding_mismatch"
    assert chat.say("back").thinking_replayed == 2


def test_older_models_think_when_asked_and_run_no_check():
    chat = Chat(model="claude-sonnet-4-5-20250929").talk(1)
    assert [block["type"] for block in chat.answer["content"]] == ["text"]
    chat.body["thinking"] = {"type": "enabled", "budget_tokens": 1024}
    assert chat.talk(1).say("next", system="new").thinking_replayed == 1


def test_the_model_option_overrides_the_request():
    chat = Chat(StandIn(model="claude-opus-5-6"), model="claude-3-haiku-20240307").talk(1)
    assert BOUND in chat.say("next", system="new").error


def test_an_altered_signature_is_refused_even_under_drop_block():
    chat = Chat(betas=[BINDING], thinking=DROP).talk(1)
    chat.messages[1]["content"][0]["signature"] += "AAAA"
    exchange = chat.say("next")
    assert exchange.error == "messages.1.content.0: Invalid `signature` in `thinking` block"
    assert exchange.tampered


def test_altered_thinking_text_passes_but_is_noted():
    chat = Chat().talk(1)
    chat.messages[1]["content"][0]["thinking"] = "mine"
    exchange = chat.say("next")
    assert (exchange.status, exchange.thinking_replayed, exchange.tampered) == (200, 1, True)


@pytest.mark.parametrize("dropped", [0, 1])
@pytest.mark.parametrize(("later_turns", "error"), [(0, "cannot be modified"), (1, BOUND)])
def test_adjacent_thinking_blocks_stand_or_fall_together(dropped, later_turns, error):
    pair = [{"type": "thinking", "thinking": ""}, {"type": "redacted_thinking"}]
    chat = Chat(StandIn([[*pair, text("a")], {"content": "b", "thinking": False}]))
    chat.talk(1 + later_turns)
    del chat.messages[1]["content"][dropped]
    assert error in chat.say("next").error
    del chat.messages[1]["content"][0]
    assert chat.send().status == 200


def test_the_error_folds_system_messages_into_their_neighbour():
    chat = Chat()
    chat.say("hi", system("Be brief."))
    exchange = chat.say("next", system="new")
    assert exchange.spoiled == ["messages.2.content.0"]
    assert exchange.error.startswith("messages.1.content.0:")


def test_a_deferred_tool_counts_once_it_is_named():
    chat = Chat(betas=[INLINE], tools=[tool("a")]).talk(1)
    chat.body["tools"].append(tool("late", defer_loading=True))
    assert chat.say("go", system([change("addition", "late")])).error is None
    chat.body["tools"][1]["description"] = "reworded"
    assert chat.say("next").spoiled == ["messages.4.content.0"]


def test_a_url_is_judged_by_its_bytes():
    chat = Chat()
    chat.api.urls.update({"https://a.test/1": b"x", "https://a.test/2": b"x"})
    chat.say([image("https://a.test/1"), text("look")])
    chat.messages[0]["content"][0] = image("https://a.test/2")
    assert chat.say("again").error is None
    chat.api.urls["https://a.test/2"] = b"y"
    assert BOUND in chat.say("and again").error


def test_interleaved_thinking_is_bound_to_its_own_message():
    thought = {"type": "thinking", "thinking": ""}
    chat = Chat(StandIn([[thought, text("a"), dict(thought), *call("a")]]), tools=[tool("a")])
    chat.say("hi")
    chat.messages[1]["content"][1] = text("b")
    assert chat.give_result("done").spoiled == ["messages.1.content.2"]
