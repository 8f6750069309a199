"""Edits to earlier messages under the ledger: marked ones are put off, and the rest win."""

import pytest

from codemods.runtime.clearing import ClearThinking, ClearToolResults, cleared, shortened
from codemods.runtime.compaction import Compaction
from codemods.runtime.context import KeepContext, sent_once
from tests.runtime.loop import assistant, call, results, tool, user, words

REMINDER = "Mind the style guide."
PICTURE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
EVERY_POLICY = [Compaction(), ClearToolResults(), KeepContext()]


@pytest.mark.parametrize("how", ["replace", "mutate", "delete"])
@pytest.mark.parametrize("policies", [[], EVERY_POLICY], ids=["no policy", "every policy"])
def test_an_edit_wins_and_spoils_only_what_follows(ledger_chat, how, policies, caplog):
    chat = ledger_chat(None, policies).talk(range(4))
    if how == "replace":
        chat.history[5] = assistant("[removed]")
    elif how == "mutate":
        chat.history[5]["content"][1].text = "[removed]"
    else:
        del chat.history[4:6]
    for n in range(3):
        chat.say("more", system="Prompt 3.")
        assert chat.last.thinking_replayed == 2 + n
        assert "Answer 3" not in chat.sent
        assert chat.in_force == {"Prompt 3."}
    assert len(caplog.records) == 1
    assert not chat.refusals


def test_rewind_and_regenerate(ledger_chat, caplog):
    chat = ledger_chat().talk(range(4))
    del chat.history[3:]
    chat.ask(system="Prompt 9.")
    chat.say("on", system="Prompt 9.")
    assert chat.last.thinking_replayed == 2
    assert "Prompt 1" not in chat.sent and "question 2" not in chat.sent
    assert not caplog.records


def test_a_side_call_before_the_reply_is_stored(ledger_chat):
    chat = ledger_chat().talk([0])
    chat.history.append(user("two"))
    reply = chat.send(chat.history, system="Main.")
    chat.send(chat.history, system="Write a title.")
    chat.history.append(assistant(reply.content))
    chat.talk([2])
    assert chat.last.thinking_replayed == 2
    assert "title" not in chat.sent


def test_thinking_without_a_signature_is_left_out(ledger_chat):
    chat = ledger_chat()
    reply = chat.say("one")
    chat.history[1] = assistant([{"type": "thinking", "thinking": ""}, reply.content[1]])
    chat.say("two")
    chat.say("three")
    assert (chat.last.thinking_replayed, chat.refusals) == (1, [])


def test_a_history_that_was_saved_with_nulls(ledger_chat):
    chat = ledger_chat()
    for n in range(3):
        reply = chat.say("hi", system=f"Prompt {n}.")
        chat.history[-1] = assistant([block.model_dump() for block in reply.content])
    assert chat.kept_all_thinking()


@pytest.mark.parametrize(("policies", "sent"), [([], 2), ([ClearThinking()], 5)])
def test_pruning_the_oldest_thinking_spoils_nothing(ledger_chat, policies, sent):
    def pruned(history):
        for message in history[1:-4:2]:
            message["content"] = [b for b in message["content"] if b.type != "thinking"]
        return history

    chat = ledger_chat(None, policies)
    for n in range(6):
        chat.say(f"q{n}", pruned)
    assert (chat.last.thinking_sent, chat.last.thinking_replayed) == (sent, 2)
    assert not chat.refusals


def work(chat, names, shrink, keep=2, only=None, size=400):
    """A tool loop in which all but the newest results go through `shrink`."""
    chat.api.play([[call(name)] for name in names])
    chat.history.append(user("go"))
    whole = []
    for n, name in enumerate(names):
        reply = chat.ask(tools=[tool("a"), tool("b")])
        chat.history.append(results(reply, f"result {n}." + " line" * size))
        if only in (None, name):
            whole.append(chat.history[-1]["content"][0])
        if len(whole) > keep:
            result = whole.pop(0)
            result["content"] = shrink(result)
    chat.ask(tools=[tool("a"), tool("b")])
    return [n for n in range(len(names)) if f"result {n}." in chat.seen]


def blank(result):
    return cleared(result, "(dropped)")


