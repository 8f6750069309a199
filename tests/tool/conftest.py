import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.conftest import findings, project, run

__all__ = ["findings", "project", "run"]


@pytest.fixture
def spawn(project):
    """Runs the command in a process of its own. `setup` is code to run there first."""

    def spawn(*arguments, setup="", env=(), stdin=""):
        code = f"{setup}\nfrom codemods.cli.app import main\nmain()"
        own = {"PYTHONPATH": str(Path(__file__).parents[2]), "COLUMNS": "200"}
        return subprocess.run(
            [sys.executable, "-c", code, *arguments],
            env=os.environ | own | dict(env),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )

    return spawn
