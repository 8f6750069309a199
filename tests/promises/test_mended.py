"""One small case for each fault that was found in the runtime and mended."""

import copy
from collections import deque

import anthropic
import httpx2
import pytest

from codemods.runtime.clearing import ClearToolResults, cleared
from codemods.runtime.compaction import Compaction, size_limit
from codemods.runtime.context import KeepContext, sent_once
from codemods.runtime.ledger import Ledger
from codemods.runtime.prefix import Prefix
from codemods.runtime.prompts import change_in_words, with_data
from codemods.runtime.sizes import Load, Size, summary_tokens
from codemods.standin import StandIn
from tests.promises.chat import stored, user
from tests.promises.world import forget_everything

FILLER = " word" * 60
TOOLS = [{"name": "look", "input_schema": {"type": "object"}}]
CALL = [{"type": "tool_use", "name": "look"}]
SETTINGS = {"model": "claude-opus-5-6", "max_tokens": 100}


class Loop:
    def __init__(self, *policies, store="memory", prefix=None):
        forget_everything()
        self.api, self.history, self.prefix = StandIn(), [], prefix
        http = httpx2.Client(transport=self.api.transport())
        self.client = anthropic.Anthropic(
            base_url="http://127.0.0.1:9", api_key="key", http_client=http, max_retries=0
        )
        if not prefix:
            self.client = Ledger(store, policies).install(self.client)

    def ask(self, content, view=list, keep=None, **settings):
        history, prefix = self.history, self.prefix
        history.append(user(content))
        if keep and len(history) > keep and not prefix.compacts(history, keep):
            history[:] = history[-keep:]
        if prefix:
            request = prefix.prepare(self.client, **SETTINGS | settings, messages=history)
        else:
            request = SETTINGS | settings | {"messages": view(history)}
        reply = self.client.messages.create(**request)
        history += prefix.updates_before(reply) if prefix else []
        history.append({"role": "assistant", "content": stored(reply)})
        return self.api.exchanges[-1]

    def result(self, words="Found."):
        call = self.history[-1]["content"][-1]
        return [{"type": "tool_result", "tool_use_id": call["id"], "content": words}]

    @property
    def refusals(self):
        return [exchange.error for exchange in self.api.exchanges if exchange.refused]


def last_five(history):
    return size_limit(history)[-5:] if len(history) > 5 else history


@pytest.mark.parametrize("is_reloaded", [False, True])
def test_an_old_mark_does_not_excuse_a_deletion(is_reloaded):
    loop = Loop(Compaction())
    for words in ("secret", "b" + FILLER, "c" + FILLER, "d" + FILLER):
        exchange = loop.ask(words, last_five)
    assert "secret" in str(exchange.view)
    loop.history = list(loop.history) if is_reloaded else loop.history
    del loop.history[:2]
    assert "secret" not in str(loop.ask("e").view)


@pytest.mark.parametrize(("is_the_window", "replayed"), [(True, 4), (False, 0)])
def test_a_mark_lasts_only_while_the_tool_loop_adds_to_its_window(is_the_window, replayed):
    loop = Loop(Compaction())
    for words in "abc":
        loop.ask(words + FILLER, tools=TOOLS)
    loop.api.play([CALL])
    window = size_limit(loop.history)[-4:]
    loop.history = window if is_the_window else list(window)
    loop.ask("d" + FILLER, tools=TOOLS)
    assert loop.ask(loop.result(), tools=TOOLS).thinking_replayed == replayed


def test_a_summary_replaces_the_right_entries_after_a_restart(tmp_path):
    loop = Loop(Compaction(), store=f"sqlite:///{tmp_path}/ledger.db")
    for number in range(14):
        forget_everything()
        loop.ask(f"{number}{FILLER}", last_five, system=with_data("Rules.\n\nData.", 1))
    assert any(exchange.summarized for exchange in loop.api.exchanges)
    assert not loop.refusals


def test_a_cut_that_answers_a_refusal_outlasts_a_failed_attempt():
    loop = Loop(Compaction())
    for words in ("oldest", "b" + FILLER, "c" + FILLER):
        loop.ask(words)
    loop.api.play([{"status": 400}, {"status": 529}])
    for view in (list, last_five):
        with pytest.raises(anthropic.APIStatusError):
            loop.ask("d", view)
        loop.history.pop()
    assert "oldest" not in str(loop.ask("d", last_five).view)


