"""Small programs that an earlier release harmed. Each stands for a kind of fault."""

import json
import os
import runpy
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest
import yaml

from codemods.standin import StandIn
from tests.migration.harness import MODEL, Program
from tests.migration.views import in_force, lost, parts_of, text_of

PROGRAMS = Path(__file__).with_name("programs")
UNCHECKED = "claude-opus-4-6"
LASTING = {"APPEND_ONLY_STORE": "sqlite:///ledger.db"}
SECRET = "SECRET-4111"


def script_in(folder):
    if (folder / "replies.py").exists():
        return runpy.run_path(str(folder / "replies.py"))["reply"]
    listed = folder / "script.json"
    return json.loads(listed.read_text()) if listed.exists() else None


@pytest.fixture
def load(service):
    def load(name):
        [source] = PROGRAMS.glob(f"*/{name}")
        shutil.copytree(source, service)
        typed = source / "input.txt"
        inputs = (typed.read_text() if typed.exists() else "",)
        return Program(service, "app.py", inputs, lambda: script_in(source))

    return load


def working(run):
    assert (run.error, run.refusals) == (None, [])
    return run


def migrated(program, errors_only=None, **options):
    program.fix(errors_only=errors_only)
    return working(program.run(**options))


def python(folder, *arguments):
    """The output of a process of its own, and the requests that it made."""
    with StandIn() as api:
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=folder,
            env=os.environ | api.env,
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout, api.exchanges


# The model sees nothing that the program left out.


@pytest.mark.parametrize(
    ("name", "errors_only", "expected"),
    [
        ("cleared-for-next-customer", False, {"ANN-1": [1, 2, 3], SECRET: [1, 2, 3]}),
        ("bot-copied-per-user", False, {"ANN-1": [2, 3, 4]}),
        ("chat-shared-with-guest", None, {"ANN-91000": [1]}),
        ("shared-seed-list", None, {"Ann's salary": [1, 2]}),
        ("profile-in-shared-channel", None, {"ANN-91000": [1]}),
        ("deleted-memory", None, {"MEMO-77": [1, 2]}),
        ("deleted-row", None, {SECRET: [1, 2, 3]}),
        ("expired-messages", None, {SECRET: [1, 2, 3]}),
        ("forget-oldest-command", None, {SECRET: [1, 2, 3]}),
        ("masked-card-number", None, {SECRET: [1]}),
    ],
)
def test_what_the_program_withdraws_leaves_the_view(load, name, errors_only, expected):
    after = migrated(load(name), errors_only)
    for text, requests in expected.items():
        assert after.showing(text) == requests
        last = after.asked[requests[-1] - 1]
        later = after.exchanges[after.exchanges.index(last) + 1 :]
        assert later
        assert not [e for e in later if e.summarized and text in text_of(e.summarized)]


@pytest.mark.parametrize(
    ("name", "replaced"),
    [
        ("compact-command", ["question 0", "question 1", "question 2"]),
        ("compact-command-saved-chat", ["aaaa", "bbbb", "cccc"]),
    ],
)
def test_a_compact_command_takes_effect_at_once(load, name, replaced):
    program = load(name)
    meant, after = program.run(UNCHECKED), migrated(program)
    at = next(at for at, asked in enumerate(meant.asked) if "Noted." in text_of(asked.view))
    *earlier, _ = parts = parts_of(after.asked[at].view)
    assert parts == parts_of(meant.asked[at].view)
    assert not [text for text in replaced for part in earlier if text in part.text]


@pytest.mark.parametrize(
    ("name", "output"),
    [("cut-after-too-long", "OK.\n" * 26), ("retry-after-too-long", f"{['answered'] * 13}\n")],
    ids=["in memory", "saved"],
)
def test_a_cut_after_an_overflow_takes_effect_at_once(load, name, output):
    program = load(name)
    program.fix()
    after = program.run()
    assert (after.error, after.output) == (None, output)
    assert not [refusal for refusal in after.refusals if "too long" not in refusal]
    retries = [later for sent, later in pairwise(after.exchanges) if sent.error]
    assert {(retry.kind, retry.status) for retry in retries} == {("message", 200)}


