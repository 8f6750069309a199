"""Marked size limits, the summaries that stand in for them, and the program's own."""

import base64
import time

import httpx2
import pytest

from codemods.runtime import support
from codemods.runtime.clearing import ClearToolResults, cleared
from codemods.runtime.compaction import Compaction, size_limit
from codemods.standin import StandIn
from tests.runtime.loop import (
    CACHED,
    PLATFORMS,
    LedgerChat,
    PrefixChat,
    assistant,
    call,
    results,
    tool,
    user,
    words,
)

FILLER = " word" * 30


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)


def until_a_summary(chat, filler=FILLER, **arguments):
    for n in range(30):
        chat.say(f"q{n}.{filler}", **arguments)
        if chat.summaries:
            return chat
    pytest.fail("no summary was asked for")


@pytest.mark.parametrize("platform", PLATFORMS)
def test_context_is_bounded_and_the_window_keeps_its_thinking(new_chat, platform, caplog):
    chat = new_chat(platform=platform, keep=9)
    for n in range(40):
        phase = n // 15
        tools = [tool("base"), tool(f"t{phase}")]
        chat.say(f"q{n}.{FILLER}", system=f"Fixed.\n\nPhase {phase}.", tools=tools)
        assert len(chat.last.view.messages) <= 26
        assert chat.last.thinking_replayed >= min(n, 3)
        assert chat.in_force == {"Fixed.", f"Phase {phase}."}
        assert set(chat.last.view.tools) == {"base", f"t{phase}"}
        assert all(f"q{earlier}." in chat.seen for earlier in range(max(n - 3, 0), n))
    assert 3 <= len(chat.summaries) <= 10
    assert all("compaction" in exchange.body for exchange in chat.summaries)  # on demand
    assert not chat.refusals and not caplog.records


@pytest.mark.parametrize("platform", ["anthropic", "bedrock"])
def test_every_request_after_a_threshold_summary_has_its_rule(new_chat, platform):
    chat = new_chat(platform=platform, keep=5, style="threshold")
    for n in range(30):
        tools = [tool("base"), tool(f"t{n // 4}")]
        reply = chat.say(f"q{n}." + " word" * 4000, system=f"P{n}.", tools=tools)
        assert reply.stop_reason == "end_turn"
        assert chat.last.input_tokens < 70_000
        assert chat.in_force == {f"P{n}."}
        assert set(chat.last.view.tools) == {"base", f"t{n // 4}"}
        assert f"q{max(n - 1, 0)}." in chat.seen
        assert ("compact_20260112" in chat.sent) == bool(chat.summaries)
    assert len(chat.summaries) in (2, 3)
    assert not chat.refusals


def test_the_summary_request_forbids_tools_and_keeps_the_callers_settings(new_chat):
    chat, timeouts = new_chat(keep=5), []
    chat.client._client.event_hooks["request"].append(
        lambda request: timeouts.append(request.extensions["timeout"]["read"])
    )
    kept = {"system": [words("Rules.") | CACHED], "tools": [tool("a")]}
    kept |= {"output_config": {"effort": "low"}, **CACHED}
    until_a_summary(chat, stop_sequences=["END"], timeout=httpx2.Timeout(77), **kept)
    (summary,) = chat.summaries
    assert {name: summary.body[name] for name in kept} == kept
    assert "Do not call any tool" in summary.body["compaction"]["instructions"]
    assert set(timeouts) == {77}
    assert not chat.refusals


@pytest.mark.parametrize(
    "failure", [{"status": 529}, {"stop_reason": "max_tokens"}, {"stop_reason": "tool_use"}]
)
def test_a_summary_is_asked_for_again_at_once(new_chat, failure, caplog):
    chat = until_a_summary(new_chat(api=StandIn(summaries=[failure, "The gist."]), keep=5))
    first, second = (exchange.body["max_tokens"] for exchange in chat.summaries)
    assert (second > first) == ("max_tokens" in failure.values())
    assert "The gist." in chat.seen
    assert chat.last.thinking_replayed >= 2
    assert not caplog.records