def test_no_back_off_where_only_thinking_was_left_out():
    loop = Loop()
    for words in "abc":
        loop.ask(words, lambda history: history[-3:])
    loop.api.play([{"status": 400}] * 2)
    with pytest.raises(anthropic.BadRequestError):
        loop.ask("d", lambda history: history[2:])
    assert len(loop.api.exchanges) == 4


def test_a_passage_that_moves_up_is_revoked_before_it_is_restated():
    words = change_in_words("A\n\nB", "B\n\nA")
    assert words.index("no longer applies") < words.index("New, ")


def test_a_prompt_that_repeats_a_passage_is_restated_whole():
    assert change_in_words("A\n\nB", "A\n\nB\n\nA\n\nC").endswith("reads:\n\nA\n\nB\n\nA\n\nC")


def test_haiku_gets_text_between_a_result_and_a_reminder():
    loop, settings = Loop(KeepContext(["Be brief."])), {"model": "claude-haiku-5-5", "tools": TOOLS}
    loop.api.play([CALL])
    loop.ask("a", **settings)
    exchange = loop.ask(loop.result(), lambda history: [*history, user("Be brief.")], **settings)
    before, reminder = exchange.view.messages[-2:]
    assert (before["content"][-1]["type"], reminder["role"]) == ("text", "system")


def test_context_is_kept_beside_an_unanswered_question():
    loop = Loop(KeepContext())
    loop.history.append(user("unanswered"))
    loop.ask("a", lambda history: [history[0], user(sent_once("Context.\n\na"))])
    assert loop.ask("b" + FILLER).thinking_replayed == 1


def test_context_that_names_a_file_is_not_kept():
    loop = Loop(KeepContext())
    image = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}
    loop.ask("a", lambda _: [user(sent_once([image, {"type": "text", "text": "a"}]))])
    assert "a.png" not in str(loop.ask("b" + FILLER * 50).body)


def test_a_blanked_result_goes_once_no_policy_is_left():
    loop = Loop(ClearToolResults())
    loop.api.play([CALL])
    loop.ask("a" + FILLER, tools=TOOLS)
    [result] = loop.result("secret")
    loop.ask([result], tools=TOOLS)
    result["content"] = cleared(result, "(gone)")
    assert "secret" in str(loop.ask("b", tools=TOOLS).view)
    loop.client = Ledger("memory").install(loop.client)
    assert "secret" not in str(loop.ask("c", tools=TOOLS).view)


def test_a_summary_counts_in_full_toward_twice_the_context():
    assert Load(Size(1000), Size(), kept=400, revoked=0, summary=800).is_outgrown


@pytest.mark.parametrize("uses_prefix", [False, True])
@pytest.mark.parametrize("turns", range(3, 8))
def test_no_summary_is_written_from_a_withdrawn_prompt(uses_prefix, turns):
    loop = Loop(Compaction(), prefix=Prefix() if uses_prefix else None)
    limit = {"keep": 5} if uses_prefix else {"view": last_five}
    for number in range(turns):
        loop.ask(f"{number}{FILLER}", system="Secret.", **limit)
    loop.api.exchanges.clear()
    loop.ask("last" + FILLER, system="Other.", **limit)
    assert "Secret" not in str([exchange.body for exchange in loop.api.exchanges])


def test_updates_do_not_count_toward_the_programs_cut():
    loop = Loop(prefix=Prefix(fixed_paragraphs=1))
    loop.api.play(lambda _: {"content": "OK.", "thinking": False})
    for words in ("first", "b", "c"):
        exchange = loop.ask(words, keep=5, system="Rules.\n\nData.")
    assert "first" in str(exchange.view)


def test_an_old_model_gets_the_cut_that_was_put_off():
    loop = Loop(prefix=Prefix())
    for words in "abc":
        loop.ask(words + FILLER, keep=5)
    assert len(loop.ask("d", keep=5, model="claude-haiku-4-5").body["messages"]) == 5


def test_thinking_that_was_spoiled_on_an_old_model_is_left_out_afterwards():
    loop = Loop(prefix=Prefix())
    loop.ask("a", system="One.")
    loop.ask("b", system="Two.", model="claude-haiku-4-5")
    assert loop.ask("c", system="Two.").thinking_sent == 0


def test_prefix_applies_the_limit_when_it_starts_over():
    loop = Loop(prefix=Prefix())
    for words in "abcd":
        loop.ask(words + FILLER, keep=5, system="One.")
    assert len(loop.ask("e", keep=5, system="Two.").view.messages) == 6  # and the new prompt


