"""`verify` weighs a run against what `check` finds in the project."""

import sys

import pytest

from codemods.proof.project import project_of
from tests.cli.programs import lay_out
from tests.tool.programs import EXPIRING, TRIMMING

TIMED_LINES = "".join(f"{second} question {second}\n" for second in range(6))


@pytest.fixture
def verify(spawn):
    def verify(lines):
        done = spawn("verify", "--", sys.executable, "agent.py", stdin=lines)
        return done.returncode, done.stdout

    return verify


def questions(count):
    return "".join(f"question {number}\n" for number in range(count))


def test_an_error_that_the_run_never_reached_proves_nothing(project, verify):
    lay_out(project, {"agent.py": TRIMMING})
    status, output = verify(questions(5))
    assert status == 2
    assert "Nothing proved." in output
    assert "Append-only" not in output
    assert "agent.py:8 history-truncated" in output
    assert "pass the history's limit" in output


def test_one_that_it_reached_fails(project, verify):
    lay_out(project, {"agent.py": TRIMMING})
    status, output = verify(questions(13))
    assert (status, "did not reach" in output) == (1, False)


def test_the_short_run_passes_once_the_error_is_mended(project, run, verify):
    lay_out(project, {"agent.py": TRIMMING})
    assert run("fix")[0] == 0
    status, output = verify(questions(5))
    assert (status, "Append-only." in output) == (0, True)


@pytest.fixture
def floored(project, run):
    lay_out(project, {"agent.py": EXPIRING})
    assert run("fix")[0] == 0
    return project


def test_the_floor_passes_with_the_share_of_reasoning_kept(floored, verify):
    status, output = verify(TIMED_LINES)
    assert status == 0
    assert "Append-only. The program's own edits cost some reasoning." in output
    assert "Reasoning kept: 33% (3 of 9 thinking blocks)." in output


def test_the_floor_does_not_excuse_an_error_elsewhere(floored, verify):
    other = TRIMMING.replace("    log = log[-21:]\n", "").replace("max_", "system=line, max_")
    lay_out(floored, {"other/chat.py": other})
    status, output = verify(TIMED_LINES)
    assert (status, "other/chat.py" in output) == (2, True)


def test_nor_a_command_that_fails(floored, verify):
    assert verify(TIMED_LINES + "no-time\n")[0] != 0


def test_stripping_thinking_by_hand_is_no_floor(project, verify):
    strip = """\
    if len(log) > 5:
        log = log[-5:]
        for message in log:
            if message["role"] == "assistant":
                message["content"] = [b for b in message["content"] if b.type == "text"]
"""
    lay_out(project, {"agent.py": TRIMMING.replace("    log = log[-21:]\n", strip)})
    status, output = verify(questions(6))
    assert (status, "400" in output) == (1, False)


@pytest.mark.parametrize(
    ("command", "folder"),
    [
        (["python", "agent.py"], "project"),
        (["python", "-m", "agent", "notes.js"], "project"),
        (["python", "-c", "import agent"], "project"),
        (["make", "run"], "project"),
        (["python", "../other/chat.py"], "other"),
        (["python", "-c", "print(1)"], None),
        (["node", "agent.mjs"], None),
    ],
)
def test_which_project_a_command_runs(project, command, folder):
    lay_out(project.parent, {"other/chat.py": ""})
    assert project_of(command) == (folder and project.with_name(folder))