def test_one_failed_summary_costs_no_thinking(new_chat):
    chat = until_a_summary(new_chat(api=StandIn(summaries=[None, "The gist."]), keep=5))
    assert chat.kept_all_thinking()
    chat.say(f"next{FILLER}")
    assert "The gist." in chat.seen
    assert chat.last.thinking_replayed >= 2


def test_the_programs_cut_applies_when_no_summary_comes(new_chat, caplog):
    chat = new_chat(keep=5)
    chat.api.summarize = lambda _: None
    for n in range(30):
        chat.say(f"q{n}.{FILLER}", system=f"Mode {n}.")
        assert chat.in_force == {f"Mode {n}."}
        assert sum(message["role"] != "system" for message in chat.last.view.messages) <= 19
    assert "summary failed" in caplog.text
    assert not chat.refusals


def test_a_summary_is_asked_for_within_the_context_window(new_chat):
    chat = new_chat(api=StandIn(context_window=200_000), keep=9)
    for n in range(14):
        chat.say(f"q{n}." + " word" * 20_000)
    assert chat.summaries and chat.last.thinking_replayed
    assert not chat.refusals


@pytest.mark.parametrize("mechanism", ["Prefix", "ledger"])
def test_cleared_results_never_push_a_summary_past_the_window(mechanism):
    if mechanism == "Prefix":
        one = {"type": "tool_uses", "value": 1}
        edit = {"type": "clear_tool_uses_20250919", "trigger": one, "keep": one}
        chat = PrefixChat(keep=25, edits=[edit], tools=[tool("a")])
    else:
        chat = LedgerChat(None, [ClearToolResults()], keep=25, tools=[tool("a")])
    chat.api.play([[call("a")], "Read."] * 20)
    newest = None
    for n in range(20):
        chat.history.append(user(f"q{n}{FILLER}"))
        chat.keep = 25  # either way, the window starts with a question
        chat.history.append(results(chat.ask(), " word" * 200_000))
        if newest and mechanism == "ledger":
            newest["content"] = cleared(newest, "(dropped)")
        newest, chat.keep = chat.history[-1]["content"][0], 27
        chat.ask()
    assert not chat.refusals
    assert sum(exchange.thinking_replayed for exchange in chat.replies) > 100


@pytest.mark.parametrize("platform", ["anthropic", "bedrock"])
def test_bedrock_takes_fewer_bytes(new_chat, platform):
    chat = new_chat(platform=platform, keep=9)
    for n in range(7):
        data = base64.b64encode(b"\x89PNG" + bytes([n]) * 2_300_000).decode()
        source = {"type": "base64", "media_type": "image/png", "data": data}
        chat.say([{"type": "image", "source": source}])
    assert support.MAX_REQUEST_BYTES["bedrock"] < 7 * len(data)
    assert chat.kept_all_thinking() == (platform == "anthropic")
    assert not chat.refusals


def test_an_unmarked_window_is_sent_as_the_program_cut_it(ledger_chat, caplog):
    chat = ledger_chat(None, [Compaction()]).talk(range(6), view=lambda history: history[-3:])
    assert (chat.roles(), chat.in_force) == ("uau", {"Prompt 5."})
    assert len(caplog.records) == 1
    assert not chat.refusals


def test_without_cuts_no_mark_is_honoured(ledger_chat):
    chat = ledger_chat(None, [Compaction(cuts=False)])
    chat.talk(view=lambda history: size_limit(history)[-3:])
    assert "question 0" not in chat.sent


def test_a_limit_that_discards(ledger_chat):
    def trim(history):
        del size_limit(history, discards=True)[:-5]
        return history

    chat = ledger_chat(None, [Compaction(instructions="Be brief.")])
    for n in range(12):
        chat.say(f"q{n}.{FILLER}", trim)
        assert chat.last.thinking_replayed >= min(n, 2)
        assert len(chat.history) <= 6
    assert chat.summaries[0].body["compaction"]["instructions"].startswith("Be brief.")


