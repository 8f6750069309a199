"""Tells test files from the program, by the conventions of pytest and unittest."""

import re
from pathlib import Path

from codemods.files.source import Unreadable, read_bytes

_FOLDERS = frozenset({"test", "tests"})
_PYTEST_NAME = re.compile(r"(?:test_.*|.*_test|conftest)\.py")
_UNITTEST_NAME = re.compile(r"test.*\.py")
_TEST_CODE = re.compile(
    rb"^[ \t]*(?:async[ \t]+)?def[ \t]+test_"
    rb"|^(?:import|from)[ \t]+(?:pytest|unittest|django\.test)\b",
    re.MULTILINE,
)


def is_test(path: Path, root: Path) -> bool:
    """Only the part below `root` counts, so a project may itself lie in a folder of tests."""
    *folders, name = path.relative_to(root).parts
    if _FOLDERS.intersection(folders) or _PYTEST_NAME.fullmatch(name):
        return True
    # unittest's pattern also fits testimonials.py.
    return _UNITTEST_NAME.fullmatch(name) is not None and holds_tests(path)


def holds_tests(path: Path) -> bool:
    try:
        return _TEST_CODE.search(read_bytes(path)) is not None
    except Unreadable:
        return False
