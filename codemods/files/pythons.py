"""Whether a project declares a Python that is too old for the helpers."""

import re
from pathlib import Path

from codemods.files.paths import relative, upward
from codemods.files.source import Unreadable, read_bytes

OLDEST_PYTHON = "3.10"

_SETUP_FILES = ("setup.cfg", "setup.py")
_PYTHON_REQUIRES = re.compile(r"""^[^#\n]*\bpython_requires\s*=\s*["']?([<>=!~][^"'\n#]*)""", re.M)


def older_python_declared(start: Path) -> str | None:
    """What the nearest declaration says, if it allows a Python before `OLDEST_PYTHON`."""
    for folder in upward(start):
        for name in ("pyproject.toml", *_SETUP_FILES):
            if constraint := _declared(folder / name):
                is_older = any(map(_allows_older, constraint.split("||")))
                said = f"{relative(folder / name)} declares Python {constraint}"
                return said if is_older else None
    return None


def _declared(path: Path) -> str:
    try:
        text = read_bytes(path).decode("utf-8-sig", "replace") if path.is_file() else ""
    except Unreadable:
        return ""
    if "python" not in text:
        return ""
    if path.name in _SETUP_FILES:
        found = _PYTHON_REQUIRES.search(text)
        return found[1].strip() if found else ""

    import tomllib

    try:
        document = tomllib.loads(text)
        poetry = document.get("tool", {}).get("poetry", {}).get("dependencies", {})
        return str(document.get("project", {}).get("requires-python") or poetry.get("python", ""))
    except (ValueError, AttributeError):
        return ""


def _allows_older(constraint: str) -> bool:
    from codemods.files.specifiers import raised

    if constraint.strip() == "*":
        return False  # it promises nothing
    try:
        return raised(constraint, OLDEST_PYTHON) != constraint
    except ValueError:
        return False
