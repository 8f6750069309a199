"""Finds the files, such as `ab_test.py`, that are named like tests but belong to the program."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from codemods.analysis.import_graph import IMPORT, ImportGraph
from codemods.files.suites import holds_tests

# "test" or "tests" as a word of a name. It starts with a literal, which is quicker to look for.
_TEST_WORD = re.compile(rb"test(?<![a-zA-Z]test)s?(?![a-zA-Z])")


def imported_by_program(
    tests: Collection[Path], program: Mapping[str, bytes], imports: ImportGraph
) -> list[Path]:
    """Those of `tests` that the program imports, and that hold no tests."""
    if not tests:
        return []
    reached: set[str] = set()
    for path, content in program.items():
        if _may_import_test(content):
            reached.update(imports.reached_from(path))
    return [path for path in tests if str(path) in reached and not holds_tests(path)]


def _may_import_test(content: bytes) -> bool:
    if not _TEST_WORD.search(content):
        return False
    statements = IMPORT.finditer(b"\n" + content)
    return any(_TEST_WORD.search(statement[0]) for statement in statements)
