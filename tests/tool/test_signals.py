"""A `fix` that is stopped while it writes."""

import os
import shutil
import signal

import pytest

from tests.cli.programs import contents, lay_out
from tests.tool.programs import EXPIRING

SIGNAL_ITSELF = """
import os, signal
real = os.{step}
def step(path, *rest):
    result = real(path, *rest)
    if {when}:
        signal.raise_signal({number})
    return result
os.{step} = step
"""
MOMENTS = {
    "staging": ("fsync", "True"),
    "copying": ("replace", "True"),
    "editing": ("replace", "str(rest[0]).endswith('s1/app.py')"),
    "cleaning": ("unlink", "str(path).endswith('.tmp')"),
}


@pytest.fixture
def stop_fix(project, spawn):
    for service in ("s1", "s2"):
        pin = {f"{service}/requirements.txt": "anthropic==0.40\n"}
        lay_out(project, {f"{service}/app.py": EXPIRING} | pin)

    def stop_fix(number, moment, first=""):
        step, when = MOMENTS[moment]
        setup = SIGNAL_ITSELF.format(step=step, when=when, number=int(number))
        return spawn("fix", setup=setup + first).returncode

    return stop_fix


def leftovers(project):
    return list(project.rglob("*.tmp"))


@pytest.mark.parametrize("moment", MOMENTS)
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_run_and_leaves_no_temporary_file(project, stop_fix, number, moment):
    assert stop_fix(number, moment) == -number
    assert leftovers(project) == []
    assert (project / "s2/app.py").read_text() == EXPIRING


def test_a_hang_up_stays_ignored_under_nohup(stop_fix):
    assert stop_fix(signal.SIGHUP, "copying", "signal.signal(signal.SIGHUP, signal.SIG_IGN)") == 0


@pytest.mark.parametrize("moment", MOMENTS)
def test_the_next_run_finishes_what_a_kill_left(project, run, stop_fix, moment):
    undisturbed = shutil.copytree(project, project.with_name("undisturbed"))
    assert run("fix", undisturbed)[0] == 0
    assert stop_fix(signal.SIGKILL, moment) == -signal.SIGKILL
    assert leftovers(project)
    assert run("fix")[0] == 0
    assert contents(project) == contents(undisturbed)


def test_only_a_dead_runs_files_are_cleared_and_only_by_a_run_that_writes(project, run):
    run("fix")
    kept = {f".appendonly-{os.getppid()}-0123456789ab.tmp", ".appendonly-notes.tmp"}
    dead = {".appendonly-0123456789ab.tmp", "append_only/.appendonly-999999999-0123456789ab.tmp"}
    lay_out(project, dict.fromkeys(kept | dead, ""))
    run("check")
    run("fix", "--diff")
    assert len(leftovers(project)) == 4
    run("fix", "agent.py")
    assert {path.name for path in leftovers(project)} == kept
