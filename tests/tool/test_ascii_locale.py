"""Non-ASCII paths, where Python is forced to read file names as ASCII."""

import pytest

from codemods.report import Format
from tests.cli.programs import AGENT, lay_out

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
NAME = "服务/Überprüfung.py"


@pytest.fixture(autouse=True)
def _files(project):
    lay_out(project, {"agent.py": "", NAME: AGENT, "旧/chat.py": AGENT, ".gitignore": "旧/\n"})


@pytest.mark.parametrize("command", [*(f"check --format {name}" for name in Format), "fix --diff"])
def test_the_output_is_that_of_any_other_locale(run, spawn, command):
    done = spawn(*command.split(), env=ASCII | {"COLUMNS": "100"})
    assert (done.returncode, done.stdout) == (1, run(*command.split())[1])


def test_the_file_is_mended(project, spawn):
    done = spawn("fix", env=ASCII)
    assert (done.returncode, done.stderr) == (0, "")
    assert f"Changed {NAME}" in done.stdout
    assert (project / NAME).read_text() != AGENT
    assert (project / "旧/chat.py").read_text() == AGENT
