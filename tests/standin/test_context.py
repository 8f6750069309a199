import pytest

from codemods.standin import StandIn
from tests.standin.chat import (
    BOUND,
    EDITING,
    INLINE,
    ON_DEMAND,
    THRESHOLD,
    Chat,
    call,
    change,
    system,
    text,
    tool,
    user,
)

LONG = "word " * 41_000


def kinds(exchange):
    return [block["type"] for block in exchange.reply["content"]]


def threshold_chat(api=None, **options):
    trigger = {"type": "input_tokens", "value": 50_000}
    edit = {"type": "compact_20260112", "trigger": trigger, **options}
    chat = Chat(api, betas=[THRESHOLD], system="top", context_management={"edits": [edit]})
    chat.say("hi", system("update"))
    return chat


def test_a_turn_scoped_message_lapses_at_the_next_user_message():
    chat = Chat(betas=["mid-conversation-system-clear-at-2026-08-21"], system="top")
    first = chat.say("hi", system("lasting"), system("once", clear_at="next_user_message"))
    assert first.view.instructions == ["top", "lasting", "once"]
    assert chat.say("next").view.instructions == ["top", "lasting"]


def test_tool_changes_decide_what_is_on_offer():
    chat = Chat(betas=[INLINE], tools=[tool("a"), tool("b"), tool("c", defer_loading=True)])
    assert list(chat.say("hi").view.tools) == ["a", "b"]
    reworded = tool("b", description="new")
    changes = [change("removal", "a"), change("addition", "c"), change("addition", reworded)]
    assert chat.say("go", system(changes)).view.tools == {"b": reworded, "c": tool("c")}


def test_threshold_compaction_restarts_the_prefix():
    chat = threshold_chat()
    exchange = chat.say(LONG)
    assert kinds(exchange) == ["compaction", "thinking", "text"]
    assert exchange.view.instructions == ["top"]
    assert exchange.reply["usage"]["iterations"][0]["input_tokens"] > 50_000 > exchange.input_tokens
    assert chat.say("kept").thinking_replayed == 1
    del chat.messages[:4]
    assert chat.say("deleted").thinking_replayed == 2
    assert BOUND in chat.say("next", system="other").error


def test_a_pause_returns_the_summary_alone_and_spares_the_script():
    chat = threshold_chat(StandIn(["one", "two"]), pause_after_compaction=True)
    assert kinds(chat.say(LONG)) == ["compaction"]
    assert chat.answer["stop_reason"] == "compaction"
    assert BOUND in chat.send(messages=[*chat.messages, *chat.messages[:3], user("x")]).error
    assert chat.send().reply["content"][-1]["text"] == "two"


def test_a_failed_summary_is_a_no_op():
    chat = threshold_chat()
    chat.api.summarize = lambda exchange: None
    assert chat.say(LONG).reply["content"][0]["content"] is None
    exchange = chat.say("next")
    assert (exchange.thinking_replayed, exchange.view.instructions) == (2, ["top", "update"])


def test_a_kept_tail_keeps_its_thinking_through_two_compactions():
    chat = Chat(betas=[ON_DEMAND]).talk(4)
    chat.summarize(3)
    assert chat.say("next").thinking_replayed == 3
    chat.summarize(3)
    assert chat.say("next").thinking_replayed == 3


@pytest.mark.parametrize(
    "spoil",
    [
        lambda chat: chat.messages.__delitem__(slice(1, 3)),
        lambda chat: chat.messages.insert(1, user("restated")),
        lambda chat: chat.body.update(system="new"),
    ],
    ids=["gap", "insertion", "system"],
)
def test_a_disturbed_tail_loses_its_thinking(spoil):
    chat = Chat(betas=[ON_DEMAND]).talk(4)
    chat.summarize(3)
    spoil(chat)
    assert BOUND in chat.say("next").error


def test_a_tail_may_not_open_with_the_last_summarized_role():
    chat = Chat(betas=[ON_DEMAND])
    chat.say("one", user("two"))
    chat.summarize(1)
    assert BOUND in chat.say("next").error


def test_with_no_tail_the_prompt_may_change():
    chat = Chat(betas=[ON_DEMAND], system="old")
    chat.say("hi", system("update"))
    chat.summarize(3)
    chat.body["system"] = "new"
    exchange = chat.talk(1).say("next")
    assert (exchange.thinking_replayed, exchange.view.instructions) == (1, ["new"])


@pytest.mark.parametrize(
    ("beta", "offered"), [(INLINE, ["b"]), ("mid-conversation-tool-changes-2026-07-01", ["a", "b"])]
)
def test_tool_changes_survive_a_summary_only_under_the_inline_beta(beta, offered):
    chat = Chat(betas=[ON_DEMAND, beta], tools=[tool("a"), tool("b")])
    chat.say("hi", system([change("removal", "a")]))
    chat.summarize(3)
    assert list(chat.say("next").view.tools) == offered


@pytest.mark.parametrize(
    ("code", "spoil"),
    [
        ("content_mismatch", lambda chat, block: block.update(content="mine")),
        ("signature_invalid", lambda chat, block: block.update(signature="AAAA")),
        ("block_misplaced", lambda chat, block: chat.messages.insert(0, user("hi"))),
        ("block_ambiguous", lambda chat, block: chat.messages.append(chat.messages[0])),
        (
            "tool_changes_mismatch",
            lambda chat, block: block.update(tool_changes=[change("removal", "a")]),
        ),
    ],
)
def test_a_signed_summary_must_come_back_whole_and_first(code, spoil):
    chat = Chat(betas=[ON_DEMAND]).talk(1)
    spoil(chat, chat.summarize(2))
    chat.say("next")
    assert chat.error_code == f"compaction_{code}"