def test_blanked_results_are_cleared_by_the_server_in_batches(ledger_chat):
    own = {"type": "clear_thinking_20251015", "keep": "all"}
    chat = ledger_chat(
        None,
        [ClearToolResults()],
        extra_body={"context_management": {"edits": [own]}},
        extra_headers={"anthropic-beta": "context-management-2025-06-27"},
    )
    visible = work(chat, "a" * 12, blank)
    assert visible[-2:] == [10, 11] and len(visible) <= 5
    assert chat.kept_all_thinking()
    assert "(dropped)" not in chat.sent
    assert chat.last.body["context_management"]["edits"][0] == own
    counts = {str(exchange.view.messages).count("[cleared]") for exchange in chat.replies}
    assert len(counts) <= 5


def test_tools_that_the_program_spares_are_spared(ledger_chat):
    chat = ledger_chat(None, [ClearToolResults()])
    visible = work(chat, "abaaaaaaaa", blank, keep=1, only="a")
    assert {1, 9} <= set(visible) and 0 not in visible
    assert chat.kept_all_thinking()


def test_shortened_results_are_never_cleared_whole(ledger_chat):
    chat = ledger_chat(None, [ClearToolResults()])
    visible = work(chat, "a" * 12, lambda result: shortened(result, result["content"][:20]))
    assert visible == list(range(12))
    assert chat.last.input_tokens < 4_000
    assert not chat.refusals


def test_an_unmarked_change_to_a_result_wins(ledger_chat):
    chat = ledger_chat(None, [ClearToolResults()])
    assert work(chat, "aaa", lambda _: "(dropped)", keep=1) == [2]
    assert "result 1" not in chat.sent
    assert not chat.refusals


def in_question(splice):
    def view(history):
        at = max(at for at, m in enumerate(history) if isinstance(m["content"], str))
        return [*history[:at], *splice(history[at]["content"]), *history[at + 1 :]]

    return view


SPLICES = {
    "prefix": lambda q: [user(sent_once(f"Memo for {q}\n\n{q}"))],
    "block": lambda q: [user(sent_once([PICTURE, words(f"Memo for {q}"), words(q)]))],
    "message before": lambda q: [user(sent_once(f"Memo for {q}")), user(q)],
    "message after": lambda q: [user(q), user(sent_once(f"Memo for {q}"))],
}


@pytest.mark.parametrize("splice", SPLICES.values(), ids=SPLICES)
def test_marked_context_is_replayed_as_sent(ledger_chat, splice):
    script = [[call("a")], "One.", "Two.", [call("a")]]
    chat = ledger_chat(script, [KeepContext()], tools=[tool("a")], system="Rules. " * 4000)
    for n in range(4):
        chat.say(f"q{n}", in_question(splice))
    assert chat.kept_all_thinking()
    assert [chat.sent.count(f"Memo for q{n}") for n in range(4)] == [1] * 4
    assert "Memo" not in str(chat.history)


REMINDERS = {
    "block": lambda q: [user([words(q), words(REMINDER)])],
    "message": lambda q: [user(q), user(REMINDER)],
}


@pytest.mark.parametrize("splice", REMINDERS.values(), ids=REMINDERS)
def test_a_reminder_becomes_a_turn_scoped_system_message(ledger_chat, splice):
    chat = ledger_chat([[call("a")]], [KeepContext([REMINDER])], tools=[tool("a")])
    for n in range(3):
        chat.say(f"q{n}", in_question(splice))
    assert all(exchange.view.instructions == [REMINDER] for exchange in chat.replies)
    chat.say("plain")
    assert REMINDER not in chat.seen
    assert chat.kept_all_thinking()


@pytest.mark.parametrize("text", ["my card is [REDACTED] ok", "my card is", "gone"])
@pytest.mark.parametrize("after", [1, 2])
def test_a_redaction_is_not_a_splice(ledger_chat, after, text):
    chat = ledger_chat(None, EVERY_POLICY)
    chat.say("my card is 4111 ok")
    for n in range(1, 4):
        if n == after:
            chat.history[0] = user(text)
        chat.say(f"q{n}")
    assert "is 4111" not in chat.sent


def test_a_popped_message_is_not_a_splice(ledger_chat):
    chat = ledger_chat(None, EVERY_POLICY)
    chat.say("one")
    chat.history += [user("two"), user("withdrawn")]
    chat.ask()
    del chat.history[3]
    chat.say("three")
    assert "withdrawn" not in chat.sent