def test_a_threshold_summary_leaves_out_a_question_that_may_be_taken_back():
    loop = Loop(prefix=Prefix("threshold"))
    for number in range(8):
        loop.ask(f"question {number}{FILLER * 200}", keep=3)
        summarised = [each.summarized for each in loop.api.exchanges if each.summarized]
        assert f"question {number}" not in str(summarised)
    assert summarised


def test_a_memo_that_quotes_the_question_is_not_taken_for_it():
    loop = Loop(KeepContext())
    loop.ask("a question", lambda history: [*history, user(sent_once("Memo on a question"))])
    assert loop.ask("b" + FILLER).thinking_replayed == 1


def test_a_deque_marks_what_its_first_reply_with_thinking_pushes_out():
    loop = Loop(Compaction())
    loop.api.play([{"content": "Plain.", "thinking": False}])
    loop.ask("a")
    loop.ask("b" + FILLER)
    window = deque(loop.history[:3], maxlen=3)
    size_limit(window, discards=True).append(loop.history[3])
    loop.history = list(window)
    assert loop.ask("c").thinking_replayed == 1


@pytest.mark.parametrize("appends_question", [False, True])
def test_a_window_that_was_added_to_does_not_excuse_a_deletion(appends_question):
    loop = Loop(Compaction())
    for words in ("secret", "b" + FILLER, "c" + FILLER):
        loop.ask(words)
    window = loop.history = size_limit(loop.history)[-4:]
    assert "secret" in str(loop.ask("d" + FILLER).view)
    loop.history = copy.deepcopy(window)  # reloaded, after the oldest rows were deleted
    window += [user("e")] if appends_question else []
    assert "secret" not in str(loop.ask("e").view)


def test_a_deletion_by_a_tool_is_noticed_when_the_rows_are_reloaded():
    loop = Loop(Compaction())
    for words in ("secret", "b" + FILLER, "c" + FILLER):
        loop.ask(words, tools=TOOLS)
    loop.api.play([CALL])
    loop.history = size_limit(loop.history)[-4:]
    assert "secret" in str(loop.ask("d" + FILLER, tools=TOOLS).view)
    loop.history = copy.deepcopy(loop.history)
    assert "secret" not in str(loop.ask(loop.result(), tools=TOOLS).view)


@pytest.mark.parametrize(("is_deleted", "replayed"), [(False, 2), (True, 0)])
def test_a_turn_may_lose_its_context_and_be_cut_between_two_records(is_deleted, replayed):
    loop = Loop(Compaction(), KeepContext())
    loop.ask("b")
    loop.ask("b, c", lambda history: [*history[:-1], user(sent_once("Secret.\n\nb, c"))])
    if is_deleted:
        del loop.history[2]  # a turn with some of its words is still held
    exchange = loop.ask("c" + FILLER * 9, lambda history: size_limit(history)[-2:])
    assert exchange.thinking_replayed == replayed
    assert ("Secret" in str(exchange.view)) is not is_deleted


def test_a_summary_counts_as_a_whole_message_but_its_tools_as_updates():
    plain = {"type": "compaction", "content": "", "encrypted_content": FILLER}
    tools = {"tool_changes": [{"type": "tool_addition", "tool": FILLER}]}
    bare, with_tools = (
        summary_tokens({"role": "assistant", "content": [block]})
        for block in (plain, plain | tools)
    )
    assert 10 < bare[0] == with_tools[0] < 30
    assert bare[1] == 0 and with_tools[1] > len(FILLER) // 4


@pytest.mark.parametrize("is_restarted", [False, True])
@pytest.mark.parametrize("place", [-1, -3])
@pytest.mark.parametrize(
    "edit", [list.reverse, lambda content: content.insert(0, {"type": "text", "text": "[bot]"})]
)
def test_a_block_ahead_of_thinking_gets_no_400(edit, place, is_restarted, tmp_path):
    loop = Loop(store=f"sqlite:///{tmp_path}/ledger.db")
    for words in "abc":
        loop.ask(words)
    edit(loop.history[place]["content"])
    if is_restarted:
        forget_everything()
    kept = loop.ask("d").thinking_replayed
    assert kept == (2 if place == -1 else 1)
    assert loop.ask("e").thinking_replayed == kept + 1
    assert not loop.refusals
