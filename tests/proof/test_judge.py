import pytest

from codemods.proof.judge import Ending, Judge, Outcome
from codemods.standin import StandIn
from tests.standin.chat import (
    BINDING,
    DROP,
    INLINE,
    ON_DEMAND,
    THRESHOLD,
    Chat,
    call,
    change,
    image,
    strip_thinking,
    system,
    text,
    tool,
    user,
)
from tests.standin.edits import EDITS, NOT_EDITS, long_chat


def judged(chat, ending=None):
    judge = Judge()
    for exchange in chat.api.exchanges:
        judge.add(exchange)
    judge.close()
    return judge.verdict(ending), [edit for entry in judge.entries for edit in entry.edits], judge


def rules(edits):
    return [(edit.severity, edit.rule) for edit in edits]


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_named_by_its_rule(name):
    rule, edit = EDITS[name]
    chat = long_chat()
    edit(chat)
    chat.say("next")
    verdict, edits, _ = judged(chat)
    assert (verdict.outcome, rules(edits)) == (Outcome.NOT_APPEND_ONLY, [("error", rule)])


@pytest.mark.parametrize("name", NOT_EDITS)
def test_what_the_check_ignores_is_append_only(name):
    chat = long_chat()
    NOT_EDITS[name](chat)
    verdict, edits, judge = judged(chat.talk(2))
    assert (verdict.outcome, edits) == (Outcome.APPEND_ONLY, [])
    assert {entry.conversation for entry in judge.entries} == {1}


def test_a_window_of_the_task_and_one_reply_is_no_summary():
    chat = long_chat()
    del chat.messages[1:7]
    chat.say("next")
    assert rules(judged(chat)[1]) == [("error", "history-truncated")]


def test_the_diff_shows_only_what_changed():
    chat = Chat(system=f"Rules.\n{'x' * 300} step 1 {'y' * 300}\nEnd.").talk(1)
    chat.say("next", system=chat.body["system"].replace("step 1", "step 2"))
    removed, added = judged(chat)[1][0].diff
    assert (removed[0], added[0]) == ("-", "+")
    assert "step 1" in removed and "step 2" in added and len(added) <= 70


def test_changed_bytes_behind_a_url():
    chat = Chat()
    chat.say([image("https://a.test/cam"), text("look")])
    chat.api.urls["https://a.test/cam"] = b"new"
    chat.say("again")
    (edit,) = judged(chat)[1]
    assert (edit.rule, edit.path) == ("url-file", "messages.0.content.0")
    assert "https://a.test/cam" in edit.message


def test_a_reworded_deferred_tool():
    chat = Chat(betas=[INLINE], tools=[tool("a"), tool("b", defer_loading=True)])
    chat.say("hi", system([change("addition", "b")]))
    chat.body["tools"][1]["description"] = "new"
    chat.say("next")
    assert rules(judged(chat)[1]) == [("error", "tools-edited")]


def test_drop_block_does_not_hide_an_edit():
    chat = Chat(betas=[BINDING], thinking=DROP, system="a").talk(1)
    chat.body["system"] = "b"
    verdict, edits, _ = judged(chat.talk(3))
    assert (verdict.outcome, rules(edits)) == (1, [("error", "system-rebuilt")])
    assert "3 requests passed only through drop_block" in verdict.reasons[0]


def test_stripping_thinking_does_not_hide_an_edit():
    chat = Chat().talk(3)
    del chat.messages[:2]
    strip_thinking(*chat.messages)
    verdict, edits, _ = judged(chat.talk(1))
    assert (verdict.outcome, rules(edits)[0]) == (1, ("warning", "history-truncated"))


def test_a_chat_that_keeps_only_text_proves_nothing():
    chat = Chat()
    for _ in range(3):
        strip_thinking(*chat.talk(1).messages)
    verdict, edits, _ = judged(chat)
    assert (verdict.outcome, rules(edits)) == (2, [("warning", "reply-altered")])
    assert "The program got 2 thinking blocks that it never sent back." in verdict.reasons