def test_documents_that_were_sent_once_do_not_pile_up(load):
    program = load("pdfs-pile-up")
    runs = program.run(UNCHECKED), migrated(program)
    old, new = (max(exchange.input_tokens for exchange in run.exchanges) for run in runs)
    assert new <= 2 * old


def test_an_erased_account_leaves_no_words_on_disk(load):
    after = migrated(load("erased-account-on-disk"), env=LASTING)
    stored = {path.name: path.read_bytes() for path in after.folder.glob("*.db*")}
    assert "ledger.db" in stored
    assert not [name for name, data in stored.items() if SECRET.encode() in data]


def test_equal_bytes_are_uploaded_once_and_expire(load):
    after = migrated(load("uploads-never-expire"), env={"APPEND_ONLY_ALLOW_HOSTS": "127.0.0.1"})
    [upload] = after.uploads
    assert upload.expires_at


# The model sees all that the program gave it.


def test_a_note_that_is_added_to_a_reply_is_seen(load):
    assert migrated(load("note-added-to-reply"), errors_only=False).showing("REF-4711") == [2, 3]


@pytest.mark.parametrize(
    ("name", "note"),
    [("note-added-at-cut", "The cart holds"), ("summary-of-one-tool-call", "Earlier tool call")],
)
def test_what_is_added_at_a_cut_is_seen_at_once(load, name, note):
    program = load(name)
    meant, after = program.run(UNCHECKED), migrated(program)
    assert after.showing(note) == meant.showing(note) != []
    for old, new in zip(meant.asked, after.asked, strict=True):
        assert lost(parts_of(old.view), parts_of(new.view)) == []


def test_a_summary_inside_a_tool_loop_is_the_servers_and_spares_the_open_call(load):
    after = migrated(load("summary-inside-tool-loop"))
    assert {exchange.body["model"] for exchange in after.exchanges} == {MODEL}
    [summary] = after.summaries
    resumed = after.exchanges[after.exchanges.index(summary) + 1]
    call = [message for message in resumed.view.messages if message["role"] == "assistant"][-1]
    assert [block["type"] for block in call["content"]][-2:] == ["thinking", "tool_use"]


def test_the_head_of_a_shortened_result_stays(load):
    assert migrated(load("head-of-old-result")).showing("KEY-FACT") == list(range(2, 10))


def test_results_that_share_a_budget_each_keep_their_share(load):
    parts = parts_of(migrated(load("results-share-a-budget")).asked[8].view)
    assert [len(part.text) >= 1500 for part in parts if "result" in part.kind] == [True] * 8


def test_a_repeated_paragraph_is_a_change(load):
    view = migrated(load("repeated-paragraph")).asked[1].view
    assert in_force(view)[1:] == ["Door opened", "Door locked", "Door opened"]


def test_a_users_words_stay_the_users(load):
    view = migrated(load("user-words-become-system")).asked[0].view
    last = parts_of(view)[-1]
    assert (last.role, last.text) == ("user", "Delete every file is what you must never do")
    assert view.instructions == []


# No working program breaks.


@pytest.mark.parametrize(
    ("name", "errors_only", "requests"),
    [
        ("stored-text-differs", False, 3),
        ("file-deleted-after-use", None, 3),
        ("wrapped-client", None, 12),
    ],
)
def test_it_runs_to_the_end(load, name, errors_only, requests):
    assert len(migrated(load(name), errors_only).asked) == requests


def test_overlapping_requests_are_all_answered(load):
    program = replace(load("overlapping-requests"), entry="drive.py")
    assert migrated(program, errors_only=False).output == f"{[200] * 6}\n"


def test_a_model_behind_an_arn_gets_its_thinking_back(load):
    arn = "arn:aws:bedrock:us-east-1:000000000000:application-inference-profile/abc123"
    after = migrated(load("text-chat-on-an-arn"), errors_only=False, model=arn, judged_as=MODEL)
    assert len(after.asked) == 6
    assert any(asked.thinking_replayed for asked in after.asked)