@pytest.mark.parametrize("place", [0, 2, 6])
def test_a_redaction_wins_on_either_side_of_the_limit(ledger_chat, place):
    chat = ledger_chat(keep=7)
    for n in range(5):
        chat.say(f"my number is 555-010{n} thanks")
    chat.history[place] = user("my number is [hidden] thanks")
    chat.say("next")
    assert f"555-010{place // 2}" not in chat.sent
    assert not chat.refusals


@pytest.mark.parametrize("gone", [slice(0, 2), slice(4, None)], ids=["deletion", "rewind"])
def test_a_summary_goes_when_what_it_tells_of_does(ledger_chat, gone):
    chat = until_a_summary(ledger_chat(keep=3))
    del chat.history[gone]
    chat.say("instead")
    assert "Summary" not in chat.sent
    assert not chat.refusals


def test_an_sdk_retry_repeats_neither_update_nor_summary():
    script = [{"status": 529}, "Fine."] * 30
    chat = LedgerChat(script, keep=3, client_options={"max_retries": 1})
    until_a_summary(chat.talk())
    attempts = [e.body for e in chat.api.exchanges if e.kind == "message"]
    assert attempts[::2] == attempts[1::2]
    assert len(chat.summaries) == 1


@pytest.mark.parametrize("deletes", [True, False])
@pytest.mark.parametrize("streams", [True, False])
def test_the_programs_own_threshold_compaction(ledger_chat, deletes, streams):
    edit = {"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": 50_000}}
    chat = ledger_chat(betas=["compact-2026-01-12"], context_management={"edits": [edit]})
    chat.client = Beta(chat.client, streams)
    since_summary = 0
    for n in range(9):
        reply = chat.say(f"q{n}" + " word" * 12_000, system=f"Phase {n // 2}.")
        if reply.content[0].type == "compaction":
            since_summary = 0
            if deletes:
                del chat.history[:-1]
        else:
            assert chat.in_force == {f"Phase {n // 2}."}
            assert chat.last.thinking_replayed == since_summary
        since_summary += 1
    assert "'compaction'" in chat.sent
    assert not chat.refusals


class Beta:
    """Sends a chat's requests through the beta namespace."""

    def __init__(self, client, streams):
        self.messages, self._beta, self._streams = self, client.beta.messages, streams

    def create(self, **request):
        if not self._streams:
            return self._beta.create(**request)
        with self._beta.stream(**request) as stream:
            return stream.get_final_message()


@pytest.mark.parametrize("changes_after", [False, True])
def test_the_programs_own_on_demand_compaction(ledger_chat, changes_after):
    chat = ledger_chat(extra_headers={"anthropic-beta": "compact-2026-09-04"}, system="Phase 0.")
    for n in range(4):
        chat.say(f"q{n}")
    summary = chat.send(chat.history[:5], extra_body={"compaction": {"type": "summarize"}})
    chat.history[:5] = [assistant(summary.content)]
    for n in range(3):
        prompt = f"Phase {n * changes_after}."
        chat.say("on", system=prompt)
        assert (chat.last.thinking_replayed, chat.in_force) == (2 + n, {prompt})
    assert not chat.refusals


def test_the_programs_own_on_demand_compaction_after_updates(ledger_chat):
    chat = ledger_chat(extra_headers={"anthropic-beta": "compact-2026-09-04"})
    for n in range(4):
        chat.say(f"q{n}", system=f"Phase {min(n, 2)}.", tools=[tool(f"t{min(n, 2)}")])
    chat.defaults |= {"system": "Phase 2.", "tools": [tool("t2")]}
    summary = chat.send(chat.history[:5], extra_body={"compaction": {"type": "summarize"}})
    chat.history[:5] = [assistant(summary.content)]
    chat.say("on")
    assert chat.in_force == {"Phase 2."}
    assert list(chat.last.view.tools) == ["t2"]
    assert not chat.refusals
