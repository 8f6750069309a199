"""The progress line of `check` and `fix`."""

import re
import sys
import time

import pytest

from codemods import engine
from codemods.report import fix_run, progress


@pytest.fixture
def slow(monkeypatch):
    """Makes a step outlast the quiet time."""
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.01)

    def slow(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: time.sleep(0.3) or real(*given))

    return slow


@pytest.fixture
def on_a_terminal(capsys, monkeypatch):
    return lambda: monkeypatch.setattr(sys.stderr, "isatty", lambda: True)


@pytest.mark.parametrize(
    ("command", "owner", "step", "activity"),
    [
        ("check", engine, "discover", "Checking"),
        ("fix", engine, "discover", "Checking"),
        ("fix", engine.Migration, "changes", "Rewriting"),
        ("fix", fix_run, "write", "Writing"),
    ],
)
def test_every_slow_step_shows_it_and_wipes_it(
    project, run, slow, on_a_terminal, command, owner, step, activity
):
    on_a_terminal()
    slow(owner, step)
    errors = run(command)[2]
    assert re.search(rf"\r{activity}: \d+\.\d s", errors)
    assert re.search(r"\r +\r\Z", errors)


@pytest.mark.parametrize("command", ["check", "fix"])
def test_nothing_is_printed_to_a_pipe(project, run, slow, command):
    slow(engine, "discover")
    assert run(command)[2] == ""


def test_a_short_run_prints_nothing(capsys, on_a_terminal):
    on_a_terminal()
    with progress.progress_line() as update:
        update(1, 3000)
    assert capsys.readouterr().err == ""


def test_the_count_is_shown_once_there_is_one(capsys, slow, on_a_terminal):
    on_a_terminal()
    with progress.progress_line() as update:
        update(2, 3000)
        time.sleep(0.3)
    assert "\rChecking: 2 of 3,000, " in capsys.readouterr().err