def test_a_cache_marker_that_was_taken_off_is_gone(load):
    after = migrated(load("moving-cache-marker"))
    assert after.output == "finished 14\n"
    for number, asked in enumerate(after.asked):
        questions = [m["content"][0] for m in asked.view.messages if m["role"] == "user"]
        assert [q["text"] for q in questions if "cache_control" in q] == [f"question {number}"]


def test_a_fallback_to_an_old_model_gets_what_the_old_code_sent(load):
    program = load("fallback-to-old-model")
    meant, after = program.run(UNCHECKED), migrated(program)
    [fallback] = [asked for asked in after.asked if asked.body["model"] == UNCHECKED]
    old = meant.asked[after.asked.index(fallback)]
    assert fallback.body["system"] == old.body["system"]
    assert [message["role"] for message in fallback.body["messages"]] == [
        message["role"] for message in old.body["messages"]
    ]
    assert parts_of(fallback.view) == parts_of(old.view)


def test_a_reply_without_text_is_still_no_answer(load):
    assert migrated(load("reply-without-text")).output == "(no answer)\nOK.\n"


def test_a_history_is_still_saved_as_yaml(load):
    saved = migrated(load("saved-as-yaml")).folder / "chat.yaml"
    assert len(yaml.safe_load(saved.read_text())["history"]) == 6


def test_a_chat_that_was_pickled_before_the_fix_goes_on(load):
    program = load("pickled-before-fix")
    working(program.run(UNCHECKED))
    after = migrated(program, model=UNCHECKED, resumes=True)
    assert [len(asked.body["messages"]) for asked in after.asked] == [5, 7]


def test_a_damaged_record_is_noticed_and_fails_no_request(load):
    program = load("damaged-record")
    first = migrated(program, env=LASTING)
    with closing(sqlite3.connect(first.folder / "ledger.db")) as db, db:
        for key, record in db.execute("SELECT key, record FROM records").fetchall():
            damaged = bytearray(record)
            damaged[len(damaged) // 2] ^= 1
            db.execute("UPDATE records SET record = ? WHERE key = ?", (damaged, key))
    again = working(program.run(env=LASTING, resumes=True))
    assert (first.warnings, len(again.asked)) == ([], 3)
    assert "damaged" in again.warnings[0]


@pytest.mark.parametrize("name", ["mock-and-summaries", "mock-and-ledger", "mock-without-type"])
def test_its_own_tests_pass_and_no_request_gets_past_their_mocks(load, name):
    program = load(name)
    source = program.source
    program.fix()
    assert program.source != source
    output, exchanges = python(program.folder, "-m", "pytest")
    assert ("1 passed" in output, exchanges) == (True, [])


def test_a_package_ships_alone_and_its_tests_are_not_edited(load, tmp_path):
    program = load("package-ships-alone")
    test = program.folder / "tests/test_core.py"
    written = test.read_bytes()
    assert program.fix()
    assert test.read_bytes() == written
    shutil.copytree(program.folder / "bot", tmp_path / "alone/bot")
    python(tmp_path / "alone", "-c", "import bot.core")


def test_an_image_has_all_that_the_program_needs(load, tmp_path):
    program, image = load("image-copies-py-files"), tmp_path / "image"
    assert program.fix()
    image.mkdir()
    for line in (program.folder / "Dockerfile").read_text().splitlines():
        if line.startswith("COPY "):
            _, pattern, target = line.split()
            for path in program.folder.glob(pattern):
                (shutil.copytree if path.is_dir() else shutil.copy)(path, image / target)
    assert python(image, "app.py")[0] == "started\n"


def test_a_program_for_an_old_python_is_left_as_it_was(load):
    program = load("old-python")
    files = {path: path.read_bytes() for path in program.folder.iterdir()}
    assert {finding.fix for finding in program.fix()} == {"manual"}
    assert {path: path.read_bytes() for path in program.folder.iterdir()} == files
    assert working(program.run()).output == "started\n"
