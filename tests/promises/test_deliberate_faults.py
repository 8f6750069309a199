"""The random programs notice a runtime that is broken on purpose, and name the promise."""

from dataclasses import replace

import pytest

from codemods.runtime import compaction, content, engine, prefix, prompts, replay, sizes, updates
from codemods.runtime.transcript import Whereabouts
from tests.promises import with_ledger, with_prefix
from tests.promises.oracle import Broken, Tally


def deletion_taken_for_a_limit(patch):
    def missing(self, entry, anchor, draft):
        return replace(entry, whereabouts=Whereabouts.DROPPED)

    patch(compaction.Compaction, "missing", missing)


def data_sent_to_last(patch):
    def as_marked(system):
        return prompts.Prompt(prompts.prompt_text(system), is_own=True)

    patch(engine, "as_marked", as_marked)


def summary_kept_after_a_deletion(patch):
    missing = compaction.Compaction.missing

    def unless_summarised(self, entry, anchor, draft):
        return entry if entry.is_summarised else missing(self, entry, anchor, draft)

    patch(compaction.Compaction, "missing", unless_summarised)


def stale_tool_left_on_offer(patch):
    tool_update = updates.tool_update

    def without_removals(*arguments):
        update = tool_update(*arguments)
        return update and update._replace(
            changes=[change for change in update.changes if change["type"] != "tool_removal"]
        )

    patch(updates, "tool_update", without_removals)


def spoiled_thinking_sent(patch):
    entry = replay.Entry
    patch(replay, "Entry", lambda turn, is_bare=False: entry(turn))


def records_found_by_words(patch):
    def secret_of(message):
        if message["role"] == "assistant" and content.text(message):
            return content.digest(content.text(message))

    patch(engine, "secret_of", secret_of)


def marks_ignored(patch):
    patch(compaction.Compaction, "missing", lambda *_: None)


def limit_never_applied(patch):
    patch(sizes.Load, "is_outgrown", False)


def change_never_told(patch):
    patch(updates, "change_in_words", lambda old, new: "The prompt has changed.")


def summary_covers_too_much(patch):
    patch(prefix, "start_of_tail", lambda roles, first_kept: len(roles) - 2)


@pytest.mark.parametrize(
    ("fault", "programs", "promises"),
    [
        (deletion_taken_for_a_limit, with_ledger, "comes back"),
        (data_sent_to_last, with_ledger, "comes back"),
        (summary_kept_after_a_deletion, with_ledger, "comes back: the summary"),
        (stale_tool_left_on_offer, with_ledger, "lost: the tools"),
        (spoiled_thinking_sent, with_ledger, "breaks"),
        (records_found_by_words, with_ledger, ("breaks", "thinking")),
        (marks_ignored, with_ledger, "thinking"),
        (limit_never_applied, with_prefix, "size"),
        (change_never_told, with_prefix, "lost: the prompt"),
        (summary_covers_too_much, with_prefix, "lost"),
    ],
)
def test_a_fault_is_caught(fault, programs, promises, monkeypatch, tmp_path):
    fault(monkeypatch.setattr)
    with pytest.raises(Broken) as caught:
        for seed in range(200):
            (tmp_path / str(seed)).mkdir()
            programs.run(seed, Tally(), tmp_path / str(seed))
    assert str(caught.value).startswith(promises)