def test_thinking_lost_from_some_replies_fails():
    chat = Chat(StandIn([call("a")]), tools=[tool("a")])
    chat.say("hi")
    chat.give_result("x")
    strip_thinking(chat.messages[-1])
    verdict = judged(chat.talk(2))[0]
    assert verdict.outcome == 1
    assert "1 thinking block that it never sent back" in verdict.reasons[0]


def test_a_modified_thinking_block():
    chat = Chat().talk(1)
    chat.messages[1]["content"][0]["thinking"] = "mine"
    chat.say("next")
    verdict, edits, _ = judged(chat)
    assert (verdict.outcome, rules(edits)) == (1, [("error", "reply-altered")])
    assert verdict.reasons[0] == "1 request sent back thinking whose text had been altered."
    assert "drop_block" not in str(verdict.reasons)


def test_consume_lets_go_of_every_copy_of_the_history():
    chat = Chat(betas=[ON_DEMAND]).talk(2)
    chat.summarize(3)
    exchange, judge = chat.api.exchanges[-1], Judge()
    assert exchange.summarized.messages
    judge.consume(exchange)
    judge.close()
    assert (exchange.body, exchange.view.messages, exchange.summarized) == ({}, [], None)


def test_a_refused_token_count_is_a_break():
    chat = Chat(system="a").talk(1)
    del chat.body["max_tokens"]
    chat.send("/v1/messages/count_tokens", system="b")
    assert rules(judged(chat)[1]) == [("error", "system-rebuilt")]


def test_both_compactions_stay_one_append_only_conversation():
    demand = Chat(betas=[ON_DEMAND]).talk(4)
    demand.summarize(3)
    demand.talk(2).summarize(len(demand.messages))
    edits = {"edits": [{"type": "compact_20260112"}]}
    threshold = Chat(betas=[THRESHOLD], context_management=edits).talk(2)
    threshold.say("x" * 700_000)
    for chat in (demand, threshold):
        verdict, edits, judge = judged(chat.talk(2))
        assert (verdict.outcome, edits) == (0, [])
        assert {entry.conversation for entry in judge.entries} == {1}


def test_identical_conversations_are_kept_apart():
    api = StandIn()
    chats = [Chat(api, system=prompt) for prompt in ("same", "same", "other")]
    for _ in range(3):
        for chat in chats:
            chat.talk(1)
    verdict, _, judge = judged(chats[0])
    assert verdict.outcome == 0
    assert [entry.conversation for entry in judge.entries] == [1, 2, 3] * 3


def test_users_who_say_the_same_are_kept_apart_by_their_replies():
    api = StandIn(map(str, range(6)))
    chats = [Chat(api), Chat(api)]
    for user_number in (0, 1, 0, 1, 1, 0):
        strip_thinking(*chats[user_number].talk(1).messages)
    assert [entry.conversation for entry in judged(chats[0])[2].entries] == [1, 2, 1, 2, 2, 1]


def test_a_scripted_error_and_its_retry_are_fine():
    chat = Chat(StandIn(["one", {"status": 529}])).talk(1)
    assert chat.say("two").status == 529
    assert judged(chat.talk(2))[0].outcome == 0


@pytest.mark.parametrize(
    ("reason", "chat", "ending"),
    [
        ("No request reached", lambda: Chat(), None),
        ("No thinking was replayed", lambda: Chat().talk(1), None),
        ("No reply held thinking", lambda: Chat(model="claude-haiku-4-5").talk(2), None),
        ("it crashed", lambda: Chat().talk(2), Ending("it crashed")),
    ],
)
def test_nothing_proved(reason, chat, ending):
    verdict = judged(chat(), ending)[0]
    assert verdict.outcome == Outcome.NOTHING_PROVED
    assert reason in verdict.reasons[0]


def test_another_refusal_is_never_a_pass():
    chat = Chat().talk(2)
    chat.send(messages=[user("hi")], temperature=0)
    chat.send(messages="nonsense")
    verdict = judged(chat)[0]
    assert (verdict.outcome, verdict.reasons) == (
        2,
        ["2 requests failed for another reason than the check."],
    )
