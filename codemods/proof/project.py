"""What `check` says of the Python project that a command runs."""

import os
import re
from pathlib import Path

from codemods.config import load_settings
from codemods.engine import examine
from codemods.files.discovery import OTHER_SUFFIXES
from codemods.findings import Report
from codemods.report.progress import progress_line


def check_project(command: list[str]) -> Report:
    """The report is empty if the command runs no Python project."""
    folder = project_of(command)
    if folder is None:
        return Report()
    with progress_line() as progress:
        return examine([folder], load_settings(folder), progress).report


def project_of(command: list[str]) -> Path | None:
    """The working directory, unless the command shows that its program lies elsewhere."""
    here = Path.cwd()
    if _is_self_contained(command, here):
        return None
    for word in command:
        if word.endswith(".py") and os.path.isfile(word):
            script = Path(word).resolve()
            return here if script.is_relative_to(here) else script.parent
        if word.endswith(OTHER_SUFFIXES) and not _is_python(command[0]):
            return None
    return here


def _is_python(program: str) -> bool:
    return os.path.basename(program).startswith("python")


def _is_self_contained(command: list[str], folder: Path) -> bool:
    """Whether it is `python -c`, with code that names nothing in the folder."""
    match command:
        case [program, "-c", code, *_] if _is_python(program):
            words = set(re.findall(r"\w+", code))
            return words.isdisjoint(path.stem for path in folder.iterdir())
    return False
