"""Programs that an earlier release called append-only, or fixed, though they were not."""

import json
import shutil
from pathlib import Path

import pytest

from tests.migration.harness import MODEL, Program
from tests.migration.views import parts_of

PROGRAMS = Path(__file__).with_name("programs")

# The request that gets the 400, and the rule that names its cause.
REFUSED = {
    "bedrock-profile-arn": (2, "system-rebuilt"),
    "blanked-through-attributes": (3, "message-edited"),
    "caller-is-a-plugin": (2, "system-rebuilt"),
    "closing-call-pops-tools": (3, "tools-edited"),
    "empty-field-dropped": (2, "reply-altered"),
    "keys-reordered-on-save": (3, "tool-results-edited"),
    "newer-model": (4, "history-truncated"),
    "results-gathered-with-plus-equals": (5, "tool-results-edited"),
    "results-shortened-in-a-copy": (3, "tool-results-edited"),
    "resumed-with-fewer-tools": (3, "tools-edited"),
    "stream-without-signature": (2, "reply-altered"),
    "stream-without-signature-saved": (2, "reply-altered"),
    "trimmed-on-save": (7, "history-truncated"),
}
MAY_BE_UNPROVED = {"keys-reordered-on-save", "results-shortened-in-a-copy"}


@pytest.fixture
def load(service):
    def load(name):
        source = PROGRAMS / name
        shutil.copytree(source, service)
        starts = [source / "input.txt", source / "input-2.txt"]
        inputs = tuple(path.read_text() for path in starts if path.exists())
        script = source / "script.json"
        replies = json.loads(script.read_text()) if script.exists() else None
        return Program(service, "app.py", inputs or ("",), lambda: replies)

    return load


def errors(findings):
    return [finding for finding in findings if finding.severity == "error"]


def migrated(program):
    program.fix()
    after = program.run(judged_as=MODEL)
    assert (after.error, after.refusals, after.is_broken) == (None, [], False)
    return after


def replayed(run):
    return [asked.thinking_replayed for asked in run.asked]


def results_in(view):
    return [part.text for part in parts_of(view) if "result" in part.kind]


@pytest.mark.parametrize("name", REFUSED)
def test_the_400_is_found_and_mended(load, name):
    request, rule = REFUSED[name]
    program = load(name)
    before = program.run(judged_as=MODEL)
    assert [asked.status for asked in before.asked] == [200] * (request - 1) + [400]
    assert "thinking" in before.refusals[0]

    rules = {finding.rule for finding in errors(program.check())}
    assert rules == {rule} or (rules == {"unproved"} and name in MAY_BE_UNPROVED)

    assert len(migrated(program).asked) >= request
    assert errors(program.check()) == []


def test_thinking_that_was_skipped_for_being_empty_is_replayed(load):
    program = load("empty-thinking-skipped")
    assert replayed(program.run())[4] == 2
    assert {finding.rule for finding in errors(program.check())} == {"reply-altered"}
    assert replayed(migrated(program)) == [0, 1, 2, 3, 4]


def test_no_shortened_result_is_cleared_whole(load):
    results = results_in(migrated(load("results-shortened-in-a-copy")).asked[8].view)
    assert [text.startswith("log line") for text in results] == [True] * 8


def test_the_three_newest_results_stay_in_view(load):
    results = results_in(migrated(load("results-gathered-with-plus-equals")).asked[6].view)
    assert [text.strip() for text in results[-3:]] == ["Read the notes."] * 3


def test_a_closing_call_can_use_no_tool(load):
    *_, closing = migrated(load("closing-call-pops-tools")).asked
    assert not closing.view.tools or closing.body["tool_choice"] == {"type": "none"}
    assert closing.thinking_replayed == 2


def test_a_tool_that_is_gone_after_a_restart_is_no_longer_on_offer(load):
    after = migrated(load("resumed-with-fewer-tools"))
    assert set(after.asked[-1].view.tools) == {"read"}
    assert replayed(after) == [0, 1, 2]


def test_a_history_that_is_trimmed_on_save_gets_the_ledger(load):
    program = load("trimmed-on-save")
    assert {finding.fix for finding in program.check()} == {"ledger"}
    assert len(migrated(program).asked) == 30


def test_a_test_is_not_taken_for_the_only_caller(load):
    program = load("caller-is-a-plugin")
    test = program.folder / "tests/test_engine.py"
    written = test.read_bytes()
    assert replayed(migrated(program)) == [0, 1, 2]
    assert test.read_bytes() == written


def test_a_model_behind_a_profile_keeps_its_thinking(load):
    assert replayed(migrated(load("bedrock-profile-arn"))) == [0, 1, 2]


def test_many_trims_of_one_attribute_are_each_named(load):
    findings = errors(load("check-hangs").check())
    assert [finding.rule for finding in findings] == ["history-truncated"] * 10


@pytest.mark.parametrize(
    ("group", "rule", "fix", "marks"),
    [
        ("call", "system-rebuilt", "rewrite", set()),
        ("parameter", "system-rebuilt", "rewrite", set()),
        ("setter", "system-rebuilt", "rewrite", set()),
        ("removal", "history-truncated", "ledger", set()),
        ("window", "history-truncated", "rewrite", {"compacts"}),
    ],
)
def test_programs_that_differ_in_one_name_get_one_verdict(service, group, rule, fix, marks):
    paths = sorted(PROGRAMS.glob(f"names-decide/{group}_*.py"))
    assert len(paths) > 1
    for path in paths:
        program = Program.of(service / path.stem, path.read_text())
        found = [(finding.rule, finding.severity, finding.fix) for finding in program.fix()]
        assert (found, program.marks) == ([(rule, "error", fix)], marks), path.name
