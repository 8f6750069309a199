"""The helpers go wherever the migrated code goes, and can run there."""

import shutil
import subprocess
import sys

import pytest

from tests.cli.programs import AGENT, contents, lay_out

PACKAGE = {"bot/__init__.py": "", "bot/text.py": "", "bot/core.py": f"from . import text\n{AGENT}"}


def copies(root):
    return sorted(path.relative_to(root).as_posix() for path in root.rglob("append_only"))


def imports(folder, module):
    return subprocess.run([sys.executable, "-c", f"import {module}"], cwd=folder).returncode == 0


@pytest.fixture(autouse=True)
def _client_that_reaches_nothing(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "none")


@pytest.mark.parametrize(
    "others",
    [
        {"agent.py": "", "tests/test_core.py": f"import bot.core\n{AGENT}"},
        {"agent.py": "", "bot/streamlit.py": f"import streamlit\nimport bot.core\n{AGENT}"},
        {"agent.py": f"import bot.core\n{AGENT}"},
    ],
)
def test_the_one_copy_lies_inside_the_package(project, run, tmp_path, others):
    lay_out(project, PACKAGE | others)
    assert (run("fix")[0], copies(project)) == (0, ["bot/append_only"])
    shutil.copytree(project / "bot", tmp_path / "alone/bot")
    assert imports(tmp_path / "alone", "bot.core")
    assert imports(project, "agent")


def test_a_script_elsewhere_uses_that_copy_once_it_has_set_up_the_path(project, run):
    head = "import sys\nfrom theme import DARK\nsys.path.insert(0, '..')\nimport bot.core\n"
    script = head + AGENT.replace("import anthropic\n", "import anthropic\nimport theme\n")
    lay_out(
        project, PACKAGE | {"agent.py": "", "my-ui/theme.py": "DARK = 1", "my-ui/ui.py": script}
    )
    assert (run("fix")[0], copies(project)) == (0, ["bot/append_only"])
    assert imports(project / "my-ui", "ui")


def test_a_package_that_is_built_does_not_lean_on_a_script_beside_it(project, run):
    lay_out(project, PACKAGE | {"pyproject.toml": "[build-system]", "words.py": ""})
    lay_out(project, {"agent.py": f"import words\n{AGENT}"})
    assert (run("fix")[0], copies(project)) == (0, ["append_only", "bot/append_only"])


@pytest.mark.parametrize(
    ("instruction", "added"),
    [
        ("COPY *.py ./", "COPY append_only/ append_only/"),
        ("copy --chown=1 agent.py /srv/main.py", "COPY --chown=1 append_only/ /srv/append_only/"),
        ("ADD requirements.txt \\\n  agent.py /srv", "COPY append_only/ /srv/append_only/"),
        ('COPY ["agent.py", "/my app/"]', 'COPY ["append_only/", "/my app/append_only/"]'),
        ("COPY . .", ""),
        ("COPY agent.py .\nCOPY append_only append_only", ""),
        ("COPY requirements.txt .", ""),
        ("COPY --from=build agent.py .", ""),
    ],
)
def test_a_dockerfile_that_would_leave_the_copy_out_is_amended(project, run, instruction, added):
    lay_out(project, {"Dockerfile": f"FROM python\n{instruction}\nCMD x\n"})
    run("fix")
    expected = "\n".join(filter(None, ["FROM python", instruction, added, "CMD x\n"]))
    assert (project / "Dockerfile").read_text() == expected


def test_a_dockerfile_outside_the_given_paths_gets_a_note(project, run):
    lay_out(project, {"Dockerfile": "FROM python\nCOPY *.py ./\n"})
    assert "Dockerfile must also copy append_only" in run("fix", "agent.py")[1]
    assert "append_only" not in (project / "Dockerfile").read_text()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[project]\nrequires-python = ">=3.8"'),
        ("pyproject.toml", '[project]\nrequires-python = ">3.9,<4"'),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "^3.11 || ~3.9"'),
        ("setup.cfg", "[options]\npython_requires = >=3.7\n"),
        ("setup.py", 'setup(name="x", python_requires=">=3.9")'),
    ],
)
def test_a_project_for_an_older_python_is_left_to_a_person(project, run, findings, name, text):
    lay_out(project, {name: text})
    before = contents(project)
    [finding] = findings()
    assert finding["fix"] == "manual"
    assert f"the helpers need Python 3.10, but {name} declares" in finding["remedy"]
    assert (run("fix")[0], contents(project)) == (1, before)


@pytest.mark.parametrize("constraint", [">=3.10", "~=3.12", "==3.11.*", ">= 3.10, <3.14"])
def test_a_newer_python_is_no_obstacle(project, run, constraint):
    lay_out(project, {"pyproject.toml": f'[project]\nrequires-python = "{constraint}"'})
    assert run("fix")[0] == 0


def test_a_fix_without_helpers_suits_any_python(project, run):
    fine = AGENT.replace("{datetime.now()}", "late")
    lay_out(project, {"agent.py": fine, "pyproject.toml": '[project]\nrequires-python = ">=3.8"'})
    assert run("fix", "--model", "claude-sonnet-5-5")[0] == 0
    assert "claude-sonnet-5-5" in (project / "agent.py").read_text()
