"""`--runtime`, and the wheel that it pins."""

import subprocess
import sys

import pytest

from codemods.files import release
from tests.cli.programs import AGENT, contents, lay_out

REQUIREMENT = "acme-helpers==0.2.0"


def test_the_helpers_are_required_and_not_copied(project, run):
    files = {"app/__init__.py": "", "app/chat.py": f"from . import words\n{AGENT}"}
    lay_out(project, files | {"app/words.py": ""})
    assert run("fix", "--runtime", REQUIREMENT)[0] == 0
    assert not list(project.rglob("append_only"))
    assert "\nfrom append_only." in "\n" + (project / "app/chat.py").read_text()
    assert (project / "requirements.txt").read_text().splitlines()[1:] == [REQUIREMENT]


def test_later_runs_need_no_flag(project, run):
    (project / "requirements.txt").unlink()
    out = run("fix", "--runtime", REQUIREMENT)[1]
    assert f"needs {REQUIREMENT}; add it" in out
    assert run("check")[0] == 0
    lay_out(project, {"second.py": AGENT})
    assert (run("fix")[0], run("check", "second.py")[0]) == (0, 0)
    assert not (project / "append_only").exists()


def test_the_setting_covers_imports_that_were_written_by_hand(project, findings):
    lay_out(project, {"agent.py": "from append_only.prefix import Prefix"})
    assert len(findings()) == 1
    lay_out(project, {"pyproject.toml": f'[tool.appendonly]\nruntime = "{REQUIREMENT}"'})
    assert findings() == []


def test_it_is_not_mixed_with_a_copy(project, run):
    run("fix")
    lay_out(project, {"second.py": AGENT})
    before = contents(project)
    code, out, _ = run("fix", "--runtime", REQUIREMENT)
    assert (code, contents(project), "remove it" in " ".join(out.split())) == (1, before, True)


def test_pip_installs_the_wheel(project, run, tmp_path):
    code, out, _ = run("build-runtime", "Acme.Helpers")
    wheel, site = project / out.strip(), tmp_path / "site"
    assert (code, wheel.name) == (0, f"acme_helpers-{release.VERSION}-py3-none-any.whl")
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "install", "--no-index"]
    wanted = f"acme-helpers=={release.VERSION}"
    subprocess.run([*pip, "--no-deps", "-f", wheel.parent, "-t", site, wanted], check=True)
    installed = {path.name: path.read_bytes() for path in site.glob("append_only/*.py")}
    assert installed == release.package(release.sources())
    first_build = wheel.read_bytes()
    run("build-runtime", "Acme.Helpers")
    assert wheel.read_bytes() == first_build


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["build-runtime", "../up"], "not a valid distribution name"),
        (["build-runtime", "Anthropic"], "other than the SDK's"),
        (["build-runtime", "acme", "-o", "agent.py"], "cannot write"),
        (["fix", "--runtime", "two words"], "runtime must be a requirement"),
        (["batch", ".", "--dry-run", "--runtime", ""], "runtime must be a requirement"),
    ],
)
def test_bad_input_is_refused(project, run, arguments, error):
    code, _, err = run(*arguments)
    assert (code, error in err) == (2, True)