def test_an_open_tool_call_cannot_be_summarized():
    chat = Chat(StandIn([call("a")]), betas=[ON_DEMAND], tools=[tool("a")])
    chat.say("hi")
    chat.send(compaction={"type": "summarize"})
    assert chat.error_code == "compaction_incomplete_turn"


@pytest.mark.parametrize(
    ("options", "cleared"),
    [
        ({}, 0),
        ({"trigger": {"type": "tool_uses", "value": 2}}, 3),
        ({"trigger": {"type": "input_tokens", "value": 100}}, 3),
        ({"trigger": {"type": "tool_uses", "value": 2}, "exclude_tools": ["a"]}, 0),
        (
            {
                "trigger": {"type": "tool_uses", "value": 2},
                "clear_at_least": {"type": "input_tokens", "value": 9000},
            },
            0,
        ),
    ],
)
def test_old_tool_results_are_cleared_without_spoiling_thinking(options, cleared):
    edit = {
        "type": "clear_tool_uses_20250919",
        "keep": {"type": "tool_uses", "value": 1},
        **options,
    }
    chat = Chat(StandIn([call("a")] * 4), [EDITING], tools=[tool("a")])
    chat.body["context_management"] = {"edits": [edit]}
    chat.say("hi")
    for _ in range(4):
        exchange = chat.give_result([text("x" * 400)])
    assert str(exchange.view.messages).count("[cleared]") == cleared
    assert "[cleared]" not in str(exchange.body)
    assert exchange.thinking_replayed == 4


def test_old_thinking_is_cleared():
    edit = {"type": "clear_thinking_20251015", "keep": {"type": "thinking_turns", "value": 1}}
    exchange = Chat(betas=[EDITING], context_management={"edits": [edit]}).talk(3).say("next")
    assert (exchange.thinking_sent, exchange.thinking_replayed) == (3, 1)
    assert exchange.reply["context_management"]["applied_edits"][0]["cleared_thinking_turns"] == 2


def test_a_reply_without_thinking_counts_as_a_thinking_turn():
    edit = {"type": "clear_thinking_20251015", "keep": {"type": "thinking_turns", "value": 1}}
    api = StandIn(["one", "two", {"content": "three", "thinking": False}])
    chat = Chat(api, [EDITING], context_management={"edits": [edit]}).talk(3)
    assert kinds(api.exchanges[-1]) == ["text"]
    exchange = chat.say("next")
    assert (exchange.thinking_sent, exchange.thinking_replayed) == (2, 0)
    assert exchange.reply["context_management"]["applied_edits"][0]["cleared_thinking_turns"] == 2


def test_a_threshold_block_needs_its_edit_on_every_request():
    chat = threshold_chat()
    chat.say(LONG)
    assert chat.say("next", context_management=None).error == (
        "messages.4.content.0: `compaction` blocks require a `compact_20260112` strategy in "
        "`context_management.edits`."
    )


def test_a_threshold_block_may_have_no_encrypted_content():
    chat = threshold_chat(StandIn(summaries=[{"content": "Short.", "encrypted": False}]))
    assert chat.say(LONG).reply["content"][0] == {"type": "compaction", "content": "Short."}
    assert chat.say("next").thinking_replayed == 1


def test_the_exchange_keeps_what_the_summarizer_saw():
    chat = threshold_chat()
    exchange = chat.say(LONG)
    assert exchange.summarized.instructions == ["top", "update"]
    assert chat.say("next").summarized is None


def test_summaries_have_a_script_of_their_own():
    outcomes = [{"status": 529}, {"stop_reason": "max_tokens"}, {"stop_reason": "tool_use"}, "Mine"]
    chat = Chat(StandIn(["one", "two"], summaries=outcomes), [ON_DEMAND]).talk(1)
    ask = {"compaction": {"type": "summarize"}}
    assert (chat.send(**ask).status, chat.error_code) == (529, "compaction_unavailable")
    for stop_reason in ("max_tokens", "tool_use"):
        reply = chat.send(**ask).reply
        assert (reply["content"], reply["stop_reason"]) == ([], stop_reason)
    assert chat.send(**ask).reply["content"][0]["content"] == "Mine"
    assert chat.summarize(2)["content"] == "Summary of 2 messages."
    assert chat.say("next").reply["content"][-1]["text"] == "two"


def test_a_signed_summary_rules_out_a_remaining_budget():
    chat = Chat(betas=[ON_DEMAND]).talk(1)
    chat.summarize(2)
    budget = {"task_budget": {"type": "tokens", "total": 50_000, "remaining": 100}}
    assert "task_budget.remaining" in chat.say("next", output_config=budget).error


def test_results_shorter_than_their_placeholder_are_not_cleared():
    edit = {
        "type": "clear_tool_uses_20250919",
        "trigger": {"type": "tool_uses", "value": 1},
        "keep": {"type": "tool_uses", "value": 1},
    }
    chat = Chat(StandIn([call("a")] * 2), [EDITING], tools=[tool("a")])
    chat.body["context_management"] = {"edits": [edit]}
    chat.say("hi")
    chat.give_result([text("12")])
    assert chat.give_result([text("34")]).reply["context_management"] == {"applied_edits": []}
